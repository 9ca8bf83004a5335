//! Qwen3 (Yang et al., 2025): a language model, whose hidden states serve as a text encoding.

use inkwash_ops::op::{GroupedAttention, Pairing};
use inkwash_ops::{DType, Graph, TensorType, Value};

use super::config::Config;
use super::coverage::Coverage;
use super::layers::Net;
use super::rope::{Rope, frequencies};
use crate::Result;

/// The largest Qwen3 has 94 layers, and each has 151,936 tokens.
const MOST_LAYERS: usize = 128;
const LARGEST_VOCABULARY: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Qwen3Config {
    pub width: usize,
    pub vocabulary: usize,
    pub layers: usize,
    inner_width: usize,
    heads: usize,
    key_heads: usize,
    head_size: usize,
    rope_theta: f32,
    epsilon: f32,
}

impl Qwen3Config {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("model_type", "qwen3")?;
        config.require("hidden_act", "silu")?;
        config.require_off(&[
            "attention_bias",
            "quantization_config",
            "rope_scaling",
            "use_sliding_window",
        ])?;
        // transformers 5 moved the rotary settings into a table of their own.
        let rope = config.section("rope_parameters")?;
        rope.require("rope_type", "default")?;
        let heads = config.size("num_attention_heads", 32)?;
        let key_heads = config.optional_size("num_key_value_heads")?.unwrap_or(heads);
        if !heads.is_multiple_of(key_heads) {
            return Err(config.invalid("num_key_value_heads", "a divisor of num_attention_heads"));
        }
        let head_size = config.size("head_dim", 128)?;
        if !head_size.is_multiple_of(2) {
            return Err(config.invalid("head_dim", "an even number"));
        }
        Ok(Self {
            width: config.size("hidden_size", 4096)?,
            vocabulary: config.count("vocab_size", 151_936, LARGEST_VOCABULARY)?,
            layers: config.count("num_hidden_layers", 32, MOST_LAYERS)?,
            inner_width: config.size("intermediate_size", 22_016)?,
            heads,
            key_heads,
            head_size,
            rope_theta: rope.positive("rope_theta", config.positive("rope_theta", 10_000.0)?)?,
            epsilon: config.positive("rms_norm_eps", 1e-6)?,
        })
    }
}

/// The hidden states after the first `layers` layers, for token ids `[prompts, tokens]`.
///
/// A token sees only those before it, so padding at the end needs no mask.
pub(crate) fn graph(
    config: &Qwen3Config,
    [prompts, tokens]: [usize; 2],
    layers: usize,
) -> Result<Graph> {
    let mut net = Net::default();
    let ids = net.input("tokens", TensorType::new(DType::I32, [prompts, tokens]));
    let frequencies = Vec::from_iter(frequencies(config.head_size, config.rope_theta.into()));
    let angles = (0..tokens).flat_map(|at| frequencies.iter().map(move |&f| at as f32 * f as f32));
    let rope = Rope::new(&mut net, tokens, &Vec::from_iter(angles), Pairing::SplitHalves)?;
    let mut x = net.scope("model.embed_tokens", |net| {
        let table = net.weight("weight", &[config.vocabulary, config.width]);
        net.gather(table, ids)
    });
    for i in 0..layers {
        x = net.scope(format_args!("model.layers.{i}"), |net| layer(net, x, rope, config));
    }
    net.output("encoding", x);
    net.finish()
}

fn layer(net: &mut Net, x: Value, rope: Rope, config: &Qwen3Config) -> Value {
    let h = net.norm_rms("input_layernorm", x, config.width, config.epsilon);
    let h = net.scope("self_attn", |net| attention(net, h, rope, config));
    let x = net.add(h, x);

    let h = net.norm_rms("post_attention_layernorm", x, config.width, config.epsilon);
    let h =
        net.swiglu_mlp(["mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"], h, config.inner_width);
    net.add(h, x)
}

fn attention(net: &mut Net, x: Value, rope: Rope, config: &Qwen3Config) -> Value {
    let Qwen3Config { heads, key_heads, head_size, epsilon, .. } = *config;
    let query = net.project("q_proj", x, heads * head_size);
    let [key, value] = ["k_proj", "v_proj"].map(|name| net.project(name, x, key_heads * head_size));
    let [query, key] = [("q_norm", query), ("k_norm", key)].map(|(name, h)| {
        let h = net.norm_rms(name, h, head_size, epsilon);
        rope.rotate(net, h)
    });
    let h = net
        .grouped_attention([query, key, value], GroupedAttention::new(heads, key_heads).causal());
    net.project("o_proj", h, config.width)
}

impl Coverage for Qwen3Config {
    fn graphs(&self) -> Result<Vec<Graph>> {
        Ok(vec![graph(self, [1, 1], self.layers)?])
    }

    fn layer_prefixes(&self) -> &'static [&'static str] {
        &["layers.", "model.layers."]
    }
}
