//! A text encoder by itself, or among ComfyUI's `text_encoders`, and the config that its tensors imply.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{Tensors, gguf, names};

const QWEN_HEAD: usize = 128;
const CLIP_HEAD: usize = 64;

/// Each encoder in the file with its config, or else words for what it is.
pub(super) fn find(file: &Tensors) -> Vec<Result<(Value, Tensors), &'static str>> {
    let renamed = gguf::from_llama_cpp(file);
    let file = renamed.as_ref().unwrap_or(file);
    let bundled = file.under("text_encoders.").filter_map(|(name, _)| name.split('.').next());
    let prefix = |name| format!("text_encoders.{name}.transformer.");
    /// No model has more.
    const MOST: usize = 4;
    let prefixes = BTreeSet::from_iter(bundled).into_iter().take(MOST).map(prefix);
    let others = ["", "text_encoder.", "text_encoder_2."].map(String::from);
    prefixes.chain(others).filter_map(|prefix| encoder(file, &prefix)).collect()
}

fn encoder(file: &Tensors, prefix: &str) -> Option<Result<(Value, Tensors), &'static str>> {
    let has = |name: &str| names::spellings(name).any(|n| file.has_prefix(&format!("{prefix}{n}")));
    let (config, ends): (fn(&Tensors) -> _, _) = if has("text_model.encoder.layers.") {
        (clip, ["text_model.embeddings.token_embedding.", "text_model.final_layer_norm."])
    } else if has("encoder.block.") {
        (t5, ["shared.", "encoder.final_layer_norm."])
    } else if has("model.embed_tokens.") {
        (qwen, ["model.embed_tokens.", "model.norm."])
    } else {
        return None;
    };
    if !ends.into_iter().all(has) {
        return Some(Err("one shard of a text encoder"));
    }
    let named = |(name, entry)| (names::current(name, true), Clone::clone(entry));
    let tensors = file.view(file.under(prefix).map(named));
    Some(config(&tensors).map(|config| (config, tensors)))
}

fn clip(tensors: &Tensors) -> Result<Value, &'static str> {
    let axis = |layer: &str, axis| tensors.axis(&format!("text_model.{layer}.weight"), axis);
    let width = axis("embeddings.token_embedding", 1);
    Ok(json!({
        "architectures": ["CLIPTextModel"],
        "model_type": "clip_text_model",
        "hidden_act": "quick_gelu",
        "hidden_size": width,
        "intermediate_size": axis("encoder.layers.0.mlp.fc1", 0),
        "num_attention_heads": width.map(|width| width / CLIP_HEAD),
        "num_hidden_layers": tensors.count_numbered("text_model.encoder.layers."),
        "max_position_embeddings": axis("embeddings.position_embedding", 0),
        "vocab_size": axis("embeddings.token_embedding", 0),
        "layer_norm_eps": 1e-5,
        "eos_token_id": 2,
    }))
}

fn t5(tensors: &Tensors) -> Result<Value, &'static str> {
    let axis = |layer: &str, axis| tensors.axis(&format!("encoder.block.{layer}.weight"), axis);
    let bias =
        |block, at| axis(&format!("{block}.layer.0.SelfAttention.relative_attention_bias"), at);
    if bias(1, 0).is_some() {
        return Err("a UMT5 text encoder");
    }
    let queries = axis("0.layer.0.SelfAttention.q", 0);
    Ok(json!({
        "architectures": ["T5EncoderModel"],
        "model_type": "t5",
        "d_model": tensors.axis("shared.weight", 1),
        "d_ff": axis("0.layer.1.DenseReluDense.wo", 1),
        "d_kv": queries.zip(bias(0, 1)).and_then(|(queries, heads)| queries.checked_div(heads)),
        "num_heads": bias(0, 1),
        "num_layers": tensors.count_numbered("encoder.block."),
        "feed_forward_proj": "gated-gelu",
        "layer_norm_epsilon": 1e-6,
        "relative_attention_max_distance": 128,
        "relative_attention_num_buckets": bias(0, 0),
        "vocab_size": tensors.axis("shared.weight", 0),
    }))
}

fn qwen(tensors: &Tensors) -> Result<Value, &'static str> {
    let rows = |name: &str| tensors.axis(&format!("model.layers.0.{name}"), 0);
    let heads = |name| rows(name).map(|rows| rows / QWEN_HEAD);
    let is_qwen3 = rows("self_attn.q_norm.weight") == Some(QWEN_HEAD);
    // llama.cpp keeps a vision tower in another file, but names the architecture.
    let architecture = tensors.metadata("general.architecture");
    let may_be = |name| architecture.is_none_or(|stated| stated == name);
    let (class, model_type, theta, rope) = if rows("self_attn.q_proj.bias").is_some()
        && may_be("qwen2vl")
    {
        let rope = json!({"mrope_section": [16, 24, 24], "rope_type": "default"});
        ("Qwen2_5_VLForConditionalGeneration", "qwen2_5_vl", 1e6, rope)
    } else if is_qwen3 && (tensors.has_prefix("visual.") || architecture == Some("qwen3vl")) {
        let rope = json!({"mrope_interleaved": true, "mrope_section": [24, 20, 20], "rope_type": "default"});
        ("Qwen3VLForConditionalGeneration", "qwen3_vl", 5e6, rope)
    } else if is_qwen3 && may_be("qwen3") {
        ("Qwen3ForCausalLM", "qwen3", 1e6, Value::Null)
    } else {
        return Err("a language model other than Qwen2.5-VL, Qwen3 and Qwen3-VL");
    };
    let stated = architecture.and_then(|name| tensors.metadata(&format!("{name}.rope.freq_base")));
    let theta = stated.and_then(|theta| theta.parse().ok()).unwrap_or(theta);
    let mut config = json!({
        "architectures": [class],
        "model_type": model_type,
        "head_dim": QWEN_HEAD,
        "hidden_act": "silu",
        "hidden_size": tensors.axis("model.embed_tokens.weight", 1),
        "intermediate_size": rows("mlp.up_proj.weight"),
        "num_attention_heads": heads("self_attn.q_proj.weight"),
        "num_key_value_heads": heads("self_attn.k_proj.weight"),
        "num_hidden_layers": tensors.count_numbered("model.layers."),
        "rms_norm_eps": 1e-6,
        "rope_theta": theta,
        "rope_scaling": rope,
        "vocab_size": tensors.axis("model.embed_tokens.weight", 0),
    });
    if model_type == "qwen3_vl" && tensors.has_prefix("visual.") {
        config["vision_config"] = vision_tower(tensors);
        config["image_token_id"] = 151_655.into();
    }
    Ok(config)
}

/// Qwen3-VL has two towers. The tensors show neither their heads nor which blocks are tapped.
fn vision_tower(tensors: &Tensors) -> Value {
    let axis = |layer: &str, axis| tensors.axis(&format!("visual.{layer}.weight"), axis);
    let (depth, width) = (tensors.count_numbered("visual.blocks."), axis("pos_embed", 1));
    let (head, tapped) = if depth == 27 { (72, [8, 16, 24]) } else { (64, [5, 11, 17]) };
    json!({
        "depth": depth,
        "deepstack_visual_indexes": tapped,
        "hidden_act": "gelu_pytorch_tanh",
        "hidden_size": width,
        "in_channels": 3,
        "intermediate_size": axis("blocks.0.mlp.linear_fc1", 0),
        "num_heads": width.map(|width| width / head),
        "num_position_embeddings": axis("pos_embed", 0),
        "out_hidden_size": axis("merger.linear_fc2", 0),
        "patch_size": 16,
        "spatial_merge_size": 2,
        "temporal_patch_size": 2,
    })
}
