use serde_json::json;

use super::family::{Configs, Family, HEAD, Shapes};
use super::flux::{QKV, TEXT_QKV};
use crate::naming::Layer::{Fused, Renamed, Squares, Swapped};
use crate::naming::{Naming, Stack};
use crate::network::Class;

const PARALLEL: &str = "attn.to_qkv_mlp_proj";

pub(super) const FAMILY: Family = Family {
    name: "FLUX.2 klein",
    marks: &["single_stream_modulation.lin.weight", "single_stream_modulation.linear.weight"],
    lora_words: &["_to_qkv_mlp_proj", "_stream_modulation_", "_ff_context_linear_"],
    tokenizer: "black-forest-labs/FLUX.2-klein-4B",
    configs,
    naming: Naming {
        layers: &[
            Renamed("img_in", "x_embedder"),
            Renamed("txt_in", "context_embedder"),
            Renamed("time_in.in_layer", "time_guidance_embed.timestep_embedder.linear_1"),
            Renamed("time_in.out_layer", "time_guidance_embed.timestep_embedder.linear_2"),
            Renamed("guidance_in.in_layer", "time_guidance_embed.guidance_embedder.linear_1"),
            Renamed("guidance_in.out_layer", "time_guidance_embed.guidance_embedder.linear_2"),
            Renamed("double_stream_modulation_img.lin", "double_stream_modulation_img.linear"),
            Renamed("double_stream_modulation_txt.lin", "double_stream_modulation_txt.linear"),
            Renamed("single_stream_modulation.lin", "single_stream_modulation.linear"),
            Swapped("final_layer.adaLN_modulation.1", "norm_out.linear"),
            Renamed("final_layer.linear", "proj_out"),
        ],
        stacks: &[
            Stack {
                names: ["double_blocks.", "transformer_blocks."],
                layers: &[
                    Fused("img_attn.qkv", QKV),
                    Renamed("img_attn.norm.query_norm", "attn.norm_q"),
                    Renamed("img_attn.norm.key_norm", "attn.norm_k"),
                    Renamed("img_attn.proj", "attn.to_out.0"),
                    Renamed("img_mlp.0", "ff.linear_in"),
                    Renamed("img_mlp.2", "ff.linear_out"),
                    Fused("txt_attn.qkv", TEXT_QKV),
                    Renamed("txt_attn.norm.query_norm", "attn.norm_added_q"),
                    Renamed("txt_attn.norm.key_norm", "attn.norm_added_k"),
                    Renamed("txt_attn.proj", "attn.to_add_out"),
                    Renamed("txt_mlp.0", "ff_context.linear_in"),
                    Renamed("txt_mlp.2", "ff_context.linear_out"),
                    Fused("attn.to_qkv", QKV),
                    Fused("attn.to_added_qkv", TEXT_QKV),
                ],
            },
            Stack {
                names: ["single_blocks.", "single_transformer_blocks."],
                layers: &[
                    Renamed("linear1", PARALLEL),
                    Renamed("norm.query_norm", "attn.norm_q"),
                    Renamed("norm.key_norm", "attn.norm_k"),
                    Renamed("linear2", "attn.to_out"),
                    Squares("linear1_qkv", PARALLEL, 0..3),
                    Squares("attn.to_q", PARALLEL, 0..1),
                    Squares("attn.to_k", PARALLEL, 1..2),
                    Squares("attn.to_v", PARALLEL, 2..3),
                    Squares("proj_mlp", PARALLEL, 3..usize::MAX),
                ],
            },
        ],
    },
};

fn configs(shapes: &Shapes<'_>) -> Configs {
    let text_width = shapes.inputs("context_embedder");
    Configs {
        index: json!({"_class_name": "Flux2KleinPipeline"}),
        scheduler: json!({"shift": 3.0, "use_dynamic_shifting": true}),
        transformer: json!({
            "_class_name": "Flux2Transformer2DModel",
            "attention_head_dim": HEAD,
            "guidance_embeds": false,
            "in_channels": shapes.inputs("x_embedder"),
            "joint_attention_dim": text_width,
            "mlp_ratio": shapes.ratio("transformer_blocks.0.ff.linear_out"),
            "num_attention_heads": shapes.heads("x_embedder"),
            "num_layers": shapes.blocks("transformer_blocks"),
            "num_single_layers": shapes.blocks("single_transformer_blocks"),
        }),
        // It reads three of the encoder's layers side by side.
        text_encoders: vec![Class::Qwen3.of_width(text_width.map(|width| width / 3))],
        vae: Class::Flux2Vae.of_width(Some(32)),
    }
}
