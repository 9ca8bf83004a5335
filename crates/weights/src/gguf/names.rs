//! llama.cpp's names for a text encoder's tensors.

use crate::Tensors;
use crate::ldm::Renaming;

const QWEN: &[[&str; 2]] = &[
    ["attn_norm.", "input_layernorm."],
    ["attn_q.", "self_attn.q_proj."],
    ["attn_k.", "self_attn.k_proj."],
    ["attn_v.", "self_attn.v_proj."],
    ["attn_q_norm.", "self_attn.q_norm."],
    ["attn_k_norm.", "self_attn.k_norm."],
    ["attn_output.", "self_attn.o_proj."],
    ["ffn_norm.", "post_attention_layernorm."],
    ["ffn_gate.", "mlp.gate_proj."],
    ["ffn_up.", "mlp.up_proj."],
    ["ffn_down.", "mlp.down_proj."],
];

const T5: &[[&str; 2]] = &[
    ["attn_norm.", "layer.0.layer_norm."],
    ["attn_q.", "layer.0.SelfAttention.q."],
    ["attn_k.", "layer.0.SelfAttention.k."],
    ["attn_v.", "layer.0.SelfAttention.v."],
    ["attn_o.", "layer.0.SelfAttention.o."],
    ["attn_rel_b.", "layer.0.SelfAttention.relative_attention_bias."],
    ["ffn_norm.", "layer.1.layer_norm."],
    ["ffn_gate.", "layer.1.DenseReluDense.wi_0."],
    ["ffn_up.", "layer.1.DenseReluDense.wi_1."],
    ["ffn_down.", "layer.1.DenseReluDense.wo."],
];

/// A view under transformers' names, if the file has llama.cpp's.
pub(crate) fn from_llama_cpp(file: &Tensors) -> Option<Tensors> {
    file.shape("token_embd.weight")?;
    let (ends, layers, [theirs, ours]) = if file.has_prefix("enc.blk.") {
        let ends = [["token_embd.", "shared."], ["enc.output_norm.", "encoder.final_layer_norm."]];
        (ends, T5, ["enc.blk.", "encoder.block."])
    } else {
        let ends = [["token_embd.", "model.embed_tokens."], ["output_norm.", "model.norm."]];
        (ends, QWEN, ["blk.", "model.layers."])
    };
    let mut renaming = Renaming::new(&ends, layers);
    for block in 0..file.count_numbered(theirs) {
        renaming.add(format!("{theirs}{block}."), format!("{ours}{block}."));
    }
    Some(renaming.view(file, ""))
}
