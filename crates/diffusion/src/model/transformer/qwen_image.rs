//! Qwen-Image's transformer (Wu et al., 2025): double-stream blocks only.

use inkwash_ops::Graph;
use inkwash_ops::op::Unary;

use super::blocks::{Heads, Layers, depth, stack};
use super::first_block::FirstBlock;
use super::interface::Transformer;
use super::mmdit::double_stream_block;
use super::tokens::{self, Packing, Position, TEXT_TOKENS, centred_grid};
use crate::Result;
use crate::denoiser::TIMESTEP;
use crate::model::Call;
use crate::model::config::Config;
use crate::model::layers::Net;

const EPSILON: f32 = 1e-6;

#[derive(Clone, Debug)]
pub(crate) struct QwenImageConfig {
    latent_channels: usize,
    context_width: usize,
    heads: Heads,
    blocks: usize,
}

impl QwenImageConfig {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("patch_size", Self::PATCH)?;
        config.require_off(&[
            "guidance_embeds",
            "use_additional_t_cond",
            "use_layer3d_rope",
            "zero_cond_t",
        ])?;
        Ok(Self {
            latent_channels: config.size("in_channels", 64)? / Self::PATCH.pow(2),
            context_width: config.size("joint_attention_dim", 3584)?,
            heads: Heads::read(config, 24, &[16, 56, 56], 10_000.0)?,
            blocks: depth(config, "num_layers", 60)?,
        })
    }
}

impl Transformer for QwenImageConfig {
    const PATCH: usize = 2;
    const LAYER_PREFIXES: &[&str] = &["time_", "transformer_blocks."];

    fn latent_channels(&self) -> usize {
        self.latent_channels
    }

    fn context_width(&self) -> usize {
        self.context_width
    }

    fn condition_graph(&self, call: Call<'_>) -> Result<Graph> {
        let mut net = Net::default();
        let context = tokens::context(&mut net, call, self.context_width);
        let text = net.norm_rms("txt_norm", context, self.context_width, EPSILON);
        let text = net.dense("txt_in", text, self.heads.width());
        net.output(TEXT_TOKENS, text);
        net.finish()
    }

    fn step_graph(&self, call: Call<'_>) -> Result<Graph> {
        let (mut graph, patch) = (Net::default(), [Self::PATCH, self.latent_channels]);
        let (net, width) = (&mut graph, self.heads.width());
        let layers = Layers::new(net, &self.heads, EPSILON)?.with_biases();
        let rope = self.heads.rope(net, &positions(call))?;

        let picture = tokens::patches(net, call, patch, Packing::ChannelByChannel);
        let patch_width = net.channels(picture);
        let picture = net.dense("img_in", picture, width);
        let text = tokens::condition(net, TEXT_TOKENS, call, [call.tokens, width]);
        let time = tokens::embedded(net, TIMESTEP, call);
        let time = layers.embedder(net, "time_text_embed.timestep_embedder", time);
        let time = net.unary(time, Unary::Silu);

        let mlp = |net: &mut Net, x| layers.gelu_mlp(net, x);
        let mut first = FirstBlock::default();
        let [_, x] = stack(net, "transformer_blocks", self.blocks, [text, picture], |net, x| {
            let modulations =
                ["txt_mod.1", "img_mod.1"].map(|name| layers.modulation(net, name, time));
            let mlp = (["txt_mlp", "img_mlp"], mlp);
            let [text, picture] = double_stream_block(net, layers, x, modulations, rope, mlp);
            [text, first.see(x[1], picture)]
        });
        let x = first.cut(net, call, 0, x);
        let x = layers.output(net, x, time, patch_width);
        tokens::prediction(graph, x, call, patch, Packing::ChannelByChannel)
    }
}

/// MSRoPE: the picture is centred on the origin, and the text runs on along its diagonal.
fn positions(call: Call<'_>) -> Vec<Position> {
    let size = [call.height, call.width].map(|side| side / QwenImageConfig::PATCH);
    let corner = size[0].max(size[1]) / 2;
    let text = (corner..corner + call.tokens).map(|i| [i as f32, i as f32, i as f32, 0.0]);
    text.chain(centred_grid(size).map(|[row, column]| [0.0, row, column, 0.0])).collect()
}
