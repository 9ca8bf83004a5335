//! `Model::kind` and `Model::facts`, and the deprecated `inspect` beside them.

use std::path::Path;

use inkwash_weights::{Kind, Model};
use serde_json::json;

use crate::files::{assert_says, filled, float_file, folder, scalar};
use crate::single_files::checkpoint;

fn lines(facts: Vec<(String, String)>) -> Vec<String> {
    facts.iter().map(|(label, text)| format!("{label}: {text}")).collect()
}

fn facts(path: &Path) -> Vec<String> {
    lines(Model::from_path(path).unwrap().facts().unwrap())
}

#[allow(deprecated)]
fn inspected(path: &Path) -> Vec<String> {
    lines(inkwash_weights::inspect(path).unwrap())
}

#[test]
fn a_checkpoint_lists_every_part_that_has_weights() {
    let parts = [
        "vae",
        "transformer",
        "text_encoder",
        "text_encoder_3",
        "tokenizer",
        "absent",
        "",
        "vae/.",
    ];
    let mut index = serde_json::Value::from_iter(parts.map(|part| (part, json!(["a", "B"]))));
    index["_class_name"] = "ZImagePipeline".into();
    let weights = scalar("w", 1.0);
    let folder = folder(&[
        ("model_index.json", index.to_string().as_bytes()),
        ("model.safetensors", &weights),
        ("transformer/diffusion_pytorch_model.safetensors", &weights),
        ("text_encoder/config.json", b"{}"),
        ("text_encoder_3/model.safetensors", &weights),
        ("tokenizer/vocab.json", b"{}"),
        ("vae/diffusion_pytorch_model.safetensors", &weights),
    ]);
    let wanted = [
        "kind: a checkpoint",
        "transformer: 1 tensor, 4 bytes, F32",
        "text_encoder: missing",
        "vae: 1 tensor, 4 bytes, F32",
        "text_encoder_3: 1 tensor, 4 bytes, F32",
    ];
    assert_eq!(facts(folder.path()), wanted);
    let added =
        ["flag: --model", "family: ZImagePipeline", "inpainting: no", "prediction: epsilon"];
    assert_eq!(inspected(folder.path()), [&wanted[..1], &added, &wanted[2..4]].concat());
}

#[test]
fn inspect_adds_the_flag_and_stable_diffusions_facts() {
    let lora = float_file(&[filled("lora_unet_conv_out.diff", &[1, 1], 0.0)]);
    let folder = folder(&[("sd2", &checkpoint(1024, 9, vec![])), ("lora", &lora)]);
    let note = "prediction: an SD 2.x file does not say what it predicts; its weights suggest \
                epsilon, and --prediction overrides that";
    let sd2 = ["flag: --model", "family: SD 2.x", "inpainting: yes", note];
    for (name, kind, added, labels) in [
        ("sd2", Kind::Checkpoint, &sd2[..], "kind unet text_encoder vae tensors hash"),
        ("lora", Kind::Lora, &["flag: --lora"], "kind tensors hash method unet"),
    ] {
        let path = folder.path().join(name);
        assert_eq!(Model::from_path(&path).unwrap().kind().unwrap(), Some(kind));
        let mut wanted = facts(&path);
        let found = Vec::from_iter(wanted.iter().filter_map(|line| line.split(':').next()));
        assert_eq!(found.join(" "), labels);
        assert!(!wanted.concat().contains("--"));
        wanted.splice(1..1, added.iter().map(|line| line.to_string()));
        assert_eq!(inspected(&path), wanted);
    }
}

#[test]
fn a_folder_that_does_not_say_has_no_kind() {
    let folder = folder(&[("config.json", b"{}")]);
    let model = Model::from_path(folder.path()).unwrap();
    assert_eq!(model.kind().unwrap(), None);
    assert_says(model.facts(), &["has no model_index.json"]);
}
