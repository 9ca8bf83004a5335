//! Qwen3-VL's vision tower: a vision transformer that gives a token for each 2×2 patches. With
//! DeepStack (Meng et al., 2024), some of its earlier blocks give tokens too.

use inkwash_ops::op::{Pairing, Unary};
use inkwash_ops::{Tensor, TensorType, Value};

use super::packing::indices;
use crate::Result;
use crate::model::config::Config;
use crate::model::layers::Net;
use crate::model::rope::{Rope, frequencies};

/// The side of a patch in pixels, and that of a token in patches.
pub(crate) const PATCH: usize = 16;
pub(crate) const MERGE: usize = 2;
/// The tower was made for videos too, and reads a picture as so many equal frames.
const FRAMES: usize = 2;
const COLOURS: usize = 3;
const EPSILON: f32 = 1e-6;
/// The published towers have 24 and 27.
const MOST_BLOCKS: usize = 128;

#[derive(Clone, Debug)]
pub(super) struct VisionConfig {
    width: usize,
    inner_width: usize,
    output_width: usize,
    blocks: usize,
    heads: usize,
    activation: Unary,
    /// The learned position embeddings are a square of this side.
    table_side: usize,
    rope_theta: f32,
    /// The blocks whose outputs are added to the language model's first layers.
    deepstack: Vec<usize>,
}

impl VisionConfig {
    pub(super) fn new(config: &Config, language_width: usize) -> Result<Self> {
        config.require("patch_size", PATCH)?;
        config.require("spatial_merge_size", MERGE)?;
        config.require("temporal_patch_size", FRAMES)?;
        config.require("in_channels", COLOURS)?;
        let rope = config.section("rope_parameters")?;
        rope.one_of("rope_type", &[("axial", ()), ("default", ())])?;
        let (width, heads) = (config.size("hidden_size", 1152)?, config.size("num_heads", 16)?);
        if !width.is_multiple_of(4 * heads) {
            return Err(config.invalid("hidden_size", "a multiple of four times num_heads"));
        }
        if config.size("out_hidden_size", 3584)? != language_width {
            return Err(config.invalid("out_hidden_size", "the language model's hidden_size"));
        }
        let positions = config.size("num_position_embeddings", 2304)?;
        if positions.isqrt().pow(2) != positions {
            return Err(config.invalid("num_position_embeddings", "a square number"));
        }
        let blocks = config.count("depth", 27, MOST_BLOCKS)?;
        let deepstack: Vec<usize> = config.get("deepstack_visual_indexes", vec![8, 16, 24])?;
        if !deepstack.iter().chain([&blocks]).is_sorted_by(|a, b| a < b) {
            return Err(config.invalid("deepstack_visual_indexes", "rising numbers below depth"));
        }
        let activations = [("gelu_pytorch_tanh", Unary::GeluTanh), ("gelu", Unary::GeluErf)];
        Ok(Self {
            width,
            inner_width: config.size("intermediate_size", 4304)?,
            output_width: language_width,
            blocks,
            heads,
            activation: config.one_of("hidden_act", &activations)?,
            table_side: positions.isqrt(),
            rope_theta: rope.positive("rope_theta", 10_000.0)?,
            deepstack,
        })
    }
}

/// The rows and the columns of a picture's tokens.
#[derive(Clone, Copy)]
pub(crate) struct Grid(pub [usize; 2]);

impl Grid {
    pub(crate) fn tokens(self) -> usize {
        self.0[0] * self.0[1]
    }

    /// The row and the column of each patch. Those of one token are neighbours.
    fn patches(self) -> impl Iterator<Item = [usize; 2]> {
        let columns = self.0[1];
        (0..self.tokens() * MERGE * MERGE).map(move |i| {
            let (token, within) = (i / (MERGE * MERGE), i % (MERGE * MERGE));
            [token / columns * MERGE + within / MERGE, token % columns * MERGE + within % MERGE]
        })
    }

    /// The tower's input, from a picture's normalised pixels.
    pub(crate) fn input(self, pixels: &[[f32; COLOURS]]) -> Result<Tensor> {
        let width = self.0[1] * MERGE * PATCH;
        let mut values = Vec::with_capacity(pixels.len() * COLOURS);
        for [row, column] in self.patches() {
            let corner = (row * width + column) * PATCH;
            let patch = || (0..PATCH).flat_map(|y| &pixels[corner + y * width..][..PATCH]);
            values.extend((0..COLOURS).flat_map(|colour| patch().map(move |pixel| pixel[colour])));
        }
        Ok(Tensor::adopt(&self.input_shape(), values)?)
    }

    fn input_shape(self) -> [usize; 3] {
        [self.tokens() * MERGE * MERGE, COLOURS, PATCH * PATCH]
    }
}

/// A picture's tokens for the language model: first its embeddings, and then what is added after
/// each of the first layers. It declares an input of this `name`, for [`Grid::input`].
pub(super) fn tower(
    net: &mut Net,
    name: &str,
    grid: Grid,
    config: &VisionConfig,
) -> Result<Vec<Value>> {
    let patches = net.input(name, TensorType::f32(grid.input_shape()));
    net.scope("visual", |net| {
        let x = embed_patches(net, patches, config);
        let mut x = add_positions(net, x, grid, config)?;
        let (rope, mut features) = (axial_rope(net, grid, config)?, Vec::new());
        for i in 0..config.blocks {
            x = net.scope(format_args!("blocks.{i}"), |net| block(net, x, rope, config));
            if config.deepstack.contains(&i) {
                let scope = format!("deepstack_merger_list.{}", features.len());
                features.push(net.scope(scope, |net| {
                    let h = merge(net, x);
                    let h = net.norm_layer("norm", h, EPSILON);
                    to_language(net, h, config)
                }));
            }
        }
        let embeddings = net.scope("merger", |net| {
            let h = net.norm_layer("norm", x, EPSILON);
            let h = merge(net, h);
            to_language(net, h, config)
        });
        features.insert(0, embeddings);
        Ok(features)
    })
}

/// A convolution whose stride is its size is a linear layer on each patch.
fn embed_patches(net: &mut Net, patches: Value, config: &VisionConfig) -> Value {
    let ([count, ..], inputs) = (net.dims::<3>(patches), COLOURS * FRAMES * PATCH * PATCH);
    let x = net.concat(&[patches; FRAMES], 2);
    let x = net.reshape(x, &[1, count, inputs]);
    net.scope("patch_embed.proj", |net| {
        let weight = net.weight("weight", &[config.width, COLOURS, FRAMES, PATCH, PATCH]);
        let weight = net.reshape(weight, &[config.width, inputs]);
        let bias = net.weight("bias", &[config.width]);
        net.linear(x, weight, Some(bias))
    })
}

/// The learned square is stretched over the picture from corner to corner, bilinearly.
fn add_positions(net: &mut Net, mut x: Value, grid: Grid, config: &VisionConfig) -> Result<Value> {
    let side = config.table_side;
    let table = net.weight("pos_embed.weight", &[side * side, config.width]);
    for corner in [[0, 0], [0, 1], [1, 0], [1, 1]] {
        let neighbour = |patch: [usize; 2]| {
            let [(row, down), (column, across)] = [0, 1].map(|axis| {
                let at = (patch[axis] * (side - 1)) as f32 / (grid.0[axis] * MERGE - 1) as f32;
                let index = at as usize + corner[axis];
                (index.min(side - 1), 1.0 - (at - index as f32).abs())
            });
            (row * side + column, down * across)
        };
        let (rows, shares): (Vec<_>, Vec<_>) = grid.patches().map(neighbour).unzip();
        let rows = indices(net, &[1, rows.len()], &rows)?;
        let shares = net.constant(Tensor::from_f32(&[1, shares.len(), 1], &shares)?);
        let embeddings = net.gather(table, rows);
        x = net.gated_add(x, shares, embeddings);
    }
    Ok(x)
}

/// Half of a head's pairs turn with the patch's row, and half with its column.
fn axial_rope(net: &mut Net, grid: Grid, config: &VisionConfig) -> Result<Rope> {
    let channels = config.width / config.heads / 2;
    let frequencies = Vec::from_iter(frequencies(channels, config.rope_theta.into()));
    let angles = grid
        .patches()
        .flatten()
        .flat_map(|at| frequencies.iter().map(move |&frequency| at as f32 * frequency as f32));
    Rope::new(net, grid.input_shape()[0], &Vec::from_iter(angles), Pairing::SplitHalves)
}

fn block(net: &mut Net, x: Value, rope: Rope, config: &VisionConfig) -> Value {
    let width = config.width;
    let h = net.norm_layer("norm1", x, EPSILON);
    let qkv = net.dense("attn.qkv", h, 3 * width);
    let [query, key, value] = [0, 1, 2].map(|i| net.slice(qkv, 2, i * width..(i + 1) * width));
    let [query, key] = [query, key].map(|h| rope.rotate(net, h));
    let h = net.attention([query, key, value], config.heads, false);
    let h = net.dense("attn.proj", h, width);
    let x = net.add(h, x);

    let h = net.norm_layer("norm2", x, EPSILON);
    let h = net.dense("mlp.linear_fc1", h, config.inner_width);
    let h = net.unary(h, config.activation);
    let h = net.dense("mlp.linear_fc2", h, width);
    net.add(h, x)
}

/// Puts the patches of each token side by side.
fn merge(net: &mut Net, x: Value) -> Value {
    let [_, patches, width] = net.dims(x);
    net.reshape(x, &[1, patches / (MERGE * MERGE), width * MERGE * MERGE])
}

fn to_language(net: &mut Net, x: Value, config: &VisionConfig) -> Value {
    let h = net.dense("linear_fc1", x, net.channels(x));
    let h = net.unary(h, Unary::GeluErf);
    net.dense("linear_fc2", h, config.output_width)
}
