//! FLUX 3's transformer (Black Forest Labs, 2026).
//!
//! Each mode (the text, the picture, the references) first goes through blocks of its own. Then all
//! share their blocks, each under its own modulation. Only the picture is modulated by the timestep:
//! the other modes are clean, at timestep 0.

use inkwash_ops::op::Unary;
use inkwash_ops::{Graph, Value};

use super::blocks::{ATTENTION, Heads, Layers, Modulation, depth, inner_width, stack};
use super::first_block::FirstBlock;
use super::interface::Transformer;
use super::tokens::{self, Packing, Position, REFERENCE_TOKENS, TEXT_TOKENS, TIME_EMBEDDING, grid};
use crate::Result;
use crate::denoiser::{NEXT_TIMESTEP, TIMESTEP};
use crate::model::Call;
use crate::model::config::Config;
use crate::model::layers::Net;
use crate::model::rope::Rope;

/// The distance between neighbouring latents, on the rotary axes.
const LATENT_SPACING: f32 = 0.5;

#[derive(Clone, Debug)]
pub(crate) struct Flux3Config {
    latent_channels: usize,
    context_width: usize,
    heads: Heads,
    inner_width: usize,
    epsilon: f32,
    mode_blocks: usize,
    shared_blocks: usize,
    is_flow_map: bool,
}

/// One kind of token.
struct Mode {
    /// Among the modulations.
    name: &'static str,
    blocks: &'static str,
    /// The condition graph's output that holds its tokens. The picture's come from the sampler.
    condition: Option<&'static str>,
    positions: Vec<Position>,
}

/// The axes are time, the row, the column and the place in the sequence.
fn modes(call: Call<'_>) -> Vec<Mode> {
    let picture = |size, place: f32| {
        grid(size).map(move |[y, x]| [0.0, y * LATENT_SPACING, x * LATENT_SPACING, place])
    };
    let text = (0..call.tokens).map(|i| [0.0, 0.0, 0.0, i as f32]).collect();
    let noisy = picture([call.height, call.width], 0.0).collect();
    let references = call.references.iter().enumerate();
    let references = references.flat_map(|(i, &size)| picture(size, -1.0 - i as f32)).collect();
    [
        ("txt", "txt_mode_blocks", Some(TEXT_TOKENS), text),
        ("image", "mode_blocks.image", None, noisy),
        ("image_cond", "mode_blocks.image_cond", Some(REFERENCE_TOKENS), references),
    ]
    .into_iter()
    .map(|(name, blocks, condition, positions)| Mode { name, blocks, condition, positions })
    .filter(|mode| !mode.positions.is_empty())
    .collect()
}

impl Flux3Config {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("timestep_channels", TIME_EMBEDDING.width)?;
        let heads = Heads::read(config, 24, &[32; 4], 10_000.0)?;
        Ok(Self {
            latent_channels: config.size("in_channels", 128)?,
            context_width: config.size("joint_attention_dim", 20_480)?,
            inner_width: inner_width(config, &heads)?,
            epsilon: config.positive("eps", 1e-6)?,
            mode_blocks: depth(config, "num_layers", 5)?,
            shared_blocks: depth(config, "num_single_layers", 28)?,
            is_flow_map: config.get("flow_map", false)?,
            heads,
        })
    }

    /// `end` is a flow map's embedding of the step's end.
    fn time(net: &mut Net, layers: Layers<'_>, timestep: Value, end: Option<Value>) -> Value {
        let time = layers.embedder(net, "timestep_embedder", timestep);
        let time = end.map_or(time, |end| net.add(time, end));
        net.unary(time, Unary::Silu)
    }

    fn own_blocks(
        &self,
        net: &mut Net,
        layers: Layers<'_>,
        mode: &Mode,
        [x, time]: [Value; 2],
        first: &mut FirstBlock,
    ) -> Result<Value> {
        let rope = self.heads.rope(net, &mode.positions)?;
        let name = format!("early_stream_modulations.{}.linear", mode.name);
        let modulation: [_; 1] = layers.modulation(net, &name, time);
        Ok(stack(net, mode.blocks, self.mode_blocks, x, |net, x| {
            let y = self.block(net, layers, &[x], &modulation, rope)[0];
            if mode.condition.is_none() { first.see(x, y) } else { y }
        }))
    }

    /// Attention and the feed-forward layer, side by side, over all of `streams` as one sequence.
    fn block(
        &self,
        net: &mut Net,
        layers: Layers<'_>,
        streams: &[Value],
        modulations: &[Modulation],
        rope: Rope,
    ) -> Vec<Value> {
        let streams = || streams.iter().copied().zip(modulations);
        let normed = Vec::from_iter(streams().map(|(x, &own)| layers.modulated(net, x, own)));
        let h = tokens::join(net, &normed);
        let qkv = layers.qkv(net, &ATTENTION, h);
        let attended = layers.attend(net, qkv, rope);
        let attended = net.project(ATTENTION.output, attended, layers.width());
        let fed = net.scope("ff", |net| layers.swiglu_mlp(net, h, self.inner_width));
        let h = net.add(fed, attended);

        let mut end = 0;
        let update = |(x, modulation): (Value, &Modulation)| {
            let [_, tokens, _] = net.dims(x);
            end += tokens;
            let own = if normed.len() == 1 { h } else { net.slice(h, 1, end - tokens..end) };
            net.gated_add(x, modulation.gate, own)
        };
        streams().map(update).collect()
    }
}

impl Transformer for Flux3Config {
    /// The autoencoder has packed the latents already.
    const PATCH: usize = 1;
    const LAYER_PREFIXES: &[&str] =
        &["mode_blocks.", "single_transformer_blocks.", "target_timestep_", "txt_mode_blocks."];

    fn latent_channels(&self) -> usize {
        self.latent_channels
    }

    fn context_width(&self) -> usize {
        self.context_width
    }

    fn is_flow_map(&self) -> bool {
        self.is_flow_map
    }

    /// The clean modes' own blocks run here, unless a flow map tells them of each step's end.
    fn condition_graph(&self, call: Call<'_>) -> Result<Graph> {
        let (mut graph, width) = (Net::default(), self.heads.width());
        let net = &mut graph;
        let context = tokens::context(net, call, self.context_width);
        let mut embedded = vec![net.project("context_embedder", context, width)];
        let references = tokens::references(net, call, self.latent_channels);
        embedded.extend(references.map(|x| net.project("x_embedders.image_cond", x, width)));

        let modes = modes(call);
        let clean = modes.iter().filter_map(|mode| Some((mode, mode.condition?)));
        for ((mode, name), mut x) in clean.zip(embedded) {
            if !self.is_flow_map {
                let layers = Layers::new(net, &self.heads, self.epsilon)?;
                let timestep = tokens::clean_timestep(net)?;
                let time = Self::time(net, layers, timestep, None);
                x = self.own_blocks(net, layers, mode, [x, time], &mut FirstBlock::default())?;
            }
            net.output(name, x);
        }
        graph.finish()
    }

    fn step_graph(&self, call: Call<'_>) -> Result<Graph> {
        let (mut graph, patch) = (Net::default(), [Self::PATCH, self.latent_channels]);
        let (net, width) = (&mut graph, self.heads.width());
        let layers = Layers::new(net, &self.heads, self.epsilon)?;
        let picture = tokens::patches(net, call, patch, Packing::LatentByLatent);
        let picture = net.project("x_embedders.image", picture, width);
        let end = self.is_flow_map.then(|| {
            let end = tokens::embedded(net, NEXT_TIMESTEP, call);
            layers.embedder(net, "target_timestep_embedder", end)
        });
        let [noisy_time, clean_time] =
            [tokens::embedded(net, TIMESTEP, call), tokens::clean_timestep(net)?]
                .map(|timestep| Self::time(net, layers, timestep, end));

        let (mut streams, mut modulations, mut positions) = (Vec::new(), Vec::new(), Vec::new());
        let mut first = FirstBlock::default();
        for mode in modes(call) {
            let shape = [mode.positions.len(), width];
            let (mut x, time) = match mode.condition {
                Some(name) => (tokens::condition(net, name, call, shape), clean_time),
                None => (picture, noisy_time),
            };
            if self.is_flow_map || mode.condition.is_none() {
                x = self.own_blocks(net, layers, &mode, [x, time], &mut first)?;
            }
            let name = format!("single_stream_modulations.{}.linear", mode.name);
            modulations.extend(layers.modulation::<1>(net, &name, time));
            streams.push(x);
            positions.extend(mode.positions);
        }
        let rope = self.heads.rope(net, &positions)?;
        let streams =
            stack(net, "single_transformer_blocks", self.shared_blocks, streams, |net, x| {
                self.block(net, layers, &x, &modulations, rope)
            });
        let x = first.cut(net, call, 0, streams[1]);
        let x = layers.output(net, x, noisy_time, self.latent_channels);
        tokens::prediction(graph, x, call, patch, Packing::LatentByLatent)
    }
}
