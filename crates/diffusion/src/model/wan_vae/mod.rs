//! Wan's video autoencoder (Wan Team, 2025), on a single frame. Qwen-Image and Krea 2 use that of
//! Wan 2.1. Qwen-Image 2.1's has Wan 2.2's shortcuts around each level, and an alpha channel.
//!
//! The frames before the first are zeros, so a causal convolution is a 2-D one with the last frame
//! of its kernel. The layers that change the number of frames pass the first one by.

mod config;
mod shortcuts;
mod statistics;

use inkwash_ops::op::{Conv, Unary};
use inkwash_ops::{Graph, Tensor, TensorType, Value};

use super::latent_statistics::LatentStatistics;
use super::layers::Net;
use crate::Result;
pub(crate) use config::WanVaeConfig;

/// The norm divides by a pixel's length, or by this if that is smaller.
const LEAST_LENGTH: f32 = 1e-12;

/// Encodes one picture of values between -1 and 1, to its latents' means and deviations.
pub(crate) fn encoder(config: &WanVaeConfig, height: usize, width: usize) -> Result<Graph> {
    let mut net = Net::default();
    let pixels = net.input("pixels", TensorType::f32([1, height, width, config.picture_channels]));
    let moments = net.scope("encoder", |net| {
        let mut x = net.conv3("conv_in", pixels, config.encoder_base);
        for level in 0..config.multipliers.len() {
            x = match config.has_shortcuts {
                true => residual_down_level(net, x, level, config),
                false => down_level(net, x, level, config),
            };
        }
        let x = net.scope("mid_block", |net| middle(net, x));
        let x = norm_silu(net, "norm_out", x);
        net.conv3("conv_out", x, 2 * config.latent_channels)
    });
    let moments = net.dense("quant_conv", moments, 2 * config.latent_channels);
    let distribution = latent_statistics(&mut net, config)?.normalise(&mut net, moments);
    net.output("distribution", distribution);
    net.finish()
}

/// Decodes one picture's latents to values between -1 and 1.
pub(crate) fn decoder(config: &WanVaeConfig, height: usize, width: usize) -> Result<Graph> {
    let (mut net, levels) = (Net::default(), config.multipliers.len());
    let latents = net.input("latents", TensorType::f32([1, height, width, config.latent_channels]));
    let x = latent_statistics(&mut net, config)?.denormalise(&mut net, latents);
    let x = net.dense("post_quant_conv", x, config.latent_channels);
    let pixels = net.scope("decoder", |net| {
        let mut x = net.conv3("conv_in", x, config.decoder_base * config.multipliers[levels - 1]);
        x = net.scope("mid_block", |net| middle(net, x));
        for (i, level) in (0..levels).rev().enumerate() {
            x = net.scope(format_args!("up_blocks.{i}"), |net| up_level(net, x, level, config));
        }
        let x = norm_silu(net, "norm_out", x);
        net.conv3("conv_out", x, config.picture_channels)
    });
    net.output("pixels", pixels);
    net.finish()
}

fn latent_statistics(net: &mut Net, config: &WanVaeConfig) -> Result<LatentStatistics> {
    let [mean, deviation] = [&config.latents_mean, &config.latents_std]
        .map(|values| Tensor::from_f32(&[values.len()], values));
    Ok(LatentStatistics { mean: net.constant(mean?), deviation: net.constant(deviation?) })
}

/// Its layers are numbered through all levels.
fn down_level(net: &mut Net, mut x: Value, level: usize, config: &WanVaeConfig) -> Value {
    let width = config.encoder_base * config.multipliers[level];
    let name = |i| format!("down_blocks.{}", level * (config.layers + 1) + i);
    for i in 0..config.layers {
        x = net.scope(name(i), |net| resnet(net, x, width));
    }
    match config.frame_factor(level) {
        Some(_) => net.scope(name(config.layers), |net| downsample(net, x)),
        None => x,
    }
}

fn residual_down_level(net: &mut Net, x: Value, level: usize, config: &WanVaeConfig) -> Value {
    let (width, frames) =
        (config.encoder_base * config.multipliers[level], config.frame_factor(level));
    net.scope(format_args!("down_blocks.{level}"), |net| {
        // It comes first so that the large input need not be kept.
        let shortcut = shortcuts::average_down(net, x, width, frames);
        let mut h = resnets(net, x, width, config.layers);
        if frames.is_some() {
            h = net.scope("downsampler", |net| downsample(net, h));
        }
        net.add(h, shortcut)
    })
}

fn up_level(net: &mut Net, x: Value, level: usize, config: &WanVaeConfig) -> Value {
    let width = config.decoder_base * config.multipliers[level];
    let h = resnets(net, x, width, config.layers + 1);
    let Some(frames) = level.checked_sub(1).and_then(|below| config.frame_factor(below)) else {
        return h;
    };
    if !config.has_shortcuts {
        return net.scope("upsamplers.0", |net| upsample(net, h, width / 2));
    }
    let h = net.scope("upsampler", |net| upsample(net, h, width));
    let shortcut = shortcuts::duplicate_up(net, x, width, frames);
    net.add(h, shortcut)
}

fn middle(net: &mut Net, x: Value) -> Value {
    let width = net.channels(x);
    let x = net.scope("resnets.0", |net| resnet(net, x, width));
    let x = net.scope("attentions.0", |net| self_attention(net, x));
    net.scope("resnets.1", |net| resnet(net, x, width))
}

fn resnets(net: &mut Net, x: Value, width: usize, count: usize) -> Value {
    (0..count).fold(x, |x, i| net.scope(format_args!("resnets.{i}"), |net| resnet(net, x, width)))
}

fn resnet(net: &mut Net, x: Value, width: usize) -> Value {
    let shortcut = if net.channels(x) == width { x } else { net.dense("conv_shortcut", x, width) };
    let h = norm_silu(net, "norm1", x);
    let h = net.conv3("conv1", h, width);
    let h = norm_silu(net, "norm2", h);
    let h = net.conv3("conv2", h, width);
    net.add(h, shortcut)
}

fn self_attention(net: &mut Net, x: Value) -> Value {
    let width = net.channels(x);
    let h = norm(net, "norm", x);
    let h = net.dense("to_qkv", h, 3 * width);
    let qkv = [0, 1, 2].map(|i| net.slice(h, 3, i * width..(i + 1) * width));
    let h = net.attention(qkv, 1, false);
    let h = net.dense("proj", h, width);
    net.add(h, x)
}

fn downsample(net: &mut Net, x: Value) -> Value {
    let conv = Conv { stride: [2; 2], padding: [0, 0, 1, 1], ..Conv::default() };
    net.conv3_with("resample.1", x, net.channels(x), conv)
}

fn upsample(net: &mut Net, x: Value, channels: usize) -> Value {
    let [_, height, width, _] = net.dims(x);
    let x = net.resize(x, 2 * height, 2 * width);
    net.conv3("resample.1", x, channels)
}

/// An RMS norm over each pixel's channels.
fn norm(net: &mut Net, name: &str, x: Value) -> Value {
    let channels = net.channels(x);
    net.scope(name, |net| {
        let gain = net.weight("gamma", &[channels]);
        net.rms_norm(x, gain, LEAST_LENGTH * LEAST_LENGTH / channels as f32)
    })
}

fn norm_silu(net: &mut Net, name: &str, x: Value) -> Value {
    let x = norm(net, name, x);
    net.unary(x, Unary::Silu)
}
