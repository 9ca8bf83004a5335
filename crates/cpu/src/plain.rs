//! The ops that memory bounds, as plain loops over the rows of their output.

use inkwash_linalg::{Context, Result};
use inkwash_ops::DType;
use inkwash_ops::op::{Binary, Compare, Permute, Pool, Reduce, Resize, Slice, broadcast_strides};
use inkwash_ops::strides::{Axis, merge_axes, offsets};

use crate::values;

#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub shape: &'a [usize],
    pub values: &'a [f32],
}

fn each_row(
    context: &mut Context,
    output: &mut [f32],
    width: usize,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Result<()> {
    context.for_rows(output, width, |first, rows| {
        (first..).zip(rows.chunks_exact_mut(width)).for_each(|(index, row)| fill(index, row));
    })
}

/// Calls `fill` with the row and the first column of each piece of a row. Threads can share a row,
/// which matters when it is a whole sequence of tokens.
fn each_piece(
    context: &mut Context,
    output: &mut [f32],
    width: usize,
    fill: impl Fn([usize; 2], &mut [f32]) + Sync,
) -> Result<()> {
    context.for_rows(output, 1, |start, mut rest| {
        let (mut row, mut column) = (start / width, start % width);
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at_mut(rest.len().min(width - column));
            fill([row, column], piece);
            (row, column) = (row + 1, 0);
        }
    })
}

/// Walks a dense output while following `N` operands by their strides.
struct Walk<const N: usize> {
    /// Each axis but the innermost, from the inside out.
    outer: Vec<Axis<N>>,
    width: usize,
    steps: [usize; N],
}

impl<const N: usize> Walk<N> {
    fn new(shape: &[usize], strides: [Vec<usize>; N]) -> Self {
        let mut outer = merge_axes(shape, strides.each_ref().map(Vec::as_slice));
        let inner = if outer.is_empty() { Axis::new(1, [0; N]) } else { outer.remove(0) };
        Self { outer, width: inner.length, steps: inner.strides }
    }

    /// Calls `fill` with each operand's offset for each run of the output that lies within a row.
    fn run(
        &self,
        context: &mut Context,
        output: &mut [f32],
        fill: impl Fn([usize; N], &mut [f32]) + Sync,
    ) -> Result<()> {
        each_piece(context, output, self.width, |[row, column], run| {
            fill(offsets(&self.outer, row, self.steps.map(|step| step * column)), run);
        })
    }
}

fn zip(
    context: &mut Context,
    [a, b]: [Operand<'_>; 2],
    shape: &[usize],
    output: &mut [f32],
    f: impl Fn(f64, f64) -> f64 + Sync,
) -> Result<()> {
    // One f64 operation, rounded, is the f32 operation, and the compiler knows it.
    let f = |a: f32, b: f32| f(a.into(), b.into()) as f32;
    let walk =
        Walk::new(shape, [a, b].map(|operand| broadcast_strides(operand.shape, shape.len())));
    walk.run(context, output, |[i, j], run| {
        let (a, b) = (&a.values[i..], &b.values[j..]);
        match walk.steps {
            [0, 0] => run.fill(f(a[0], b[0])),
            [0, _] => run.iter_mut().zip(b).for_each(|(result, &b)| *result = f(a[0], b)),
            [_, 0] => run.iter_mut().zip(a).for_each(|(result, &a)| *result = f(a, b[0])),
            _ => run.iter_mut().zip(a).zip(b).for_each(|((result, &a), &b)| *result = f(a, b)),
        }
    })
}

/// Compiles the loop once for each variant, so that it has no branch.
macro_rules! zip_for {
    ($name:ident, $kind:ident: $($variant:ident),*) => {
        pub(crate) fn $name(context: &mut Context, op: $kind, operands: [Operand<'_>; 2], shape: &[usize], output: &mut [f32]) -> Result<()> {
            match op {
                $($kind::$variant => zip(context, operands, shape, output, |a, b| $kind::$variant.apply(a, b)),)*
            }
        }
    };
}

zip_for!(binary, Binary: Add, Sub, Mul, Div, Min, Max);
zip_for!(compare, Compare: Equal, Greater, GreaterOrEqual);

pub(crate) fn cast(
    context: &mut Context,
    from: DType,
    to: DType,
    input: &[f32],
    output: &mut [f32],
) -> Result<()> {
    each_row(context, output, 1, |index, result| {
        result[0] = match (from, to) {
            (DType::F32, DType::I32) => values::stored_index(input[index] as i32),
            (DType::I32, DType::F32) => values::index(input[index]) as f32,
            (DType::F32, DType::F32) | (DType::I32, DType::I32) => input[index],
        }
    })
}

/// Each part has `rows` runs, one for each position before the axis.
pub(crate) fn concat(
    context: &mut Context,
    parts: &[&[f32]],
    rows: usize,
    output: &mut [f32],
) -> Result<()> {
    each_piece(context, output, output.len() / rows, |[row, mut skip], mut rest| {
        for part in parts {
            let length = part.len() / rows;
            let source = &part[row * length..][skip.min(length)..length];
            let target;
            (target, rest) = rest.split_at_mut(source.len().min(rest.len()));
            target.copy_from_slice(&source[..target.len()]);
            skip = skip.saturating_sub(length);
        }
    })
}

pub(crate) fn slice(
    context: &mut Context,
    op: Slice,
    input: Operand<'_>,
    output: &mut [f32],
) -> Result<()> {
    let inner: usize = input.shape[op.axis + 1..].iter().product();
    each_piece(context, output, (op.end - op.start) * inner, |[row, column], piece| {
        let start = (row * input.shape[op.axis] + op.start) * inner + column;
        piece.copy_from_slice(&input.values[start..][..piece.len()]);
    })
}

pub(crate) fn permute(
    context: &mut Context,
    op: &Permute,
    input: Operand<'_>,
    shape: &[usize],
    output: &mut [f32],
) -> Result<()> {
    let walk = Walk::new(shape, [op.strides(input.shape)]);
    walk.run(context, output, |[offset], run| {
        if walk.steps == [1] {
            return run.copy_from_slice(&input.values[offset..][..run.len()]);
        }
        let values = input.values[offset..].iter().step_by(walk.steps[0].max(1));
        run.iter_mut().zip(values).for_each(|(result, value)| *result = *value);
    })
}

pub(crate) fn reduce(
    context: &mut Context,
    op: Reduce,
    input: Operand<'_>,
    output: &mut [f32],
) -> Result<()> {
    let (length, inner) =
        (input.shape[op.axis], input.shape[op.axis + 1..].iter().product::<usize>());
    each_row(context, output, 1, |index, result| {
        let values =
            input.values[index / inner * length * inner + index % inner..].iter().step_by(inner);
        result[0] = op.reduction.apply(values.take(length).map(|&value| value.into())) as f32;
    })
}

pub(crate) fn pool(
    context: &mut Context,
    op: Pool,
    input: Operand<'_>,
    shape: &[usize],
    output: &mut [f32],
) -> Result<()> {
    let (height, width, channels) = (input.shape[1], input.shape[2], input.shape[3]);
    each_row(context, output, channels, |pixel, results| {
        let (row, x) = (pixel / shape[2], pixel % shape[2]);
        let corner =
            (row / shape[1] * height + row % shape[1] * op.stride[0]) * width + x * op.stride[1];
        for (channel, result) in results.iter_mut().enumerate() {
            let window = (0..op.window[0])
                .flat_map(|i| (0..op.window[1]).map(move |j| corner + i * width + j));
            *result = op
                .reduction
                .apply(window.map(|pixel| input.values[pixel * channels + channel].into()))
                as f32;
        }
    })
}

pub(crate) fn resize(
    context: &mut Context,
    op: Resize,
    input: Operand<'_>,
    output: &mut [f32],
) -> Result<()> {
    let (height, width, channels) = (input.shape[1], input.shape[2], input.shape[3]);
    each_row(context, output, op.width * channels, |index, row| {
        let source_row =
            index / op.height * height + Resize::source(index % op.height, height, op.height);
        for (x, pixel) in row.chunks_exact_mut(channels).enumerate() {
            let source = source_row * width + Resize::source(x, width, op.width);
            pixel.copy_from_slice(&input.values[source * channels..][..channels]);
        }
    })
}
