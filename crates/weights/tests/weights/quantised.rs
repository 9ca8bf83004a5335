//! GGUF, scaled fp8 and rotated int8.

use inkwash_ops::{ParameterSource, Patches};
use inkwash_weights::{Model, Tensors};
use serde_json::{Value, json};

use crate::files::{Stored, assert_says, bytes_of, data, opened, safetensors, values};

#[test]
fn every_block_decodes_as_the_gguf_package_does() {
    let tensors = Tensors::open(data("blocks.gguf")).unwrap();
    let types = Vec::from_iter(tensors.names().filter_map(|name| name.strip_suffix(".decoded")));
    assert_eq!(types.len(), 12);
    assert!(tensors.is_quantised());
    assert!(!Tensors::open(data("base.safetensors")).unwrap().is_quantised());
    for name in types {
        assert!(tensors.parameter(name).unwrap().encoding().is_quantised());
        assert_eq!(values(&tensors, name), values(&tensors, &format!("{name}.decoded")), "{name}");
    }
    assert_eq!(tensors.shape("Q8_0"), Some(&[4, 8][..]), "the metadata has its original shape");
    assert_says(tensors.parameter("IQ2_XXS"), &["its type is ggml's number 16", "Q8_0"]);
}

#[test]
fn a_gguf_encoder_has_transformers_names_and_its_own_vocabulary() {
    let model = Model::from_path(data("blocks.gguf")).unwrap();
    assert!(model.tensors("").unwrap().shape("model.layers.0.self_attn.q_norm.weight").is_some());
    let config: Value = model.config("", "config.json").unwrap().parse().unwrap();
    assert_eq!([&config["model_type"], &config["rope_theta"]], [&json!("qwen3_vl"), &json!(500.0)]);
    let tables: Value = model.vocabulary().unwrap().unwrap().parse().unwrap();
    let wanted = json!({
        "added_tokens": [{"id": 3, "content": "<|im_end|>"}],
        "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    });
    assert_eq!(tables, wanted);
}

#[test]
fn a_damaged_gguf_is_refused_with_its_cause() {
    let file = std::fs::read(data("blocks.gguf")).unwrap();
    let changed =
        |at: usize, bytes: &[u8]| [&file[..at], bytes, &file[at + bytes.len()..]].concat();
    for (file, phrase) in [
        (file[..file.len() - 100].to_vec(), "100 bytes are missing"),
        (file[..100].to_vec(), "cut short in its header"),
        (changed(4, &[1]), "version 2 or 3"),
        (changed(8, &[0xff; 8]), "more than 100000 tensors"),
        (changed(16, &[0xff; 8]), "more than 100000 keys"),
        (changed(24, &[0xff; 8]), "bytes of header"),
    ] {
        assert_says(opened(&file, Tensors::open), &[phrase]);
    }
}

/// A FLUX.1 with these tensors.
fn transformer(tensors: &[Stored]) -> Tensors {
    let mark: Stored = ("single_blocks.0.modulation.lin.weight", "F32", &[1], &[0; 4]);
    let model = opened(&safetensors(&[tensors, &[mark]].concat()), Model::from_path);
    model.unwrap().tensors("transformer").unwrap()
}

#[test]
fn scales_follow_their_rows_when_a_layer_is_split_or_swapped() {
    for scale in ["weight_scale", "scale_weight"] {
        let tensors = transformer(&[
            ("double_blocks.0.img_attn.qkv.weight", "F8_E4M3", &[3, 1], &[0x38, 0x40, 0xb8]),
            (&format!("double_blocks.0.img_attn.qkv.{scale}"), "F32", &[], &bytes_of(&[3.])),
            ("double_blocks.0.txt_attn.qkv.weight", "I8", &[3, 1], &[1, 2, 0xff]),
            (
                &format!("double_blocks.0.txt_attn.qkv.{scale}"),
                "F32",
                &[3, 1],
                &bytes_of(&[2., 3., 4.]),
            ),
            ("final_layer.adaLN_modulation.1.weight", "I8", &[2, 1], &[1, 2]),
            (&format!("final_layer.adaLN_modulation.1.{scale}"), "F32", &[2], &bytes_of(&[5., 7.])),
            ("final_layer.adaLN_modulation.1.bias", "F32", &[2], &bytes_of(&[1., 2.])),
        ]);
        let read =
            |name: &str| Patches::default().read(&tensors, name).unwrap().parameter().to_f32();
        assert_eq!(read("transformer_blocks.0.attn.to_k.weight"), [6.]);
        assert_eq!(read("transformer_blocks.0.attn.add_v_proj.weight"), [-4.]);
        assert_eq!(read("norm_out.linear.weight"), [14., 5.]);
        assert_eq!(read("norm_out.linear.bias"), [2., 1.]);
    }
}

fn noted(note: &str, row: &[u8]) -> Tensors {
    transformer(&[
        ("txt_in.weight", "I8", &[1, row.len()], row),
        ("txt_in.weight_scale", "F32", &[], &bytes_of(&[2.])),
        ("txt_in.comfy_quant", "U8", &[note.len()], note.as_bytes()),
    ])
}

#[test]
fn a_rotated_row_is_turned_back_by_the_hadamard_matrix() {
    let row = Vec::from_iter((0..128u8).map(|i| i.wrapping_mul(37)));
    let tensors = noted(r#"{"convrot": true, "convrot_groupsize": 64}"#, &row);
    let entry = |i: usize, j: usize| -> f32 {
        [1, 4, 16]
            .map(|digit| if i / digit % 4 + j / digit % 4 == 3 { -0.5 } else { 0.5 })
            .iter()
            .product()
    };
    let turned =
        |j: usize| (0..64).map(|i| 2. * f32::from(row[j / 64 * 64 + i] as i8) * entry(i, j)).sum();
    let wanted: Vec<f32> = (0..128).map(turned).collect();
    assert_eq!(values(&tensors, "context_embedder.weight"), wanted);
    let mut start = [0.; 70];
    tensors.parameter("context_embedder.weight").unwrap().read_rows(0, &mut start);
    assert_eq!(start, wanted[..70]);
}

#[test]
fn a_quantisation_that_is_not_known_is_refused() {
    for (note, phrase) in [
        (r#"{"format": "nvfp4"}"#, "quantised as nvfp4"),
        (r#"{"convrot": true}"#, "rotation has no size"),
        (r#"{"convrot": true, "convrot_groupsize": 8}"#, "groups of 8"),
        ("{", "damaged"),
    ] {
        assert_says(noted(note, &[0; 16]).parameter("context_embedder.weight"), &[phrase]);
    }
    let bare = transformer(&[("txt_in.weight", "I8", &[1], &[1])]);
    assert_says(bare.parameter("context_embedder.weight"), &["8-bit with no scale"]);
}
