//! Element-wise ops, reductions and the ops of line art. The numbers are the kernels' enums.

use inkwash_cuda_sys::Element;
use inkwash_ops::DType;
use inkwash_ops::op::{
    Binary, Compare, DistanceTransform, GaussianBlur, Pool, Reduce, Reduction, Unary,
    broadcast_strides,
};

use super::context::{Lowering, Single, arguments, over};
use super::layout::{dense, walk};
use crate::error::Result;
use crate::kernel::{Kernel, Name, WARP};
use crate::program::{KernelCall, Region};

pub(super) fn arithmetic(op: Binary) -> usize {
    match op {
        Binary::Add => 0,
        Binary::Sub => 1,
        Binary::Mul => 2,
        Binary::Div => 3,
        Binary::Min => 4,
        Binary::Max => 5,
    }
}

pub(super) fn comparison(op: Compare) -> usize {
    match op {
        Compare::Equal => 6,
        Compare::Greater => 7,
        Compare::GreaterOrEqual => 8,
    }
}

pub(super) fn function(function: Unary) -> (usize, f32) {
    match function {
        Unary::Abs => (1, 0.0),
        Unary::Sqrt => (2, 0.0),
        Unary::Exp => (3, 0.0),
        Unary::Sigmoid => (4, 0.0),
        Unary::Tanh => (5, 0.0),
        Unary::Silu => (6, 0.0),
        Unary::GeluErf => (7, 0.0),
        Unary::GeluTanh => (8, 0.0),
        Unary::GeluQuick => (9, 0.0),
        Unary::Relu => (10, 0.0),
        Unary::LeakyRelu(slope) => (11, slope),
        Unary::Scale(factor) => (12, factor),
    }
}

fn reduction(reduction: Reduction) -> usize {
    match reduction {
        Reduction::Sum => 0,
        Reduction::Mean => 1,
        Reduction::Min => 2,
        Reduction::Max => 3,
    }
}

/// What `finish.cu` does to each element, in this order.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Finish {
    pub bias: Option<Region>,
    pub picture_bias: Option<Region>,
    pub residual: Option<Region>,
    pub function: Option<Unary>,
}

impl Finish {
    /// Over `[pictures, pixels, channels]`. No input means zeros.
    pub(super) fn call(
        self,
        real: Element,
        [pictures, pixels, channels]: [usize; 3],
        input: Option<Region>,
        result: Region,
    ) -> KernelCall {
        let kernel = Kernel::widest(Name::Finish, real, &[channels]);
        let pixel = channels / kernel.width();
        let (count, (function, factor)) =
            (pictures * pixels * pixel, self.function.map_or((0, 0.0), function));
        let mut arguments = arguments![input, result, self.bias, self.picture_bias, self.residual];
        arguments.extend(arguments![count, pixel, pixels * pixel, function, factor]);
        over(count, kernel, arguments)
    }
}

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: Single<'_>, function: Unary) {
        let finish = Finish { function: Some(function), ..Finish::default() };
        let shape = [1, 1, self.elements(op.value)];
        self.push(finish.call(self.target.real, shape, Some(op.regions[0]), op.result()));
    }

    pub(super) fn binary(&mut self, op: Single<'_>, operator: usize) -> Result<()> {
        let shape = self.shape(op.value);
        let strides = [0, 1].map(|i| broadcast_strides(self.shape(op.operands[i]), shape.len()));
        let [left, right] = [0, 1].map(|i| (op.regions[i], &strides[i][..]));
        let (kernel, count, walk) = walk(Name::Binary, self.target.real, shape, [left, right])?;
        self.push(over(count, kernel, arguments![left.0, right.0, op.result(), walk, operator]));
        Ok(())
    }

    pub(super) fn cast(&mut self, op: Single<'_>) -> Result<()> {
        let [from, to] = [op.operands[0], op.value].map(|value| self.graph[value].ty().dtype());
        if from == to {
            return self.copy_result(op, (op.regions[0], &dense(self.shape(op.value))));
        }
        let (count, to_indices) = (self.elements(op.value), usize::from(to == DType::I32));
        let arguments =
            arguments![op.regions[1 - to_indices], op.regions[to_indices], count, to_indices];
        self.push(over(count, Kernel::scalar(Name::Cast, self.target.real), arguments));
        Ok(())
    }

    pub(super) fn pool(&mut self, op: Single<'_>, pool: &Pool) {
        let (from, to) = (self.shape(op.operands[0]), self.shape(op.value));
        let windows = [&from[1..3], &to[1..3], &pool.window, &pool.stride, &to[3..]].concat();
        self.windows(op, pool.reduction, &windows);
    }

    pub(super) fn reduce(&mut self, op: Single<'_>, reduce: &Reduce) {
        let from = self.shape(op.operands[0]);
        let (length, inner) = (from[reduce.axis], from[reduce.axis + 1..].iter().product());
        self.windows(op, reduce.reduction, &[length, 1, 1, 1, length, 1, 1, 1, inner]);
    }

    /// `windows` is the kernel's `Windows`.
    fn windows(&mut self, op: Single<'_>, how: Reduction, windows: &[usize]) {
        let count = self.elements(op.value);
        let lanes = if windows[4] * windows[5] >= 2 * WARP { WARP } else { 1 };
        let arguments =
            arguments![op.regions[0], op.result(), count, windows, reduction(how), lanes];
        self.push(over(count * lanes, Kernel::scalar(Name::Pool, self.target.real), arguments));
    }

    pub(super) fn blur(&mut self, op: Single<'_>, blur: &GaussianBlur) {
        let (shape, count) = (self.shape(op.value), self.elements(op.value));
        let taps = blur.taps().into_iter().flat_map(|tap| (tap as f32).to_le_bytes());
        let (taps, halfway) =
            (self.constant(taps.collect()), self.scratch(count * size_of::<f32>()));
        for (pass, [length, stride]) in
            [[shape[2], 1], [shape[1], shape[2]]].into_iter().enumerate()
        {
            let reals = op.regions[pass];
            let arguments =
                arguments![reals, halfway, taps, count, length, stride, blur.radius, pass];
            self.push(over(count, Kernel::scalar(Name::Blur, self.target.real), arguments));
        }
    }

    pub(super) fn distance(&mut self, op: Single<'_>, distance: &DistanceTransform) {
        let (shape, count) = (self.shape(op.value), self.elements(op.value));
        let (squares, columns) = (self.scratch(count * size_of::<u32>()), count / shape[1]);
        let [down, across] = [Name::DistanceDown, Name::DistanceAcross]
            .map(|name| Kernel::scalar(name, self.target.real));
        let arguments =
            arguments![op.regions[0], squares, columns, shape[1], shape[2], distance.threshold];
        self.push(over(columns, down, arguments));
        self.push(over(count, across, arguments![squares, op.result(), count, shape[2]]));
    }
}
