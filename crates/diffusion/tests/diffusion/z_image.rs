//! What is Z-Image's own. `transformers.rs` has what it shares with the other families.

use std::path::Path;

use inkwash_diffusion::{Error, Recipe, Request, Settings};
use inkwash_synthetic::ZImage;
use serde_json::{Value, json};

use crate::editing::{noted, scene};
use crate::transformers::{largest_difference, one};
use crate::watched::Watched;
use crate::{Folder, safetensors};

fn folder(model: &ZImage) -> Folder {
    let folder = Folder(tempfile::tempdir().unwrap());
    model.write(&folder.path("")).unwrap();
    folder
}

fn quick(prompt: &str) -> Request {
    Request::new(prompt).width(32).height(16).steps(1).guidance(0.0).seed(1)
}

#[test]
fn the_defaults_follow_the_schedulers_shift_and_the_picture_gives_them_back() {
    for (shift, expected) in [(3.0, ["Z-Image-Turbo,", "8", "0"]), (6.0, ["Z-Image,", "50", "4"])] {
        let mut model = ZImage::narrow();
        model.scheduler["shift"] = shift.into();
        let request = Request::new("a fox").init_image(scene()).strength(0.01);
        let mut pipeline = folder(&model).pipeline();
        let (notes, made) = noted(&mut pipeline, &request);
        let notes = notes.concat();
        let settings = Settings::parse(made.settings());
        assert!(notes.contains(expected[0]), "{notes}");
        assert_eq!(["Steps", "CFG scale"].map(|key| settings.get(key).unwrap()), expected[1..]);
        assert_eq!((made.width(), made.height()), (32, 16));

        let mut recipe = Recipe::new(&settings);
        recipe.init_image = None;
        assert_eq!(recipe.warnings, [""; 0]);
        assert_eq!(one(&mut pipeline, &recipe.request().unwrap().init_image(scene())), made);
    }
}

#[test]
fn another_familys_picture_gives_the_settings_that_can_be_used() {
    let text = "a fox\nSteps: 1, Sampler: PLMS, Schedule type: Trailing, CFG scale: 1, Seed: 1, \
        Size: 16x16, Clip skip: 2, Model: other, Prediction: v, RNG: CPU";
    let request = Recipe::new(&Settings::parse(text)).request().unwrap();
    let mut pipeline = folder(&ZImage::narrow()).pipeline();
    let (notes, _) = noted(&mut pipeline, &request);
    assert!(notes.iter().any(|note| note.contains("clip-skip")), "{notes:?}");
    let given = pipeline.generate(&request.clip_skip(3));
    assert!(matches!(given, Err(Error::Setting { name: "clip-skip", .. })), "{given:?}");
}

#[test]
fn a_prompt_is_read_as_typed() {
    let mut pipeline = folder(&ZImage::narrow()).pipeline();
    let prompts = ["fox", "(fox:1.0)", "Fox", "(fox:1.2.3)"];
    let pictures = prompts.map(|prompt| one(&mut pipeline, &quick(prompt)));
    assert!(pictures[1..].iter().all(|picture| picture.rgb() != pictures[0].rgb()));
    quick(prompts[3]).model("z-image").check().unwrap();
    quick(prompts[3]).check().unwrap_err();
}

#[test]
fn a_side_past_its_rotary_table_is_refused() {
    let error =
        folder(&ZImage::narrow()).pipeline().generate(&quick("a").height(8208)).unwrap_err();
    let is_named = matches!(error, Error::Setting { name: "height", .. });
    assert!(is_named && error.to_string().contains("16 to 8192"), "{error}");
}

#[test]
fn a_config_that_would_be_misread_is_refused_by_name() {
    let folder = folder(&ZImage::narrow());
    for (file, key, value, mention) in [
        ("transformer/config.json", "n_refiner_layers", json!(3), "missing"),
        ("transformer/config.json", "qk_norm", json!(false), "has no place"),
        ("transformer/config.json", "axes_dims", json!([2, 2, 2]), "axes_dims"),
        ("transformer/config.json", "axes_lens", json!([8, 512, 512]), "axes_lens"),
        ("transformer/config.json", "siglip_feat_dim", json!(1152), "siglip_feat_dim"),
        ("transformer/config.json", "all_patch_size", json!([4]), "all_patch_size"),
        ("text_encoder/config.json", "num_hidden_layers", json!(1), "has no place"),
        ("text_encoder/config.json", "hidden_size", json!(7), "to fit the transformer"),
        ("text_encoder/config.json", "rope_parameters", json!({"rope_type": "yarn"}), "rope_type"),
        ("scheduler/scheduler_config.json", "invert_sigmas", json!(true), "invert_sigmas"),
        (
            "model_index.json",
            "controlnet",
            json!(["diffusers", "ZImageControlNetModel"]),
            "controlnet",
        ),
        ("model_index.json", "transformer", json!(["diffusers", "OtherModel"]), "Z-Image, "),
    ] {
        let (path, original) = (folder.path(file), std::fs::read(folder.path(file)).unwrap());
        let mut config: Value = serde_json::from_slice(&original).unwrap();
        config[key] = value;
        std::fs::write(&path, config.to_string()).unwrap();
        let outcome = folder.builder().build().and_then(|mut model| model.generate(&quick("a")));
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(mention), "{message}");
        std::fs::write(&path, original).unwrap();
    }
}

#[test]
fn the_encoder_reads_only_the_layers_that_count_and_leaves_before_the_transformer_comes() {
    let (model, device) = (ZImage::narrow(), Watched::counting());
    let builder = |folder: &Folder| folder.builder().backend(device.clone()).one_shot(true).build();
    one(&mut builder(&folder(&model)).unwrap(), &quick("a fox"));
    let log =
        ["tokens 1 beyond f16", "drop", "context 1 beyond f16", "latents 1 beyond f16", "drop"];
    assert_eq!(device.take_log()[..5], log);
    let last = model.text_encoder["num_hidden_layers"].as_u64().unwrap() - 1;
    let packed = device.take_packed();
    let reads =
        |layer| packed.iter().any(|name| name.starts_with(&format!("model.layers.{layer}.")));
    assert_eq!([reads(last - 1), reads(last)], [true, false]);
}

/// A LoRA of rank 1 whose layers all have the same `down`. Each has a name and the rows of its `up`.
fn write_lora(path: &Path, width: usize, layers: &[(String, std::ops::Range<usize>)]) {
    let mut tensors = Vec::new();
    for (name, rows) in layers {
        for (half, shape, values) in
            [("A", [1, width], 0..width), ("B", [rows.len(), 1], rows.clone())]
        {
            let bytes = values.flat_map(|i| (0.3 * (i as f32).sin()).to_le_bytes()).collect();
            let entry = json!({"dtype": "F32", "shape": shape});
            tensors.push((format!("{name}.lora_{half}.weight"), entry, bytes));
        }
    }
    safetensors::write(path, tensors, json!({}));
}

#[test]
fn a_lora_acts_alike_under_diffusers_names_and_the_makers() {
    let model = ZImage::narrow();
    let (folder, width) = (folder(&model), model.transformer["dim"].as_u64().unwrap() as usize);
    let apart = ["to_q", "to_k", "to_v", "to_out.0"].into_iter().zip(0..).map(|(layer, i)| {
        (format!("transformer.layers.0.attention.{layer}"), i * width..(i + 1) * width)
    });
    write_lora(&folder.path("apart.safetensors"), width, &Vec::from_iter(apart));
    let fused = [("qkv", 0..3 * width), ("out", 3 * width..4 * width)]
        .map(|(layer, rows)| (format!("diffusion_model.layers.0.attention.{layer}"), rows));
    write_lora(&folder.path("fused.safetensors"), width, &fused);

    let mut pipeline = folder.builder().model_dir(folder.path("")).build().unwrap();
    let [plain, apart, fused] = ["fox", "fox<lora:apart>", "fox<lora:fused>"]
        .map(|prompt| one(&mut pipeline, &quick(prompt)));
    assert_eq!(apart.rgb(), fused.rgb());
    assert!(largest_difference(&plain, &apart) > 1);
}
