//! CLIP's text encoder.

use std::ops::Range;

use inkwash_ops::op::Unary;
use inkwash_ops::{DType, Graph, TensorType, Value};

use super::coverage::Coverage;
use super::layers::Net;
use crate::Result;
use crate::model::config::Config;

/// The tokens that CLIP reads at once, with the start and end tokens.
pub(crate) const WINDOW: usize = 77;
/// SDXL's larger encoder has 32 layers, and CLIP 49,408 tokens.
const MOST_LAYERS: usize = 128;
const LARGEST_VOCABULARY: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct ClipConfig {
    pub width: usize,
    pub vocabulary: usize,
    pub layers: usize,
    pub pooled_width: usize,
    inner_width: usize,
    heads: usize,
    activation: Unary,
    epsilon: f32,
}

impl ClipConfig {
    /// OpenAI's own encoders, which SD 1.x has, use the quick GELU.
    pub(crate) fn is_open_clip(&self) -> bool {
        !matches!(self.activation, Unary::GeluQuick)
    }

    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("model_type", "clip_text_model")?;
        config.require("max_position_embeddings", WINDOW)?;
        config.require_off(&["use_attention_mask"])?;
        let activations = [
            ("quick_gelu", Unary::GeluQuick),
            ("gelu", Unary::GeluErf),
            ("gelu_new", Unary::GeluTanh),
            ("gelu_pytorch_tanh", Unary::GeluTanh),
        ];
        let width = config.size("hidden_size", 512)?;
        let heads = config.size("num_attention_heads", 8)?;
        if !width.is_multiple_of(heads) {
            return Err(config.invalid("num_attention_heads", "a divisor of hidden_size"));
        }
        Ok(Self {
            width,
            vocabulary: config.count("vocab_size", 49408, LARGEST_VOCABULARY)?,
            pooled_width: config.optional_size("projection_dim")?.unwrap_or(512),
            inner_width: config.size("intermediate_size", 2048)?,
            layers: config.count("num_hidden_layers", 12, MOST_LAYERS)?,
            heads,
            activation: config.one_of("hidden_act", &activations)?,
            epsilon: config.positive("layer_norm_eps", 1e-5)?,
        })
    }
}

/// What is taken from the encoder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outputs {
    /// 1 is the last layer, and 2 the one before.
    pub clip_skip: usize,
    /// Whether that layer's output goes through the final norm.
    pub normalised: bool,
    /// Whether each prompt also becomes one vector: the last layer at its end token, projected.
    pub pooled: bool,
}

/// Encodes so many windows of token ids, each by itself.
///
/// Where `known` is 0, a row of `learned` stands in for the token. `ends` are the places of the
/// prompts' end tokens, counted through all windows.
pub(crate) fn graph(
    config: &ClipConfig,
    prompts: usize,
    windows: usize,
    outputs: Outputs,
) -> Result<Graph> {
    let mut net = Net::default();
    let tokens = net.input("tokens", TensorType::new(DType::I32, [windows, WINDOW]));
    let known = net.input("known", TensorType::f32([windows, WINDOW, 1]));
    let learned = net.input("learned", TensorType::f32([windows, WINDOW, config.width]));
    let x = embed(&mut net, tokens, config, |net, x| {
        let x = net.mul(x, known);
        net.add(x, learned)
    });
    let taken = config.layers + 1 - outputs.clip_skip;
    let x = layers(&mut net, x, 0..taken, config);
    let encoding = if outputs.normalised { final_norm(&mut net, x, config) } else { x };
    net.output("encoding", encoding);
    if outputs.pooled {
        let x = layers(&mut net, x, taken..config.layers, config);
        let x = pool(&mut net, x, prompts, config);
        let pooled = net.project("text_projection", x, config.pooled_width);
        net.output("pooled", pooled);
    }
    net.finish()
}

/// One vector for each of so many prompts of one window, with no projection. Its inputs are the
/// token ids and the `ends`.
pub(crate) fn pooling_graph(config: &ClipConfig, prompts: usize) -> Result<Graph> {
    let mut net = Net::default();
    let tokens = net.input("tokens", TensorType::new(DType::I32, [prompts, WINDOW]));
    let x = embed(&mut net, tokens, config, |_, x| x);
    let x = layers(&mut net, x, 0..config.layers, config);
    let pooled = pool(&mut net, x, prompts, config);
    net.output("pooled", pooled);
    net.finish()
}

/// `replace` may change the tokens' embeddings before their positions are added.
fn embed(
    net: &mut Net,
    tokens: Value,
    config: &ClipConfig,
    replace: impl FnOnce(&mut Net, Value) -> Value,
) -> Value {
    net.scope("text_model.embeddings", |net| {
        let table = net.weight("token_embedding.weight", &[config.vocabulary, config.width]);
        let positions = net.weight("position_embedding.weight", &[WINDOW, config.width]);
        let x = net.gather(table, tokens);
        let x = replace(net, x);
        net.add(x, positions)
    })
}

fn layers(net: &mut Net, x: Value, range: Range<usize>, config: &ClipConfig) -> Value {
    range.fold(x, |x, i| {
        net.scope(format_args!("text_model.encoder.layers.{i}"), |net| layer(net, x, config))
    })
}

fn final_norm(net: &mut Net, x: Value, config: &ClipConfig) -> Value {
    net.norm_layer("text_model.final_layer_norm", x, config.epsilon)
}

/// The last layer's output at each prompt's end token.
fn pool(net: &mut Net, x: Value, prompts: usize, config: &ClipConfig) -> Value {
    let ends = net.input("ends", TensorType::new(DType::I32, [prompts]));
    let [windows, _, width] = net.dims(x);
    let x = net.reshape(x, &[windows * WINDOW, width]);
    let x = net.gather(x, ends);
    final_norm(net, x, config)
}

fn layer(net: &mut Net, x: Value, config: &ClipConfig) -> Value {
    let h = net.norm_layer("layer_norm1", x, config.epsilon);
    let h = net.scope("self_attn", |net| {
        let qkv = ["q_proj", "k_proj", "v_proj"].map(|name| net.dense(name, h, config.width));
        let h = net.attention(qkv, config.heads, true);
        net.dense("out_proj", h, config.width)
    });
    let x = net.add(h, x);

    let h = net.norm_layer("layer_norm2", x, config.epsilon);
    let h = net.dense("mlp.fc1", h, config.inner_width);
    let h = net.unary(h, config.activation);
    let h = net.dense("mlp.fc2", h, config.width);
    net.add(h, x)
}

impl Coverage for ClipConfig {
    fn graphs(&self) -> Result<Vec<Graph>> {
        let outputs = Outputs { clip_skip: 1, normalised: true, pooled: false };
        Ok(vec![graph(self, 1, 1, outputs)?])
    }

    fn layer_prefixes(&self) -> &'static [&'static str] {
        &["encoder.", "text_model.encoder."]
    }
}
