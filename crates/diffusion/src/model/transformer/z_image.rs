//! Z-Image's single-stream diffusion transformer (Z-Image Team, 2025).
//!
//! The picture's patches and the caption's tokens each go through a few refiner blocks of their
//! own. Then they are one sequence, in which every token attends to every other.

use inkwash_ops::op::Unary;
use inkwash_ops::{Graph, Tensor, Value};

use super::blocks::{Heads, Layers, chunks, depth, stack};
use super::first_block::FirstBlock;
use super::interface::Transformer;
use super::tokens::{self, Packing, Position, TEXT_TOKENS, TIME_EMBEDDING, grid};
use crate::Result;
use crate::denoiser::{Embedder, TIMESTEP};
use crate::model::Call;
use crate::model::config::Config;
use crate::model::layers::Net;
use crate::model::rope::Rope;

/// The patches and the caption are each filled up to a multiple of this with a learned token.
const TOKEN_MULTIPLE: usize = 32;
const TIME_HIDDEN_WIDTH: usize = 1024;
const WIDEST_MODULATION_INPUT: usize = 256;
const QK_NORM_EPSILON: f32 = 1e-5;
const FINAL_NORM_EPSILON: f32 = 1e-6;

#[derive(Clone, Debug)]
pub(crate) struct ZImageConfig {
    latent_channels: usize,
    context_width: usize,
    /// What the share of the way from noise to picture is multiplied by before it is embedded.
    time_scale: f32,
    /// How many positions there are on each rotary axis: the sequence, the rows and the columns.
    positions: [usize; 3],
    heads: Heads,
    layers: usize,
    refiner_layers: usize,
    qk_norm: bool,
    epsilon: f32,
}

impl ZImageConfig {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("all_patch_size", vec![Self::PATCH])?;
        config.require("all_f_patch_size", vec![1])?;
        config.require_off(&["siglip_feat_dim"])?;
        let (width, heads) = (config.size("dim", 3840)?, config.size("n_heads", 30)?);
        if !width.is_multiple_of(heads) {
            return Err(config.invalid("n_heads", "a divisor of dim"));
        }
        let positions = <[usize; 3]>::try_from(config.sizes("axes_lens", &[1024, 512, 512])?);
        let positions = positions.ok().filter(|[sequence, ..]| *sequence >= TOKEN_MULTIPLE + 2);
        let no_room =
            || config.invalid("axes_lens", "three sizes, the first with room for a caption");
        Ok(Self {
            latent_channels: config.size("in_channels", 16)?,
            context_width: config.size("cap_feat_dim", 2560)?,
            time_scale: config.positive("t_scale", 1000.0)?,
            positions: positions.ok_or_else(no_room)?,
            heads: Heads::new(config, [heads, width / heads], ("axes_dims", &[32, 48, 48]), 256.0)?,
            layers: depth(config, "n_layers", 30)?,
            refiner_layers: depth(config, "n_refiner_layers", 2)?,
            qk_norm: config.get("qk_norm", true)?,
            epsilon: config.positive("norm_eps", 1e-5)?,
        })
    }

    /// The longest caption that leaves the picture a position on the first axis.
    pub(crate) fn most_tokens(&self) -> usize {
        (self.positions[0] - 2) / TOKEN_MULTIPLE * TOKEN_MULTIPLE
    }
}

impl Transformer for ZImageConfig {
    const PATCH: usize = 2;
    const LAYER_PREFIXES: &[&str] =
        &["all_", "context_refiner.", "control_", "layers.", "noise_refiner.", "siglip_"];

    fn latent_channels(&self) -> usize {
        self.latent_channels
    }

    fn context_width(&self) -> usize {
        self.context_width
    }

    fn largest_grid(&self) -> Option<[usize; 2]> {
        Some([self.positions[1], self.positions[2]])
    }

    fn embedders(&self) -> Vec<Embedder> {
        let scale = self.time_scale;
        // The network's time runs from 0 at pure noise to 1 at the clean picture.
        let embed = move |timestep: f32| TIME_EMBEDDING.embed((1000.0 - timestep) / 1000.0 * scale);
        vec![Embedder::new(TIMESTEP, &[], TIME_EMBEDDING.width, embed)]
    }

    /// The caption's refiner is not told the timestep.
    fn condition_graph(&self, call: Call<'_>) -> Result<Graph> {
        let mut net = Net::default();
        let context = tokens::context(&mut net, call, self.context_width);
        let x = net.norm_rms("cap_embedder.0", context, self.context_width, self.epsilon);
        let x = net.dense("cap_embedder.1", x, self.heads.width());
        let x = pad(&mut net, "cap_pad_token", x)?;
        let rope = self.heads.rope(&mut net, &caption_positions(call.tokens))?;
        let x = stack(&mut net, "context_refiner", self.refiner_layers, x, |net, x| {
            block(net, x, None, rope, self)
        });
        net.output(TEXT_TOKENS, x);
        net.finish()
    }

    fn step_graph(&self, call: Call<'_>) -> Result<Graph> {
        let (mut graph, patch) = (Net::default(), [Self::PATCH, self.latent_channels]);
        let (net, width) = (&mut graph, self.heads.width());
        let caption_positions = caption_positions(call.tokens);
        // The picture follows the caption on the first axis, and its padding is at the origin.
        let place = (caption_positions.len() + 1) as f32;
        let size = [call.height, call.width].map(|side| side / Self::PATCH);
        let mut positions =
            Vec::from_iter(grid(size).map(|[row, column]| [place, row, column, 0.0]));
        positions.resize(positions.len().next_multiple_of(TOKEN_MULTIPLE), [0.0; 4]);

        let x = tokens::patches(net, call, patch, Packing::LatentByLatent);
        let [_, patches, patch_width] = net.dims(x);
        let time = tokens::embedded(net, TIMESTEP, call);
        let time = net.dense("t_embedder.mlp.0", time, TIME_HIDDEN_WIDTH);
        let time = net.unary(time, Unary::Silu);
        let time = net.dense("t_embedder.mlp.2", time, width.min(WIDEST_MODULATION_INPUT));
        let mut first = FirstBlock::default();
        let mut blocks = |net: &mut Net, name, count, x, positions: &[Position]| -> Result<Value> {
            let rope = self.heads.rope(net, positions)?;
            Ok(stack(net, name, count, x, |net, x| {
                first.see(x, block(net, x, Some(time), rope, self))
            }))
        };

        let x = net.dense("all_x_embedder.2-1", x, width);
        let x = pad(net, "x_pad_token", x)?;
        let x = blocks(net, "noise_refiner", self.refiner_layers, x, &positions)?;
        let caption = tokens::condition(net, TEXT_TOKENS, call, [caption_positions.len(), width]);
        let x = net.concat(&[x, caption], 1);
        let x = blocks(net, "layers", self.layers, x, &[positions, caption_positions].concat())?;

        let x = net.slice(x, 1, 0..patches);
        let x = first.cut(net, call, 0, x);
        let layers = Layers::new(net, &self.heads, FINAL_NORM_EPSILON)?;
        let x = net.scope("all_final_layer.2-1", |net| {
            let time = net.unary(time, Unary::Silu);
            let scale = net.dense("adaLN_modulation.1", time, width);
            let x = layers.norm(net, x, scale, None);
            net.dense("linear", x, patch_width)
        });
        // The network's time runs from the noise to the picture, and a sampler's the other way.
        let velocity = net.unary(x, Unary::Scale(-1.0));
        tokens::prediction(graph, velocity, call, patch, Packing::LatentByLatent)
    }
}

/// With the padding, counted from 1 on the first axis.
fn caption_positions(tokens: usize) -> Vec<Position> {
    (1..=tokens.next_multiple_of(TOKEN_MULTIPLE)).map(|i| [i as f32, 0.0, 0.0, 0.0]).collect()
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

/// Attention and a feed-forward layer, each between two norms. With `time`, each one's input is
/// scaled and its output is gated.
fn block(net: &mut Net, x: Value, time: Option<Value>, rope: Rope, config: &ZImageConfig) -> Value {
    let width = config.heads.width();
    let modulation = time.map(|time| {
        let all = net.dense("adaLN_modulation.0", time, 4 * width);
        chunks::<4>(net, all)
    });
    let sublayer =
        |net: &mut Net, index: usize, name, x, layer: &dyn Fn(&mut Net, Value) -> Value| {
            let scale_and_gate = modulation.map(|all| [all[2 * index], all[2 * index + 1]]);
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
        ["to_q", "to_k", "to_v"].map(|name| net.project(name, x, config.heads.width()));
    let [query, key] = [("norm_q", query), ("norm_k", key)].map(|(name, mut h)| {
        if config.qk_norm {
            h = net.norm_rms(name, h, config.heads.size, QK_NORM_EPSILON);
        }
        rope.rotate(net, h)
    });
    let h = net.attention([query, key, value], config.heads.count, false);
    net.project("to_out.0", h, config.heads.width())
}
