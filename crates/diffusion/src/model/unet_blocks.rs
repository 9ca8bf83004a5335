//! The blocks of a UNet, which a ControlNet repeats.

use inkwash_ops::op::Unary;
use inkwash_ops::{TensorType, Value};

use super::cross_attention::{Text, transformer};
use super::layers::{Net, downsample, resnet, self_attention, upsample};
use super::unet_config::{Added, Attention, UnetConfig};
use crate::denoiser::{GUIDANCE, POOLED, SIZES, TIMESTEP};

/// What every block reads besides the picture.
#[derive(Clone, Copy)]
pub(super) struct Blocks<'a> {
    config: &'a UnetConfig,
    time: Value,
    text: Option<Text>,
}

fn time_embedding(net: &mut Net, config: &UnetConfig, rows: usize) -> Value {
    let mut x = net.shared_input(TIMESTEP, TensorType::f32([rows, config.timestep.width]));
    if let Some(width) = config.guidance_width {
        let guidance = net.shared_input(GUIDANCE, TensorType::f32([rows, width]));
        let guidance = net.project("cond_proj", guidance, config.timestep.width);
        x = net.add(guidance, x);
    }
    mlp(net, x, config.time_width)
}

/// SDXL's: one row for each prompt, so a picture's guidance rows differ from the first block on.
fn added_embedding(net: &mut Net, added: Added, rows: usize, text: Text, width: usize) -> Value {
    let (shape, all_rows) = match text {
        Text::Context(_) => (vec![rows, added.pooled_width], rows),
        Text::Projected { prompts, .. } => {
            (vec![rows, prompts, added.pooled_width], rows * prompts)
        }
    };
    let pooled = net.shared_input(POOLED, TensorType::f32(shape));
    let pooled = net.reshape(pooled, &[all_rows, added.pooled_width]);
    let sizes = net.shared_input(SIZES, TensorType::f32([rows, Added::SIZES * added.size.width]));
    let sizes = net.rows_like(sizes, pooled);
    let x = net.concat(&[pooled, sizes], 1);
    mlp(net, x, width)
}

fn mlp(net: &mut Net, x: Value, width: usize) -> Value {
    let x = net.dense("linear_1", x, width);
    let x = net.unary(x, Unary::Silu);
    net.dense("linear_2", x, width)
}

impl<'a> Blocks<'a> {
    pub(super) fn new(
        net: &mut Net,
        config: &'a UnetConfig,
        rows: usize,
        text: Option<Text>,
    ) -> Self {
        let mut time = net.scope("time_embedding", |net| time_embedding(net, config, rows));
        if let Some((added, text)) = config.added.zip(text) {
            let embed = |net: &mut Net| added_embedding(net, added, rows, text, config.time_width);
            let added = net.scope("add_embedding", embed);
            time = net.add_residual(added, time);
        }
        // Every ResNet block takes the SiLU of the embedding, so it is taken here, once.
        let time = net.scope("time_embedding", |net| net.unary(time, Unary::Silu));
        Self { config, time, text }
    }

    /// The down path: the skip connections in order, then the middle block's output.
    pub(super) fn encode(self, net: &mut Net, x: Value) -> Vec<Value> {
        self.encode_with(net, x, |_, _, x| x)
    }

    /// As [`Self::encode`]. `steer` gets each skip connection's index and value, and the path goes on
    /// with its result.
    pub(super) fn encode_with(
        self,
        net: &mut Net,
        x: Value,
        steer: impl Fn(&mut Net, usize, Value) -> Value,
    ) -> Vec<Value> {
        let (levels, x, mut features) =
            (&self.config.levels, net.rows_like(x, self.time), Vec::new());
        let mut branch_off = |net: &mut Net, x| {
            let x = steer(net, features.len(), x);
            features.push(x);
            x
        };
        let mut x = branch_off(net, x);
        for (i, level) in levels.iter().enumerate() {
            net.scope(format_args!("down_blocks.{i}"), |net| {
                for (j, &attention) in level.down.iter().enumerate() {
                    x = self.layer(net, j, x, level.channels, attention);
                    x = branch_off(net, x);
                }
                if i + 1 < levels.len() {
                    x = downsample(net, x, self.config.pads_evenly);
                    x = branch_off(net, x);
                }
            });
        }
        features.push(net.scope("mid_block", |net| {
            let (width, layers) = (net.channels(x), self.config.middle.iter().enumerate());
            layers.fold(x, |x, (j, &attention)| self.layer(net, j, x, width, attention))
        }));
        features
    }

    /// The up path, which takes `features` from the last to the first. It gives what its last layer
    /// reads beside the first skip connection, and then that layer's output.
    pub(super) fn decode(self, net: &mut Net, features: &[Value]) -> [Value; 2] {
        let [mut deep, mut x] = [features[features.len() - 1]; 2];
        let mut skips = features.iter().copied().rev().skip(1).peekable();
        for (i, level) in self.config.levels.iter().rev().enumerate() {
            net.scope(format_args!("up_blocks.{i}"), |net| {
                for (j, (&attention, skip)) in level.up.iter().zip(&mut skips).enumerate() {
                    deep = x;
                    let skip = net.rows_like(skip, x);
                    let joined = net.concat(&[x, skip], 3);
                    x = self.layer(net, j, joined, level.channels, attention);
                }
                // An odd size was rounded on the way down, so the skip says what to return to.
                if let Some(&skip) = skips.peek() {
                    let [_, height, width, _] = net.dims(skip);
                    x = upsample(net, x, height, width);
                }
            });
        }
        [deep, x]
    }

    /// A ResNet block and its attention.
    fn layer(self, net: &mut Net, i: usize, x: Value, width: usize, attention: Attention) -> Value {
        let (time, norm) = (Some(self.time), self.config.norm);
        let x = net.scope(format_args!("resnets.{i}"), |net| resnet(net, x, time, width, norm));
        net.scope(format_args!("attentions.{i}"), |net| match (attention, self.text) {
            (Attention::Plain { heads }, _) => self_attention(net, x, heads, norm),
            (Attention::Text { heads, depth }, Some(text)) => {
                transformer(net, x, text, heads, depth, norm)
            }
            _ => x,
        })
    }
}
