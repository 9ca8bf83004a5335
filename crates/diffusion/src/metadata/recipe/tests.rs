use proptest::prelude::*;

use super::*;
use crate::{Convention, NoiseSource, Sampler, Schedule};

fn recipe(line: &str) -> Recipe {
    Recipe::new(&Settings::parse(&format!("a fox\nSteps: 20, Seed: 1, Size: 512x768, {line}")))
}

#[test]
fn automatic1111s_settings_are_honoured_or_named() {
    let read = recipe(
        "Sampler: DPM++ 2M Karras, CFG scale: 7, Model hash: 6ce0161689, Model: a/b, Clip skip: 2, \
         VAE: ft.vae.pt, Denoising strength: 0.4, Hires resize: 8x8, Version: v1.6.0, \
         TI hashes: \"bad, hands: aa76, bad, hands: aa76, easy: c74b\", Lora hashes: \"ink: 0a\", \
         ControlNet 0: \"Module: canny, Model: c [d14c], Weight: 1\"",
    );
    let Request { width, height, guidance, seed, clip_skip, steps, strength, .. } = read.request;
    assert_eq!((width, height, clip_skip), (Some(512), Some(768), Some(2)));
    assert_eq!((guidance, seed, steps), (Some(7.0), Some(1), Some(20)));
    assert_eq!(strength, None);
    let files = read.model.iter().chain(&read.vae).chain(&read.embeddings);
    let names: Vec<_> = files.map(NamedFile::name).collect();
    assert_eq!(names, ["a/b", "ft.vae.pt", "bad, hands", "easy"]);
    let unused = "these of the picture's settings are not honoured: [\"Hires resize: 8x8\", \
        \"ControlNet 0: Module: canny, Model: c [d14c], Weight: 1\"]";
    assert!(read.warnings[0].starts_with("\"Denoising strength: 0.4\" is not honoured without"));
    assert_eq!(read.warnings[1..], [unused]);
    let missing = read.find(read.model.as_ref().unwrap()).unwrap_err();
    assert!(missing.to_string().contains("`model-dir`"), "{missing}");
}

#[test]
fn automatic1111s_second_pass_variation_and_tiling_are_honoured() {
    let line = "RNG: CPU, Denoising strength: 0.4, Hires upscale: 1.5, Hires steps: 8, Tiling: True, \
        Variation seed: 9, Variation seed strength: 0.2, Hires upscaler:";
    for (name, built_in, file, warns) in [
        ("Lanczos", None, None, false),
        ("Latent", Some("latent"), None, false),
        ("Latent (nearest)", Some("latent"), None, true),
        ("4x-UltraSharp", None, Some("4x-UltraSharp"), false),
    ] {
        let Recipe { request, hires_upscaler, warnings, .. } = recipe(&format!("{line} {name}"));
        let Request { hires, hires_steps, hires_strength, seamless, .. } = request;
        assert_eq!((hires, hires_steps, hires_strength), (Some(1.5), Some(8), Some(0.4)));
        assert_eq!((seamless, request.variation(0)), (Some(crate::Seamless::Xy), Some((9, 0.2))));
        assert_eq!(request.hires_upscaler.as_deref(), built_in.map(Path::new));
        assert_eq!(
            (hires_upscaler.as_ref().map(NamedFile::name), !warnings.is_empty()),
            (file, warns)
        );
    }
}

#[test]
fn another_programs_upscaler_that_is_not_found_gives_way_to_lanczos() {
    let (recipe, own) =
        (recipe("Hires upscale: 2, Hires upscaler: R-ESRGAN 4x+"), Request::default().model("m"));
    assert!(recipe.warnings_for(&own).last().unwrap().contains("so Lanczos is used"));
    let request = recipe.fill_in(own).unwrap();
    assert_eq!((request.hires, request.hires_upscaler), (Some(2.0), None));
}

#[test]
fn samplers_are_read_under_old_and_new_names() {
    use {Sampler::*, Schedule::*};
    for (line, sampler, schedule, warning) in [
        ("DPM++ 2M Karras", DpmPlusPlus2M, Some(Karras), ""),
        ("DPM++ 2M, Schedule type: Automatic", DpmPlusPlus2M, Some(Karras), ""),
        ("DPM++ 2M, Version: v1.6.0", DpmPlusPlus2M, Some(Linspace), ""),
        ("DPM++ 2M, Version: v1.10.1", DpmPlusPlus2M, Some(Karras), ""),
        ("DPM++ SDE, Schedule type: Automatic", DpmPlusPlusSde, Some(Karras), ""),
        ("DPM2 a, Schedule type: Automatic", Dpm2Ancestral, Some(Karras), ""),
        ("DPM++ 2M SDE, Schedule type: Automatic", DpmPlusPlus2MSde, Some(Exponential), ""),
        (
            "DPM++ 2M SDE Heun, Schedule type: Automatic",
            DpmPlusPlus2MSdeHeun,
            Some(Exponential),
            "",
        ),
        ("DPM++ 3M SDE, Schedule type: Automatic", DpmPlusPlus3MSde, Some(Exponential), ""),
        ("Euler a, Schedule type: Automatic", EulerAncestral, None, ""),
        ("Euler a Karras", EulerAncestral, Some(Karras), ""),
        ("Euler, Schedule type: Uniform", Euler, Some(Linspace), ""),
        ("Euler, Schedule type: Beta", Euler, Some(Beta), ""),
        ("Euler, Schedule type: Polyexponential", Euler, Some(Exponential), ""),
        ("Euler, Schedule type: Align Your Steps GITS", Euler, Some(AlignYourSteps), "GITS"),
        ("PLMS", Pndm, None, "another variant"),
        ("Restart, Schedule type: Beta", Sampler::nearest("Restart"), Some(Beta), "Restart"),
        ("Restart, Version: v1.6.0", Sampler::nearest("Restart"), Some(Karras), "Restart"),
        ("DPM fast Karras", Sampler::nearest("DPM fast"), Some(Karras), "DPM fast"),
        ("Euler, Schedule type: Linspace, Version: inkwash 0.1.0", Euler, Some(Linspace), ""),
        ("DDIM, Schedule type: Trailing, Version: inkwash 0.1.0", Ddim, Some(Trailing), ""),
        ("Euler a, Scheduler: simple, Version: Fooocus v2.5.5", EulerAncestral, Some(Simple), ""),
    ] {
        let Recipe { request, warnings, .. } = recipe(&format!("Sampler: {line}"));
        assert_eq!((request.sampler, request.schedule), (Some(sampler), schedule), "{line}");
        assert_eq!(warnings.len(), usize::from(!warning.is_empty()), "{line}: {warnings:?}");
        assert!(warnings.concat().contains(warning), "{warnings:?}");
    }
}

#[test]
fn each_programs_noise_and_convention_are_taken() {
    use {Convention::*, NoiseSource::*};
    for (line, noise, convention) in [
        ("Euler a", Some(Gpu), Some(WebUi)),
        ("Euler a, RNG: NV", Some(Gpu), Some(WebUi)),
        ("DPM++ 2M SDE Karras, RNG: CPU", Some(Cpu), Some(WebUi)),
        ("DPM++ 2M Karras, RNG: CPU", Some(Cpu), None),
        ("Euler, Version: Fooocus v2.5.5", None, Some(ComfyUi)),
        ("euler_ancestral, Version: ComfyUI", Some(Gpu), Some(ComfyUi)),
        ("dpmpp_2m_sde, Version: ComfyUI", None, Some(ComfyUi)),
        ("Euler a, RNG: CPU, Version: inkwash 0.1.0", None, None),
    ] {
        let request = recipe(&format!("Sampler: {line}")).request().unwrap();
        assert_eq!((request.noise, request.convention), (noise, convention), "{line}");
    }
    let Recipe { request, warnings, .. } = recipe("Sampler: Euler a, ENSD: 31337, Eta: 0.67");
    assert_eq!((request.ensd, request.eta, warnings.len()), (Some(31337), Some(0.67), 0));
}

#[test]
fn only_the_web_uis_prompts_have_comments() {
    for (version, prompt, negative) in [
        ("v1.10.1", "a fox\nin snow", None),
        ("f2.0.1v1.10.1", "a fox\nin snow", None),
        ("v1.7.0", "# draft\na fox #1\nin snow", Some("#dull")),
        ("inkwash 0.1.0", "# draft\na fox #1\nin snow", Some("#dull")),
        ("Fooocus v2.5.5", "# draft\na fox #1\nin snow", Some("#dull")),
    ] {
        let text =
            "# draft\na fox #1\nin snow\nNegative prompt: #dull\nSteps: 2, Seed: 1, Version:";
        let request = Recipe::from_text(&format!("{text} {version}")).unwrap().request;
        let found = (request.prompt.as_deref(), request.negative_prompt.as_deref());
        assert_eq!(found, (Some(prompt), negative), "{version}");
    }
}

#[test]
fn civitais_resources_are_named() {
    let list = r#"Civitai resources: [{"type":"checkpoint","modelVersionId":1},
        {"type":"lora","weight":0.8,"modelVersionId":2,"modelName":"Ink, wet"},
        {"air":"urn:air:sd1:embedding:civitai:3@4"}]"#
        .replace('\n', "");
    let named =
        "LoRA \"Ink, wet\" version 2 at 0.8, embedding \"urn:air:sd1:embedding:civitai:3@4\"";
    assert!(recipe(&list).warnings[0].ends_with(&format!(": checkpoint version 1, {named}")));
    assert!(recipe(&format!("Model: m, {list}")).warnings[0].ends_with(&format!("them: {named}")));
}

#[test]
fn the_web_uis_edit_is_repeated_on_the_picture_that_is_given() {
    let recipe =
        recipe("Denoising strength: 0.4, Inpaint area: Only masked, Masked area padding: 9");
    let own = Request::default().model("m").init_image_file("a.png");
    assert_eq!((recipe.warnings.len(), recipe.warnings_for(&own).len()), (1, 0));
    let request = recipe.fill_in(own.clone()).unwrap();
    assert_eq!((request.strength, request.mask_only), (Some(0.4), false));
    assert_eq!(recipe.fill_in(own.mask_file("m.png")).unwrap().padding(), Some(9));
    assert_eq!(recipe.request().unwrap().strength, None);
}

#[test]
fn a_program_names_the_files_that_it_has() {
    let line = "Model: m, Lora weights: \"ink: 0.5:1, lost: 1\", Init image: lost, Mask: b.png, \
        Denoising strength: 0.4, Mask blur: 2";
    let mut missed = Vec::new();
    let request = recipe(line).request_with(|file| {
        missed.extend((file.name() == "lost").then(|| file.setting()));
        (file.name() != "lost").then(|| Path::new("own").join(file.name()))
    });
    let request = request.unwrap();
    request.check().unwrap();
    assert_eq!(missed, ["init-image", "lora"]);
    let lora = &request.lora[0];
    assert_eq!((request.lora.len(), lora.text_scale, lora.scale), (1, Some(0.5), 1.0));
    assert_eq!((request.model, request.strength), (Some(Path::new("own").join("m")), None));
}

#[test]
fn our_tags_are_the_list_of_loras_until_they_are_edited() {
    let line = "Steps: 2, Lora weights: \"ink: 0.5\", Version: inkwash 0.1.0";
    for (prompt, format, expected, listed) in [
        ("fox <lora:ink:0.5>", ", Model fingerprint: 0a", "fox", 1),
        ("fox <lora:ink:0.9>", ", Model fingerprint: 0a", "fox <lora:ink:0.9>", 0),
        ("fox <lora:ink:0.5>", "", "fox <lora:ink:0.5>", 1),
    ] {
        let Recipe { request, loras, .. } =
            Recipe::from_text(&format!("{prompt}\n{line}{format}")).unwrap();
        assert_eq!((request.prompt.as_deref(), loras.len()), (Some(expected), listed));
    }
}

#[test]
fn only_our_own_pictures_name_hub_models() {
    let found = |name: &str| {
        let read = recipe(&format!("Model hash: 01, Model: {name}, Version: inkwash 0.1.0"));
        read.find(read.model.as_ref().unwrap()).ok()
    };
    assert_eq!(found("google/ddpm-cifar10-32"), Some("google/ddpm-cifar10-32".into()));
    assert_eq!(found("owner/repo/model.gguf"), Some("owner/repo/model.gguf".into()));
    assert_eq!(["../up", "/root", "a/b/../c", "plain"].map(found), [None, None, None, None]);
}

#[test]
fn a_file_with_the_same_name_and_other_contents_is_noted() {
    let settings = |line| Settings::parse(&format!("Steps: 1, Version: inkwash 0.1.0, {line}"));
    let origin = settings("Model: a, Model hash: 1, Lora hashes: \"b: 2, c: 3\", Precision: f16");
    let made =
        "Model: z, Model hash: 9, Lora hashes: \"b: 2, c: 4\", Precision: f32, Emphasis: No norm";
    let expected = [
        "c is not the file that the picture was made with",
        "the picture was made in f16, and this is f32",
        "the picture has Emphasis: Original, and this model's is No norm",
    ];
    assert_eq!(differences(&origin, &settings(made), true), expected);
    assert_eq!(differences(&origin, &origin, true), [""; 0]);

    let foreign = |hash| Settings::parse(&format!("Steps: 1, Model: a, Model hash: {hash}"));
    let made = settings("Model: a, Model hash: 0123456789, Model fingerprint: 1");
    let notes = ["0123456789", "aaaaaaaa", "aaaaaaaaaa"]
        .map(|hash| differences(&foreign(hash), &made, false));
    assert_eq!(notes.map(|notes| notes.len()), [0, 0, 1]);
}

#[test]
fn a_picture_cannot_name_files_without_end() {
    let loras = |count| recipe(&format!("Lora weights: \"{}b: 1\"", "a: 1, ".repeat(count)));
    assert!(matches!(loras(99).request(), Err(Error::NotFound { .. })));
    let refusal = loras(100).request().unwrap_err().to_string();
    assert!(
        refusal.contains("101 files for the setting `lora`, and the limit is 100"),
        "{refusal}"
    );
}

/// Each of these would take minutes if its cost grew with the square of its length.
#[test]
fn long_lines_cost_no_more_than_their_length() {
    let numbered = |item: fn(usize) -> String| (0..100_000).map(item).collect::<String>();
    let embeddings = recipe(&format!("TI hashes: \"{}z: 0\"", numbered(|i| format!("{i}: 0, "))));
    assert_eq!(embeddings.embeddings.len(), 100_001);
    let one_name = recipe(&format!("Lora weights: \"{}z: 0\"", "a, ".repeat(300_000)));
    assert_eq!(one_name.loras[0].0.name().len(), 900_001);
    let controls = recipe(&numbered(|i| format!("ControlNet {i}: [, ")));
    assert!(controls.warnings[0].ends_with("99900 more]") && controls.warnings[0].len() < 5000);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_settings_give_a_request_or_an_error_and_no_control_codes(
        pairs in prop::collection::vec((
            "Steps|Size|Sampler|Schedule type|Model|Model hash|Lora weights|Lora hashes|TI hashes|\
                Init image|ControlNet 0|Precision|Emphasis|Version|Civitai resources|Other nodes|Hires resize|Exact prompt|a\\x1b",
            r"(inkwash |[ax/.,: 0\[\]\x1b\x9b-]|: 1|, |8|9{20}|Euler|Karras|<lora:){0,6}",
        ), 3..9),
    ) {
        let settings = pairs.iter().fold(Settings::new("", None), |s, (key, value)| s.with(key, value));
        let settings = Settings::parse(&settings.to_string());
        let recipe = Recipe::new(&settings);
        let mut messages = differences(&settings, &Settings::parse("a: 1, b: 2, Precision: f32"), true);
        let request = recipe.request().and_then(|request| request.check());
        let model = recipe.model.iter().filter_map(|model| recipe.find(model).err());
        messages.extend(request.err().into_iter().chain(model).map(|error| error.to_string()));
        for message in messages.iter().chain(&recipe.warnings) {
            prop_assert!(!message.contains(char::is_control), "{message:?}");
        }
    }
}
