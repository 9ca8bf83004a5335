//! Adapters on networks that their caller describes.

use inkwash_ops::{Parameter, ParameterSource, Patch};
use inkwash_weights::{Lora, LoraStack, LoraTarget, Result, Tensors};
use serde_json::json;

use crate::files::{
    Floats, assert_says, bytes_of, filled, float_file, floats, folder, opened, with_header,
};

const PREFIXES: [&str; 3] = ["transformer_", "diffusion_model_", "lora_unet_"];
const QKV: [&str; 3] = ["attention.to_q", "attention.to_k", "attention.to_v"];

/// Each layer with its rows. The weights have one column, and are 0.
fn network(layers: &[(&str, usize)]) -> Tensors {
    let weight = |&(layer, rows): &(&str, _)| filled(&format!("{layer}.weight"), &[rows, 1], 0.0);
    opened(&float_file(&Vec::from_iter(layers.iter().map(weight))), Tensors::open).unwrap()
}

/// Factors whose product is the column `up`.
fn pair(layer: &str, up: &[f32]) -> [Floats; 2] {
    let down = filled(&format!("{layer}.lora_A.weight"), &[1, 1], 1.0);
    [down, floats(&format!("{layer}.lora_B.weight"), &[up.len(), 1], up)]
}

fn lora(layer: &str, up: &[f32]) -> Lora {
    opened(&float_file(&pair(layer, up)), Lora::open).unwrap()
}

/// The product of a patch's factors, which on a weight of zeros is what merging gives.
fn product(patch: &dyn Patch, base: Parameter<'_>) -> Vec<f32> {
    let ([up, down], rank) = (patch.factors(base).unwrap(), patch.rank().unwrap());
    let columns = base.row_length();
    let element =
        |up: &[f32], column| (0..rank).map(|i| up[i] * down[i * columns + column]).sum::<f32>();
    up.chunks(rank).flat_map(|up| (0..columns).map(move |column| element(up, column))).collect()
}

/// The values of each changed layer, in the order of their names.
fn merged(lora: Lora, target: LoraTarget<'_>, base: &Tensors) -> Result<Vec<(String, Vec<f32>)>> {
    let patches = LoraStack::default().apply(&[(lora, 1.0)], &[target])?.remove(0);
    let changed = base.names().filter(|name| patches.get(name).is_some());
    let values = |name| {
        let values = patches.read(base, name).unwrap().parameter().to_f32();
        assert_eq!(product(&**patches.get(name).unwrap(), base.parameter(name).unwrap()), values);
        values
    };
    Ok(changed.map(|name| (name.replace(".weight", ""), values(name))).collect())
}

#[test]
fn a_transformers_layers_are_reached_under_each_prefix() {
    let layers = [
        "layers.0.adaLN_modulation.0",
        "layers.0.attention.to_out.0",
        "layers.0.feed_forward.w1",
        "transformer_blocks.0.attn.to_q",
    ];
    let base = network(&layers.map(|layer| (layer, 1)));
    let apply = |name: &str| merged(lora(name, &[2.0]), LoraTarget::new(&base, &PREFIXES), &base);
    for layer in layers {
        for prefix in ["diffusion_model.", "transformer.", "lora_unet_", "base_model.model.", ""] {
            let name = format!("{prefix}{layer}");
            for name in [name.replace('.', "_"), name] {
                assert_eq!(apply(&name).unwrap(), [(layer.into(), vec![2.0])], "{name}");
            }
        }
        assert_says(apply(&format!("unet.{layer}")), &["names a layer that is not there"]);
    }
}

#[test]
fn the_longest_prefix_picks_the_network() {
    let base = network(&[("fc", 1), ("2.fc", 1)]);
    let targets = [LoraTarget::new(&base, &["encoder_"]), LoraTarget::new(&base, &["encoder_2_"])];
    for (name, counts) in [("encoder.fc", [1, 0]), ("encoder_2.fc", [0, 1]), ("lycoris_fc", [1, 0])]
    {
        let patches = LoraStack::default().apply(&[(lora(name, &[1.0]), 1.0)], &targets).unwrap();
        assert_eq!([0, 1].map(|network| patches[network].names().count()), counts, "{name}");
    }
}

#[test]
fn aliases_add_names_and_hide_none() {
    let base = network(&[("attention.to_out.0", 1), ("fc", 1)]);
    let aliases = |path: &str| vec![path.replace("to_out.0", "out"), "fc".into()];
    let target = LoraTarget::new(&base, &PREFIXES).aliases(&aliases);
    for (name, layer) in [("attention.out", "attention.to_out.0"), ("fc", "fc")] {
        let found = merged(lora(name, &[2.0]), target.clone(), &base).unwrap();
        assert_eq!(found, [(layer.into(), vec![2.0])]);
    }
}

#[test]
fn original_names_are_off_by_default() {
    let base = network(&[("conv_out", 1)]);
    let apply = |target| merged(lora("lora_unet_out_2", &[2.0]), target, &base);
    let target = LoraTarget::new(&base, &PREFIXES);
    assert_says(apply(target.clone()), &["not there"]);
    assert_eq!(apply(target.original_names()).unwrap(), [("conv_out".into(), vec![2.0])]);
}

#[test]
fn a_fused_layer_is_shared_out_by_each_parts_rows() {
    let [q, k, v] = QKV.map(|part| format!("layers.3.{part}"));
    let base = network(&[(&q, 2), (&k, 1), (&v, 1), ("layers.4.attention.to_q", 4)]);
    let aliases = |path: &str| vec![path.replace("layers", "blocks")];
    let target = LoraTarget::new(&base, &PREFIXES).fused("attention.qkv", &QKV).aliases(&aliases);
    let apply = |name, up: &[f32]| merged(lora(name, up), target.clone(), &base);
    let wanted = [(k, vec![3.0]), (q, vec![1.0, 2.0]), (v, vec![4.0])];
    for name in ["diffusion_model.layers.3.attention.qkv", "lora_unet_blocks_3_attention_qkv"] {
        assert_eq!(apply(name, &[1.0, 2.0, 3.0, 4.0]).unwrap(), wanted);
        assert_says(apply(name, &[1.0; 6]), &["shape [6, 1], and the model's is [4, 1]"]);
    }
    assert_says(apply("layers.4.attention.qkv", &[1.0; 4]), &["a layer with no weight"]);
}

#[test]
fn the_parts_of_a_fused_layer_must_all_have_its_width() {
    let base = [filled("a.weight", &[1, 2], 0.0), filled("b.weight", &[1, 1], 0.0)];
    let base = opened(&float_file(&base), Tensors::open).unwrap();
    let target = LoraTarget::new(&base, &[]).fused("ab", &["a", "b"]).fused("none", &[]);
    assert_says(merged(lora("ab", &[1.0; 2]), target, &base), &["the model's is [2, 2]"]);
}

#[test]
fn diffusers_metadata_gives_a_transformers_alphas() {
    let config =
        json!({"transformer.lora_alpha": 2, "transformer.alpha_pattern": {"layers.1.fc": 5}});
    let mut header = json!({"__metadata__": {"lora_adapter_metadata": config.to_string()}});
    for name in ["0.fc.lora_A", "0.fc.lora_B", "1.fc.lora_A", "1.fc.lora_B"] {
        header[format!("transformer.layers.{name}.weight")] =
            json!({"dtype": "F32", "shape": [1, 1], "data_offsets": [0, 4]});
    }
    let lora = opened(&with_header(&header.to_string(), &bytes_of(&[1.0])), Lora::open).unwrap();
    let base = network(&[("layers.0.fc", 1), ("layers.1.fc", 1)]);
    let found = merged(lora, LoraTarget::new(&base, &PREFIXES), &base).unwrap();
    assert_eq!([found[0].1[0], found[1].1[0]], [2.0, 5.0]);
}

#[test]
fn stable_diffusions_widths_elsewhere_do_not_suggest_it() {
    let base = network(&[("fc", 1)]);
    for (layer, width, family) in [
        ("diffusion_model.layers.0.attention.to_k", 768, "Z-Image"),
        ("transformer.layers.0.modulation.0", 1024, "a family that cannot be told"),
        ("text_encoder.model.layers.0.self_attn.q_proj", 1024, "a family that cannot be told"),
        ("lora_te_text_model_encoder_layers_0_self_attn_q_proj", 1024, "SD 2.x"),
    ] {
        let file = float_file(&[filled(&format!("{layer}.diff"), &[1, width], 0.0)]);
        let lora = opened(&file, Lora::open).unwrap();
        assert_says(merged(lora, LoraTarget::new(&base, &PREFIXES), &base), &[family]);
    }
}

#[test]
fn a_patch_is_kept_only_for_the_same_file_in_the_same_place() {
    let base = network(&[("a", 1), ("b", 1)]);
    let file = float_file(&pair("ab", &[1.0, 2.0]));
    let (folder, mut stack) = (folder(&[("lora", &file), ("copy", &file)]), LoraStack::default());
    let path = folder.path().join("lora");
    let mut apply = |parts| {
        let target = LoraTarget::new(&base, &[]).fused("ab", parts);
        stack.apply(&[(Lora::open(&path).unwrap(), 1.0)], &[target]).unwrap().remove(0)
    };
    let (first, again, swapped) = (apply(&["a", "b"]), apply(&["a", "b"]), apply(&["b", "a"]));
    assert!(!again.differs(&first, "a.weight"));
    assert!(swapped.differs(&first, "a.weight"));
    if cfg!(unix) {
        std::fs::rename(folder.path().join("copy"), &path).unwrap();
        assert!(apply(&["b", "a"]).differs(&swapped, "a.weight"));
    }
}

/// A transformer with the tensor that marks its family, and layers of two columns.
fn transformer(mark: &str, layers: &[(&str, usize)]) -> Tensors {
    let weight = |&(layer, rows): &(&str, _)| filled(&format!("{layer}.weight"), &[rows, 2], 0.0);
    let tensors = layers.iter().map(weight).chain([filled(mark, &[1], 0.0)]);
    opened(&float_file(&Vec::from_iter(tensors)), Tensors::open).unwrap()
}

/// The first column of each changed layer, after an adapter has added 1, 2, … to its rows.
fn counted(base: &Tensors, names: [&str; 2], rows: usize) -> Vec<(String, Vec<f32>)> {
    let up = Vec::from_iter((1..=rows).map(|row| row as f32));
    let file = float_file(&[filled(names[0], &[1, 2], 1.0), floats(names[1], &[rows, 1], &up)]);
    let found = merged(opened(&file, Lora::open).unwrap(), LoraTarget::transformer(base), base);
    let first_column =
        |(name, values): (_, Vec<f32>)| (name, values.into_iter().step_by(2).collect());
    found.unwrap().into_iter().map(first_column).collect()
}

fn counted_layer(base: &Tensors, layer: &str, rows: usize) -> Vec<(String, Vec<f32>)> {
    counted(base, [&format!("{layer}.lora_A.weight"), &format!("{layer}.lora_B.weight")], rows)
}

#[test]
fn fluxs_parallel_layer_is_shared_out_and_its_last_modulation_is_swapped() {
    let [k, q, v, mlp] = ["attn.to_k", "attn.to_q", "attn.to_v", "proj_mlp"]
        .map(|layer| format!("single_transformer_blocks.0.{layer}"));
    let layers = [(&*q, 2), (&k, 2), (&v, 2), (&mlp, 1), ("norm_out.linear", 4)];
    let base = transformer("single_transformer_blocks.0.norm.linear.weight", &layers);
    let wanted = [(k, vec![3., 4.]), (q, vec![1., 2.]), (v, vec![5., 6.]), (mlp, vec![7.])];
    assert_eq!(counted_layer(&base, "lora_unet_single_blocks_0_linear1", 7), wanted);
    let xlabs = ["down", "up"].map(|f| format!("single_blocks.0.processor.qkv_lora.{f}.weight"));
    assert_eq!(counted(&base, [&xlabs[0], &xlabs[1]], 6), wanted[..3]);
    let last = |layer| counted_layer(&base, layer, 4).remove(0).1;
    assert_eq!(last("diffusion_model.final_layer.adaLN_modulation.1"), [3., 4., 1., 2.]);
    assert_eq!(last("transformer.norm_out.linear"), [1., 2., 3., 4.]);
}

#[test]
fn a_separate_projection_changes_its_rows_of_a_fused_layer() {
    let fused = "single_transformer_blocks.0.attn.to_qkv_mlp_proj";
    let base = transformer("single_stream_modulation.linear.weight", &[(fused, 7)]);
    let changed = |layer, rows| counted_layer(&base, layer, rows).remove(0).1;
    assert_eq!(changed("single_transformer_blocks.0.attn.to_k", 2), [0., 0., 1., 2., 0., 0., 0.]);
    assert_eq!(changed("single_transformer_blocks.0.proj_mlp", 1), [0., 0., 0., 0., 0., 0., 1.]);
}

#[test]
fn a_language_models_patches_have_the_names_that_graphs_ask_for() {
    let starts = ["", "model.", "language_model.", "model.language_model."];
    for (stored, named) in starts.iter().flat_map(|a| starts.map(|b| (a, b))) {
        let [table, layer] =
            ["embed_tokens", "layers.0.mlp.up_proj"].map(|l| format!("{stored}{l}"));
        let base = network(&[(&table, 1), (&layer, 1)]);
        let loras = [(lora(&format!("text_encoder.{named}layers.0.mlp.up_proj"), &[1.0]), 1.0)];
        let patches = LoraStack::default().apply(&loras, &[LoraTarget::text_encoder(&base)]);
        let patches = patches.unwrap().remove(0);
        assert!(patches.read(&base, "model.layers.0.mlp.up_proj.weight").is_ok());
        assert_eq!(Vec::from_iter(patches.names()), ["model.layers.0.mlp.up_proj.weight"]);
    }
}

#[test]
fn a_lora_for_another_transformer_is_refused_with_its_family() {
    let base = network(&[("fc", 1)]);
    for (layer, inputs, family) in [
        ("lora_unet_single_blocks_3_linear2", 5, "FLUX.1;"),
        ("diffusion_model.single_blocks.3.linear2", 4, "FLUX.2 klein;"),
        ("diffusion_model.txt_mode_blocks.0.q_proj", 1, "FLUX 3 klein;"),
        ("transformer_blocks.0.img_mlp.net.2", 1, "Qwen-Image;"),
        ("transformer_blocks.0.img_mlp.gate_up", 1, "Qwen-Image 2.1;"),
        ("diffusion_model.blocks.0.attn.wq", 1, "Krea 2;"),
    ] {
        let [_, up] = pair(layer, &[1.0]);
        let file = float_file(&[filled(&format!("{layer}.lora_A.weight"), &[1, inputs], 1.0), up]);
        let lora = opened(&file, Lora::open).unwrap();
        assert_says(merged(lora, LoraTarget::transformer(&base), &base), &[family]);
    }
}
