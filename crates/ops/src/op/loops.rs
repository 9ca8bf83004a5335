//! Loops that the ops' f64 evaluations share.

/// The elements before, along and after an axis.
pub(super) fn around_axis(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

/// Every index of a shape, in row-major order.
pub(super) fn indices<const N: usize>(shape: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = [0; N];
        for axis in (0..N).rev() {
            (index[axis], flat) = (flat % shape[axis], flat / shape[axis]);
        }
        index
    })
}

/// For each element of `shape` in row-major order, its offset under `strides`.
pub(super) fn strided_offsets(shape: &[usize], strides: Vec<usize>) -> impl Iterator<Item = usize> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut offset = 0;
        for (length, stride) in shape.iter().zip(&strides).rev() {
            offset += flat % length * stride;
            flat /= length;
        }
        offset
    })
}

/// The strides of a dense row-major value.
pub(super) fn dense_strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
