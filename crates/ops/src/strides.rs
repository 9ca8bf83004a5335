//! Strided loops, as broadcasts, permutations and slices need them.

/// One axis of a loop over `N` operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Axis<const N: usize> {
    /// The number of positions.
    pub length: usize,
    /// Each operand's elements from one position to the next.
    pub strides: [usize; N],
}

impl<const N: usize> Axis<N> {
    /// An axis with these fields.
    pub fn new(length: usize, strides: [usize; N]) -> Self {
        Self { length, strides }
    }
}

/// The fewest axes that visit `shape` in row-major order, the innermost first.
///
/// `strides` are each operand's, with the outermost axis first like `shape`; a missing one is 0.
/// Neighbours are merged where every operand runs straight through both. Axes of length 1 are left
/// out, so a single element has none.
pub fn merge_axes<const N: usize>(shape: &[usize], strides: [&[usize]; N]) -> Vec<Axis<N>> {
    let mut axes: Vec<Axis<N>> = Vec::new();
    for (axis, &length) in shape.iter().enumerate().rev().filter(|(_, length)| **length != 1) {
        let strides = strides.map(|strides| strides.get(axis).copied().unwrap_or(0));
        match axes.last_mut() {
            Some(inner) if inner.strides.map(|s| s.saturating_mul(inner.length)) == strides => {
                inner.length = inner.length.saturating_mul(length);
            }
            _ => axes.push(Axis { length, strides }),
        }
    }
    axes
}

/// Each operand's offset at a position of the loop over `axes`, added to its `start`.
#[inline]
pub fn offsets<const N: usize>(
    axes: &[Axis<N>],
    mut position: usize,
    mut start: [usize; N],
) -> [usize; N] {
    for Axis { length, strides } in axes {
        let length = (*length).max(1);
        let index = position % length;
        start.iter_mut().zip(strides).for_each(|(offset, stride)| *offset += index * stride);
        position /= length;
    }
    start
}
