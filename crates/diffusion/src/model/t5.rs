//! The encoder of T5 (Raffel et al., 2020), in version 1.1 with its gated GELU.

use inkwash_ops::op::{GroupedAttention, Unary};
use inkwash_ops::{DType, Graph, Tensor, TensorType, Value};

use super::config::Config;
use super::coverage::Coverage;
use super::layers::Net;
use crate::Result;

/// T5-XXL has 24 layers and 32,128 tokens.
const MOST_LAYERS: usize = 128;
const LARGEST_VOCABULARY: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct T5Config {
    pub width: usize,
    pub vocabulary: usize,
    layers: usize,
    inner_width: usize,
    heads: usize,
    head_size: usize,
    /// Of the distances between a query and a key, in both directions together.
    buckets: usize,
    /// All distances from this one on share the last bucket.
    farthest: usize,
    epsilon: f32,
}

impl T5Config {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("model_type", "t5")?;
        config.require_off(&["is_decoder", "quantization_config"])?;
        // The default is the first version's ReLU.
        if config.raw("feed_forward_proj").is_none_or(|name| name != "gated-gelu") {
            return Err(config.unsupported("feed_forward_proj", "use T5 1.1, with gated-gelu"));
        }
        config.require("dense_act_fn", "gelu_new")?;
        let buckets = config.size("relative_attention_num_buckets", 32)?;
        let farthest = config.size("relative_attention_max_distance", 128)?;
        if !(1..farthest).contains(&(buckets / 4)) {
            let expected = "4 or more, and under four times relative_attention_max_distance";
            return Err(config.invalid("relative_attention_num_buckets", expected));
        }
        Ok(Self {
            width: config.size("d_model", 512)?,
            vocabulary: config.count("vocab_size", 32_128, LARGEST_VOCABULARY)?,
            layers: config.count("num_layers", 6, MOST_LAYERS)?,
            inner_width: config.size("d_ff", 2048)?,
            heads: config.size("num_heads", 8)?,
            head_size: config.size("d_kv", 64)?,
            buckets,
            farthest,
            epsilon: config.positive("layer_norm_epsilon", 1e-6)?,
        })
    }

    /// In each direction, short distances have a bucket each, and the buckets of longer ones widen
    /// logarithmically.
    fn bucket(&self, query: usize, key: usize) -> usize {
        let (distance, one_way) = (query.abs_diff(key), self.buckets / 2);
        let (first, exact) = (if key > query { one_way } else { 0 }, one_way / 2);
        if distance < exact {
            return first + distance;
        }
        // In f32 as in PyTorch, since some distances lie just on a bucket's edge.
        let whole = (self.farthest as f64 / exact as f64).ln() as f32;
        let share = (distance as f32 / exact as f32).ln() / whole;
        first + (exact + (share * (one_way - exact) as f32) as usize).min(one_way - 1)
    }
}

/// The encoder's output for token ids `[prompts, tokens]`. Every token sees all others, padding too.
pub(crate) fn graph(config: &T5Config, [prompts, tokens]: [usize; 2]) -> Result<Graph> {
    let mut net = Net::default();
    let ids = net.input("tokens", TensorType::new(DType::I32, [prompts, tokens]));
    let table = net.weight("shared.weight", &[config.vocabulary, config.width]);
    let mut x = net.gather(table, ids);
    let bias = position_bias(&mut net, tokens, config)?;
    for i in 0..config.layers {
        x = net.scope(format_args!("encoder.block.{i}.layer"), |net| {
            let x = net.scope("0", |net| attention(net, x, bias, config));
            net.scope("1", |net| feed_forward(net, x, config))
        });
    }
    let x = net.norm_rms("encoder.final_layer_norm", x, config.width, config.epsilon);
    net.output("encoding", x);
    net.finish()
}

/// The first layer has the table, and all layers use it.
fn position_bias(net: &mut Net, tokens: usize, config: &T5Config) -> Result<Value> {
    let name = "encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight";
    let table = net.weight(name, &[config.buckets, config.heads]);
    let buckets = (0..tokens * tokens).map(|i| config.bucket(i / tokens, i % tokens) as i32);
    let buckets = net.constant(Tensor::from_i32(&[1, tokens, tokens], &Vec::from_iter(buckets))?);
    let bias = net.gather(table, buckets);
    Ok(net.permute(bias, &[0, 3, 1, 2]))
}

fn attention(net: &mut Net, x: Value, bias: Value, config: &T5Config) -> Value {
    let h = net.norm_rms("layer_norm", x, config.width, config.epsilon);
    let h = net.scope("SelfAttention", |net| {
        let qkv = ["q", "k", "v"].map(|name| net.project(name, h, config.heads * config.head_size));
        let unscaled = GroupedAttention::new(config.heads, config.heads).scale(1.0);
        let h = net.masked_attention(qkv, unscaled, Some(bias), None);
        net.project("o", h, config.width)
    });
    net.add(h, x)
}

fn feed_forward(net: &mut Net, x: Value, config: &T5Config) -> Value {
    let h = net.norm_rms("layer_norm", x, config.width, config.epsilon);
    let h = net.scope("DenseReluDense", |net| {
        let [gate, up] = ["wi_0", "wi_1"].map(|name| net.project(name, h, config.inner_width));
        let gate = net.unary(gate, Unary::GeluTanh);
        let h = net.mul(gate, up);
        net.project("wo", h, config.width)
    });
    net.add(h, x)
}

impl Coverage for T5Config {
    fn graphs(&self) -> Result<Vec<Graph>> {
        Ok(vec![graph(self, [1, 1])?])
    }

    fn layer_prefixes(&self) -> &'static [&'static str] {
        &["encoder.block."]
    }
}
