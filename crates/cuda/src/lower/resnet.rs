//! Moves the small work of a ResNet block into launches that happen anyway.

use std::collections::HashMap;

use inkwash_ops::fusion::{Epilogue, Layer, Product, Step, StepKind};
use inkwash_ops::op::Operation;
use inkwash_ops::plan::storage_of;
use inkwash_ops::{Graph, NodeKind, Value};

pub(super) const NO_EPILOGUE: Epilogue = Epilogue::Add { picture_bias: None, residual: None };

/// What a group norm does for the step before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Prologue {
    /// The parts of the concatenation that is its input.
    pub parts: Option<[Value; 2]>,
    /// Whether it writes that concatenation for its other readers.
    pub writes_input: bool,
    /// What the convolution that made its input has not added.
    pub bias: Option<Value>,
    pub picture_bias: Option<Value>,
}

/// Rewrites the steps, and gives each norm's prologue under its output. `reads` counts how often
/// each value is read or output.
pub(super) fn rearrange(
    graph: &Graph,
    steps: &mut Vec<Step>,
    reads: &[usize],
) -> HashMap<Value, Prologue> {
    let (mut done, mut prologues) = (Vec::<Step>::new(), HashMap::new());
    for mut step in steps.drain(..) {
        let Some(before) = done.last_mut() else {
            done.push(step);
            continue;
        };
        if let StepKind::GroupNorm { source, output } = &step.kind {
            let (input, output) = (source.parts[0], *output);
            let is_shared = reads[input.index()] > 1;
            if let Some(parts) = halves(graph, before, input) {
                let (parts, writes_input) = (Some(parts), is_shared);
                prologues.insert(output, Prologue { parts, writes_input, ..Prologue::default() });
                step.nodes.push(input);
                done.pop();
            } else if !is_shared {
                prologues.extend(take_biases(before, input).map(|biases| (output, biases)));
            }
        } else if hand_over_sum(&mut step, before, reads).is_some() {
            std::mem::swap(&mut step, before);
        }
        done.push(step);
    }
    let is_private = |&value: &Value| reads[value.index()] == 1;
    let vectors = prologues.values().filter_map(|prologue| prologue.picture_bias);
    let projections = vectors.filter(is_private).filter_map(|vector| {
        let projection = *graph[vector].operands().first()?;
        let channels = |value: Value| graph[value].ty().channels();
        let is_same = storage_of(graph, vector) == projection;
        (is_same && channels(vector) == channels(projection)).then_some(projection)
    });
    *steps = join_projections(graph, done, &Vec::from_iter(projections.filter(is_private)));
    prologues
}

/// The one layer of a convolution, or of a linear layer's step.
fn layer_of(step: &mut Step, is_conv: bool) -> Option<&mut Layer> {
    match &mut step.kind {
        StepKind::Product(Product { conv, layers, .. })
            if conv.is_some() == is_conv && layers.len() == 1 =>
        {
            layers.first_mut()
        }
        _ => None,
    }
}

/// The operands, if `step` makes `value` by joining the channels of two.
fn halves(graph: &Graph, step: &Step, value: Value) -> Option<[Value; 2]> {
    let node = &graph[value];
    let Operation::Concat(concat) = node.operation()? else { return None };
    let is_of_channels = step.nodes == [value] && concat.axis + 1 == node.ty().shape().len();
    node.operands().try_into().ok().filter(|_| is_of_channels)
}

/// Adding them takes a convolution another pass over its result, and costs a norm nothing.
fn take_biases(convolution: &mut Step, result: Value) -> Option<Prologue> {
    let layer = layer_of(convolution, true).filter(|layer| layer.output == result)?;
    let Epilogue::Add { picture_bias, residual: None } = layer.epilogue else { return None };
    layer.epilogue = NO_EPILOGUE;
    Some(Prologue { bias: layer.bias.take(), picture_bias, ..Prologue::default() })
}

/// Lets the convolution add the shortcut, in place of the reverse. cuBLASLt folds in a bias by
/// itself, and cuDNN's classic call only together with a residual.
fn hand_over_sum(shortcut: &mut Step, convolution: &mut Step, reads: &[usize]) -> Option<()> {
    let adding = |residual| Epilogue::Add { picture_bias: None, residual: Some(residual) };
    let [product, sum] = shortcut.nodes[..].try_into().ok()?;
    let (linear, conv) = (layer_of(shortcut, false)?, layer_of(convolution, true)?);
    let is_only_added = linear.epilogue == adding(conv.output) && reads[conv.output.index()] == 1;
    if !is_only_added || conv.epilogue != NO_EPILOGUE {
        return None;
    }
    (linear.epilogue, linear.output) = (NO_EPILOGUE, product);
    (conv.epilogue, conv.output) = (adding(product), sum);
    convolution.nodes.extend(shortcut.nodes.pop());
    Some(())
}

/// Moves each of these linear layers into the first that has its input and its width.
fn join_projections(graph: &Graph, steps: Vec<Step>, projections: &[Value]) -> Vec<Step> {
    let (mut joined, mut firsts) = (Vec::<Step>::new(), HashMap::new());
    let is_stored = |value: &Value| matches!(graph[*value].kind(), NodeKind::Parameter(_));
    for mut step in steps {
        let node = &graph[step.nodes[0]];
        let layer = layer_of(&mut step, false).copied().filter(|layer| {
            layer.epilogue == NO_EPILOGUE
                && projections.contains(&layer.output)
                && node.operands()[1..].iter().all(is_stored)
        });
        if let Some(layer) = layer {
            let key = (node.operands()[0], node.ty().channels());
            let first = *firsts.entry(key).or_insert(joined.len());
            if let Some(Step { kind: StepKind::Product(gemm), nodes, .. }) = joined.get_mut(first) {
                gemm.layers.push(layer);
                nodes.append(&mut step.nodes);
                continue;
            }
        }
        joined.push(step);
    }
    joined
}
