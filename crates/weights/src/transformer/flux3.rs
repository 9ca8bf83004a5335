use serde_json::json;

use super::family::{Configs, Family, HEAD, Shapes};
use super::flux::QKV;
use crate::naming::Layer::{self, Fused, Renamed, Swapped};
use crate::naming::{Naming, Stack};
use crate::network::Class;

pub(super) const FAMILY: Family = Family {
    name: "FLUX 3 klein",
    marks: &[
        "early_stream_modulations.image.lin.weight",
        "early_stream_modulations.image.linear.weight",
    ],
    lora_words: &["mode_blocks_", "single_blocks_0_q_proj", "single_transformer_blocks_0_ff_"],
    tokenizer: "Qwen/Qwen3-VL-4B-Instruct",
    configs,
    naming: Naming {
        layers: &[
            Renamed("emb_in.image", "x_embedders.image"),
            Renamed("emb_in.image_cond", "x_embedders.image_cond"),
            Renamed("txt_in", "context_embedder"),
            Renamed("time_in.in_layer", "timestep_embedder.linear_1"),
            Renamed("time_in.out_layer", "timestep_embedder.linear_2"),
            Renamed("ref_time_in.in_layer", "target_timestep_embedder.linear_1"),
            Renamed("ref_time_in.out_layer", "target_timestep_embedder.linear_2"),
            Renamed("early_stream_modulations.image.lin", "early_stream_modulations.image.linear"),
            Renamed(
                "early_stream_modulations.image_cond.lin",
                "early_stream_modulations.image_cond.linear",
            ),
            Renamed("early_stream_modulations.txt.lin", "early_stream_modulations.txt.linear"),
            Renamed(
                "single_stream_modulations.image.lin",
                "single_stream_modulations.image.linear",
            ),
            Renamed(
                "single_stream_modulations.image_cond.lin",
                "single_stream_modulations.image_cond.linear",
            ),
            Renamed("single_stream_modulations.txt.lin", "single_stream_modulations.txt.linear"),
            Swapped("final_layer.image.adaLN_modulation.1", "norm_out.linear"),
            Renamed("final_layer.image.linear", "proj_out"),
        ],
        stacks: &[
            Stack { names: ["content_mode_blocks.image.", "mode_blocks.image."], layers: BLOCK },
            Stack {
                names: ["content_mode_blocks.image_cond.", "mode_blocks.image_cond."],
                layers: BLOCK,
            },
            Stack { names: ["txt_mode_blocks."; 2], layers: BLOCK },
            Stack { names: ["single_blocks.", "single_transformer_blocks."], layers: BLOCK },
        ],
    },
};

const BLOCK: &[Layer] = &[
    Renamed("q_proj", "attn.to_q"),
    Renamed("k_proj", "attn.to_k"),
    Renamed("v_proj", "attn.to_v"),
    Fused("qkv", QKV),
    Fused("attn.to_qkv", QKV),
    Renamed("norm.query_norm", "attn.norm_q"),
    Renamed("norm.key_norm", "attn.norm_k"),
    Renamed("attn_out", "attn.to_out.0"),
    Renamed("mlp_in", "ff.linear_in"),
    Renamed("mlp_out", "ff.linear_out"),
];

fn configs(shapes: &Shapes<'_>) -> Configs {
    let is_distilled = shapes.inputs("target_timestep_embedder.linear_1").is_some();
    let class = if is_distilled { "Flux3DistilledModularPipeline" } else { "Flux3ModularPipeline" };
    let text_width = shapes.inputs("context_embedder");
    Configs {
        index: json!({"_class_name": class}),
        scheduler: json!({"shift": 6.93}),
        transformer: json!({
            "_class_name": "Flux3Transformer2DModel",
            "attention_head_dim": HEAD,
            "cond_in_channels": shapes.inputs("x_embedders.image_cond"),
            "flow_map": is_distilled,
            "in_channels": shapes.inputs("x_embedders.image"),
            "joint_attention_dim": text_width,
            "mlp_ratio": shapes.ratio("single_transformer_blocks.0.ff.linear_out"),
            "num_attention_heads": shapes.heads("context_embedder"),
            "num_layers": shapes.blocks("mode_blocks.image"),
            "num_single_layers": shapes.blocks("single_transformer_blocks"),
        }),
        // It reads eight of the encoder's layers side by side.
        text_encoders: vec![Class::Qwen3Vl.of_width(text_width.map(|width| width / 8))],
        vae: Class::Flux2Vae.of_width(Some(32)),
    }
}
