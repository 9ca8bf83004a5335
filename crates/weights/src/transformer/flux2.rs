use super::family::Family;
use super::flux::{QKV, TEXT_QKV};
use crate::naming::Layer::{Fused, Renamed, Squares, Swapped};
use crate::naming::{Naming, Stack};

const PARALLEL: &str = "attn.to_qkv_mlp_proj";

pub(super) const FAMILY: Family = Family {
    name: "FLUX.2 klein",
    marks: &["single_stream_modulation.lin.weight", "single_stream_modulation.linear.weight"],
    lora_words: &["_to_qkv_mlp_proj", "_stream_modulation_", "_ff_context_linear_"],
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
