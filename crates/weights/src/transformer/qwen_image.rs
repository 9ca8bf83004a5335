use super::family::Family;
use super::flux::{QKV, TEXT_QKV};
use crate::naming::Layer::Fused;
use crate::naming::{Naming, Stack};

pub(super) const FAMILY: Family = Family {
    name: "Qwen-Image",
    marks: &["transformer_blocks.0.img_mod.1.weight"],
    lora_words: &["_img_mlp_net_", "_txt_mlp_net_", "_img_mod_1"],
    // Its makers use diffusers' names.
    naming: Naming {
        layers: &[],
        stacks: &[Stack {
            names: ["transformer_blocks."; 2],
            layers: &[Fused("attn.to_qkv", QKV), Fused("attn.to_added_qkv", TEXT_QKV)],
        }],
    },
};
