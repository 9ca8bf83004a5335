use serde_json::json;

use super::family::{Configs, Family, Shapes};
use crate::naming::Layer::{self, Fused, Renamed, Table};
use crate::naming::{Naming, Stack};
use crate::network::Class;

pub(super) const FAMILY: Family = Family {
    name: "Z-Image",
    marks: &["cap_pad_token"],
    lora_words: &["_attention_to_", "_attention_qkv", "_feed_forward_w", "_adaLN_modulation_0"],
    tokenizer: "Tongyi-MAI/Z-Image-Turbo",
    configs,
    naming: Naming {
        layers: &[
            Table("x_pad_token", "x_pad_token", 1),
            Table("cap_pad_token", "cap_pad_token", 1),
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

fn configs(shapes: &Shapes<'_>) -> Configs {
    let (embedder, text_width) = ("all_x_embedder.2-1", shapes.inputs("cap_embedder.1"));
    Configs {
        index: json!({"_class_name": "ZImagePipeline"}),
        scheduler: json!({"shift": 3.0}),
        transformer: json!({
            "_class_name": "ZImageTransformer2DModel",
            "axes_dims": [32, 48, 48],
            "axes_lens": [1536, 512, 512],
            "cap_feat_dim": text_width,
            "dim": shapes.outputs(embedder),
            "in_channels": shapes.inputs(embedder).map(|inputs| inputs / 4),
            "n_heads": shapes.heads(embedder),
            "n_kv_heads": shapes.heads("layers.0.attention.to_k"),
            "n_layers": shapes.blocks("layers"),
            "n_refiner_layers": shapes.blocks("noise_refiner"),
        }),
        text_encoders: vec![Class::Qwen3.of_width(text_width)],
        vae: Class::Vae.of_width(Some(16)),
    }
}
