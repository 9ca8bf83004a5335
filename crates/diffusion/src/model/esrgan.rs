//! ESRGAN (Wang et al., 2018) and Real-ESRGAN's compact net, on levels from 0 to 1.
//!
//! ESRGAN's result at a pixel depends on some 350 pixels to each side, so a tile of the whole network
//! would be mostly margin. It is therefore cut into sections, each with a short reach.

use std::ops::Range;

use inkwash_ops::op::{Conv, Unary};
use inkwash_ops::{Graph, TensorType, Value};
use inkwash_weights::UpscalerNetwork;

use super::layers::Net;
use super::shuffle::{depth_to_space, space_to_depth};
use crate::Result;

/// The input with the picture's red, green and blue. The other is the last section's result.
pub(crate) const PIXELS: &str = "pixels";
const FEATURES: &str = "features";

const LEAK: Unary = Unary::LeakyRelu(0.2);
const RESIDUAL_SCALE: f32 = 0.2;
/// Three dense blocks of five.
const CONVOLUTIONS_IN_BLOCK: usize = 15;

/// A part of a network that is one graph. Lengths are counted in the pixels that its blocks work on.
#[derive(Clone, Debug)]
pub(crate) enum Section {
    /// Some of ESRGAN's blocks, after its first convolution if they are the first.
    Blocks { blocks: Range<usize>, width: usize, growth: usize, unshuffle: usize },
    /// All that follows ESRGAN's blocks.
    Tail { width: usize, unshuffle: usize, doublings: usize },
    /// The whole compact net.
    Compact { width: usize, layers: usize, scale: usize },
}

impl Section {
    /// The network in its fewest sections. `None` for a network that is not known here.
    pub(crate) fn all(network: UpscalerNetwork) -> Option<Vec<Self>> {
        match network {
            UpscalerNetwork::Rrdb { width, growth, blocks, unshuffle, doublings, .. } => {
                Some(vec![
                    Self::Blocks { blocks: 0..blocks, width, growth, unshuffle },
                    Self::Tail { width, unshuffle, doublings },
                ])
            }
            UpscalerNetwork::Compact { width, layers, scale, .. } => {
                Some(vec![Self::Compact { width, layers, scale }])
            }
            _ => None,
        }
    }

    /// The same work in the sections with the shortest reach.
    pub(crate) fn divided(&self) -> Vec<Self> {
        let &Self::Blocks { ref blocks, width, growth, unshuffle } = self else {
            return vec![self.clone()];
        };
        let one = |block| Self::Blocks { blocks: block..block + 1, width, growth, unshuffle };
        blocks.clone().map(one).collect()
    }

    /// How far to each side a pixel of its result depends on its inputs.
    pub(crate) fn reach(&self) -> usize {
        match self {
            Self::Blocks { blocks, .. } => {
                CONVOLUTIONS_IN_BLOCK * blocks.len() + usize::from(blocks.start == 0)
            }
            // One convolution before the doublings, and less than two pixels for all that follow.
            Self::Tail { .. } => 3,
            Self::Compact { layers, .. } => *layers,
        }
    }

    /// How many of the picture's pixels lie along the side of one of its own.
    pub(crate) fn unshuffle(&self) -> usize {
        match self {
            Self::Blocks { unshuffle, .. } | Self::Tail { unshuffle, .. } => *unshuffle,
            Self::Compact { .. } => 1,
        }
    }

    /// For a tile of `[width, height]`.
    pub(crate) fn graph(&self, [columns, rows]: [usize; 2]) -> Result<Graph> {
        let mut net = Net::default();
        let pixels = |net: &mut Net| {
            let side = self.unshuffle();
            let x = net.input(PIXELS, TensorType::f32([1, rows * side, columns * side, 3]));
            space_to_depth(net, x, [side; 2])
        };
        let features =
            |net: &mut Net, width| net.input(FEATURES, TensorType::f32([1, rows, columns, width]));
        let first = |net: &mut Net, width| {
            let x = pixels(net);
            net.conv3("conv_first", x, width)
        };
        let result = match *self {
            Self::Blocks { ref blocks, width, growth, .. } => {
                let x = match blocks.start {
                    0 => first(&mut net, width),
                    _ => features(&mut net, width),
                };
                blocks.clone().fold(x, |x, index| block(&mut net, index, x, growth))
            }
            // The first convolution is computed again, since keeping it would double the memory.
            Self::Tail { width, doublings, .. } => {
                let (shortcut, x) = (first(&mut net, width), features(&mut net, width));
                tail(&mut net, shortcut, x, doublings)
            }
            Self::Compact { width, layers, scale } => {
                let x = pixels(&mut net);
                compact(&mut net, x, width, layers, scale)
            }
        };
        net.output("result", result);
        net.finish()
    }
}

/// A residual-in-residual dense block.
fn block(net: &mut Net, index: usize, x: Value, growth: usize) -> Value {
    let h = (1..=3).fold(x, |h, dense| {
        net.scope(format_args!("body.{index}.rdb{dense}"), |net| dense_block(net, h, growth))
    });
    let h = net.unary(h, Unary::Scale(RESIDUAL_SCALE));
    net.add(h, x)
}

fn dense_block(net: &mut Net, x: Value, growth: usize) -> Value {
    let (mut parts, mut joined) = (vec![x], x);
    for layer in 1..=4 {
        let h = net.conv3(&format!("conv{layer}"), joined, growth);
        parts.push(net.unary(h, LEAK));
        joined = net.concat(&parts, 3);
    }
    // With the scale on the weights, the sum is a plain residual, which is fused.
    let h = net.scope("conv5", |net| {
        let shape = [net.channels(x), net.channels(joined), 3, 3];
        let [weight, bias] =
            [("weight", &shape[..]), ("bias", &shape[..1])].map(|(name, shape)| {
                let stored = net.weight(name, shape);
                net.unary(stored, Unary::Scale(RESIDUAL_SCALE))
            });
        net.conv(joined, weight, Some(bias), Conv::padded(1))
    });
    net.add(h, x)
}

fn tail(net: &mut Net, shortcut: Value, x: Value, doublings: usize) -> Value {
    let width = net.channels(x);
    let x = net.conv3("conv_body", x, width);
    let mut x = net.add(x, shortcut);
    for level in 1..=doublings {
        let [_, rows, columns, _] = net.dims(x);
        x = net.resize(x, 2 * rows, 2 * columns);
        x = net.conv3(&format!("conv_up{level}"), x, width);
        x = net.unary(x, LEAK);
    }
    let x = net.conv3("conv_hr", x, width);
    let x = net.unary(x, LEAK);
    net.conv3("conv_last", x, 3)
}

/// Every activation is negated, which makes PReLU one fused pass: for `y = −x`,
/// `−prelu(x) = y + (slope − 1) · relu(y)`.
fn compact(net: &mut Net, pixels: Value, width: usize, layers: usize, scale: usize) -> Value {
    let negated = Unary::Scale(-1.0);
    let conv = |net: &mut Net, layer: usize, y: Value, width: usize| {
        net.scope(format_args!("body.{}", 2 * layer), |net| {
            let weight = net.weight("weight", &[width, net.channels(y), 3, 3]);
            let bias = net.weight("bias", &[width]);
            let bias = net.unary(bias, negated);
            net.conv(y, weight, Some(bias), Conv::padded(1))
        })
    };
    let mut y = net.unary(pixels, negated);
    for layer in 0..layers - 1 {
        y = conv(net, layer, y, width);
        y = net.scope(format_args!("body.{}", 2 * layer + 1), |net| {
            let (slopes, minus_one) = (net.weight("weight", &[width]), net.scalar(-1.0));
            let (positive, factor) = (net.unary(y, Unary::Relu), net.add(slopes, minus_one));
            let correction = net.mul(positive, factor);
            net.add(correction, y)
        });
    }
    let y = conv(net, layers - 1, y, 3 * scale * scale);
    let y = depth_to_space(net, y, [scale; 2]);
    let [_, rows, columns, _] = net.dims(y);
    let (detail, enlarged) = (net.unary(y, negated), net.resize(pixels, rows, columns));
    net.add(detail, enlarged)
}
