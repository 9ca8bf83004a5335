//! The UNet, conditional or not.

use inkwash_ops::{Graph, TensorType, Value};

use super::clip::WINDOW;
use super::controlnet::{Branch, ControlNetConfig};
use super::coverage::Coverage;
use super::cross_attention::Text;
use super::layers::Net;
use super::step_parts::{DEEP, PREDICTION, PROBE};
use super::unet_blocks::Blocks;
use super::unet_config::UnetConfig;
use crate::Result;
use crate::denoiser::{CONTEXT, LATENTS, down_residual_name, residual_name};

/// What an executable is compiled for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub rows: usize,
    pub height: usize,
    pub width: usize,
    pub tokens: usize,
    pub text: TextInput,
    /// Whether the caller may add to the skip connections and to the middle block's output.
    pub residuals: bool,
    /// Whether the caller may add to the down path, before each skip connection.
    pub down_residuals: bool,
    /// See [`Call::is_cut`](super::Call::is_cut).
    pub is_cut: bool,
}

/// How a conditional model is given its text.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TextInput {
    /// The text encoder's output.
    Context,
    /// Each cross-attention's keys and values, for so many prompts in each row. With two, a row
    /// is a picture's guidance pair, and its output holds both predictions.
    Projected { prompts: usize },
}

pub(crate) fn graph(config: &UnetConfig, shape: Shape, controls: &[Branch<'_>]) -> Result<Graph> {
    let Shape { rows, height, width, tokens, .. } = shape;
    config.require_room(height, width)?;
    let mut net = Net::default();
    let latents = net.input(LATENTS, TensorType::f32([rows, height, width, config.in_channels]));
    let text = config.context_width.map(|width| match shape.text {
        TextInput::Context => {
            Text::Context(net.input(CONTEXT, TensorType::f32([rows, tokens, width])))
        }
        TextInput::Projected { prompts } => Text::Projected { rows, prompts, tokens },
    });
    let blocks = Blocks::new(&mut net, config, rows, text);

    let first = net.conv3("conv_in", latents, config.levels[0].channels);
    let mut features =
        blocks.encode_with(&mut net, first, |net, i, x| match shape.down_residuals {
            true => plus_input(net, x, &down_residual_name(i)),
            false => x,
        });
    for control in controls {
        control.add_residuals(&mut net, latents, text, &mut features);
    }
    if shape.residuals {
        for (i, feature) in features.iter_mut().enumerate() {
            *feature = plus_input(&mut net, *feature, &residual_name(i));
        }
    }
    let [deep, x] = blocks.decode(&mut net, &features);
    // DeepCache's shallowest branch (Ma et al., 2024), since the outer level's layers cost the most.
    if shape.is_cut {
        net.output(PROBE, first);
        net.output(DEEP, deep);
    }
    let x = net.norm_silu("conv_norm_out", x, config.norm);
    let mut x = net.conv3("conv_out", x, config.out_channels);
    if let TextInput::Projected { prompts } = shape.text {
        x = net.reshape(x, &[rows, prompts, height, width, config.out_channels]);
    }
    net.output(PREDICTION, x);
    net.finish()
}

fn plus_input(net: &mut Net, x: Value, name: &str) -> Value {
    let ty = TensorType::f32(net.shape(x));
    let input = net.input(name, ty);
    net.add(x, input)
}

const LAYER_PREFIXES: &[&str] = &[
    "add_embedding.",
    "class_embedding.",
    "controlnet_",
    "down_blocks.",
    "mid_block.",
    "time_embedding.",
    "up_blocks.",
];

/// Small, yet with room for every level.
fn smallest_shape(config: &UnetConfig) -> Shape {
    let (side, text) = (1 << config.levels.len(), TextInput::Context);
    Shape {
        rows: 1,
        height: side,
        width: side,
        tokens: WINDOW,
        text,
        residuals: false,
        down_residuals: false,
        is_cut: false,
    }
}

impl Coverage for UnetConfig {
    fn graphs(&self) -> Result<Vec<Graph>> {
        Ok(vec![graph(self, smallest_shape(self), &[])?])
    }

    fn layer_prefixes(&self) -> &'static [&'static str] {
        LAYER_PREFIXES
    }
}

impl Coverage for ControlNetConfig {
    /// It steers a UNet of its own shape.
    fn graphs(&self) -> Result<Vec<Graph>> {
        let branch = Branch { config: self, scope: "net", index: 0 };
        let step = graph(&self.unet, smallest_shape(&self.unet), &[branch])?;
        Ok(vec![branch.hint_encoder(1, 1)?, step])
    }

    fn layer_prefixes(&self) -> &'static [&'static str] {
        LAYER_PREFIXES
    }

    fn scope(&self) -> &'static str {
        "net."
    }
}
