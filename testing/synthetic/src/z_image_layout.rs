//! The names and shapes of the weights of Z-Image's transformer and of Qwen3.

use serde_json::Value;

use crate::layout::{Layout, number};
use crate::weight::Weight;

fn rms_norm(l: &mut Layout, at: &str, width: usize) {
    l.add(format!("{at}.weight"), &[width], 1.0, 0.3);
}

/// Its gain is above 1 to sharpen attention, so that a wrong position changes the picture.
fn head_norm(l: &mut Layout, at: &str, width: usize) {
    l.add(format!("{at}.weight"), &[width], 1.5, 0.4);
}

pub(crate) fn transformer(config: &Value) -> Vec<Weight> {
    let size = |key: &str| number(&config[key]);
    let (width, caption) = (size("dim"), size("cap_feat_dim"));
    let (time, inner, patch) = (width.min(256), width * 8 / 3, size("in_channels") * 4);
    let mut l = Layout::default();
    l.layer("t_embedder.mlp.0", &[1024, 256]);
    l.layer("t_embedder.mlp.2", &[time, 1024]);
    l.layer("all_x_embedder.2-1", &[width, patch]);
    rms_norm(&mut l, "cap_embedder.0", caption);
    l.layer("cap_embedder.1", &[width, caption]);
    for token in ["x_pad_token", "cap_pad_token"] {
        l.add(token.into(), &[1, width], 0.0, 1.5);
    }
    for (stack, depth, is_modulated) in [
        ("noise_refiner", size("n_refiner_layers"), true),
        ("context_refiner", size("n_refiner_layers"), false),
        ("layers", size("n_layers"), true),
    ] {
        for at in (0..depth).map(|i| format!("{stack}.{i}")) {
            for name in ["to_q", "to_k", "to_v", "to_out.0"] {
                l.matrix(&format!("{at}.attention.{name}"), &[width, width], 1.0);
            }
            for name in ["norm_q", "norm_k"] {
                head_norm(&mut l, &format!("{at}.attention.{name}"), width / size("n_heads"));
            }
            for (i, shape) in [(1, [inner, width]), (2, [width, inner]), (3, [inner, width])] {
                l.matrix(&format!("{at}.feed_forward.w{i}"), &shape, 1.0);
            }
            for name in ["attention_norm1", "attention_norm2", "ffn_norm1", "ffn_norm2"] {
                rms_norm(&mut l, &format!("{at}.{name}"), width);
            }
            if is_modulated {
                l.layer(&format!("{at}.adaLN_modulation.0"), &[4 * width, time]);
            }
        }
    }
    l.layer("all_final_layer.2-1.adaLN_modulation.1", &[width, time]);
    l.layer("all_final_layer.2-1.linear", &[patch, width]);
    l.0
}

pub(crate) fn qwen3(config: &Value) -> Vec<Weight> {
    let size = |key: &str| number(&config[key]);
    let (width, inner, head) = (size("hidden_size"), size("intermediate_size"), size("head_dim"));
    let (queries, keys) = (head * size("num_attention_heads"), head * size("num_key_value_heads"));
    let mut l = Layout::default();
    l.add("model.embed_tokens.weight".into(), &[size("vocab_size"), width], 0.0, 1.0);
    for at in (0..size("num_hidden_layers")).map(|i| format!("model.layers.{i}")) {
        for (name, shape) in [
            ("self_attn.q", [queries, width]),
            ("self_attn.k", [keys, width]),
            ("self_attn.v", [keys, width]),
            ("self_attn.o", [width, queries]),
            ("mlp.gate", [inner, width]),
            ("mlp.up", [inner, width]),
            ("mlp.down", [width, inner]),
        ] {
            l.matrix(&format!("{at}.{name}_proj"), &shape, 1.0);
        }
        for name in ["q_norm", "k_norm"] {
            head_norm(&mut l, &format!("{at}.self_attn.{name}"), head);
        }
        for name in ["input_layernorm", "post_attention_layernorm"] {
            rms_norm(&mut l, &format!("{at}.{name}"), width);
        }
    }
    rms_norm(&mut l, "model.norm", width);
    l.0
}
