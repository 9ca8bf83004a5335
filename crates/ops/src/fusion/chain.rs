//! Finds the runs of nodes that a back end can compute in one pass:
//!
//! ```text
//! [slice] → [layer norm or RMS norm] → rotary embedding
//!                                   or → [function] → [× (factor [+ a number])] → [+ addend]
//! ```
//!
//! That covers modulation, gating, SwiGLU, and the norm and rotation of queries and keys.

use std::collections::HashSet;

use super::{Chain, Step, StepKind, View};
use crate::op::{Binary, Operation, broadcast_strides};
use crate::strides::merge_axes;
use crate::{Graph, NodeKind, Value};

/// Where no norm or rotation sets the length of a row, a longer one is left to single steps.
const MAX_PLAIN_WIDTH: usize = 4096;

/// Joins single steps into chains if it `may_fuse`. A norm or a rotation always becomes a chain.
pub fn join_chains(graph: &Graph, steps: Vec<Step>, may_fuse: bool) -> Vec<Step> {
    let mut uses = vec![0; graph.nodes().len()];
    let operands = graph.nodes().iter().flat_map(|node| node.operands().iter().copied());
    let outputs = graph.outputs().iter().map(|slot| slot.value());
    operands.chain(outputs).for_each(|value| uses[value.index()] += 1);
    let single = |step: &Step| match step.kind {
        StepKind::Single(value) => Some(value),
        _ => None,
    };
    let fusable = steps.iter().filter_map(single).filter(|v| may_fuse && uses[v.index()] == 1);
    let fusable = fusable.collect();

    let (mut joined, mut taken) = (Vec::new(), HashSet::new());
    for mut step in steps.into_iter().rev() {
        let output = single(&step);
        if output.is_some_and(|output| taken.contains(&output)) {
            continue;
        }
        let matcher = |output| Matcher { graph, fusable: &fusable, output, nodes: Vec::new() };
        if let Some((chain, nodes)) = output.and_then(|output| matcher(output).chain()) {
            taken.extend(nodes.iter().copied());
            (step.nodes, step.chain) = (nodes, Some(chain));
        }
        joined.push(step);
    }
    joined.reverse();
    joined
}

/// Walks back from a chain's output.
struct Matcher<'a> {
    graph: &'a Graph,
    /// Single steps that have one reader.
    fusable: &'a HashSet<Value>,
    output: Value,
    /// Those taken so far.
    nodes: Vec<Value>,
}

impl<'a> Matcher<'a> {
    /// With its nodes, the main one first.
    fn chain(mut self) -> Option<(Chain, Vec<Value>)> {
        let (output, mut head) = (self.output, self.output);
        let (mut pairing, mut function, mut factor, mut addend) = (None, None, None, None);
        let (mut increment, mut width, mut norm) = (0.0, None, None);
        if let Some(Operation::Rotary(rotary)) = self.op(head) {
            [factor, addend] = [1, 2].map(|i| Some(self.table(self.operand(head, i))));
            (pairing, width) = (Some(rotary.pairing), Some(2 * self.channels(head, 1)));
            head = self.take(head);
        } else {
            if let Some([main, other]) = self.sides(head, Binary::Add) {
                self.nodes.push(head);
                (head, addend) = (main, self.view(other));
            }
            if let Some([main, mut other]) = self.sides(head, Binary::Mul) {
                if let Some(number) = self.added_number(other) {
                    (increment, other) = (number, self.take(other));
                }
                self.nodes.push(head);
                (head, factor) = (main, Some(self.view(other)?));
            }
            if let Some(&Operation::Unary(unary)) = self.op(head) {
                (function, head) = (Some(unary), self.take(head));
            }
        }
        if let Some(Operation::LayerNorm(_) | Operation::RmsNorm(_)) = self.op(head)
            && *width.get_or_insert(self.channels(head, 1)) == self.channels(head, 1)
        {
            (norm, head) = (Some(head), self.take(head));
        }
        let source = self.view(head)?;
        self.nodes.reverse();
        self.nodes.extend([Some(source), factor, addend].into_iter().filter_map(|v| v?.slice));
        let is_worthwhile = head != output && self.nodes.len() > 1;
        let width = width.or_else(|| self.plain_width().filter(|_| is_worthwhile))?;
        let chain =
            Chain { output, source, norm, pairing, function, factor, increment, addend, width };
        Some((chain, self.nodes))
    }

    /// Short rows give a GPU more to do at once.
    fn plain_width(&self) -> Option<usize> {
        let channels = self.graph[self.output].ty().channels();
        let width = [256, 128, 64].into_iter().find(|&width| channels.is_multiple_of(width));
        width.or(Some(channels)).filter(|&width| width <= MAX_PLAIN_WIDTH)
    }

    /// The op of a node that may join the chain.
    fn op(&self, value: Value) -> Option<&'a Operation> {
        let may_join = value == self.output || self.fusable.contains(&value);
        self.graph[value].operation().filter(|_| may_join)
    }

    /// Adds a node, and goes on to its first operand.
    fn take(&mut self, value: Value) -> Value {
        self.nodes.push(value);
        self.operand(value, 0)
    }

    fn operand(&self, value: Value, position: usize) -> Value {
        self.graph[value].operands()[position]
    }

    fn channels(&self, value: Value, operand: usize) -> usize {
        self.graph[self.operand(value, operand)].ty().channels()
    }

    fn shape(&self, value: Value) -> &'a [usize] {
        self.graph[value].ty().shape()
    }

    /// The operands of a sum or a product: the one that the chain goes on through, and the other.
    fn sides(&self, value: Value, wanted: Binary) -> Option<[Value; 2]> {
        use Operation::{LayerNorm, RmsNorm};
        self.op(value).filter(|op| matches!(op, Operation::Binary(found) if *found == wanted))?;
        let [a, b] = [0, 1].map(|i| self.operand(value, i));
        let suits = |&[main, other]: &[Value; 2]| {
            self.shape(main) == self.shape(value) && self.view(other).is_some()
        };
        let goes_on = |&[main, _]: &[Value; 2]| match self.op(main) {
            Some(Operation::Binary(Binary::Mul)) => wanted == Binary::Add,
            op => matches!(op, Some(Operation::Unary(_) | LayerNorm(_) | RmsNorm(_))),
        };
        [[b, a], [a, b]].into_iter().filter(suits).max_by_key(goes_on)
    }

    /// The constant in a sum such as `scale + 1`, which 16 bits would round badly.
    fn added_number(&self, value: Value) -> Option<f32> {
        self.op(value).filter(|op| matches!(op, Operation::Binary(Binary::Add)))?;
        match self.graph[self.operand(value, 1)].kind() {
            NodeKind::Constant(number) => match number.as_f32().ok()? {
                &[number] => Some(number),
                _ => None,
            },
            _ => None,
        }
    }

    /// `None` if it is broadcast along the channels, or along only some of the tokens' axes.
    fn view(&self, value: Value) -> Option<View> {
        let rank = self.shape(self.output).len();
        let own = broadcast_strides(self.shape(value), rank);
        let sliced = match self.op(value) {
            Some(Operation::Slice(slice)) => {
                let (whole, shape) = (self.operand(value, 0), self.shape(self.operand(value, 0)));
                let offset = slice.start * shape[slice.axis + 1..].iter().product::<usize>();
                let strides = broadcast_strides(shape, rank).into_iter().zip(&own);
                let strides = Vec::from_iter(strides.map(|(stride, &own)| stride * own.min(1)));
                let strides = self.merged(offset, &strides);
                strides.map(|strides| View { value: whole, strides, slice: Some(value) })
            }
            _ => None,
        };
        sliced.or(self.merged(0, &own).map(|strides| View { value, strides, slice: None }))
    }

    /// The strides of a [`View`], from those along each axis of the output.
    fn merged(&self, offset: usize, strides: &[usize]) -> Option<[usize; 3]> {
        let (&channels, outer) = self.shape(self.output).split_last()?;
        if channels > 1 && strides[outer.len()] != 1 {
            return None;
        }
        let [_, tokens @ ..] = outer else { return Some([offset, 0, 0]) };
        match merge_axes(tokens, [&strides[1..]])[..] {
            [] => Some([offset, strides[0], 0]),
            [token] => Some([offset, strides[0], token.strides[0]]),
            _ => None,
        }
    }

    fn table(&self, value: Value) -> View {
        let strides = broadcast_strides(self.shape(value), 3);
        View { value, strides: [0, strides[0], strides[1]], slice: None }
    }
}
