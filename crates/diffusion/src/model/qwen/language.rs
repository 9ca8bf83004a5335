//! The language model: a causal transformer with grouped-query attention and SwiGLU.

use std::ops::Range;

use inkwash_ops::op::{GroupedAttention, Pairing};
use inkwash_ops::{DType, Graph, TensorType, Value};

use super::config::QwenConfig;
use super::packing::{Packed, Sequence, Token, Unpacking};
use super::vision::{self, Grid};
use crate::model::coverage::Coverage;
use crate::model::layers::Net;
use crate::model::rope::{Rope, frequencies};
use crate::{Error, Result};

/// Which hidden states are read.
#[derive(Clone, Debug)]
pub(crate) struct Taps {
    /// Each is taken after so many layers. Deeper layers do not run.
    pub layers: Vec<usize>,
    /// Whether the output of the model's last layer goes through the final norm.
    pub final_norm: bool,
}

/// A picture among the packed tokens.
#[derive(Clone, Copy)]
pub(crate) struct Shown {
    pub start: usize,
    pub grid: Grid,
}

impl Shown {
    pub(crate) fn span(self) -> Range<usize> {
        self.start..self.start + self.grid.tokens()
    }
}

/// The tapped states of each packed token, side by side. Its inputs are [`Packed::ids`], and then
/// [`Grid::input`] for each picture.
pub(crate) fn graph(
    config: &QwenConfig,
    packed: &Packed,
    pictures: &[Shown],
    taps: &Taps,
) -> Result<Graph> {
    let mut net = Net::default();
    let ids = net.input("tokens", TensorType::new(DType::I32, [1, packed.tokens.len()]));
    let rope = multimodal_rope(&mut net, &packed.tokens, config)?;
    let prompts = Unpacking::new(&mut net, packed)?;
    let mut x = net.scope("model.embed_tokens", |net| {
        let table = net.weight("weight", &[config.vocabulary, config.width]);
        net.gather(table, ids)
    });
    let mut seen = Vec::new();
    for (i, picture) in pictures.iter().enumerate() {
        let tower = config.vision.as_ref().ok_or_else(|| {
            let problem = "the text encoder has no vision tower; use the whole Qwen3-VL";
            Error::setting("reference-image", problem)
        })?;
        let features = vision::tower(&mut net, &format!("picture.{i}"), picture.grid, tower)?;
        seen.push((picture.span(), features));
    }
    x = splice(&mut net, x, &seen, 0);
    let mut states = vec![x];
    for i in 0..taps.layers.iter().copied().max().unwrap_or(0) {
        x = net.scope(format_args!("model.layers.{i}"), |net| layer(net, x, rope, prompts, config));
        x = splice(&mut net, x, &seen, i + 1);
        if taps.final_norm && i + 1 == config.layers {
            x = net.norm_rms("model.norm", x, config.width, config.epsilon);
        }
        states.push(x);
    }
    let encoding = match Vec::from_iter(taps.layers.iter().map(|&layer| states[layer]))[..] {
        [only] => only,
        ref several => net.concat(several, 2),
    };
    net.output("encoding", encoding);
    net.finish()
}

/// Brings in the pictures' features for the states after so many `layers`. The first replace their
/// tokens' embeddings, and DeepStack's are added.
fn splice(net: &mut Net, x: Value, seen: &[(Range<usize>, Vec<Value>)], layers: usize) -> Value {
    let (mut parts, mut done) = (Vec::new(), 0);
    for (span, features) in seen {
        let Some(&(mut picture)) = features.get(layers) else { continue };
        if layers > 0 {
            let own = net.slice(x, 1, span.clone());
            picture = net.add(own, picture);
        }
        // A marker opens each picture and another closes it, so no slice is empty.
        parts.extend([net.slice(x, 1, done..span.start), picture]);
        done = span.end;
    }
    if parts.is_empty() {
        return x;
    }
    let [_, tokens, _] = net.dims(x);
    parts.push(net.slice(x, 1, done..tokens));
    net.concat(&parts, 1)
}

/// M-RoPE as Qwen3-VL has it: the pairs take turns among the three axes until the sections of the
/// rows and the columns are used up. For text it is plain RoPE, however the pairs are shared out.
fn multimodal_rope(net: &mut Net, tokens: &[Token], config: &QwenConfig) -> Result<Rope> {
    let axis = |pair: usize| match pair % 3 {
        axis @ 1.. if pair / 3 < config.rope_sections[axis - 1] => axis,
        _ => 0,
    };
    let pairs = frequencies(config.head_size, config.rope_theta.into()).enumerate();
    let pairs = Vec::from_iter(pairs.map(|(pair, frequency)| (axis(pair), frequency as f32)));
    let angles = tokens.iter().flat_map(|token| {
        pairs.iter().map(|&(axis, frequency)| token.position[axis] as f32 * frequency)
    });
    Rope::new(net, tokens.len(), &Vec::from_iter(angles), Pairing::SplitHalves)
}

fn layer(net: &mut Net, x: Value, rope: Rope, prompts: Unpacking, config: &QwenConfig) -> Value {
    let h = net.norm_rms("input_layernorm", x, config.width, config.epsilon);
    let h = net.scope("self_attn", |net| attention(net, h, rope, prompts, config));
    let x = net.add(h, x);

    let h = net.norm_rms("post_attention_layernorm", x, config.width, config.epsilon);
    let h =
        net.swiglu_mlp(["mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"], h, config.inner_width);
    net.add(h, x)
}

fn attention(
    net: &mut Net,
    x: Value,
    rope: Rope,
    prompts: Unpacking,
    config: &QwenConfig,
) -> Value {
    let QwenConfig { generation, heads, key_heads, head_size, epsilon, .. } = *config;
    let linear = if generation.qkv_bias { Net::dense } else { Net::project };
    let query = linear(net, "q_proj", x, heads * head_size);
    let [key, value] = ["k_proj", "v_proj"].map(|name| linear(net, name, x, key_heads * head_size));
    let [query, key] = [("q_norm", query), ("k_norm", key)].map(|(name, mut h)| {
        if generation.qk_norm {
            h = net.norm_rms(name, h, head_size, epsilon);
        }
        rope.rotate(net, h)
    });
    let causal = GroupedAttention::new(heads, key_heads).causal();
    let h = prompts.attend(net, [query, key, value], causal);
    net.project("o_proj", h, config.width)
}

impl Coverage for QwenConfig {
    fn graphs(&self) -> Result<Vec<Graph>> {
        let prompt = Sequence { tokens: vec![Token { id: 0, position: [0; 3] }; 3], valid: 3 };
        let picture = self.vision.as_ref().map(|_| Shown { start: 1, grid: Grid([1, 1]) });
        let taps = Taps { layers: vec![self.layers], final_norm: false };
        Ok(vec![graph(self, &Packed::new(&[prompt]), picture.as_slice(), &taps)?])
    }

    fn layer_prefixes(&self) -> &'static [&'static str] {
        const PREFIXES: &[&str] = &[
            "visual.",
            "model.visual.",
            "layers.",
            "model.layers.",
            "language_model.layers.",
            "model.language_model.layers.",
        ];
        // A tower that the family never uses is a leftover.
        &PREFIXES[if self.vision.is_some() { 0 } else { 2 }..]
    }
}
