//! The program that is being built, and the slots of its values.

use std::collections::HashMap;

use inkwash_ops::plan::storage_of;
use inkwash_ops::{Graph, NodeKind, Value};

use crate::call::{Call, Id, Shader};
use crate::program::{Origin, Program, Slot};
use crate::storage::Kind;
use crate::tiles::Tiler;
use crate::weights::{Key, Layout};

pub(super) struct Lowering<'a> {
    pub tiler: &'a Tiler,
    pub graph: &'a Graph,
    /// How the graph's real values are stored.
    pub real: Kind,
    pub program: Program,
    ids: HashMap<Value, Id>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(tiler: &'a Tiler, graph: &'a Graph, real: Kind) -> Self {
        Self { tiler, graph, real, program: Program::default(), ids: HashMap::new() }
    }

    /// The slot that holds a value, in the graph's own precision.
    pub(super) fn id(&mut self, value: Value) -> Id {
        let value = storage_of(self.graph, value);
        if let Some(&id) = self.ids.get(&value) {
            return id;
        }
        let node = &self.graph[value];
        let (kind, elements) = (self.real.or_index(node.ty().dtype()), node.ty().elements());
        let origin = match node.kind() {
            NodeKind::Parameter(name) => {
                let layout = Layout { kind: Some(kind), kernel: None };
                Origin::Parameter(Key::new(name, elements, layout))
            }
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
    pub(super) fn ids<const N: usize>(&mut self, value: Value) -> [Option<Id>; N] {
        let mut values = [value].into_iter().chain(self.graph[value].operands().iter().copied());
        [(); N].map(|()| values.next().map(|value| self.id(value)))
    }

    pub(super) fn temporary(&mut self, kind: Kind, elements: usize) -> Id {
        self.add(kind, elements, Origin::Scratch(Vec::new()))
    }

    pub(super) fn add(&mut self, kind: Kind, elements: usize, origin: Origin) -> Id {
        self.program.slots.push(Slot { kind, elements, origin });
        Id(self.program.slots.len() - 1)
    }

    pub(super) fn shape(&self, value: Value) -> &'a [usize] {
        self.graph[value].ty().shape()
    }

    pub(super) fn operand(&self, value: Value, position: usize) -> Value {
        self.graph[value].operands()[position]
    }

    /// A call over so many elements, which come in contiguous runs of this length.
    pub(super) fn call(&self, shader: Shader, elements: usize, run: usize) -> Call {
        Call::over(shader, self.real, elements, run.is_multiple_of(4))
    }
}

/// The elements before, along and after an axis.
pub(super) fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}
