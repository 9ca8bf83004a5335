//! FLUX.1's transformer (Black Forest Labs, 2024): double-stream blocks, and then single-stream
//! ones in which attention and the feed-forward layer run side by side.

use inkwash_ops::op::Unary;
use inkwash_ops::{Graph, TensorType, Value};

use super::blocks::{ATTENTION, Heads, Layers, depth, stack};
use super::first_block::FirstBlock;
use super::interface::Transformer;
use super::mmdit::double_stream_block;
use super::tokens::{self, Packing, TEXT_TOKENS};
use crate::Result;
use crate::denoiser::{GUIDANCE, POOLED, TIMESTEP};
use crate::model::Call;
use crate::model::config::Config;
use crate::model::layers::Net;
use crate::model::rope::Rope;

const EPSILON: f32 = 1e-6;

#[derive(Clone, Debug)]
pub(crate) struct FluxConfig {
    /// Whether it was distilled to take the guidance scale as an input, as dev was.
    pub embeds_guidance: bool,
    pub pooled_width: usize,
    latent_channels: usize,
    context_width: usize,
    heads: Heads,
    double_blocks: usize,
    single_blocks: usize,
}

impl FluxConfig {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("patch_size", 1)?;
        let channels = config.size("in_channels", 64)?;
        if config.optional_size("out_channels")?.is_some_and(|out| out != channels) {
            return Err(config.unsupported("in_channels", "use FLUX.1 dev or schnell"));
        }
        Ok(Self {
            embeds_guidance: config.get("guidance_embeds", false)?,
            pooled_width: config.size("pooled_projection_dim", 768)?,
            latent_channels: channels / Self::PATCH.pow(2),
            context_width: config.size("joint_attention_dim", 4096)?,
            heads: Heads::read(config, 24, &[16, 56, 56], 10_000.0)?,
            double_blocks: depth(config, "num_layers", 19)?,
            single_blocks: depth(config, "num_single_layers", 38)?,
        })
    }

    /// The timestep, CLIP's summary of the prompt and the guidance scale, in one vector.
    fn time(&self, net: &mut Net, layers: Layers<'_>, call: Call<'_>) -> Value {
        let timestep = tokens::embedded(net, TIMESTEP, call);
        let mut time = layers.embedder(net, "timestep_embedder", timestep);
        if self.embeds_guidance {
            let guidance = tokens::embedded(net, GUIDANCE, call);
            let guidance = layers.embedder(net, "guidance_embedder", guidance);
            time = net.add(time, guidance);
        }
        let pooled = net.input(POOLED, TensorType::f32([call.pictures, self.pooled_width]));
        let pooled = net.reshape(pooled, &[call.pictures, 1, self.pooled_width]);
        let pooled = layers.embedder(net, "text_embedder", pooled);
        let time = net.add(time, pooled);
        net.unary(time, Unary::Silu)
    }
}

impl Transformer for FluxConfig {
    const PATCH: usize = 2;
    const LAYER_PREFIXES: &[&str] = &["single_transformer_blocks.", "time_", "transformer_blocks."];

    fn latent_channels(&self) -> usize {
        self.latent_channels
    }

    fn context_width(&self) -> usize {
        self.context_width
    }

    fn condition_graph(&self, call: Call<'_>) -> Result<Graph> {
        let mut net = Net::default();
        let context = tokens::context(&mut net, call, self.context_width);
        let text = net.dense("context_embedder", context, self.heads.width());
        net.output(TEXT_TOKENS, text);
        net.finish()
    }

    fn step_graph(&self, call: Call<'_>) -> Result<Graph> {
        let (mut graph, patch) = (Net::default(), [Self::PATCH, self.latent_channels]);
        let (net, width) = (&mut graph, self.heads.width());
        let layers = Layers::new(net, &self.heads, EPSILON)?.with_biases();
        let positions = tokens::text_at_origin(call, Self::PATCH);
        let rope = self.heads.rope(net, &positions)?;

        let picture = tokens::patches(net, call, patch, Packing::ChannelByChannel);
        let patch_width = net.channels(picture);
        let picture = net.dense("x_embedder", picture, width);
        let text = tokens::condition(net, TEXT_TOKENS, call, [call.tokens, width]);
        let time = net.scope("time_text_embed", |net| self.time(net, layers, call));

        let mut first = FirstBlock::default();
        let streams = stack(
            net,
            "transformer_blocks",
            self.double_blocks,
            [text, picture],
            |net, streams| {
                let modulations = ["norm1_context.linear", "norm1.linear"]
                    .map(|name| layers.modulation(net, name, time));
                let mlp = |net: &mut Net, x| layers.gelu_mlp(net, x);
                let mlp = (["ff_context", "ff"], mlp);
                let [text, picture] =
                    double_stream_block(net, layers, streams, modulations, rope, mlp);
                [text, first.see(streams[1], picture)]
            },
        );
        let x = net.concat(&streams, 1);
        let x = stack(net, "single_transformer_blocks", self.single_blocks, x, |net, x| {
            single_stream_block(net, layers, x, time, rope)
        });
        let x = net.slice(x, 1, call.tokens..positions.len());
        let x = first.cut(net, call, 0, x);
        let x = layers.output(net, x, time, patch_width);
        tokens::prediction(graph, x, call, patch, Packing::ChannelByChannel)
    }
}

fn single_stream_block(
    net: &mut Net,
    layers: Layers<'_>,
    x: Value,
    time: Value,
    rope: Rope,
) -> Value {
    let [modulation] = layers.modulation(net, "norm.linear", time);
    let h = layers.modulated(net, x, modulation);
    let qkv = layers.qkv(net, &ATTENTION, h);
    let attended = layers.attend(net, qkv, rope);
    let inner = net.dense("proj_mlp", h, 4 * layers.width());
    let inner = net.unary(inner, Unary::GeluTanh);
    let h = net.concat(&[attended, inner], 2);
    let h = net.dense("proj_out", h, layers.width());
    net.gated_add(x, modulation.gate, h)
}
