use serde_json::json;

use super::family::{Configs, Family, HEAD, Shapes};
use super::flux::QKV;
use super::qwen_image;
use crate::naming::Layer::Fused;
use crate::naming::{Naming, Stack};
use crate::network::Class;

pub(super) const FAMILY: Family = Family {
    name: "Qwen-Image 2.1",
    marks: &["txt_in.text_norm.weight"],
    lora_words: &["_img_mlp_gate_", "_img_mlp_proj", "_img_mlp_out"],
    tokenizer: "Qwen/Qwen3-VL-8B-Instruct",
    configs,
    naming: Naming {
        layers: &[],
        stacks: &[Stack {
            names: ["transformer_blocks."; 2],
            layers: &[
                Fused("img_mlp.gate_up", &["img_mlp.gate_layer", "img_mlp.proj"]),
                Fused("attn.to_qkv", QKV),
            ],
        }],
    },
};

fn configs(shapes: &Shapes<'_>) -> Configs {
    let text_width = shapes.inputs("txt_in.in_layer");
    Configs {
        index: json!({"_class_name": "QwenImage21Pipeline"}),
        scheduler: qwen_image::scheduler(),
        transformer: json!({
            "_class_name": "QwenImage21Transformer2DModel",
            "attention_head_dim": HEAD,
            "context_in_dim": text_width,
            "in_channels": shapes.inputs("img_in"),
            "mlp_ratio": shapes.ratio("transformer_blocks.0.img_mlp.out").map(|ratio| ratio as u64),
            "num_attention_heads": shapes.heads("img_in"),
            "num_layers": shapes.blocks("transformer_blocks"),
            "out_channels": shapes.outputs("proj_out"),
        }),
        text_encoders: vec![Class::Qwen3Vl.of_width(text_width)],
        vae: Class::QwenImage21Vae.of_width(Some(64)),
    }
}
