use serde_json::{Value, json};

use super::family::{Configs, Family, HEAD, Shapes};
use super::flux::{QKV, TEXT_QKV};
use crate::naming::Layer::Fused;
use crate::naming::{Naming, Stack};
use crate::network::Class;

pub(super) const FAMILY: Family = Family {
    name: "Qwen-Image",
    marks: &["transformer_blocks.0.img_mod.1.weight"],
    lora_words: &["_img_mlp_net_", "_txt_mlp_net_", "_img_mod_1"],
    tokenizer: "Qwen/Qwen-Image",
    configs,
    // Its makers use diffusers' names.
    naming: Naming {
        layers: &[],
        stacks: &[Stack {
            names: ["transformer_blocks."; 2],
            layers: &[Fused("attn.to_qkv", QKV), Fused("attn.to_added_qkv", TEXT_QKV)],
        }],
    },
};

fn configs(shapes: &Shapes<'_>) -> Configs {
    Configs {
        index: json!({"_class_name": "QwenImagePipeline"}),
        scheduler: scheduler(),
        transformer: json!({
            "_class_name": "QwenImageTransformer2DModel",
            "attention_head_dim": HEAD,
            "in_channels": shapes.inputs("img_in"),
            "joint_attention_dim": shapes.inputs("txt_in"),
            "num_attention_heads": shapes.heads("img_in"),
            "num_layers": shapes.blocks("transformer_blocks"),
            "out_channels": shapes.outputs("proj_out").map(|outputs| outputs / 4),
        }),
        text_encoders: vec![Class::Qwen25Vl.of_width(shapes.inputs("txt_in"))],
        vae: Class::WanVae.of_width(Some(16)),
    }
}

pub(super) fn scheduler() -> Value {
    json!({
        "max_image_seq_len": 8192,
        "max_shift": 0.9,
        "shift_terminal": 0.02,
        "use_dynamic_shifting": true,
    })
}
