//! The UNet's transformers, where a picture attends to itself and to the text.

use inkwash_ops::{Graph, Slot, TensorType, Value};

use super::layers::{Net, Norm};
use crate::Result;
use crate::denoiser::CONTEXT;

const LAYER_NORM_EPSILON: f32 = 1e-5;
const GROUP_NORM_EPSILON: f32 = 1e-6;
const TEXT_PROJECTIONS: [&str; 2] = ["to_k", "to_v"];

/// Where cross-attention gets its keys and values.
#[derive(Clone, Copy)]
pub(super) enum Text {
    /// By projecting this text encoding.
    Context(Value),
    /// From inputs `[rows, prompts, tokens, width]`, which [`keys_and_values`] computes.
    Projected { rows: usize, prompts: usize, tokens: usize },
}

pub(super) fn transformer(
    net: &mut Net,
    x: Value,
    text: Text,
    heads: usize,
    depth: usize,
    norm: Norm,
) -> Value {
    let width = net.channels(x);
    let h = net.norm_groups("norm", x, Norm { epsilon: GROUP_NORM_EPSILON, ..norm });
    let mut h = net.dense("proj_in", h, width);
    for i in 0..depth {
        h = net.scope(format_args!("transformer_blocks.{i}"), |net| block(net, h, text, heads));
    }
    let h = net.dense("proj_out", h, width);
    net.add_residual(h, x)
}

fn block(net: &mut Net, x: Value, text: Text, heads: usize) -> Value {
    let width = net.channels(x);
    let h = net.norm_layer("norm1", x, LAYER_NORM_EPSILON);
    let h = net.scope("attn1", |net| attention(net, h, Text::Context(h), heads));
    let x = net.add(h, x);

    let h = net.norm_layer("norm2", x, LAYER_NORM_EPSILON);
    let h = net.scope("attn2", |net| attention(net, h, text, heads));
    let x = net.add_residual(h, x);

    let h = net.norm_layer("norm3", x, LAYER_NORM_EPSILON);
    let h = net.dense("ff.net.0.proj", h, width * 8);
    let h = net.geglu(h);
    let h = net.dense("ff.net.2", h, width);
    net.add(h, x)
}

fn attention(net: &mut Net, x: Value, source: Text, heads: usize) -> Value {
    let width = net.channels(x);
    let query = net.project("to_q", x, width);
    let [key, value] = TEXT_PROJECTIONS.map(|name| match source {
        Text::Context(context) => net.project(name, context, width),
        Text::Projected { rows, prompts, tokens } => {
            let name = net.path(name);
            let input = net.shared_input(&name, TensorType::f32([rows, prompts, tokens, width]));
            net.reshape(input, &[rows * prompts, tokens, width])
        }
    });
    let query = net.rows_like(query, key);
    let h = net.attention([query, key, value], heads, false);
    net.dense("to_out.0", h, width)
}

/// The graph that projects a text encoding of shape `context` for each cross-attention of `step`.
/// Its outputs have the names of `step`'s inputs.
pub(crate) fn keys_and_values(step: &Graph, context: [usize; 3]) -> Result<Graph> {
    let mut net = Net::default();
    let context = net.input(CONTEXT, TensorType::f32(context));
    let is_text = |slot: &&Slot| TEXT_PROJECTIONS.iter().any(|name| slot.name().ends_with(name));
    for slot in step.inputs().iter().filter(is_text) {
        let projected = net.project(slot.name(), context, slot.ty().channels());
        net.output(slot.name(), projected);
    }
    net.finish()
}
