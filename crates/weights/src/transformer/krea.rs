use serde_json::json;

use super::family::{Configs, Family, HEAD, Shapes};
use super::flux::QKV;
use crate::naming::Layer::{self, Fused, Renamed, Table};
use crate::naming::{Naming, Stack};
use crate::network::Class;

pub(super) const FAMILY: Family = Family {
    name: "Krea 2",
    marks: &["txtfusion.projector.weight", "text_fusion.projector.weight"],
    lora_words: &["txtfusion_", "text_fusion_", "_attn_wq", "_attn_to_gate"],
    tokenizer: "Qwen/Qwen3-VL-4B-Instruct",
    configs,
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
            Table("last.modulation.lin", "final_layer.scale_shift_table", 2),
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
    Table("mod.lin", "scale_shift_table", 6),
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

fn configs(shapes: &Shapes<'_>) -> Configs {
    let (text_width, taps) =
        (shapes.inputs("txt_in.linear_1"), shapes.inputs("text_fusion.projector"));
    let text_block = |layer: &str| format!("text_fusion.layerwise_blocks.0.{layer}");
    Configs {
        index: json!({
            "_class_name": "Krea2Pipeline",
            "text_encoder_select_layers": [2, 5, 8, 11, 14, 17, 20, 23, 26, 29, 32, 35],
        }),
        scheduler: json!({"max_image_seq_len": 6400, "use_dynamic_shifting": true}),
        transformer: json!({
            "_class_name": "Krea2Transformer2DModel",
            "attention_head_dim": HEAD,
            "in_channels": shapes.inputs("img_in"),
            "intermediate_size": shapes.outputs("transformer_blocks.0.ff.up"),
            "num_attention_heads": shapes.heads("img_in"),
            "num_key_value_heads": shapes.heads("transformer_blocks.0.attn.to_k"),
            "num_layers": shapes.blocks("transformer_blocks"),
            "num_layerwise_text_blocks": shapes.blocks("text_fusion.layerwise_blocks"),
            "num_refiner_text_blocks": shapes.blocks("text_fusion.refiner_blocks"),
            "num_text_layers": taps,
            "text_hidden_dim": text_width,
            "text_intermediate_size": shapes.outputs(&text_block("ff.up")),
            "text_num_attention_heads": shapes.heads(&text_block("attn.to_q")),
            "text_num_key_value_heads": shapes.heads(&text_block("attn.to_k")),
        }),
        text_encoders: vec![Class::Qwen3Vl.of_width(text_width)],
        vae: Class::WanVae.of_width(Some(16)),
    }
}
