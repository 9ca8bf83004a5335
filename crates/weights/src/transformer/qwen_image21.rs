use super::family::Family;
use super::flux::QKV;
use crate::naming::Layer::Fused;
use crate::naming::{Naming, Stack};

pub(super) const FAMILY: Family = Family {
    name: "Qwen-Image 2.1",
    marks: &["txt_in.text_norm.weight"],
    lora_words: &["_img_mlp_gate_", "_img_mlp_proj", "_img_mlp_out"],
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
