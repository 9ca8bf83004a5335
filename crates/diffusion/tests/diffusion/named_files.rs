//! Adapters that a prompt names or merely mentions, and names that lead to nothing.

use std::fs;
use std::ops::ControlFlow;

use inkwash_diffusion::{Control, Event, Pipeline, PipelineBuilder, Recipe, Request, Settings};
use inkwash_synthetic::Checkpoint;
use serde_json::json;

use crate::adapters::small;
use crate::editing::scene;
use crate::{Folder, safetensors};

/// The first picture's pixels and settings, and the notes as one text.
pub(crate) fn run(pipeline: &mut Pipeline, request: &Request) -> (Vec<u8>, Settings, String) {
    let (mut pictures, mut notes) = (Vec::new(), String::new());
    let watch = |event| {
        match event {
            Event::Picture { picture, .. } => pictures.push(picture),
            Event::Note { text, .. } => notes += &text,
            _ => {}
        }
        ControlFlow::Continue(())
    };
    pipeline.generate_with(request, watch).unwrap();
    let mut file = Vec::new();
    pictures[0].write_png(&mut file).unwrap();
    (pictures[0].rgb().to_vec(), Settings::from_png_bytes(&file).unwrap().unwrap(), notes)
}

/// A model with its extras, and a pipeline whose model folder is the empty `ui`.
fn desk() -> (Folder, Pipeline) {
    let folder = Folder::with_extras(Checkpoint::tiny_sd1());
    for name in ["ui/embeddings", "ui/loras"] {
        fs::create_dir_all(folder.path(name)).unwrap();
    }
    let pipeline = folder.builder().model_dir(folder.path("ui")).build().unwrap();
    (folder, pipeline)
}

#[test]
fn a_tag_has_two_scales_and_may_give_the_training_name() {
    let (folder, mut pipeline) = desk();
    let ink = safetensors::read(&folder.path("ink.safetensors"));
    for start in ["lora_te", "lora_unet"] {
        let part = ink.iter().filter(|(name, ..)| name.starts_with(start)).cloned();
        safetensors::write(&folder.path(start), part, json!({}));
    }
    let trained = json!({"ss_output_name": "ink-000012"});
    for name in ["ui/loras/inkStyle.safetensors", "ui/loras/old/copy.safetensors"] {
        safetensors::write(&folder.path(name), ink.clone(), trained.clone());
    }
    let apart =
        small("a fox").lora(folder.path("lora_te"), 0.5).lora(folder.path("lora_unet"), 2.0);
    let wanted = run(&mut pipeline, &apart).0;
    for request in [
        small("a fox<lora:inkStyle:0.5:2>"),
        small("a fox<lora:ink-000012:unet=2:te=0.5>"),
        small("a fox").lora_with_scales("ink-000012", 0.5, 2.0),
    ] {
        assert!(run(&mut pipeline, &request).0 == wanted, "{request:?}");
    }

    let wash = safetensors::read(&folder.path("wash.safetensors"));
    safetensors::write(&folder.path("ui/loras/later.safetensors"), wash, trained);
    let refusal = pipeline.generate(&small("<lora:ink-000012>")).unwrap_err().to_string();
    assert!(
        refusal.contains("inkStyle.safetensors and of") && refusal.contains("later"),
        "{refusal}"
    );
}

#[test]
fn a_tag_that_is_unclosed_or_in_the_negative_prompt_is_text_with_a_note() {
    let mut pipeline = Folder::of(Checkpoint::tiny_sd1()).pipeline();
    let (tags, _, notes) = run(&mut pipeline, &small("a <lora:x:1").negative_prompt("<lora:y:1>"));
    let spaced = small("a <lora :x:1").negative_prompt("<lora :y:1>");
    assert!(tags == run(&mut pipeline, &spaced).0);
    assert!(
        notes.contains("<lora:x:1 is no whole") && notes.contains("<lora:y:1> is text"),
        "{notes}"
    );
}

#[test]
fn an_embedding_is_found_by_its_word_or_its_prefix_or_inside_a_lora() {
    let (folder, mut pipeline) = desk();
    let (file, word) = (folder.path("inkblot.safetensors"), small("an (InkBlot:1.2) fox"));
    let wanted = run(&mut pipeline, &word.clone().embedding(&file)).0;
    let (plain, before, _) = run(&mut pipeline, &word);
    assert!(plain != wanted);

    let (_, entry, bytes) = safetensors::read(&file).remove(0);
    let mut bundle = safetensors::read(&folder.path("ink.safetensors"));
    bundle.push(("bundle_emb.inkblot.string_to_param.*".into(), entry, bytes));
    safetensors::write(&folder.path("bundle"), bundle, json!({}));
    let (bundled, settings, notes) =
        run(&mut pipeline, &word.clone().lora(folder.path("bundle"), 0.0));
    assert!(
        bundled == wanted && settings.get("TI hashes").is_none() && notes.is_empty(),
        "{notes}"
    );

    // One for another family comes first, and a LoRA has another word's name.
    let xl = Folder::with_extras(Checkpoint::tiny_sdxl());
    fs::copy(xl.path("inkblot.safetensors"), folder.path("ui/inkblot.safetensors")).unwrap();
    fs::copy(folder.path("ink.safetensors"), folder.path("ui/fox.safetensors")).unwrap();
    let (pixels, _, notes) = run(&mut pipeline, &word);
    assert!(
        pixels == plain && notes.starts_with("inkblot is read as text") && notes.contains("SDXL")
    );

    fs::copy(&file, folder.path("ui/embeddings/inkblot.safetensors")).unwrap();
    let (pixels, settings, notes) = run(&mut pipeline, &word);
    assert!(pixels == wanted && settings.get("TI hashes").unwrap().starts_with("inkblot: "));
    assert!(notes.ends_with("for the word inkblot") && !notes.contains("as text"), "{notes}");
    for name in ["embeddings/inkblot", r"embeddings\inkblot.safetensors"] {
        let (pixels, _, notes) =
            run(&mut pipeline, &small(&format!("an (embedding:{name}:1.2) fox")));
        assert!(pixels == wanted, "{name}: {notes}");
    }
    let (pixels, _, notes) =
        run(&mut pipeline, &small("an (embedding:inkblot:1.2) fox").embedding(file));
    assert!(pixels == wanted && notes.is_empty(), "{notes}");

    // A picture that was made without it stays so, until its prompt is changed.
    let again = Recipe::new(&before).request().unwrap();
    assert!(run(&mut pipeline, &again).0 == plain);
    assert!(run(&mut pipeline, &again.prompt("an (inkblot:1.2) fox")).0 == wanted);
}

#[test]
fn a_first_releases_picture_keeps_its_backslashes_and_its_rule_for_a_dora() {
    let (folder, mut pipeline) = desk();
    for (name, ending) in [("ui/lycoris", "dora_scale"), ("peft", "lora_magnitude_vector")] {
        let ones = |name: &str, shape: &[usize]| {
            let bytes = 0.3f32.to_le_bytes().repeat(shape.iter().product());
            (format!("lora_unet_conv_in.{name}"), json!({"dtype": "F32", "shape": shape}), bytes)
        };
        let tensors = [ones("diff", &[32, 4, 3, 3]), ones(ending, &[32, 1, 1, 1])];
        safetensors::write(&folder.path(&format!("{name}.safetensors")), tensors, json!({}));
    }
    let (today, settings, _) = run(&mut pipeline, &small(r"a \m/ <lora:lycoris:0.5>"));
    let then = run(&mut pipeline, &small(r"a \\m/").lora(folder.path("peft.safetensors"), 0.5)).0;
    let mut again =
        |settings: &Settings| run(&mut pipeline, &Recipe::new(settings).request().unwrap());
    assert!(again(&settings).0 == today && today != then);
    let early = Settings::parse(&settings.to_string().replace("Model fingerprint", "Model hash"));
    let (pixels, settings, _) = again(&early);
    assert!(pixels == then && again(&settings).0 == then);
}

#[test]
fn a_mistyped_name_gets_a_suggestion_before_the_model_is_opened() {
    let (folder, mut pipeline) = desk();
    for (file, place) in [("wash", "loras"), ("inkblot", "embeddings")] {
        let file = format!("{file}.safetensors");
        fs::copy(folder.path(&file), folder.path(&format!("ui/{place}/{file}"))).unwrap();
    }
    // Any message but the one that is wanted would be about this.
    fs::write(folder.path("model_index.json"), "{").unwrap();
    let net = |name| Control::new(folder.path(name), scene());
    for (request, words) in [
        (small("<lora:wsah:1>"), r#"did you mean "wash"?"#),
        (small("").lora("Wesh.safetensors", 1.0), r#"did you mean "wash.safetensors"?"#),
        (small("").lora(folder.path("inc.safetensors"), 1.0), r#"ink.safetensors"?"#),
        (small("").lora("inkblat", 1.0), r#""inkblat" is not in"#),
        (small("").lora(folder.path("inkblot.safetensors"), 1.0), "is an embedding"),
        (small("").embedding("inkblat"), r#"did you mean "inkblot"?"#),
        (small("").control(net("controlnot")), r#"controlnet"?"#),
        (small("").vae(folder.path("teasd")), r#"taesd"?"#),
        (small("").text_encoder("absent"), r#""absent" is not in"#),
        (small("").hires(2.0).hires_upscaler("absent"), r#""absent" is not in"#),
        (small("").init_image_file("absent.png"), "absent.png"),
    ] {
        let builder = PipelineBuilder::for_request(&request.model(folder.path(""))).unwrap();
        let builder = builder.backend(crate::backend()).model_dir(folder.path("ui"));
        let message = builder.build().unwrap_err().to_string();
        assert!(message.contains(words), "{words} is not in: {message}");
    }
    let message = pipeline.generate(&small("embedding:inkblat, fox")).unwrap_err().to_string();
    assert!(message.contains(r#"did you mean "inkblot"?"#), "{message}");
}
