use super::family::Family;
use crate::naming::Layer::{self, Fused, Renamed};
use crate::naming::{Naming, Stack};

pub(super) const FAMILY: Family = Family {
    name: "Z-Image",
    marks: &["cap_pad_token"],
    lora_words: &["_attention_to_", "_attention_qkv", "_feed_forward_w", "_adaLN_modulation_0"],
    naming: Naming {
        layers: &[
            Renamed("x_embedder", "all_x_embedder.2-1"),
            Renamed("final_layer.linear", "all_final_layer.2-1.linear"),
            Renamed("final_layer.adaLN_modulation.1", "all_final_layer.2-1.adaLN_modulation.1"),
        ],
        stacks: &[
            Stack { names: ["layers."; 2], layers: BLOCK },
            Stack { names: ["noise_refiner."; 2], layers: BLOCK },
            Stack { names: ["context_refiner."; 2], layers: BLOCK },
        ],
    },
};

const BLOCK: &[Layer] = &[
    Fused("attention.qkv", &["attention.to_q", "attention.to_k", "attention.to_v"]),
    Renamed("attention.q_norm", "attention.norm_q"),
    Renamed("attention.k_norm", "attention.norm_k"),
    Renamed("attention.out", "attention.to_out.0"),
];
