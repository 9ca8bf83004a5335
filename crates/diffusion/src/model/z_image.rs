//! Z-Image's single-stream diffusion transformer (Z-Image Team, 2025).
//!
//! The picture's patches and the caption's tokens each go through a few refiner blocks of their
//! own. Then they are one sequence, in which every token attends to every other.

use inkwash_ops::op::{Pairing, Unary};
use inkwash_ops::{Graph, Tensor, TensorType, Value};

use super::config::Config;
use super::coverage::Coverage;
use super::layers::Net;
use super::rope::{Rope, frequencies};
use super::sinusoid::Sinusoid;
use crate::Result;
use crate::denoiser::{CONTEXT, LATENTS, TIMESTEP};

/// The side of the square of latents that one token stands for.
pub(crate) const PATCH: usize = 2;
pub(crate) const TIMESTEP_EMBEDDING: Sinusoid =
    Sinusoid { width: 256, shift: 0.0, cosines_first: true };
/// The patches and the caption are each filled up to a multiple of this with a learned token.
const TOKEN_MULTIPLE: usize = 32;
/// The step's input for the output of [`caption_graph`].
const CAPTION: &str = "caption";
const TIME_HIDDEN_WIDTH: usize = 1024;
const WIDEST_MODULATION_INPUT: usize = 256;
const QK_NORM_EPSILON: f32 = 1e-5;
const FINAL_NORM_EPSILON: f32 = 1e-6;
/// The published model has 30.
const MOST_LAYERS: usize = 128;

#[derive(Clone, Debug)]
pub(crate) struct ZImageConfig {
    pub latent_channels: usize,
    /// The text encoder's width.
    pub context_width: usize,
    /// What the share of the way from noise to picture is multiplied by before it is embedded.
    pub time_scale: f32,
    /// How many positions there are on each rotary axis: the sequence, the rows and the columns.
    pub positions: [usize; 3],
    width: usize,
    heads: usize,
    layers: usize,
    refiner_layers: usize,
    qk_norm: bool,
    epsilon: f32,
    /// How many of a head's channels each rotary axis turns.
    rope_channels: [usize; 3],
    rope_theta: f32,
}

impl ZImageConfig {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("_class_name", "ZImageTransformer2DModel")?;
        config.require("all_patch_size", vec![PATCH])?;
        config.require("all_f_patch_size", vec![1])?;
        config.require_off(&["quantization_config", "siglip_feat_dim"])?;
        let (width, heads) = (config.size("dim", 3840)?, config.size("n_heads", 30)?);
        let three = |key, default: [usize; 3]| {
            let sizes = config.sizes(key, &default)?;
            <[usize; 3]>::try_from(sizes).map_err(|_| config.invalid(key, "three sizes"))
        };
        let rope_channels = three("axes_dims", [32, 48, 48])?;
        let are_pairs = rope_channels.iter().all(|channels| channels.is_multiple_of(2));
        if !are_pairs || rope_channels.iter().sum::<usize>() * heads != width {
            return Err(config.invalid("axes_dims", "even sizes that add up to dim over n_heads"));
        }
        let positions = three("axes_lens", [1024, 512, 512])?;
        if positions[0] < TOKEN_MULTIPLE + 2 {
            return Err(config.invalid("axes_lens", "room for a caption on the first axis"));
        }
        Ok(Self {
            latent_channels: config.size("in_channels", 16)?,
            context_width: config.size("cap_feat_dim", 2560)?,
            time_scale: config.positive("t_scale", 1000.0)?,
            positions,
            width,
            heads,
            layers: config.count("n_layers", 30, MOST_LAYERS)?,
            refiner_layers: config.count("n_refiner_layers", 2, MOST_LAYERS)?,
            qk_norm: config.get("qk_norm", true)?,
            epsilon: config.positive("norm_eps", 1e-5)?,
            rope_channels,
            rope_theta: config.positive("rope_theta", 256.0)?,
        })
    }

    /// The longest caption that leaves the picture a position on the first axis.
    pub(crate) fn most_tokens(&self) -> usize {
        (self.positions[0] - 2) / TOKEN_MULTIPLE * TOKEN_MULTIPLE
    }

    fn rope(&self, net: &mut Net, positions: &[[usize; 3]]) -> Result<Rope> {
        let axes = self.rope_channels.into_iter().enumerate();
        let pairs = Vec::from_iter(axes.flat_map(|(axis, channels)| {
            frequencies(channels, self.rope_theta.into()).map(move |frequency| (axis, frequency))
        }));
        let angles = positions.iter().flat_map(|position| {
            pairs.iter().map(|&(axis, frequency)| (position[axis] as f64 * frequency) as f32)
        });
        Rope::new(net, positions.len(), &Vec::from_iter(angles), Pairing::Interleaved)
    }
}

/// Embeds and refines the text encoding of one prompt. That does not depend on the timestep.
pub(crate) fn caption_graph(config: &ZImageConfig, tokens: usize) -> Result<Graph> {
    let mut net = Net::default();
    let context = net.input(CONTEXT, TensorType::f32([1, tokens, config.context_width]));
    let x = net.norm_rms("cap_embedder.0", context, config.context_width, config.epsilon);
    let x = net.dense("cap_embedder.1", x, config.width);
    let x = pad(&mut net, "cap_pad_token", x)?;
    let rope = config.rope(&mut net, &caption_positions(tokens))?;
    let x = blocks(&mut net, "context_refiner", config.refiner_layers, x, None, rope, config);
    net.output(CAPTION, x);
    net.finish()
}

/// Predicts the velocity towards the noise, for `rows` latents and a prompt of so many `tokens`.
pub(crate) fn step_graph(
    config: &ZImageConfig,
    [rows, height, width]: [usize; 3],
    tokens: usize,
) -> Result<Graph> {
    let (channels, down, across) = (config.latent_channels, height / PATCH, width / PATCH);
    let caption_positions = caption_positions(tokens);
    // The picture follows the caption on the first axis, and its padding is at the origin.
    let place = caption_positions.len() + 1;
    let mut positions = Vec::from_iter((0..down * across).map(|i| [place, i / across, i % across]));
    positions.resize(positions.len().next_multiple_of(TOKEN_MULTIPLE), [0; 3]);

    let mut net = Net::default();
    let latents = net.input(LATENTS, TensorType::f32([rows, height, width, channels]));
    let timestep = net.input(TIMESTEP, TensorType::f32([rows, TIMESTEP_EMBEDDING.width]));
    let caption =
        net.input(CAPTION, TensorType::f32([rows, caption_positions.len(), config.width]));

    let time = net.reshape(timestep, &[rows, 1, TIMESTEP_EMBEDDING.width]);
    let time = net.dense("t_embedder.mlp.0", time, TIME_HIDDEN_WIDTH);
    let time = net.unary(time, Unary::Silu);
    let time = net.dense("t_embedder.mlp.2", time, config.width.min(WIDEST_MODULATION_INPUT));

    let x = net.reshape(latents, &[rows * down, PATCH, across, PATCH * channels]);
    let x = net.permute(x, &[0, 2, 1, 3]);
    let x = net.reshape(x, &[rows, down * across, PATCH * PATCH * channels]);
    let x = net.dense("all_x_embedder.2-1", x, config.width);
    let x = pad(&mut net, "x_pad_token", x)?;
    let rope = config.rope(&mut net, &positions)?;
    let x = blocks(&mut net, "noise_refiner", config.refiner_layers, x, Some(time), rope, config);

    let x = net.concat(&[x, caption], 1);
    let rope = config.rope(&mut net, &[positions, caption_positions].concat())?;
    let x = blocks(&mut net, "layers", config.layers, x, Some(time), rope, config);

    let x = net.slice(x, 1, 0..down * across);
    let x = net.scope("all_final_layer.2-1", |net| final_layer(net, x, time, config))?;
    let x = net.reshape(x, &[rows * down, across, PATCH, PATCH * channels]);
    let x = net.permute(x, &[0, 2, 1, 3]);
    let x = net.reshape(x, &[rows, height, width, channels]);
    // The network's time runs from the noise to the picture, and a sampler's the other way.
    let velocity = net.unary(x, Unary::Scale(-1.0));
    net.output("prediction", velocity);
    net.finish()
}

/// With the padding, counted from 1 on the first axis.
fn caption_positions(tokens: usize) -> Vec<[usize; 3]> {
    (1..=tokens.next_multiple_of(TOKEN_MULTIPLE)).map(|i| [i, 0, 0]).collect()
}

/// Fills the sequence up with the learned token `name`.
fn pad(net: &mut Net, name: &str, x: Value) -> Result<Value> {
    let [rows, tokens, width] = net.dims(x);
    let missing = tokens.next_multiple_of(TOKEN_MULTIPLE) - tokens;
    if missing == 0 {
        return Ok(x);
    }
    let token = net.weight(name, &[1, width]);
    let zeros = net.constant(Tensor::from_i32(&[rows, missing], &vec![0; rows * missing])?);
    let padding = net.gather(token, zeros);
    Ok(net.concat(&[x, padding], 1))
}

fn blocks(
    net: &mut Net,
    name: &str,
    count: usize,
    x: Value,
    time: Option<Value>,
    rope: Rope,
    config: &ZImageConfig,
) -> Value {
    (0..count).fold(x, |x, i| {
        net.scope(format_args!("{name}.{i}"), |net| block(net, x, time, rope, config))
    })
}

/// Attention and a feed-forward layer, each between two norms. With `time`, each one's input is
/// scaled and its output is gated.
fn block(net: &mut Net, x: Value, time: Option<Value>, rope: Rope, config: &ZImageConfig) -> Value {
    let width = config.width;
    let modulation = time.map(|time| net.dense("adaLN_modulation.0", time, 4 * width));
    let sublayer =
        |net: &mut Net, index: usize, name, x, layer: &dyn Fn(&mut Net, Value) -> Value| {
            let scale_and_gate = modulation.map(|all| {
                [2 * index, 2 * index + 1].map(|i| net.slice(all, 2, i * width..(i + 1) * width))
            });
            let mut h = net.norm_rms(&format!("{name}_norm1"), x, width, config.epsilon);
            if let Some([scale, _]) = scale_and_gate {
                h = net.modulate(h, scale, None);
            }
            let h = layer(net, h);
            let h = net.norm_rms(&format!("{name}_norm2"), h, width, config.epsilon);
            let Some([_, gate]) = scale_and_gate else { return net.add(h, x) };
            let gate = net.unary(gate, Unary::Tanh);
            net.gated_add(x, gate, h)
        };
    let x = sublayer(net, 0, "attention", x, &|net, h| {
        net.scope("attention", |net| attention(net, h, rope, config))
    });
    sublayer(net, 1, "ffn", x, &|net, h| {
        net.scope("feed_forward", |net| net.swiglu_mlp(["w1", "w3", "w2"], h, width * 8 / 3))
    })
}

fn attention(net: &mut Net, x: Value, rope: Rope, config: &ZImageConfig) -> Value {
    let [query, key, value] =
        ["to_q", "to_k", "to_v"].map(|name| net.project(name, x, config.width));
    let [query, key] = [("norm_q", query), ("norm_k", key)].map(|(name, mut h)| {
        if config.qk_norm {
            h = net.norm_rms(name, h, config.width / config.heads, QK_NORM_EPSILON);
        }
        rope.rotate(net, h)
    });
    let h = net.attention([query, key, value], config.heads, false);
    net.project("to_out.0", h, config.width)
}

fn final_layer(net: &mut Net, x: Value, time: Value, config: &ZImageConfig) -> Result<Value> {
    let time = net.unary(time, Unary::Silu);
    let scale = net.dense("adaLN_modulation.1", time, config.width);
    let x = net.norm_layer_plain(x, FINAL_NORM_EPSILON)?;
    let x = net.modulate(x, scale, None);
    Ok(net.dense("linear", x, PATCH * PATCH * config.latent_channels))
}

impl Coverage for ZImageConfig {
    fn graphs(&self) -> Result<Vec<Graph>> {
        Ok(vec![caption_graph(self, 1)?, step_graph(self, [1, PATCH, PATCH], 1)?])
    }

    fn layer_prefixes(&self) -> &'static [&'static str] {
        &["all_", "context_refiner.", "control_", "layers.", "noise_refiner.", "siglip_"]
    }
}
