//! The layers that diffusion transformers (Peebles and Xie, 2023) are made of.

use inkwash_ops::op::{Pairing, Unary};
use inkwash_ops::{Tensor, Value};

use super::tokens::Position;
use crate::Result;
use crate::model::config::Config;
use crate::model::layers::Net;
use crate::model::rope::{Rope, frequencies};

/// No published model has half as many layers, heads or channels in a head.
const MOST_LAYERS: usize = 128;
const MOST_HEADS: usize = 256;
const LARGEST_HEAD: usize = 512;

/// The attention heads, and how rotary embedding divides each among the axes of a position.
#[derive(Clone, Debug)]
pub(super) struct Heads {
    pub count: usize,
    pub size: usize,
    axes: Vec<usize>,
    theta: f32,
}

impl Heads {
    /// From the keys that most of diffusers' transformers share, with a family's defaults.
    pub(super) fn read(config: &Config, count: usize, axes: &[usize], theta: f32) -> Result<Self> {
        let count = config.count("num_attention_heads", count, MOST_HEADS)?;
        let size = config.count("attention_head_dim", 128, LARGEST_HEAD)?;
        Self::new(config, [count, size], ("axes_dims_rope", axes), theta)
    }

    pub(super) fn new(
        config: &Config,
        [count, size]: [usize; 2],
        (key, default): (&str, &[usize]),
        theta: f32,
    ) -> Result<Self> {
        let axes = config.sizes(key, default)?;
        let are_pairs = axes.iter().all(|channels| channels.is_multiple_of(2));
        if axes.len() != default.len() || !are_pairs || axes.iter().sum::<usize>() != size {
            let expected = format!("{} even sizes that add up to a head's {size}", default.len());
            return Err(config.invalid(key, &expected));
        }
        Ok(Self { count, size, axes, theta: config.positive("rope_theta", theta)? })
    }

    /// The width of a token.
    pub(super) fn width(&self) -> usize {
        self.count * self.size
    }

    pub(super) fn rope(&self, net: &mut Net, positions: &[Position]) -> Result<Rope> {
        let pairs = Vec::from_iter(self.axes.iter().enumerate().flat_map(|(axis, &channels)| {
            frequencies(channels, self.theta.into()).map(move |frequency| (axis, frequency))
        }));
        let angles = positions.iter().flat_map(|position| {
            pairs.iter().map(|&(axis, frequency)| (f64::from(position[axis]) * frequency) as f32)
        });
        Rope::new(net, positions.len(), &Vec::from_iter(angles), Pairing::Interleaved)
    }
}

pub(super) fn depth(config: &Config, key: &str, default: usize) -> Result<usize> {
    config.count(key, default, MOST_LAYERS)
}

/// The inner width of a feed-forward layer, from the config's ratio.
pub(super) fn inner_width(config: &Config, heads: &Heads) -> Result<usize> {
    let ratio = Some(config.get("mlp_ratio", 3.0)?).filter(|ratio| (1.0..=16.0).contains(ratio));
    let ratio: f64 = ratio.ok_or_else(|| config.invalid("mlp_ratio", "1 to 16"))?;
    Ok((heads.width() as f64 * ratio) as usize)
}

/// The names of an attention's layers.
pub(super) struct AttentionNames {
    pub projections: [&'static str; 3],
    pub norms: [&'static str; 2],
    pub output: &'static str,
}

pub(super) const ATTENTION: AttentionNames = AttentionNames {
    projections: ["attn.to_q", "attn.to_k", "attn.to_v"],
    norms: ["attn.norm_q", "attn.norm_k"],
    output: "attn.to_out.0",
};

/// What the timestep makes of one layer's input and output: adaLN-Zero.
#[derive(Clone, Copy)]
pub(super) struct Modulation {
    pub shift: Option<Value>,
    pub scale: Value,
    pub gate: Value,
}

impl Modulation {
    /// For `N` layers, from a shift, a scale and a gate for each.
    pub(super) fn split<const N: usize>(net: &mut Net, all: Value) -> [Self; N] {
        chunks::<N>(net, all).map(|own| {
            let [shift, scale, gate] = chunks(net, own);
            Self { shift: Some(shift), scale, gate }
        })
    }
}

/// The channels of `x`, in `N` equal parts.
pub(super) fn chunks<const N: usize>(net: &mut Net, x: Value) -> [Value; N] {
    let width = net.channels(x) / N;
    std::array::from_fn(|i| if N == 1 { x } else { net.slice(x, 2, i * width..(i + 1) * width) })
}

/// SwiGLU (Shazeer, 2020) of a layer whose first half is the gate.
pub(super) fn swiglu_of_halves(net: &mut Net, x: Value) -> Value {
    let [gate, up] = chunks(net, x);
    net.swiglu(gate, up)
}

/// An RMS norm whose stored gain is the difference from 1.
pub(super) fn norm_zero_centred(
    net: &mut Net,
    name: &str,
    x: Value,
    size: usize,
    epsilon: f32,
) -> Value {
    net.scope(name, |net| {
        let (stored, one) = (net.weight("weight", &[size]), net.scalar(1.0));
        let gain = net.add(stored, one);
        net.rms_norm(x, gain, epsilon)
    })
}

/// Builds the layers of one model in one graph.
#[derive(Clone, Copy)]
pub(super) struct Layers<'a> {
    pub heads: &'a Heads,
    epsilon: f32,
    has_biases: bool,
    /// The gain and the shift of a layer norm that has no weights.
    identity: [Value; 2],
}

impl<'a> Layers<'a> {
    /// Its linear layers have no biases.
    pub(super) fn new(net: &mut Net, heads: &'a Heads, epsilon: f32) -> Result<Self> {
        let width = heads.width();
        let mut filled = |value| -> Result<Value> {
            Ok(net.constant(Tensor::from_f32(&[width], &vec![value; width])?))
        };
        Ok(Self { heads, epsilon, has_biases: false, identity: [filled(1.0)?, filled(0.0)?] })
    }

    pub(super) fn with_biases(self) -> Self {
        Self { has_biases: true, ..self }
    }

    pub(super) fn width(self) -> usize {
        self.heads.width()
    }

    pub(super) fn linear(self, net: &mut Net, name: &str, x: Value, width: usize) -> Value {
        if self.has_biases { net.dense(name, x, width) } else { net.project(name, x, width) }
    }

    /// The two layers that widen the embedding of a timestep, or any other vector.
    pub(super) fn embedder(self, net: &mut Net, name: &str, x: Value) -> Value {
        net.scope(name, |net| {
            let h = self.linear(net, "linear_1", x, self.width());
            let h = net.unary(h, Unary::Silu);
            self.linear(net, "linear_2", h, self.width())
        })
    }

    /// For `N` layers. `time` is the time embedding after its SiLU.
    pub(super) fn modulation<const N: usize>(
        self,
        net: &mut Net,
        name: &str,
        time: Value,
    ) -> [Modulation; N] {
        let all = self.linear(net, name, time, 3 * N * self.width());
        Modulation::split(net, all)
    }

    /// A layer norm with the timestep's scale and shift in place of weights.
    pub(super) fn norm(self, net: &mut Net, x: Value, scale: Value, shift: Option<Value>) -> Value {
        let x = net.layer_norm(x, self.identity[0], self.identity[1], self.epsilon);
        net.modulate(x, scale, shift)
    }

    pub(super) fn modulated(self, net: &mut Net, x: Value, modulation: Modulation) -> Value {
        self.norm(net, x, modulation.scale, modulation.shift)
    }

    /// Queries, keys and values, the first two with each head normed.
    pub(super) fn qkv(self, net: &mut Net, names: &AttentionNames, x: Value) -> [Value; 3] {
        let qkv = names.projections.map(|name| self.linear(net, name, x, self.width()));
        self.norm_heads(net, names, qkv)
    }

    pub(super) fn norm_heads(
        self,
        net: &mut Net,
        names: &AttentionNames,
        [query, key, value]: [Value; 3],
    ) -> [Value; 3] {
        let mut norm = |name, x| net.norm_rms(name, x, self.heads.size, self.epsilon);
        [norm(names.norms[0], query), norm(names.norms[1], key), value]
    }

    /// Every token attends to every other.
    pub(super) fn attend(
        self,
        net: &mut Net,
        [query, key, value]: [Value; 3],
        rope: Rope,
    ) -> Value {
        let [query, key] = [query, key].map(|x| rope.rotate(net, x));
        net.scope("attn", |net| net.attention([query, key, value], self.heads.count, false))
    }

    /// A feed-forward layer with GELU, four times as wide inside.
    pub(super) fn gelu_mlp(self, net: &mut Net, x: Value) -> Value {
        let h = self.linear(net, "net.0.proj", x, 4 * self.width());
        let h = net.unary(h, Unary::GeluTanh);
        self.linear(net, "net.2", h, self.width())
    }

    /// A feed-forward layer with SwiGLU, whose gate shares a matrix with its input.
    pub(super) fn swiglu_mlp(self, net: &mut Net, x: Value, inner_width: usize) -> Value {
        let h = self.linear(net, "linear_in", x, 2 * inner_width);
        let h = swiglu_of_halves(net, h);
        self.linear(net, "linear_out", h, self.width())
    }

    /// From the last block's tokens to so many channels of velocity.
    pub(super) fn output(self, net: &mut Net, x: Value, time: Value, channels: usize) -> Value {
        let both = self.linear(net, "norm_out.linear", time, 2 * self.width());
        let [scale, shift] = chunks(net, both);
        let x = self.norm(net, x, scale, Some(shift));
        self.linear(net, "proj_out", x, channels)
    }
}

/// Runs `x` through so many blocks, each in the scope `name.N`.
pub(super) fn stack<T>(
    net: &mut Net,
    name: &str,
    count: usize,
    x: T,
    mut block: impl FnMut(&mut Net, T) -> T,
) -> T {
    (0..count).fold(x, |x, i| net.scope(format_args!("{name}.{i}"), |net| block(net, x)))
}
