//! Divides a graph into sweeps, at the places where statistics of the whole picture are needed.

use std::ops::Range;

use inkwash_ops::op::Operation;
use inkwash_ops::{Graph, NodeKind, Value};

use super::statistics;

const LOWEST_STRIP: usize = 8;

/// One run of all the strips through a part of the graph, from values that are kept to later ones.
#[derive(Clone)]
pub(super) struct Sweep {
    pub sources: Vec<Value>,
    /// They have one height.
    pub targets: Vec<Value>,
    /// What is kept afterwards.
    pub kept: Vec<Value>,
    /// In the targets' rows.
    pub strip_height: usize,
    /// Whether the picture repeats above and below itself.
    pub wraps: bool,
}

impl Sweep {
    pub(super) fn in_strips_of(&self, strip_height: usize) -> Self {
        Self { strip_height, ..self.clone() }
    }

    /// The rows of each strip.
    pub(super) fn rows(&self, graph: &Graph) -> Vec<Range<usize>> {
        let height = height(graph, self.targets[0]);
        let starts = (0..height).step_by(self.strip_height);
        starts.map(|start| start..height.min(start + self.strip_height)).collect()
    }
}

/// A place where a sweep may end.
pub(super) struct Cut {
    /// The last value before it.
    last: Value,
    /// The pictures from before it that are read after it.
    pub live: Vec<Value>,
}

/// Before each group norm, around attention, and on the small side of each change of size.
pub(super) fn cuts(graph: &Graph) -> Vec<Cut> {
    let latent_height = latent_height(graph);
    let mut last_read = vec![0; graph.nodes().len()];
    let mut ends = Vec::new();
    for (value, node) in graph.iter() {
        node.operands().iter().for_each(|operand| last_read[operand.index()] = value.index());
        match node.operation() {
            Some(Operation::GroupNorm(_) | Operation::Resize(_)) => ends.push(node.operands()[0]),
            Some(Operation::RmsNorm(_)) if height(graph, value) <= latent_height => {
                ends.push(node.operands()[0]);
            }
            Some(Operation::Conv(conv)) if conv.stride[0] > 1 => ends.push(value),
            _ => {}
        }
    }
    graph.outputs().iter().for_each(|slot| last_read[slot.value().index()] = usize::MAX);
    ends.sort_unstable();
    ends.dedup();
    let cut = |last: Value| {
        let before = graph.iter().map(|(value, _)| value).take(last.index() + 1);
        let live = before.filter(|&v| is_picture(graph, v) && last_read[v.index()] > last.index());
        Cut { last, live: live.collect() }
    };
    // Within a shortcut around a change of size, both sizes are alive.
    let has_one_height =
        |cut: &Cut| cut.live.iter().all(|&v| height(graph, v) == height(graph, cut.last));
    ends.into_iter().map(cut).filter(has_one_height).collect()
}

/// Values up to this height are always kept: attention reads all of them for each strip.
fn latent_height(graph: &Graph) -> usize {
    let ends = graph.inputs().iter().chain(graph.outputs());
    let least = ends.map(|slot| height(graph, slot.value())).min();
    let attentions =
        graph.iter().filter(|(_, node)| matches!(node.operation(), Some(Operation::Attention(_))));
    attentions.map(|(value, _)| height(graph, value)).chain(least).max().unwrap_or(0)
}

/// The sweeps, if a cut's values are kept where they take at most `allowance` bytes.
pub(super) fn sweeps(graph: &Graph, cuts: &[Cut], allowance: u64, wraps: bool) -> Vec<Sweep> {
    let sweep = |sources, targets, kept: &[Value]| Sweep {
        sources,
        targets,
        kept: kept.to_vec(),
        strip_height: LOWEST_STRIP,
        wraps,
    };
    let inputs: Vec<_> = graph.inputs().iter().map(|slot| slot.value()).collect();
    let outputs: Vec<_> = graph.outputs().iter().map(|slot| slot.value()).collect();
    let latent_height = latent_height(graph);
    let (mut sweeps, mut kept) = (Vec::new(), inputs);
    for Cut { last, live } in cuts {
        let sources = kept.clone();
        if bytes(graph, live) <= allowance || height(graph, *last) <= latent_height {
            kept.clone_from(live);
            let is_new = |value: &Value| value == last || !sources.contains(value);
            let targets = live.iter().copied().filter(is_new).collect();
            sweeps.push(sweep(sources, targets, &kept));
        } else if statistics::norms_of(graph, *last).next().is_some() {
            sweeps.push(sweep(sources, vec![*last], &kept));
        }
    }
    sweeps.push(sweep(kept, outputs.clone(), &outputs));
    sweeps
}

/// Other values are weights, constants, and the vectors that are computed from them.
pub(super) fn is_picture(graph: &Graph, value: Value) -> bool {
    let node = &graph[value];
    matches!(node.kind(), NodeKind::Input(_) | NodeKind::Op(_)) && node.ty().shape().len() >= 4
}

pub(super) fn height(graph: &Graph, picture: Value) -> usize {
    graph[picture].ty().shape().get(1).copied().unwrap_or(1)
}

pub(super) fn bytes(graph: &Graph, values: &[Value]) -> u64 {
    values.iter().map(|&value| 4 * graph[value].ty().elements() as u64).sum()
}
