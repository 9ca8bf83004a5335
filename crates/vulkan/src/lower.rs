//! Turns a graph's steps into calls.

mod elementwise;
mod norm;
mod product;
mod spatial;

use std::collections::HashMap;

use inkwash_ops::fusion::{self, Fusion, StepKind};
use inkwash_ops::op::Operation;
use inkwash_ops::plan::storage_of;
use inkwash_ops::{CompileOptions, Graph, NodeKind, Result, Value};

use crate::call::{Call, Id, Shader};
use crate::program::{Action, Origin, Program, Slot, Step};
use crate::storage::Kind;
use crate::store::Key;
use crate::tiles::Tiler;

pub(crate) struct Lowering<'a> {
    tiler: &'a Tiler,
    graph: &'a Graph,
    /// How the graph's real values are stored.
    real: Kind,
    ids: HashMap<Value, Id>,
    program: Program,
}

/// A norm or a concatenation inside a product would be computed again for every tap and tile.
/// Projections need no joining: with no barrier between them, they run side by side.
const FUSIONS: &[Fusion] = {
    use Fusion::{Activation, Geglu, NormSilu, PictureBias, Residual, Upsample};
    &[NormSilu, Upsample, PictureBias, Residual, Activation, Geglu]
};

impl<'a> Lowering<'a> {
    pub(crate) fn new(tiler: &'a Tiler, graph: &'a Graph, real: Kind) -> Self {
        Self { tiler, graph, real, ids: HashMap::new(), program: Program::default() }
    }

    /// The program, with no memory planned yet.
    pub(crate) fn run(mut self, options: CompileOptions) -> Result<Program> {
        let graph = self.graph;
        for step in fusion::fuse(graph, if options.fuses() { FUSIONS } else { &[] }) {
            let action = match &step.kind {
                StepKind::Product(product) => Action::Calls(self.layers(product)?),
                StepKind::GroupNorm { source, output } => {
                    Action::Calls(self.group_norm(source, *output))
                }
                StepKind::Single(value) => self.single(*value)?,
            };
            self.program.steps.push(Step { launch: step.launch(graph), action });
        }
        self.program.outputs = graph.outputs().iter().map(|slot| self.id(slot.value())).collect();
        Ok(self.program)
    }

    fn single(&mut self, value: Value) -> Result<Action> {
        let node = &self.graph[value];
        let operation = node.operation().ok_or_else(|| node.error("it has no op"))?;
        #[deny(clippy::wildcard_enum_match_arm, reason = "a new op must be answered here")]
        Ok(Action::Calls(match operation {
            Operation::Attention(attention) => vec![self.attention(*attention, value)],
            Operation::Binary(op) => self.map(value, (elementwise::binary(*op), 0.0)),
            Operation::Compare(op) => self.map(value, (elementwise::compare(*op), 0.0)),
            Operation::Unary(op) => self.map(value, elementwise::unary(*op)),
            Operation::Cast(_) => self.cast(value),
            Operation::Concat(concat) => self.concat(concat.axis, value),
            Operation::Slice(slice) => self.slice(*slice, value),
            Operation::Permute(permute) => self.permute(permute, value),
            Operation::Gather(_) => vec![self.gather(value)],
            Operation::LayerNorm(norm) => vec![self.rows(value, norm.epsilon)],
            Operation::Softmax(_) => vec![self.rows(value, 0.0)],
            Operation::MatMul(_) => self.matmul(value),
            Operation::Pool(pool) => vec![self.pool(*pool, value)],
            Operation::Reduce(reduce) => self.reduce(*reduce, value),
            Operation::Resize(_) => vec![self.resize(value)?],
            Operation::GaussianBlur(blur) => self.blur(*blur, value)?,
            Operation::DistanceTransform(op) => self.distance(op.threshold, value),
            Operation::Custom(_)
            | Operation::GroupedAttention(_)
            | Operation::RmsNorm(_)
            | Operation::Rotary(_) => return Ok(self.on_host(value)),
            Operation::Conv(_)
            | Operation::Linear(_)
            | Operation::GroupNorm(_)
            | Operation::Reshape(_) => {
                return Err(node.error("the fusion pass left it by itself"));
            }
            _ => return Ok(self.on_host(value)),
        }))
    }

    fn on_host(&mut self, value: Value) -> Action {
        let values = [value].into_iter().chain(self.graph[value].operands().iter().copied());
        Action::Host(value, values.map(|value| self.id(value)).collect())
    }

    /// The slot that holds a value, in the graph's own precision.
    fn id(&mut self, value: Value) -> Id {
        let value = storage_of(self.graph, value);
        if let Some(&id) = self.ids.get(&value) {
            return id;
        }
        let node = &self.graph[value];
        let (kind, elements) = (self.real.or_index(node.ty().dtype()), node.ty().elements());
        let origin = match node.kind() {
            NodeKind::Parameter(name) => Origin::Parameter(Key {
                name: name.clone(),
                elements,
                kind: Some(kind),
                kernel: None,
            }),
            NodeKind::Constant(tensor) => Origin::Constant(tensor.clone()),
            NodeKind::Input(_) | NodeKind::Op(_) => Origin::Scratch(Vec::new()),
        };
        let id = self.add(kind, elements, origin);
        if let NodeKind::Input(position) = node.kind() {
            self.program.inputs.push((*position, id));
        }
        self.ids.insert(value, id);
        id
    }

    /// The slots of a node's result and then of its operands, and none after those.
    fn ids<const N: usize>(&mut self, value: Value) -> [Option<Id>; N] {
        let mut values = [value].into_iter().chain(self.graph[value].operands().iter().copied());
        [(); N].map(|()| values.next().map(|value| self.id(value)))
    }

    fn temporary(&mut self, kind: Kind, elements: usize) -> Id {
        self.add(kind, elements, Origin::Scratch(Vec::new()))
    }

    fn add(&mut self, kind: Kind, elements: usize, origin: Origin) -> Id {
        self.program.slots.push(Slot { kind, elements, origin });
        Id(self.program.slots.len() - 1)
    }

    fn shape(&self, value: Value) -> &'a [usize] {
        self.graph[value].ty().shape()
    }

    fn operand(&self, value: Value, position: usize) -> Value {
        self.graph[value].operands()[position]
    }

    /// A call over so many elements, which come in contiguous runs of this length.
    fn call(&self, shader: Shader, elements: usize, run: usize) -> Call {
        Call::over(shader, self.real, elements, run.is_multiple_of(4))
    }
}

/// The elements before, along and after an axis.
fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}
