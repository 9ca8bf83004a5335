//! Qwen-Image 2.1's transformer (Qwen Team, 2026): one stream, with block-causal attention.
//!
//! The sequence is the prompt, with each reference's latents where the text encoder saw it, and then
//! the noisy picture. A word sees what comes before it, and a picture also sees all of itself. This
//! prefix is modulated at timestep 0 and never sees the noise, so its keys and values are made once.

use std::ops::Range;

use inkwash_ops::op::{GroupedAttention, Unary};
use inkwash_ops::{Graph, Tensor, Value};

use super::blocks::{
    ATTENTION, Heads, Layers, Modulation, chunks, depth, inner_width, norm_zero_centred, stack,
};
use super::first_block::FirstBlock;
use super::interface::Transformer;
use super::tokens::{self, Packing, Position, centred_grid};
use crate::Result;
use crate::denoiser::TIMESTEP;
use crate::model::Call;
use crate::model::config::Config;
use crate::model::layers::Net;
use crate::model::rope::Rope;

#[derive(Clone, Debug)]
pub(crate) struct QwenImage2Config {
    latent_channels: usize,
    context_width: usize,
    heads: Heads,
    inner_width: usize,
    epsilon: f32,
    blocks: usize,
}

/// A run of words, or one reference.
struct Segment {
    is_text: bool,
    /// Its tokens in the text encoding, or among the references' latents.
    source: Range<usize>,
    /// Its tokens in the prefix.
    place: Range<usize>,
}

/// The prefix's segments, and the positions of the prefix and of the noisy picture.
fn layout(call: Call<'_>) -> (Vec<Segment>, [Vec<Position>; 2]) {
    let picture = |size, frame| centred_grid(size).map(move |[y, x]| [frame as f32, y, x, 0.0]);
    let (mut segments, mut positions) = (Vec::new(), Vec::new());
    let (mut words, mut latents, mut frame) = (0, 0, 0);
    let references = call.reference_spans.iter().cloned().zip(call.references.iter().map(Some));
    for (span, reference) in references.chain([(call.tokens..call.tokens, None)]) {
        let (source, start) = (words..span.start, positions.len());
        positions
            .extend((frame..frame + source.len()).map(|i| [i as f32, i as f32, i as f32, 0.0]));
        (frame, words) = (frame + source.len(), span.end);
        segments.push(Segment { is_text: true, source, place: start..positions.len() });
        if let Some(&[height, width]) = reference {
            let (source, start) = (latents..latents + height * width, positions.len());
            positions.extend(picture([height, width], frame));
            (frame, latents) = (frame + height.max(width), source.end);
            segments.push(Segment { is_text: false, source, place: start..positions.len() });
        }
    }
    segments.retain(|segment| !segment.place.is_empty());
    (segments, [positions, picture([call.height, call.width], frame).collect()])
}

impl QwenImage2Config {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        config.require("patch_size", Self::PATCH)?;
        config.require("causal_condition", true)?;
        let heads = Heads::read(config, 32, &[16, 56, 56], 10_000.0)?;
        Ok(Self {
            latent_channels: config.size("in_channels", 64)?,
            context_width: config.size("context_in_dim", 4096)?,
            inner_width: inner_width(config, &heads)?,
            epsilon: config.positive("eps", 1e-6)?,
            blocks: depth(config, "num_layers", 32)?,
            heads,
        })
    }

    fn embed_text(&self, net: &mut Net, x: Value) -> Value {
        let x = norm_zero_centred(net, "txt_in.text_norm", x, self.context_width, self.epsilon);
        let x = net.project("txt_in.in_layer", x, self.heads.width());
        let x = net.unary(x, Unary::GeluTanh);
        net.project("txt_in.out_layer", x, self.heads.width())
    }

    /// The time embedding, and the modulations that all blocks share. They have no shift.
    fn time(net: &mut Net, layers: Layers<'_>, timestep: Value) -> (Value, [Modulation; 2]) {
        let time = layers.embedder(net, "time_text_embed.timestep_embedder", timestep);
        let time = net.unary(time, Unary::Silu);
        let all = net.project("modulation.1", time, 4 * layers.width());
        let modulations = chunks(net, all).map(|own| {
            let [scale, gate] = chunks(net, own);
            Modulation { shift: None, scale, gate: net.unary(gate, Unary::Tanh) }
        });
        (time, modulations)
    }

    /// The first half of a block.
    fn qkv(net: &mut Net, layers: Layers<'_>, x: Value, by: Modulation, rope: Rope) -> [Value; 3] {
        let h = layers.modulated(net, x, by);
        let [query, key, value] = layers.qkv(net, &ATTENTION, h);
        [rope.rotate(net, query), rope.rotate(net, key), value]
    }

    /// The rest of it, after attention.
    fn update(
        &self,
        net: &mut Net,
        layers: Layers<'_>,
        [x, attended]: [Value; 2],
        [attention, feed_forward]: [Modulation; 2],
    ) -> Value {
        let h = net.project(ATTENTION.output, attended, layers.width());
        let x = net.gated_add(x, attention.gate, h);
        let h = layers.modulated(net, x, feed_forward);
        let names = ["img_mlp.gate_layer", "img_mlp.proj", "img_mlp.out"];
        let h = net.swiglu_mlp(names, h, self.inner_width);
        net.gated_add(x, feed_forward.gate, h)
    }

    /// Each segment attends by itself, so that only words need a mask.
    fn attend_in_blocks(
        &self,
        net: &mut Net,
        [query, key, value]: [Value; 3],
        segments: &[(Segment, Option<Value>)],
    ) -> Value {
        let attention = GroupedAttention::new(self.heads.count, self.heads.count);
        let attended = Vec::from_iter(segments.iter().map(|(Segment { place, .. }, mask)| {
            let query = net.slice(query, 1, place.clone());
            let [key, value] = [key, value].map(|x| net.slice(x, 1, 0..place.end));
            net.masked_attention([query, key, value], attention, *mask, None)
        }));
        tokens::join(net, &attended)
    }
}

/// Hides from each word of `place` the keys that follow it.
fn causal_mask(net: &mut Net, place: &Range<usize>) -> Result<Value> {
    let bias = |query, key| if key <= query { 0.0 } else { f32::NEG_INFINITY };
    let rows = place.clone().flat_map(|query| (0..place.end).map(move |key| bias(query, key)));
    Ok(net.constant(Tensor::from_f32(&[1, 1, place.len(), place.end], &Vec::from_iter(rows))?))
}

/// What the prefix's keys and values in the current block are called.
fn cache_names(net: &Net) -> [String; 2] {
    ["keys", "values"].map(|name| net.path(name))
}

impl Transformer for QwenImage2Config {
    const PATCH: usize = 1;
    const LAYER_PREFIXES: &[&str] = &["time_", "transformer_blocks."];

    fn latent_channels(&self) -> usize {
        self.latent_channels
    }

    fn context_width(&self) -> usize {
        self.context_width
    }

    fn condition_graph(&self, call: Call<'_>) -> Result<Graph> {
        let mut graph = Net::default();
        let net = &mut graph;
        let layers = Layers::new(net, &self.heads, self.epsilon)?;
        let (plain_segments, [positions, _]) = layout(call);
        let rope = self.heads.rope(net, &positions)?;
        let timestep = tokens::clean_timestep(net)?;
        let (_, modulations) = Self::time(net, layers, timestep);

        let context = tokens::context(net, call, self.context_width);
        let references = tokens::references(net, call, self.latent_channels);
        let (mut segments, mut embedded) = (Vec::new(), Vec::new());
        for segment in plain_segments {
            let source = references.filter(|_| !segment.is_text).unwrap_or(context);
            let x = net.slice(source, 1, segment.source.clone());
            let (x, mask) = match segment.is_text {
                true => (self.embed_text(net, x), Some(causal_mask(net, &segment.place)?)),
                false => (net.project("img_in", x, layers.width()), None),
            };
            embedded.push(x);
            segments.push((segment, mask));
        }
        let mut x = tokens::join(net, &embedded);
        for i in 0..self.blocks {
            net.scope(format_args!("transformer_blocks.{i}"), |net| {
                let qkv = Self::qkv(net, layers, x, modulations[0], rope);
                cache_names(net).iter().zip(&qkv[1..]).for_each(|(name, &x)| net.output(name, x));
                // Nothing reads the prefix's own output.
                if i + 1 < self.blocks {
                    let attended = self.attend_in_blocks(net, qkv, &segments);
                    x = self.update(net, layers, [x, attended], modulations);
                }
            });
        }
        graph.finish()
    }

    fn step_graph(&self, call: Call<'_>) -> Result<Graph> {
        let (mut graph, patch) = (Net::default(), [Self::PATCH, self.latent_channels]);
        let (net, width) = (&mut graph, self.heads.width());
        let layers = Layers::new(net, &self.heads, self.epsilon)?;
        let (_, [prefix, positions]) = layout(call);
        let rope = self.heads.rope(net, &positions)?;

        let x = tokens::patches(net, call, patch, Packing::LatentByLatent);
        let x = net.project("img_in", x, width);
        let timestep = tokens::embedded(net, TIMESTEP, call);
        let (time, modulations) = Self::time(net, layers, timestep);
        let mut first = FirstBlock::default();
        let x = stack(net, "transformer_blocks", self.blocks, x, |net, x| {
            let mut qkv = Self::qkv(net, layers, x, modulations[0], rope);
            for (name, own) in cache_names(net).iter().zip(&mut qkv[1..]) {
                let cached = tokens::condition(net, name, call, [prefix.len(), width]);
                *own = net.concat(&[cached, *own], 1);
            }
            let attended = net.attention(qkv, self.heads.count, false);
            first.see(x, self.update(net, layers, [x, attended], modulations))
        });
        let x = first.cut(net, call, 0, x);
        let scale = net.project("norm_out.linear", time, width);
        let x = layers.norm(net, x, scale, None);
        let x = net.project("proj_out", x, self.latent_channels);
        tokens::prediction(graph, x, call, patch, Packing::LatentByLatent)
    }
}
