//! Functions of elements, and the ops that only move them. The numbers of the functions are those
//! in `shaders/math.glsl`.

use inkwash_ops::op::{Binary, Compare, Permute, Slice, Unary, broadcast_strides};
use inkwash_ops::{NodeKind, Value};

use super::context::{Lowering, around};
use crate::call::{Call, shader};
use crate::layout::{Key, Layout, Role};
use crate::program::{Action, Origin};
use crate::storage::Kind;
use crate::walk::Walk;

pub(super) const IDENTITY: usize = 0;
pub(super) const GEGLU: usize = 13;

/// With its parameter.
pub(super) fn unary(function: Unary) -> (usize, f32) {
    match function {
        Unary::Abs => (1, 0.0),
        Unary::Sqrt => (2, 0.0),
        Unary::Exp => (3, 0.0),
        Unary::Sigmoid => (4, 1.0),
        Unary::Tanh => (5, 2.0),
        Unary::Silu => (6, 1.0),
        Unary::GeluErf => (7, 0.0),
        Unary::GeluTanh => (8, 0.0),
        Unary::GeluQuick => (9, 1.702),
        Unary::Relu => (10, 0.0),
        Unary::LeakyRelu(slope) => (11, slope),
        Unary::Scale(factor) => (12, factor),
    }
}

pub(super) fn binary(function: Binary) -> usize {
    match function {
        Binary::Add => 16,
        Binary::Sub => 17,
        Binary::Mul => 18,
        Binary::Div => 19,
        Binary::Min => 20,
        Binary::Max => 21,
    }
}

pub(super) fn compare(function: Compare) -> usize {
    match function {
        Compare::Equal => 22,
        Compare::Greater => 23,
        Compare::GreaterOrEqual => 24,
    }
}

impl Lowering<'_> {
    pub(super) fn map(&mut self, value: Value, function: (usize, f32)) -> Vec<Call> {
        let (shape, operands) = (self.shape(value), self.graph[value].operands());
        let [first, second] = [operands[0], operands[operands.len() - 1]]
            .map(|operand| broadcast_strides(self.shape(operand), shape.len()));
        Walk::new(shape, [&first, &second]).map(self.real, self.ids(value), function)
    }

    pub(super) fn cast(&mut self, value: Value) -> Vec<Call> {
        self.copy(&Walk::dense(self.graph[value].ty().elements()), self.operand(value, 0), value)
    }

    pub(super) fn concat(&mut self, axis: usize, value: Value) -> Vec<Call> {
        let [outer, length, inner] = around(self.shape(value), axis);
        let (mut calls, mut start) = (Vec::new(), 0);
        for &part in self.graph[value].operands() {
            let run = self.shape(part)[axis] * inner;
            let walk = Walk::new(&[outer, run], [&[run, 1], &[length * inner, 1]]).at([0, start]);
            calls.extend(self.copy(&walk, part, value));
            start += run;
        }
        calls
    }

    pub(super) fn slice(&mut self, slice: Slice, value: Value) -> Vec<Call> {
        let source = self.operand(value, 0);
        let [outer, length, inner] = around(self.shape(source), slice.axis);
        let run = (slice.end - slice.start) * inner;
        let walk = Walk::new(&[outer, run], [&[length * inner, 1], &[run, 1]]);
        self.copy(&walk.at([slice.start * inner, 0]), source, value)
    }

    pub(super) fn permute(&mut self, permute: &Permute, value: Value) -> Vec<Call> {
        let (source, shape) = (self.operand(value, 0), self.shape(value));
        let strides = [permute.strides(self.shape(source)), broadcast_strides(shape, shape.len())];
        self.copy(&Walk::new(shape, [&strides[0], &strides[1]]), source, value)
    }

    pub(super) fn gather(&mut self, value: Value) -> Action {
        let (table, elements) = (self.operand(value, 0), self.graph[value].ty().elements());
        let [_, rows, width] = around(self.shape(table), 0);
        let indices = self.id(self.operand(value, 1));
        self.program.gathers.push((value, indices));
        // A prompt needs a few rows of a token table, which can take a gigabyte.
        if let NodeKind::Parameter(name) = self.graph[table].kind()
            && rows * width > elements
        {
            let layout = Layout { role: Role::Table, ..Layout::plain(self.real) };
            let origin = Origin::Source(Key::new(name, rows * width, layout));
            let table = self.add(self.real, rows * width, origin);
            let wide = self.temporary(Kind::F32, elements);
            return Action::Lookup([self.id(value), wide, table, indices]);
        }
        let call = self.call(shader!("gather"), elements, width);
        Action::Calls(vec![call.operands(self.ids::<3>(value)).words([rows, width])])
    }

    fn copy(&mut self, walk: &Walk, source: Value, target: Value) -> Vec<Call> {
        walk.copy(Some(self.id(source)), self.id(target))
    }
}
