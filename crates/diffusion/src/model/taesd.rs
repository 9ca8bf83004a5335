//! `AutoencoderTiny` (TAESD): a small stand-in for a VAE, of convolutions and ReLUs alone.

use inkwash_ops::op::{Conv, Unary};
use inkwash_ops::{Graph, TensorType, Value};

use super::layers::Net;
use crate::Result;
use crate::model::config::Config;

/// Latents are squashed smoothly into this range before they are decoded.
const LATENT_LIMIT: f32 = 3.0;

#[derive(Clone, Debug)]
pub(crate) struct TaesdConfig {
    pub latent_channels: usize,
    scaling_factor: f32,
    encoder: Half,
    decoder: Half,
}

#[derive(Clone, Debug)]
struct Half {
    width: usize,
    /// At each level, in the order in which they run.
    blocks: Vec<usize>,
}

impl TaesdConfig {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("in_channels", 3)?;
        config.require("out_channels", 3)?;
        config.require("act_fn", "relu")?;
        config.require("upsample_fn", "nearest")?;
        config.require("upsampling_scaling_factor", 2)?;
        if !config.is_null("shift_factor") {
            config.require("shift_factor", 0)?;
        }
        let encoder = Half::new(config, "encoder", &[1, 3, 3, 3])?;
        let decoder = Half::new(config, "decoder", &[3, 3, 3, 1])?;
        if encoder.blocks.len() != decoder.blocks.len() {
            return Err(config.invalid("num_encoder_blocks", "as many levels as the decoder's"));
        }
        Ok(Self {
            latent_channels: config.size("latent_channels", 4)?,
            scaling_factor: config.positive("scaling_factor", 1.0)?,
            encoder,
            decoder,
        })
    }

    /// How many pixels one latent stands for, along each side.
    pub(crate) fn scale_factor(&self) -> usize {
        1 << (self.decoder.blocks.len() - 1)
    }
}

impl Half {
    fn new(config: &Config, name: &str, default_blocks: &[usize]) -> Result<Self> {
        let (widths_key, blocks_key) =
            (format!("{name}_block_out_channels"), format!("num_{name}_blocks"));
        let widths = config.sizes(&widths_key, &[64; 4])?;
        if widths.iter().any(|&width| width != widths[0]) {
            return Err(config.invalid(&widths_key, "one width at every level"));
        }
        let blocks = match config.raw(&blocks_key) {
            Some(_) => config.depths(&blocks_key, 1, widths.len())?,
            None => config.get(&blocks_key, default_blocks.to_vec())?,
        };
        Ok(Self { width: widths[0], blocks })
    }
}

/// Decodes one picture's latents to values between -1 and 1.
pub(crate) fn decoder(config: &TaesdConfig, height: usize, width: usize) -> Result<Graph> {
    let (mut net, half) = (Net::default(), &config.decoder);
    let latents = net.input("latents", TensorType::f32([1, height, width, config.latent_channels]));
    let squash = [
        Unary::Scale((config.scaling_factor * LATENT_LIMIT).recip()),
        Unary::Tanh,
        Unary::Scale(LATENT_LIMIT),
    ];
    let x = squash.into_iter().fold(latents, |x, function| net.unary(x, function));
    let pixels = net.scope("decoder.layers", |net| {
        let x = net.conv3("0", x, half.width);
        let mut x = net.unary(x, Unary::Relu);
        // Layers are numbered through, those without weights too.
        let mut at = 2;
        for (level, &count) in half.blocks.iter().enumerate() {
            if level > 0 {
                x = net.resize(x, height << level, width << level);
                x = bare_conv(net, at + 1, x, 1);
                at += 2;
            }
            x = (at..at + count).fold(x, |x, i| block(net, i, x));
            at += count;
        }
        net.conv3(&at.to_string(), x, 3)
    });
    let pixels = rescaled(&mut net, pixels, 2.0, -1.0);
    net.output("pixels", pixels);
    net.finish()
}

/// Encodes one picture of values between -1 and 1. The sizes are in pixels.
pub(crate) fn encoder(config: &TaesdConfig, height: usize, width: usize) -> Result<Graph> {
    let (mut net, half) = (Net::default(), &config.encoder);
    let pixels = net.input("pixels", TensorType::f32([1, height, width, 3]));
    let mut x = rescaled(&mut net, pixels, 0.5, 0.5);
    let latents = net.scope("encoder.layers", |net| {
        let mut at = 0;
        for &count in &half.blocks {
            x = if at == 0 { net.conv3("0", x, half.width) } else { bare_conv(net, at, x, 2) };
            x = (at + 1..=at + count).fold(x, |x, i| block(net, i, x));
            at += count + 1;
        }
        net.conv3(&at.to_string(), x, config.latent_channels)
    });
    let latents = net.unary(latents, Unary::Scale(config.scaling_factor));
    net.output("mean", latents);
    net.finish()
}

fn block(net: &mut Net, index: usize, x: Value) -> Value {
    net.scope(format_args!("{index}.conv"), |net| {
        let (mut h, width) = (x, net.channels(x));
        for name in ["0", "2"] {
            h = net.conv3(name, h, width);
            h = net.unary(h, Unary::Relu);
        }
        let h = net.conv3("4", h, width);
        let sum = net.add(h, x);
        net.unary(sum, Unary::Relu)
    })
}

/// A convolution with no bias.
fn bare_conv(net: &mut Net, index: usize, x: Value, stride: usize) -> Value {
    net.scope(index, |net| {
        let weight = net.weight("weight", &[net.channels(x), net.channels(x), 3, 3]);
        net.conv(x, weight, None, Conv { stride: [stride; 2], ..Conv::padded(1) })
    })
}

fn rescaled(net: &mut Net, x: Value, factor: f32, offset: f32) -> Value {
    let (x, offset) = (net.unary(x, Unary::Scale(factor)), net.scalar(offset));
    net.add(x, offset)
}
