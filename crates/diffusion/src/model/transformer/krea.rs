//! Krea 2's transformer (Krea, 2026): one stream, with gated, grouped-query attention.
//!
//! It reads many of the text encoder's layers. A small transformer first fuses them for each token,
//! and then refines the tokens together.

use inkwash_ops::op::{GroupedAttention, Unary};
use inkwash_ops::{Graph, Value};

use super::blocks::{ATTENTION, Heads, chunks, depth, norm_zero_centred, stack};
use super::first_block::FirstBlock;
use super::interface::Transformer;
use super::tokens::{self, Packing, TEXT_TOKENS, TIME_EMBEDDING};
use crate::Result;
use crate::denoiser::TIMESTEP;
use crate::model::Call;
use crate::model::config::Config;
use crate::model::layers::Net;
use crate::model::rope::Rope;

#[derive(Clone, Debug)]
pub(crate) struct KreaConfig {
    /// How many of the text encoder's layers it reads.
    pub text_layers: usize,
    latent_channels: usize,
    heads: Heads,
    block: Block,
    blocks: usize,
    text_block: Block,
    layerwise_blocks: usize,
    refiner_blocks: usize,
}

/// The sizes of a block.
#[derive(Clone, Copy, Debug)]
struct Block {
    width: usize,
    heads: usize,
    key_heads: usize,
    inner_width: usize,
    epsilon: f32,
}

impl KreaConfig {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("timestep_embed_dim", TIME_EMBEDDING.width)?;
        let heads = Heads::read(config, 48, &[32, 48, 48], 1000.0)?;
        let divisor = |key: &str, default, of: usize| {
            let found = Some(config.size(key, default)?).filter(|&size| of.is_multiple_of(size));
            found.ok_or_else(|| config.invalid(key, &format!("a divisor of {of}")))
        };
        let block = Block {
            width: heads.width(),
            heads: heads.count,
            key_heads: divisor("num_key_value_heads", 12, heads.count)?,
            inner_width: config.size("intermediate_size", 16_384)?,
            epsilon: config.positive("norm_eps", 1e-5)?,
        };
        let text_width = config.size("text_hidden_dim", 2560)?;
        let text_heads = divisor("text_num_attention_heads", 20, text_width)?;
        Ok(Self {
            text_layers: depth(config, "num_text_layers", 12)?,
            latent_channels: config.size("in_channels", 64)? / Self::PATCH.pow(2),
            heads,
            block,
            blocks: depth(config, "num_layers", 28)?,
            text_block: Block {
                width: text_width,
                heads: text_heads,
                key_heads: divisor("text_num_key_value_heads", 20, text_heads)?,
                inner_width: config.size("text_intermediate_size", 6912)?,
                ..block
            },
            layerwise_blocks: depth(config, "num_layerwise_text_blocks", 2)?,
            refiner_blocks: depth(config, "num_refiner_text_blocks", 2)?,
        })
    }

    fn fuse_text(&self, net: &mut Net, context: Value, tokens: usize) -> Value {
        let (block, width) = (self.text_block, self.text_block.width);
        // Each token's layers are a sequence of their own.
        let x = net.reshape(context, &[tokens, self.text_layers, width]);
        let x =
            stack(net, "layerwise_blocks", self.layerwise_blocks, x, |net, x| block.plain(net, x));
        let x = net.permute(x, &[0, 2, 1]);
        let x = net.project("projector", x, 1);
        let x = net.reshape(x, &[1, tokens, width]);
        stack(net, "refiner_blocks", self.refiner_blocks, x, |net, x| block.plain(net, x))
    }
}

impl Block {
    fn plain(self, net: &mut Net, x: Value) -> Value {
        let h = self.norm(net, "norm1", x);
        let h = self.attention(net, h, None);
        let x = net.add(h, x);
        let h = self.norm(net, "norm2", x);
        let h = self.feed_forward(net, h);
        net.add(h, x)
    }

    /// All blocks share `modulation`, and each adds a table of its own.
    fn modulated(self, net: &mut Net, x: Value, modulation: Value, rope: Rope) -> Value {
        let [scale, shift, gate, mlp_scale, mlp_shift, mlp_gate] = self.with_table(net, modulation);
        let h = self.norm(net, "norm1", x);
        let h = net.modulate(h, scale, Some(shift));
        let h = self.attention(net, h, Some(rope));
        let x = net.gated_add(x, gate, h);
        let h = self.norm(net, "norm2", x);
        let h = net.modulate(h, mlp_scale, Some(mlp_shift));
        let h = self.feed_forward(net, h);
        net.gated_add(x, mlp_gate, h)
    }

    /// `shared` has a row for each of the table's, or one for all.
    fn with_table<const N: usize>(self, net: &mut Net, shared: Value) -> [Value; N] {
        let table = net.weight("scale_shift_table", &[N, self.width]);
        let sum = net.add(shared, table);
        let [pictures, _, _] = net.dims(sum);
        let sum = net.reshape(sum, &[pictures, 1, N * self.width]);
        chunks(net, sum)
    }

    fn norm(self, net: &mut Net, name: &str, x: Value) -> Value {
        norm_zero_centred(net, name, x, self.width, self.epsilon)
    }

    fn attention(self, net: &mut Net, x: Value, rope: Option<Rope>) -> Value {
        let size = self.width / self.heads;
        let heads = [self.heads, self.key_heads, self.key_heads];
        let mut qkv = [0, 1, 2].map(|i| net.project(ATTENTION.projections[i], x, heads[i] * size));
        for (h, name) in qkv.iter_mut().zip(ATTENTION.norms) {
            let normed = norm_zero_centred(net, name, *h, size, self.epsilon);
            *h = rope.map_or(normed, |rope| rope.rotate(net, normed));
        }
        let h = net.grouped_attention(qkv, GroupedAttention::new(self.heads, self.key_heads));
        let gate = net.project("attn.to_gate", x, self.width);
        let gate = net.unary(gate, Unary::Sigmoid);
        let h = net.mul(h, gate);
        net.project(ATTENTION.output, h, self.width)
    }

    fn feed_forward(self, net: &mut Net, x: Value) -> Value {
        net.swiglu_mlp(["ff.gate", "ff.up", "ff.down"], x, self.inner_width)
    }
}

fn gelu_mlp(net: &mut Net, name: &str, x: Value, width: usize) -> Value {
    net.scope(name, |net| {
        let h = net.dense("linear_1", x, width);
        let h = net.unary(h, Unary::GeluTanh);
        net.dense("linear_2", h, width)
    })
}

impl Transformer for KreaConfig {
    const PATCH: usize = 2;
    const LAYER_PREFIXES: &[&str] = &["text_fusion.", "transformer_blocks."];

    fn latent_channels(&self) -> usize {
        self.latent_channels
    }

    fn context_width(&self) -> usize {
        self.text_layers * self.text_block.width
    }

    /// The makers pad the prompt and mask the padding, which is the same as leaving it out.
    fn condition_graph(&self, call: Call<'_>) -> Result<Graph> {
        let mut net = Net::default();
        let context = tokens::context(&mut net, call, self.context_width());
        let text = net.scope("text_fusion", |net| self.fuse_text(net, context, call.tokens));
        let text = self.text_block.norm(&mut net, "txt_in.norm", text);
        let text = gelu_mlp(&mut net, "txt_in", text, self.block.width);
        net.output(TEXT_TOKENS, text);
        net.finish()
    }

    fn step_graph(&self, call: Call<'_>) -> Result<Graph> {
        let (mut graph, patch) = (Net::default(), [Self::PATCH, self.latent_channels]);
        let (net, block, width) = (&mut graph, self.block, self.block.width);
        let positions = tokens::text_at_origin(call, Self::PATCH);
        let rope = self.heads.rope(net, &positions)?;

        let picture = tokens::patches(net, call, patch, Packing::ChannelByChannel);
        let patch_width = net.channels(picture);
        let picture = net.dense("img_in", picture, width);
        let text = tokens::condition(net, TEXT_TOKENS, call, [call.tokens, width]);
        let time = tokens::embedded(net, TIMESTEP, call);
        let time = gelu_mlp(net, "time_embed", time, width);
        let modulation = net.unary(time, Unary::GeluTanh);
        let modulation = net.dense("time_mod_proj", modulation, 6 * width);
        let modulation = net.reshape(modulation, &[call.pictures, 6, width]);

        let x = net.concat(&[text, picture], 1);
        let mut first = FirstBlock::default();
        let x = stack(net, "transformer_blocks", self.blocks, x, |net, x| {
            first.see(x, block.modulated(net, x, modulation, rope))
        });
        let x = net.slice(x, 1, call.tokens..positions.len());
        let x = first.cut(net, call, call.tokens, x);
        let x = net.scope("final_layer", |net| {
            let [scale, shift] = block.with_table(net, time);
            let x = block.norm(net, "norm", x);
            let x = net.modulate(x, scale, Some(shift));
            net.dense("linear", x, patch_width)
        });
        tokens::prediction(graph, x, call, patch, Packing::ChannelByChannel)
    }
}
