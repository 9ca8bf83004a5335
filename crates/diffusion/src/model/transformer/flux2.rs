//! FLUX.2's transformer (Black Forest Labs, 2025). It is FLUX.1's with SwiGLU, no biases, and one
//! modulation for all blocks of a kind. Reference pictures are further tokens of the picture's stream.

use inkwash_ops::op::Unary;
use inkwash_ops::{Graph, Value};

use super::blocks::{ATTENTION, Heads, Layers, Modulation, depth, inner_width, stack};
use super::first_block::FirstBlock;
use super::interface::Transformer;
use super::mmdit::double_stream_block;
use super::tokens::{self, Packing, Position, REFERENCE_TOKENS, TEXT_TOKENS, TIME_EMBEDDING, grid};
use crate::Result;
use crate::denoiser::TIMESTEP;
use crate::model::Call;
use crate::model::config::Config;
use crate::model::layers::Net;
use crate::model::rope::Rope;

/// How far each reference lies beyond the picture before it, on the first rotary axis.
const REFERENCE_SPACING: usize = 10;

#[derive(Clone, Debug)]
pub(crate) struct Flux2Config {
    latent_channels: usize,
    context_width: usize,
    heads: Heads,
    inner_width: usize,
    epsilon: f32,
    double_blocks: usize,
    single_blocks: usize,
}

impl Flux2Config {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("patch_size", 1)?;
        config.require("timestep_guidance_channels", TIME_EMBEDDING.width)?;
        if config.get("guidance_embeds", false)? {
            return Err(config.unsupported("guidance_embeds", "use FLUX.2 klein, not FLUX.2 dev"));
        }
        let heads = Heads::read(config, 48, &[32; 4], 2000.0)?;
        Ok(Self {
            latent_channels: config.size("in_channels", 128)?,
            context_width: config.size("joint_attention_dim", 15_360)?,
            inner_width: inner_width(config, &heads)?,
            epsilon: config.positive("eps", 1e-6)?,
            double_blocks: depth(config, "num_layers", 8)?,
            single_blocks: depth(config, "num_single_layers", 48)?,
            heads,
        })
    }

    /// One matrix makes the queries, keys and values and the feed-forward layer's two halves.
    fn single_stream_block(
        &self,
        net: &mut Net,
        layers: Layers<'_>,
        x: Value,
        modulation: Modulation,
        rope: Rope,
    ) -> Value {
        let (width, inner) = (layers.width(), self.inner_width);
        let h = layers.modulated(net, x, modulation);
        let all = net.project("attn.to_qkv_mlp_proj", h, 3 * width + 2 * inner);
        let mut end = 0;
        let [query, key, value, gate, up] = [width, width, width, inner, inner].map(|channels| {
            end += channels;
            net.slice(all, 2, end - channels..end)
        });
        let inner = net.swiglu(gate, up);
        let qkv = layers.norm_heads(net, &ATTENTION, [query, key, value]);
        let attended = layers.attend(net, qkv, rope);
        let h = net.concat(&[attended, inner], 2);
        let h = net.project("attn.to_out", h, width);
        net.gated_add(x, modulation.gate, h)
    }
}

impl Transformer for Flux2Config {
    /// The autoencoder has packed the latents already.
    const PATCH: usize = 1;
    const LAYER_PREFIXES: &[&str] = &["single_transformer_blocks.", "time_", "transformer_blocks."];

    fn latent_channels(&self) -> usize {
        self.latent_channels
    }

    fn context_width(&self) -> usize {
        self.context_width
    }

    /// The references attend to the noisy picture, so only their first layer is the same in all steps.
    fn condition_graph(&self, call: Call<'_>) -> Result<Graph> {
        let mut net = Net::default();
        let context = tokens::context(&mut net, call, self.context_width);
        let text = net.project("context_embedder", context, self.heads.width());
        net.output(TEXT_TOKENS, text);
        if let Some(references) = tokens::references(&mut net, call, self.latent_channels) {
            let references = net.project("x_embedder", references, self.heads.width());
            net.output(REFERENCE_TOKENS, references);
        }
        net.finish()
    }

    fn step_graph(&self, call: Call<'_>) -> Result<Graph> {
        let (mut graph, patch) = (Net::default(), [Self::PATCH, self.latent_channels]);
        let (net, width) = (&mut graph, self.heads.width());
        let layers = Layers::new(net, &self.heads, self.epsilon)?;
        let rope = self.heads.rope(net, &positions(call))?;

        let picture = tokens::patches(net, call, patch, Packing::LatentByLatent);
        let mut pictures = net.project("x_embedder", picture, width);
        if let tokens @ 1.. = call.reference_tokens() {
            let references = tokens::condition(net, REFERENCE_TOKENS, call, [tokens, width]);
            pictures = net.concat(&[pictures, references], 1);
        }
        let text = tokens::condition(net, TEXT_TOKENS, call, [call.tokens, width]);
        let time = tokens::embedded(net, TIMESTEP, call);
        let time = layers.embedder(net, "time_guidance_embed.timestep_embedder", time);
        let time = net.unary(time, Unary::Silu);

        let modulations = ["txt", "img"].map(|stream| {
            layers.modulation(net, &format!("double_stream_modulation_{stream}.linear"), time)
        });
        let mlp = |net: &mut Net, x| layers.swiglu_mlp(net, x, self.inner_width);
        let mut first = FirstBlock::default();
        let streams =
            stack(net, "transformer_blocks", self.double_blocks, [text, pictures], |net, x| {
                let mlp = (["ff_context", "ff"], mlp);
                let [text, pictures] = double_stream_block(net, layers, x, modulations, rope, mlp);
                [text, first.see(x[1], pictures)]
            });
        let x = net.concat(&streams, 1);
        let [modulation] = layers.modulation(net, "single_stream_modulation.linear", time);
        let x = stack(net, "single_transformer_blocks", self.single_blocks, x, |net, x| {
            self.single_stream_block(net, layers, x, modulation, rope)
        });
        let x = net.slice(x, 1, call.tokens..call.tokens + call.height * call.width);
        let x = first.cut(net, call, 0, x);
        let x = layers.output(net, x, time, self.latent_channels);
        tokens::prediction(graph, x, call, patch, Packing::LatentByLatent)
    }
}

/// The axes are the picture, the row, the column and the place in the text.
fn positions(call: Call<'_>) -> Vec<Position> {
    let text = (0..call.tokens).map(|i| [0.0, 0.0, 0.0, i as f32]);
    let sizes = [[call.height, call.width]].into_iter().chain(call.references.iter().copied());
    let pictures = sizes.enumerate().flat_map(|(i, size)| {
        grid(size).map(move |[row, column]| [(REFERENCE_SPACING * i) as f32, row, column, 0.0])
    });
    text.chain(pictures).collect()
}
