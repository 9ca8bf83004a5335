//! `AutoencoderKL`, which turns pixels into latents and back.

use inkwash_ops::op::Unary;
use inkwash_ops::{Graph, TensorType, Value};

use super::layers::{Net, Norm, downsample, resnet, self_attention, upsample};
use crate::Result;
use crate::model::config::Config;

#[derive(Clone, Debug)]
pub(crate) struct VaeConfig {
    pub latent_channels: usize,
    /// From the largest resolution to the smallest.
    widths: Vec<usize>,
    layers: usize,
    norm: Norm,
    scaling_factor: f32,
    shift_factor: f32,
    quant_conv: bool,
    post_quant_conv: bool,
    middle_attention: bool,
}

impl VaeConfig {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("in_channels", 3)?;
        config.require("out_channels", 3)?;
        config.require_off(&["latents_mean", "latents_std"])?;
        config.one_of("act_fn", &[("silu", ()), ("swish", ())])?;
        let widths = config.sizes("block_out_channels", &[64])?;
        for (key, block) in
            [("down_block_types", "DownEncoderBlock2D"), ("up_block_types", "UpDecoderBlock2D")]
        {
            config.each_of(key, &[block], widths.len(), &[(block, ())])?;
        }
        Ok(Self {
            latent_channels: config.size("latent_channels", 4)?,
            layers: config.depths("layers_per_block", 1, 1)?[0],
            norm: Norm::new(config, 1e-6, &widths)?,
            scaling_factor: config.positive("scaling_factor", 0.18215)?,
            shift_factor: config.optional("shift_factor")?.unwrap_or(0.0),
            quant_conv: config.get("use_quant_conv", true)?,
            post_quant_conv: config.get("use_post_quant_conv", true)?,
            middle_attention: config.get("mid_block_add_attention", true)?,
            widths,
        })
    }

    /// How many pixels one latent stands for, along each side.
    pub(crate) fn scale_factor(&self) -> usize {
        1 << (self.widths.len() - 1)
    }

    /// The latents' means and deviations, from the [`encoder`]'s output.
    pub(crate) fn distribution(&self, moments: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let (scale, shift) = (self.scaling_factor, self.shift_factor);
        let halves = moments.chunks(2 * self.latent_channels).map(|at| at.split_at(at.len() / 2));
        (halves.flat_map(|(means, log_variances)| means.iter().zip(log_variances)))
            .map(|(mean, log)| {
                (scale * (mean - shift), scale * (0.5 * log.clamp(-30.0, 20.0)).exp())
            })
            .unzip()
    }
}

/// Encodes one picture of values between -1 and 1, for [`VaeConfig::distribution`].
pub(crate) fn encoder(config: &VaeConfig, height: usize, width: usize) -> Result<Graph> {
    let mut net = Net::default();
    let pixels = net.input("pixels", TensorType::f32([1, height, width, 3]));
    let mut moments = net.scope("encoder", |net| {
        let mut x = net.conv3("conv_in", pixels, config.widths[0]);
        for (i, &channels) in config.widths.iter().enumerate() {
            net.scope(format_args!("down_blocks.{i}"), |net| {
                x = (0..config.layers).fold(x, |x, j| layer(net, j, x, channels, config));
                if i + 1 < config.widths.len() {
                    x = downsample(net, x, false);
                }
            });
        }
        let x = net.scope("mid_block", |net| middle(net, x, config));
        let x = net.norm_silu("conv_norm_out", x, config.norm);
        net.conv3("conv_out", x, 2 * config.latent_channels)
    });
    if config.quant_conv {
        moments = net.dense("quant_conv", moments, 2 * config.latent_channels);
    }
    net.output("moments", moments);
    net.finish()
}

/// Decodes one picture's latents to values between -1 and 1.
pub(crate) fn decoder(config: &VaeConfig, height: usize, width: usize) -> Result<Graph> {
    let mut net = Net::default();
    let latents = net.input("latents", TensorType::f32([1, height, width, config.latent_channels]));
    let mut x = net.unary(latents, Unary::Scale(config.scaling_factor.recip()));
    if config.shift_factor != 0.0 {
        let shift = net.scalar(config.shift_factor);
        x = net.add(x, shift);
    }
    if config.post_quant_conv {
        x = net.dense("post_quant_conv", x, config.latent_channels);
    }
    let pixels = net.scope("decoder", |net| {
        let mut x = net.conv3("conv_in", x, config.widths[config.widths.len() - 1]);
        x = net.scope("mid_block", |net| middle(net, x, config));
        for (i, &channels) in config.widths.iter().rev().enumerate() {
            net.scope(format_args!("up_blocks.{i}"), |net| {
                x = (0..=config.layers).fold(x, |x, j| layer(net, j, x, channels, config));
                if i + 1 < config.widths.len() {
                    x = upsample(net, x, height << (i + 1), width << (i + 1));
                }
            });
        }
        let x = net.norm_silu("conv_norm_out", x, config.norm);
        net.conv3("conv_out", x, 3)
    });
    net.output("pixels", pixels);
    net.finish()
}

fn middle(net: &mut Net, x: Value, config: &VaeConfig) -> Value {
    let width = net.channels(x);
    let mut x = layer(net, 0, x, width, config);
    if config.middle_attention {
        x = net.scope("attentions.0", |net| self_attention(net, x, 1, config.norm));
    }
    layer(net, 1, x, width, config)
}

fn layer(net: &mut Net, i: usize, x: Value, width: usize, config: &VaeConfig) -> Value {
    net.scope(format_args!("resnets.{i}"), |net| resnet(net, x, None, width, config.norm))
}
