//! What the transformers' text encoders read, keep and refuse.

use inkwash_diffusion::{Error, InputPicture, PipelineBuilder, Request};
use serde_json::{Value, json};

use crate::Folder;
use crate::editing::noted;
use crate::passes::flow;
use crate::watched::Watched;

fn quick(prompt: &str) -> Request {
    Request::new(prompt).width(32).height(32).steps(1).seed(1)
}

/// With a grey reference of one token, whose last value is `level`.
fn edit(prompt: &str, level: u8) -> Request {
    let mut rgb = vec![128; 32 * 32 * 3];
    rgb[32 * 32 * 3 - 1] = level;
    quick(prompt).reference_image(InputPicture::from_rgb(32, 32, rgb).unwrap()).reference_size(32)
}

fn change(folder: &Folder, file: &str, change: impl FnOnce(&mut Value)) {
    let mut config = serde_json::from_slice(&std::fs::read(folder.path(file)).unwrap()).unwrap();
    change(&mut config);
    std::fs::write(folder.path(file), config.to_string()).unwrap();
}

#[test]
fn the_vision_tower_is_read_only_for_a_picture_that_is_not_cached() {
    let (folder, device) = (flow("qwen-image-21"), Watched::counting());
    let mut pipeline = folder.builder().backend(device.clone()).build().unwrap();
    let mut reads = |request: Request| {
        pipeline.engine().release_memory().unwrap();
        pipeline.generate(&request).unwrap();
        let packed = device.take_packed();
        ["model.layers.", "visual.blocks."]
            .map(|start| packed.iter().any(|name| name.starts_with(start)))
    };
    assert_eq!(reads(quick("a fox")), [true, false]);
    assert_eq!(reads(edit("a fox", 0)), [true, true]);
    assert_eq!(reads(edit("a fox", 1)), [true, true]);
    assert_eq!(reads(edit("a fox", 0).seed(2)), [false, false]);
}

#[test]
fn what_the_vision_tower_would_misread_is_named() {
    let folder = flow("qwen-image-21");
    let message = |request: &Request| {
        let made = folder.builder().build().and_then(|mut pipeline| pipeline.generate(request));
        made.unwrap_err().to_string()
    };
    assert!(message(&edit("a <|image_pad|>", 0)).contains("stands for a reference"));

    change(&folder, "processor/preprocessor_config.json", |file| file["min_pixels"] = json!(4096));
    let (notes, _) = noted(&mut folder.pipeline(), &edit("a fox", 0));
    assert!(notes.iter().any(|note| note.contains("was made for 64² to")), "{notes:?}");

    let config = "text_encoder/config.json";
    change(&folder, config, |file| file["vision_config"]["deepstack_visual_indexes"] = json!([0]));
    assert!(message(&edit("a fox", 0)).contains("has no place"));
    change(&folder, config, |file| file["vision_config"] = Value::Null);
    assert!(message(&edit("a fox", 0)).contains("no vision tower"));
    folder.pipeline().generate(&quick("a fox")).unwrap();
}

#[test]
fn flux_says_where_clip_stops_reading_and_refuses_what_t5_cannot_read() {
    let mut pipeline = flow("flux-schnell").pipeline();
    for (words, is_noted) in [(75, false), (76, true)] {
        let (notes, _) = noted(&mut pipeline, &quick(&"a ".repeat(words)));
        assert_eq!(notes.iter().any(|note| note.contains("CLIP reads the first 75")), is_noted);
    }
    let error = pipeline.generate(&quick(&"a ".repeat(256))).unwrap_err();
    assert!(matches!(error, Error::Setting { name: "prompt", .. }), "{error}");
    assert!(error.to_string().contains("at most 256"), "{error}");
}

#[test]
fn abilities_need_a_tokenizers_files_and_only_a_pipeline_builds_it() {
    let clip = Folder::of(inkwash_synthetic::Checkpoint::tiny_sd1());
    for (folder, part, is_clip) in [
        (clip, "tokenizer", true),
        (flow("flux-schnell"), "tokenizer_2", false),
        (flow("qwen-image-21"), "processor", false),
    ] {
        let file = folder.path(part).join("tokenizer.json");
        std::fs::remove_dir_all(folder.path(part)).ok();
        // CLIP's own vocabulary is built in.
        assert_eq!(folder.builder().abilities().is_ok(), is_clip, "{part}");

        std::fs::create_dir(folder.path(part)).unwrap();
        std::fs::write(file, "{\"model\": {").unwrap();
        let abilities = folder.builder().abilities().unwrap();
        assert_eq!(["clip-skip", "embedding"].map(|name| abilities.takes(name)), [is_clip; 2]);
        let message = folder.builder().build().unwrap_err().to_string();
        assert!(message.contains("tokenizer.json"), "{message}");
    }
}

#[test]
fn abilities_deny_what_depends_on_a_refused_setting_and_what_is_no_setting() {
    let abilities = flow("qwen-image-21").builder().abilities().unwrap();
    let taken = ["reference-size", "control-scale", "stpes"].map(|name| abilities.takes(name));
    assert_eq!(taken, [true, false, false]);
}

#[test]
fn a_reference_that_is_too_large_is_refused_when_the_pipeline_is_built() {
    let folder = flow("qwen-image-21");
    let build = |request: Request| {
        PipelineBuilder::for_request(&request.model(folder.path("")))?
            .backend(crate::backend())
            .build()
    };
    let picture = InputPicture::from_rgb(8, 8, vec![0; 192]).unwrap();
    let request = edit("a fox", 0).reference_image(picture);
    let message = build(request.clone().reference_size(4096)).unwrap_err().to_string();
    assert!(message.starts_with("reference-size: "), "{message}");
    build(request).unwrap();
}
