//! The part of a graph that computes some rows of a sweep's targets.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use inkwash_ops::op::{Binary, Conv, Operation};
use inkwash_ops::{Graph, GraphBuilder, Node, NodeKind, TensorType, Value};

use super::sweep::{Sweep, height, is_picture};
use crate::{Error, Result};

/// A picture that wraps around is thought of as repeated downwards, and strips lie in this copy of
/// it. So the rows above them have numbers too.
const MIDDLE_COPY: usize = 1024;

pub(super) struct Strip {
    pub graph: Graph,
    /// What each of its inputs is.
    pub feeds: Vec<Feed>,
    /// Two strips of a sweep have the same graph if they agree in this.
    pub geometry: Vec<usize>,
}

pub(super) enum Feed {
    /// Rows of a value that is kept. Past its last row they go on with its first.
    Rows(Value, Range<usize>),
    /// For each channel, the mean and the reciprocal deviation of this group norm: `[2, channels]`.
    Statistics(Value),
}

impl Strip {
    /// A strip with neighbours on both sides, as far as there is room: none is larger.
    pub(super) fn middle(whole: &Graph, sweep: &Sweep) -> Result<Self> {
        let height = height(whole, sweep.targets[0]);
        let start = height.saturating_sub(sweep.strip_height) / 2;
        Self::new(whole, sweep, start..height.min(start + sweep.strip_height))
    }

    pub(super) fn new(whole: &Graph, sweep: &Sweep, rows: Range<usize>) -> Result<Self> {
        let above = if sweep.wraps { MIDDLE_COPY * height(whole, sweep.targets[0]) } else { 0 };
        let rows = above + rows.start..above + rows.end;
        let mut copier = Copier {
            whole,
            wraps: sweep.wraps,
            builder: GraphBuilder::new(),
            copies: HashMap::new(),
            feeds: Vec::new(),
            geometry: Vec::new(),
        };
        for (value, rows) in needed_rows(whole, sweep, &rows)? {
            let copy = match sweep.sources.contains(&value) {
                true => (copier.feed_rows(value, &rows), rows.start),
                false => copier.in_scope(whole[value].scope(), |c| c.compute(value, &rows))?,
            };
            copier.copies.insert(value, copy);
        }
        for target in &sweep.targets {
            let output = copier.read(*target, &rows);
            copier.builder.output(&target.index().to_string(), output);
        }
        let Copier { builder, feeds, geometry, .. } = copier;
        Ok(Self { graph: builder.finish()?, feeds, geometry })
    }
}

/// The rows of each picture that `rows` of the targets depend on.
fn needed_rows(
    graph: &Graph,
    sweep: &Sweep,
    rows: &Range<usize>,
) -> Result<BTreeMap<Value, Range<usize>>> {
    let mut needed: BTreeMap<_, _> = sweep.targets.iter().map(|&v| (v, rows.clone())).collect();
    for (value, node) in graph.iter().rev().filter(|(value, _)| !sweep.sources.contains(value)) {
        let Some(rows) = needed.get(&value).cloned() else { continue };
        for (i, &operand) in node.operands().iter().enumerate() {
            if is_picture(graph, operand) {
                let read = rows_read(graph, node, i, &rows, sweep.wraps)?;
                let all = needed.entry(operand).or_insert(read.clone());
                *all = all.start.min(read.start)..all.end.max(read.end);
            }
        }
    }
    Ok(needed)
}

/// The rows of a node's operand `i` that make its `rows`.
fn rows_read(
    graph: &Graph,
    node: &Node,
    i: usize,
    rows: &Range<usize>,
    wraps: bool,
) -> Result<Range<usize>> {
    let from = height(graph, node.operands()[i]);
    let &[1, to, _, _, ..] = node.ty().shape() else { return Err(unsplittable(node)) };
    Ok(match node.operation() {
        Some(Operation::Conv(conv)) => reach(graph, node, conv, rows, wraps).0,
        Some(Operation::Pool(pool)) => {
            rows.start * pool.stride[0]..(rows.end - 1) * pool.stride[0] + pool.window[0]
        }
        Some(Operation::Reshape(_) | Operation::Resize(_)) if to.is_multiple_of(from) => {
            rows.start / (to / from)..rows.end.div_ceil(to / from)
        }
        Some(Operation::Reshape(_)) if from.is_multiple_of(to) => {
            rows.start * (from / to)..rows.end * (from / to)
        }
        Some(Operation::Permute(order)) if order.0.starts_with(&[0, 1]) => rows.clone(),
        Some(Operation::Attention(attention)) if !attention.causal && i > 0 => {
            let top = rows.start / to * from;
            top..top + from
        }
        Some(
            Operation::Attention(_)
            | Operation::Binary(_)
            | Operation::Concat(_)
            | Operation::GroupNorm(_)
            | Operation::Linear(_)
            | Operation::Reduce(_)
            | Operation::RmsNorm(_)
            | Operation::Slice(_)
            | Operation::Unary(_),
        ) if from == to => rows.clone(),
        _ => return Err(unsplittable(node)),
    })
}

/// The rows that a convolution reads, and its padding there.
fn reach(
    graph: &Graph,
    node: &Node,
    conv: &Conv,
    rows: &Range<usize>,
    wraps: bool,
) -> (Range<usize>, Conv) {
    let (height, taps) =
        (height(graph, node.operands()[0]), graph[node.operands()[1]].ty().shape()[2]);
    let [top, left, _, right] = conv.padding;
    // Counted in the padded picture.
    let start = rows.start * conv.stride[0];
    let end = (rows.end - 1) * conv.stride[0] + (taps - 1) * conv.dilation[0] + 1;
    if wraps {
        return (start - top..end - top, Conv { padding: [0, left, 0, right], ..*conv });
    }
    let padding = [top.saturating_sub(start), left, end.saturating_sub(top + height), right];
    (start.saturating_sub(top)..end.saturating_sub(top).min(height), Conv { padding, ..*conv })
}

fn unsplittable(node: &Node) -> Error {
    node.error("this cannot be run in strips").into()
}

struct Copier<'a> {
    whole: &'a Graph,
    wraps: bool,
    builder: GraphBuilder,
    /// Each picture's copy, and the row that this starts with.
    copies: HashMap<Value, (Value, usize)>,
    feeds: Vec<Feed>,
    geometry: Vec<usize>,
}

impl Copier<'_> {
    fn in_scope<T>(&mut self, scope: &str, build: impl FnOnce(&mut Self) -> T) -> T {
        let mut builder = std::mem::take(&mut self.builder);
        let result = builder.scoped(scope, |scoped| {
            std::mem::swap(scoped, &mut self.builder);
            let result = build(self);
            std::mem::swap(scoped, &mut self.builder);
            result
        });
        self.builder = builder;
        result
    }

    fn feed(&mut self, feed: Feed, shape: Vec<usize>) -> Value {
        self.geometry.extend(&shape);
        self.feeds.push(feed);
        self.builder.input(&format!("strip.{}", self.feeds.len()), TensorType::f32(shape))
    }

    fn feed_rows(&mut self, value: Value, rows: &Range<usize>) -> Value {
        let mut shape = self.whole[value].ty().shape().to_vec();
        shape[1] = rows.len();
        self.feed(Feed::Rows(value, rows.clone()), shape)
    }

    /// Exactly these rows of a picture that has been copied.
    fn read(&mut self, picture: Value, rows: &Range<usize>) -> Value {
        let (copy, first) = self.copies[&picture];
        self.geometry.extend([rows.start - first, rows.len()]);
        if self.builder.shape(copy).get(1) == Some(&rows.len()) {
            return copy;
        }
        self.builder.slice(copy, 1, rows.start - first..rows.end - first)
    }

    /// At least these rows of `value`, and the row that they start with.
    fn compute(&mut self, value: Value, rows: &Range<usize>) -> Result<(Value, usize)> {
        let (whole, mut operands) = (self.whole, Vec::new());
        let node = &whole[value];
        for (i, &operand) in node.operands().iter().enumerate() {
            operands.push(match is_picture(whole, operand) {
                true => self.read(operand, &rows_read(whole, node, i, rows, self.wraps)?),
                false => self.copy_whole(operand)?,
            });
        }
        let copy = match node.operation().ok_or_else(|| unsplittable(node))? {
            Operation::Conv(conv) => {
                let (_, conv) = reach(whole, node, conv, rows, self.wraps);
                self.geometry.extend(conv.padding);
                self.builder.apply(conv, &operands)
            }
            operation @ (Operation::Reshape(_) | Operation::Resize(_)) => {
                let (from, mut shape) =
                    (height(whole, node.operands()[0]), node.ty().shape().to_vec());
                let read = rows_read(whole, node, 0, rows, self.wraps)?;
                let [first, count] = [read.start, read.len()].map(|rows| rows * shape[1] / from);
                shape[1] = count;
                let copy = match operation {
                    Operation::Resize(_) => self.builder.resize(operands[0], count, shape[2]),
                    _ => self.builder.reshape(operands[0], &shape),
                };
                return Ok((copy, first));
            }
            Operation::GroupNorm(_) => self.normalise(value, &operands),
            operation => self.builder.apply(operation.clone(), &operands),
        };
        Ok((copy, rows.start))
    }

    /// A value that is no picture, and so is the same for every strip.
    fn copy_whole(&mut self, value: Value) -> Result<Value> {
        let node = &self.whole[value];
        Ok(match node.kind() {
            NodeKind::Parameter(name) => self.builder.parameter(name, node.ty().shape()),
            NodeKind::Constant(tensor) => self.builder.constant((**tensor).clone()),
            NodeKind::Op(operation) => {
                let operands = node.operands().iter().map(|&operand| self.copy_whole(operand));
                let operands = operands.collect::<Result<Vec<_>>>()?;
                self.builder.apply(operation.clone(), &operands)
            }
            _ => return Err(unsplittable(node)),
        })
    }

    /// A group norm whose statistics are given.
    fn normalise(&mut self, norm: Value, operands: &[Value]) -> Value {
        let statistics =
            self.feed(Feed::Statistics(norm), vec![2, self.whole[norm].ty().channels()]);
        let (net, [x, gain, shift]) = (&mut self.builder, [0, 1, 2].map(|i| operands[i]));
        let [mean, reciprocal] = [0, 1].map(|row| net.slice(statistics, 0, row..row + 1));
        let factor = net.mul(reciprocal, gain);
        let scaled_mean = net.mul(mean, factor);
        let offset = net.apply(Binary::Sub, &[shift, scaled_mean]);
        let x = net.mul(x, factor);
        net.add(x, offset)
    }
}
