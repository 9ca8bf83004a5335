//! Layers with weights, named as diffusers names them, and the blocks that several networks share.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::{Deref, DerefMut};

use inkwash_ops::op::{Conv, GroupNorm, Unary};
use inkwash_ops::{Graph, GraphBuilder, TensorType, Value};

use crate::Result;
use crate::model::config::Config;

/// A graph builder whose scope is also the prefix of parameter names.
#[derive(Default)]
pub(super) struct Net {
    builder: GraphBuilder,
    /// Empty, or ends with a dot.
    prefix: String,
    doubled: HashMap<Value, Value>,
    shared_inputs: HashMap<String, Value>,
}

/// A network's group norm.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Norm {
    pub groups: usize,
    pub epsilon: f32,
}

impl Norm {
    pub(super) fn new(config: &Config, epsilon: f32, widths: &[usize]) -> Result<Self> {
        let groups = config.size("norm_num_groups", 32)?;
        if !widths.iter().all(|width| width.is_multiple_of(groups)) {
            return Err(config.invalid("norm_num_groups", "a divisor of block_out_channels"));
        }
        Ok(Self { groups, epsilon })
    }
}

impl Net {
    pub(super) fn finish(self) -> Result<Graph> {
        Ok(self.builder.finish()?)
    }

    pub(super) fn scope<T>(&mut self, name: impl Display, build: impl FnOnce(&mut Self) -> T) -> T {
        let (name, outer) = (name.to_string(), self.prefix.len());
        self.prefix.extend([&name, "."]);
        let mut builder = std::mem::take(&mut self.builder);
        let result = builder.scoped(&name, |scoped| {
            std::mem::swap(scoped, &mut self.builder);
            let result = build(self);
            std::mem::swap(scoped, &mut self.builder);
            result
        });
        self.builder = builder;
        self.prefix.truncate(outer);
        result
    }

    /// The full name of something in the current scope.
    pub(super) fn path(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// An input that is declared by whichever network of the graph reads it first.
    pub(super) fn shared_input(&mut self, name: &str, ty: TensorType) -> Value {
        *self.shared_inputs.entry(name.into()).or_insert_with(|| self.builder.input(name, ty))
    }

    pub(super) fn weight(&mut self, name: &str, shape: &[usize]) -> Value {
        let name = self.path(name);
        self.parameter(&name, shape)
    }

    /// A linear layer, which on channels-last pictures is also a 1×1 convolution.
    pub(super) fn dense(&mut self, name: &str, x: Value, width: usize) -> Value {
        self.scope(name, |net| {
            let weight = net.weight("weight", &[width, net.channels(x)]);
            let bias = net.weight("bias", &[width]);
            net.linear(x, weight, Some(bias))
        })
    }

    /// A linear layer with no bias.
    pub(super) fn project(&mut self, name: &str, x: Value, width: usize) -> Value {
        self.scope(name, |net| {
            let weight = net.weight("weight", &[width, net.channels(x)]);
            net.linear(x, weight, None)
        })
    }

    pub(super) fn conv3(&mut self, name: &str, x: Value, width: usize) -> Value {
        self.conv3_with(name, x, width, Conv::padded(1))
    }

    pub(super) fn conv3_with(&mut self, name: &str, x: Value, width: usize, conv: Conv) -> Value {
        self.scope(name, |net| {
            let weight = net.weight("weight", &[width, net.channels(x), 3, 3]);
            let bias = net.weight("bias", &[width]);
            net.conv(x, weight, Some(bias), conv)
        })
    }

    pub(super) fn norm_groups(&mut self, name: &str, x: Value, norm: Norm) -> Value {
        self.scope(name, |net| {
            let [gain, shift] = net.affine(x);
            net.group_norm(x, gain, shift, GroupNorm { groups: norm.groups, epsilon: norm.epsilon })
        })
    }

    pub(super) fn norm_layer(&mut self, name: &str, x: Value, epsilon: f32) -> Value {
        self.scope(name, |net| {
            let [gain, shift] = net.affine(x);
            net.layer_norm(x, gain, shift, epsilon)
        })
    }

    /// An RMS norm over each run of `size` channels.
    pub(super) fn norm_rms(&mut self, name: &str, x: Value, size: usize, epsilon: f32) -> Value {
        self.scope(name, |net| {
            let gain = net.weight("weight", &[size]);
            net.rms_norm(x, gain, epsilon)
        })
    }

    /// A feed-forward block with SwiGLU (Shazeer, 2020), given its three layers' names.
    pub(super) fn swiglu_mlp(
        &mut self,
        [gate, up, down]: [&str; 3],
        x: Value,
        inner: usize,
    ) -> Value {
        let [gate, up] = [gate, up].map(|name| self.project(name, x, inner));
        let h = self.swiglu(gate, up);
        self.project(down, h, self.channels(x))
    }

    fn affine(&mut self, x: Value) -> [Value; 2] {
        ["weight", "bias"].map(|name| self.weight(name, &[self.channels(x)]))
    }

    pub(super) fn norm_silu(&mut self, name: &str, x: Value, norm: Norm) -> Value {
        let x = self.norm_groups(name, x, norm);
        self.unary(x, Unary::Silu)
    }

    /// `x` with at least as many rows as `other`. A picture's two guidance rows are computed as one until
    /// the text first tells them apart, and this makes two neighbours of each such row.
    pub(super) fn rows_like(&mut self, x: Value, other: Value) -> Value {
        let mut shape = self.shape(x).to_vec();
        match (shape.first_mut(), self.shape(other).first()) {
            (Some(rows), Some(&wanted)) if *rows < wanted => *rows *= 2,
            _ => return x,
        }
        let builder = &mut self.builder;
        *self.doubled.entry(x).or_insert_with(|| {
            let pairs = builder.concat(&[x, x], 1);
            builder.reshape(pairs, &shape)
        })
    }

    /// `x + residual`, where the residual may stem from before the guidance rows parted.
    pub(super) fn add_residual(&mut self, x: Value, residual: Value) -> Value {
        let residual = self.rows_like(residual, x);
        self.add(x, residual)
    }
}

impl Deref for Net {
    type Target = GraphBuilder;

    fn deref(&self) -> &GraphBuilder {
        &self.builder
    }
}

impl DerefMut for Net {
    fn deref_mut(&mut self) -> &mut GraphBuilder {
        &mut self.builder
    }
}

/// A ResNet block. `time` is the time embedding after its SiLU.
pub(super) fn resnet(
    net: &mut Net,
    x: Value,
    time: Option<Value>,
    width: usize,
    norm: Norm,
) -> Value {
    let h = net.norm_silu("norm1", x, norm);
    let mut h = net.conv3("conv1", h, width);
    if let Some(time) = time {
        let time = net.rows_like(time, x);
        let time = net.dense("time_emb_proj", time, width);
        let [rows, _] = net.dims(time);
        let time = net.reshape(time, &[rows, 1, 1, width]);
        h = net.add(h, time);
    }
    let shortcut = if net.channels(x) == width { x } else { net.dense("conv_shortcut", x, width) };
    let h = net.norm_silu("norm2", h, norm);
    let h = net.conv3("conv2", h, width);
    net.add(h, shortcut)
}

/// Every pixel attends to every other.
pub(super) fn self_attention(net: &mut Net, x: Value, heads: usize, norm: Norm) -> Value {
    let width = net.channels(x);
    let h = net.norm_groups("group_norm", x, norm);
    let qkv = ["to_q", "to_k", "to_v"].map(|name| net.dense(name, h, width));
    let h = net.attention(qkv, heads, false);
    let h = net.dense("to_out.0", h, width);
    net.add(h, x)
}

pub(super) fn downsample(net: &mut Net, x: Value, pads_evenly: bool) -> Value {
    let before = usize::from(pads_evenly);
    let conv = Conv { stride: [2; 2], padding: [before, before, 1, 1], ..Conv::default() };
    net.conv3_with("downsamplers.0.conv", x, net.channels(x), conv)
}

pub(super) fn upsample(net: &mut Net, x: Value, height: usize, width: usize) -> Value {
    let x = net.resize(x, height, width);
    net.conv3("upsamplers.0.conv", x, net.channels(x))
}
