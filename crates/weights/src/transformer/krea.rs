use super::family::Family;
use super::flux::QKV;
use crate::naming::Layer::{self, Fused, Renamed};
use crate::naming::{Naming, Stack};

pub(super) const FAMILY: Family = Family {
    name: "Krea 2",
    marks: &["txtfusion.projector.weight", "text_fusion.projector.weight"],
    lora_words: &["txtfusion_", "text_fusion_", "_attn_wq", "_attn_to_gate"],
    naming: Naming {
        layers: &[
            Renamed("first", "img_in"),
            Renamed("tmlp.0", "time_embed.linear_1"),
            Renamed("tmlp.2", "time_embed.linear_2"),
            Renamed("tproj.1", "time_mod_proj"),
            Renamed("txtfusion.projector", "text_fusion.projector"),
            Renamed("txtmlp.0", "txt_in.norm"),
            Renamed("txtmlp.1", "txt_in.linear_1"),
            Renamed("txtmlp.3", "txt_in.linear_2"),
            Renamed("last.norm", "final_layer.norm"),
            Renamed("last.linear", "final_layer.linear"),
        ],
        stacks: &[
            Stack { names: ["blocks.", "transformer_blocks."], layers: BLOCK },
            Stack {
                names: ["txtfusion.layerwise_blocks.", "text_fusion.layerwise_blocks."],
                layers: BLOCK,
            },
            Stack {
                names: ["txtfusion.refiner_blocks.", "text_fusion.refiner_blocks."],
                layers: BLOCK,
            },
        ],
    },
};

const BLOCK: &[Layer] = &[
    Renamed("prenorm", "norm1"),
    Renamed("attn.wq", "attn.to_q"),
    Renamed("attn.wk", "attn.to_k"),
    Renamed("attn.wv", "attn.to_v"),
    Fused("attn.to_qkv", QKV),
    Renamed("attn.gate", "attn.to_gate"),
    Renamed("attn.qknorm.qnorm", "attn.norm_q"),
    Renamed("attn.qknorm.knorm", "attn.norm_k"),
    Renamed("attn.wo", "attn.to_out.0"),
    Renamed("postnorm", "norm2"),
    Renamed("mlp.gate", "ff.gate"),
    Renamed("mlp.up", "ff.up"),
    Renamed("mlp.down", "ff.down"),
];
