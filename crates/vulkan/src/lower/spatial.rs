//! Ops that look around each position: pools and reductions, resizing, blur and distances.

use std::sync::Arc;

use inkwash_ops::op::{Binary, GaussianBlur, Pool, Reduce, Reduction};
use inkwash_ops::{Result, Tensor, Value};

use super::context::{Lowering, around};
use super::elementwise::binary;
use crate::call::{Call, Id, shader};
use crate::program::Origin;
use crate::storage::Kind;

/// The most elements that one invocation reduces. A longer axis takes several passes.
const MAX_RUN: usize = 256;

impl Lowering<'_> {
    pub(super) fn pool(&mut self, pool: Pool, value: Value) -> Call {
        let (ids, shapes) =
            (self.ids(value), [self.operand(value, 0), value].map(|v| self.shape(v)));
        self.windows(pool, ids, shapes, pool.window[0] * pool.window[1])
    }

    pub(super) fn reduce(&mut self, Reduce { reduction, axis }: Reduce, value: Value) -> Vec<Call> {
        let [outer, members, inner] = around(self.shape(self.operand(value, 0)), axis);
        let ([result, mut source], mut length) = (self.ids(value), members);
        let pool = Pool { reduction, window: [MAX_RUN, 1], stride: [MAX_RUN, 1] };
        let mut calls = Vec::new();
        loop {
            let left = length.div_ceil(MAX_RUN);
            let shapes = [&[outer, length, 1, inner][..], &[outer, left, 1, inner]];
            if left == 1 {
                calls.push(self.windows(pool, [result, source], shapes, members));
                return calls;
            }
            let partial = Some(self.temporary(Kind::F32, outer * left * inner));
            calls.push(self.windows(pool, [partial, source], shapes, 1));
            (source, length) = (partial, left);
        }
    }

    /// A mean is divided by `members`.
    fn windows(
        &self,
        pool: Pool,
        ids: [Option<Id>; 2],
        [from, to]: [&[usize]; 2],
        members: usize,
    ) -> Call {
        let (combine, divisor) = match pool.reduction {
            Reduction::Sum => (Binary::Add, 1),
            Reduction::Mean => (Binary::Add, members),
            Reduction::Min => (Binary::Min, 1),
            Reduction::Max => (Binary::Max, 1),
        };
        self.call(shader!("pool"), to.iter().product(), to[3])
            .reading(pool.window[0].min(from[1]) * pool.window[1])
            .operands(ids)
            .words([from[1], from[2], to[1], to[2], to[3]])
            .words(pool.window.into_iter().chain(pool.stride).chain([binary(combine)]))
            .float(divisor as f32)
    }

    pub(super) fn resize(&mut self, value: Value) -> Result<Call> {
        let (from, to) = (self.shape(self.operand(value, 0)), self.shape(value));
        if [1, 2].into_iter().any(|axis| from[axis].saturating_mul(to[axis]) > u32::MAX as usize) {
            return Err(self.graph[value]
                .error("on Vulkan, a side's old length times its new one must be under 2³²"));
        }
        let call = self.call(shader!("resize"), to.iter().product(), to[3]);
        Ok(call.operands(self.ids::<2>(value)).words([from[1], from[2], to[1], to[2], to[3]]))
    }

    pub(super) fn blur(&mut self, blur: GaussianBlur, value: Value) -> Result<Vec<Call>> {
        let (shape, elements) = (self.shape(value), self.graph[value].ty().elements());
        let weights: Vec<_> = blur.taps().into_iter().map(|tap| tap as f32).collect();
        let constant = Origin::Constant(Arc::new(Tensor::from_f32(&[weights.len()], &weights)?));
        let taps = Some(self.add(Kind::F32, weights.len(), constant));
        let ([target, source], across) =
            (self.ids(value), Some(self.temporary(Kind::F32, elements)));
        let pass = |to, from, side, stride| {
            let call = self.call(shader!("blur"), elements, stride).reading(weights.len());
            call.operands([to, from, taps]).words([side, stride, blur.radius])
        };
        Ok(vec![pass(across, source, shape[2], 1), pass(target, across, shape[1], shape[2])])
    }

    pub(super) fn distance(&mut self, threshold: f32, value: Value) -> Vec<Call> {
        let ([maps, height, width], elements) =
            (around(self.shape(value), 1), self.graph[value].ty().elements());
        let ([target, source], squares) =
            (self.ids(value), Some(self.temporary(Kind::I32, elements)));
        let pass = |along_rows: bool, count, ids: [Option<Id>; 2]| {
            let call = self.call(shader!("distance"), count, 1).specialise([along_rows.into()]);
            call.operands(ids).words([height, width]).float(threshold)
        };
        // Far from any line a pixel reads its whole row, but from the cache.
        vec![
            pass(false, maps * width, [squares, source]).reading(2 * height),
            pass(true, elements, [target, squares]).reading(width.div_ceil(8)),
        ]
    }
}
