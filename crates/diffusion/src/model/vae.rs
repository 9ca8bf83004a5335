//! `AutoencoderKL`, which turns pixels into latents and back, and FLUX.2's variant of it.

use inkwash_ops::op::Unary;
use inkwash_ops::{Graph, TensorType, Value};

use super::latent_statistics::{LOG_VARIANCES, LatentStatistics, halves};
use super::layers::{Net, Norm, downsample, resnet, self_attention, upsample};
use super::shuffle::{depth_to_space, space_to_depth};
use crate::Result;
use crate::model::config::Config;

/// FLUX.2's denoiser sees squares of this many latents a side as one.
const FLUX2_PATCH: usize = 2;

#[derive(Clone, Debug)]
pub(crate) struct VaeConfig {
    /// Of the network's own latents.
    channels: usize,
    /// From the largest resolution to the smallest.
    widths: Vec<usize>,
    decoder_widths: Vec<usize>,
    layers: usize,
    norm: Norm,
    scaling: Scaling,
    quant_conv: bool,
    post_quant_conv: bool,
    middle_attention: bool,
}

/// How the network's latents become the denoiser's.
#[derive(Clone, Copy, Debug)]
enum Scaling {
    /// `scale · (x − shift)`
    Uniform { scale: f32, shift: f32 },
    /// Patches, through a batch norm with no gain.
    PatchNorm { epsilon: f32 },
}

impl VaeConfig {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let scale = config.positive("scaling_factor", 0.18215)?;
        let shift = config.optional("shift_factor")?.unwrap_or(0.0);
        Self::with_defaults(config, Scaling::Uniform { scale, shift }, (&[64], 1, 4))
    }

    pub(crate) fn flux2(config: &Config) -> Result<Self> {
        const SMALL_DECODER: &str = "decoder_block_out_channels";
        config.require("patch_size", vec![FLUX2_PATCH; 2])?;
        let scaling = Scaling::PatchNorm { epsilon: config.positive("batch_norm_eps", 1e-4)? };
        let mut vae = Self::with_defaults(config, scaling, (&[128, 256, 512, 512], 2, 32))?;
        if config.raw(SMALL_DECODER).is_some() {
            vae.decoder_widths = config.size_each(SMALL_DECODER, 1, vae.widths.len())?;
            Norm::new(config, vae.norm.epsilon, &vae.decoder_widths)?;
        }
        Ok(vae)
    }

    fn with_defaults(
        config: &Config,
        scaling: Scaling,
        (widths, layers, channels): (&[usize], usize, usize),
    ) -> Result<Self> {
        config.require("in_channels", 3)?;
        config.require("out_channels", 3)?;
        config.require_off(&["latents_mean", "latents_std"])?;
        config.one_of("act_fn", &[("silu", ()), ("swish", ())])?;
        let default_levels = widths.len();
        let widths = config.sizes("block_out_channels", widths)?;
        for (key, block) in
            [("down_block_types", "DownEncoderBlock2D"), ("up_block_types", "UpDecoderBlock2D")]
        {
            config.each_of(key, &vec![block; default_levels], widths.len(), &[(block, ())])?;
        }
        Ok(Self {
            channels: config.size("latent_channels", channels)?,
            layers: config.depths("layers_per_block", layers, 1)?[0],
            norm: Norm::new(config, 1e-6, &widths)?,
            quant_conv: config.get("use_quant_conv", true)?,
            post_quant_conv: config.get("use_post_quant_conv", true)?,
            middle_attention: config.get("mid_block_add_attention", true)?,
            decoder_widths: widths.clone(),
            widths,
            scaling,
        })
    }

    /// Of the denoiser's latents.
    pub(crate) fn latent_channels(&self) -> usize {
        self.channels * self.patch() * self.patch()
    }

    /// How many pixels one of the denoiser's latents stands for, along each side.
    pub(crate) fn scale_factor(&self) -> usize {
        self.patch() << (self.widths.len() - 1)
    }

    fn patch(&self) -> usize {
        if matches!(self.scaling, Scaling::PatchNorm { .. }) { FLUX2_PATCH } else { 1 }
    }

    /// The latents' means and deviations, from the [`encoder`]'s output.
    pub(crate) fn distribution(&self, moments: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let (mut means, mut spreads) = halves(moments, self.latent_channels());
        // A batch norm's statistics are weights, so the graph has applied those.
        if let Scaling::Uniform { scale, shift } = self.scaling {
            let [least, most] = LOG_VARIANCES;
            means.iter_mut().for_each(|mean| *mean = scale * (*mean - shift));
            spreads.iter_mut().for_each(|log| *log = scale * (0.5 * log.clamp(least, most)).exp());
        }
        (means, spreads)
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
        net.conv3("conv_out", x, 2 * config.channels)
    });
    if config.quant_conv {
        moments = net.dense("quant_conv", moments, 2 * config.channels);
    }
    if let Scaling::PatchNorm { epsilon } = config.scaling {
        let patches = space_to_depth(&mut net, moments, [FLUX2_PATCH; 2]);
        moments = batch_norm(&mut net, config, epsilon).normalise(&mut net, patches);
    }
    net.output("moments", moments);
    net.finish()
}

/// Decodes one picture's latents to values between -1 and 1.
pub(crate) fn decoder(config: &VaeConfig, height: usize, width: usize) -> Result<Graph> {
    let mut net = Net::default();
    let latents =
        net.input("latents", TensorType::f32([1, height, width, config.latent_channels()]));
    let mut x = unscale(&mut net, latents, config);
    let ([_, height, width, _], widths) = (net.dims(x), &config.decoder_widths);
    if config.post_quant_conv {
        x = net.dense("post_quant_conv", x, config.channels);
    }
    let pixels = net.scope("decoder", |net| {
        let mut x = net.conv3("conv_in", x, widths[widths.len() - 1]);
        x = net.scope("mid_block", |net| middle(net, x, config));
        for (i, &channels) in widths.iter().rev().enumerate() {
            net.scope(format_args!("up_blocks.{i}"), |net| {
                x = (0..=config.layers).fold(x, |x, j| layer(net, j, x, channels, config));
                if i + 1 < widths.len() {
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

/// From the denoiser's latents to the network's own.
fn unscale(net: &mut Net, latents: Value, config: &VaeConfig) -> Value {
    match config.scaling {
        Scaling::Uniform { scale, shift } => {
            let x = net.unary(latents, Unary::Scale(scale.recip()));
            if shift == 0.0 {
                return x;
            }
            let shift = net.scalar(shift);
            net.add(x, shift)
        }
        Scaling::PatchNorm { epsilon } => {
            let patches = batch_norm(net, config, epsilon).denormalise(net, latents);
            depth_to_space(net, patches, [FLUX2_PATCH; 2])
        }
    }
}

fn batch_norm(net: &mut Net, config: &VaeConfig, epsilon: f32) -> LatentStatistics {
    net.scope("bn", |net| {
        let [mean, variance] = ["running_mean", "running_var"]
            .map(|name| net.weight(name, &[config.latent_channels()]));
        let epsilon = net.scalar(epsilon);
        let variance = net.add(variance, epsilon);
        LatentStatistics { mean, deviation: net.unary(variance, Unary::Sqrt) }
    })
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
