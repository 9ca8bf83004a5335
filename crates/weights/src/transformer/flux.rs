use serde_json::json;

use super::family::{Configs, Family, HEAD, Shapes};
use crate::naming::Layer::{Fused, Parallel, Renamed, Swapped};
use crate::naming::{Naming, Stack};
use crate::network::Class;

pub(super) const QKV: &[&str] = &["attn.to_q", "attn.to_k", "attn.to_v"];
pub(super) const TEXT_QKV: &[&str] = &["attn.add_q_proj", "attn.add_k_proj", "attn.add_v_proj"];

pub(super) const FAMILY: Family = Family {
    name: "FLUX.1",
    marks: &[
        "single_blocks.0.modulation.lin.weight",
        "single_transformer_blocks.0.norm.linear.weight",
    ],
    lora_words: &["_img_mod_lin", "_0_modulation_lin", "_proj_mlp", "single_transformer_blocks"],
    // Every T5 of Google's has the same tokenizer.
    tokenizer: "google/flan-t5-small",
    configs,
    naming: Naming {
        layers: &[
            Renamed("img_in", "x_embedder"),
            Renamed("txt_in", "context_embedder"),
            Renamed("time_in.in_layer", "time_text_embed.timestep_embedder.linear_1"),
            Renamed("time_in.out_layer", "time_text_embed.timestep_embedder.linear_2"),
            Renamed("guidance_in.in_layer", "time_text_embed.guidance_embedder.linear_1"),
            Renamed("guidance_in.out_layer", "time_text_embed.guidance_embedder.linear_2"),
            Renamed("vector_in.in_layer", "time_text_embed.text_embedder.linear_1"),
            Renamed("vector_in.out_layer", "time_text_embed.text_embedder.linear_2"),
            Swapped("final_layer.adaLN_modulation.1", "norm_out.linear"),
            Renamed("final_layer.linear", "proj_out"),
        ],
        stacks: &[
            Stack {
                names: ["double_blocks.", "transformer_blocks."],
                layers: &[
                    Renamed("img_mod.lin", "norm1.linear"),
                    Fused("img_attn.qkv", QKV),
                    Renamed("img_attn.norm.query_norm", "attn.norm_q"),
                    Renamed("img_attn.norm.key_norm", "attn.norm_k"),
                    Renamed("img_attn.proj", "attn.to_out.0"),
                    Renamed("img_mlp.0", "ff.net.0.proj"),
                    Renamed("img_mlp.2", "ff.net.2"),
                    Renamed("txt_mod.lin", "norm1_context.linear"),
                    Fused("txt_attn.qkv", TEXT_QKV),
                    Renamed("txt_attn.norm.query_norm", "attn.norm_added_q"),
                    Renamed("txt_attn.norm.key_norm", "attn.norm_added_k"),
                    Renamed("txt_attn.proj", "attn.to_add_out"),
                    Renamed("txt_mlp.0", "ff_context.net.0.proj"),
                    Renamed("txt_mlp.2", "ff_context.net.2"),
                    Fused("attn.to_qkv", QKV),
                    Fused("attn.to_added_qkv", TEXT_QKV),
                ],
            },
            Stack {
                names: ["single_blocks.", "single_transformer_blocks."],
                layers: &[
                    Renamed("modulation.lin", "norm.linear"),
                    Parallel("linear1", &["attn.to_q", "attn.to_k", "attn.to_v", "proj_mlp"]),
                    Renamed("norm.query_norm", "attn.norm_q"),
                    Renamed("norm.key_norm", "attn.norm_k"),
                    Renamed("linear2", "proj_out"),
                    Fused("linear1_qkv", QKV),
                    Fused("attn.to_qkv", QKV),
                ],
            },
        ],
    },
};

fn configs(shapes: &Shapes<'_>) -> Configs {
    let is_dev = shapes.inputs("time_text_embed.guidance_embedder.linear_1").is_some();
    let pooled_width = shapes.inputs("time_text_embed.text_embedder.linear_1");
    let text_width = shapes.inputs("context_embedder");
    Configs {
        index: json!({"_class_name": "FluxPipeline"}),
        scheduler: json!({"shift": if is_dev { 3.0 } else { 1.0 }, "use_dynamic_shifting": is_dev}),
        transformer: json!({
            "_class_name": "FluxTransformer2DModel",
            "attention_head_dim": HEAD,
            "guidance_embeds": is_dev,
            "in_channels": shapes.inputs("x_embedder"),
            "out_channels": shapes.outputs("proj_out"),
            "joint_attention_dim": text_width,
            "num_attention_heads": shapes.heads("x_embedder"),
            "num_layers": shapes.blocks("transformer_blocks"),
            "num_single_layers": shapes.blocks("single_transformer_blocks"),
            "pooled_projection_dim": pooled_width,
        }),
        text_encoders: vec![Class::Clip.of_width(pooled_width), Class::T5.of_width(text_width)],
        vae: Class::Vae.of_width(Some(16)),
    }
}
