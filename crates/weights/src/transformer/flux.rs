use super::family::Family;
use crate::naming::Layer::{Fused, Parallel, Renamed, Swapped};
use crate::naming::{Naming, Stack};

pub(super) const QKV: &[&str] = &["attn.to_q", "attn.to_k", "attn.to_v"];
pub(super) const TEXT_QKV: &[&str] = &["attn.add_q_proj", "attn.add_k_proj", "attn.add_v_proj"];

pub(super) const FAMILY: Family = Family {
    name: "FLUX.1",
    marks: &[
        "single_blocks.0.modulation.lin.weight",
        "single_transformer_blocks.0.norm.linear.weight",
    ],
    lora_words: &["_img_mod_lin", "_0_modulation_lin", "_proj_mlp", "single_transformer_blocks"],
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
