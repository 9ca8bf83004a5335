//! Calls of the two shaders that follow strides through a shape: `copy` and `map`.

use inkwash_ops::strides::{Axis, merge_axes, offsets};

use crate::call::{Call, Id, Shader, shader};
use crate::storage::Kind;

/// As in `shaders/walk.glsl`.
const MAX_RANK: usize = 6;

/// A strided loop over two operands.
#[derive(Debug, Clone)]
pub(crate) struct Walk {
    /// The merged axes, the innermost first. There is at least one.
    axes: Vec<Axis<2>>,
    offsets: [usize; 2],
}

impl Walk {
    /// `strides` are each operand's, with the outermost axis first like `shape`.
    pub(crate) fn new(shape: &[usize], strides: [&[usize]; 2]) -> Self {
        let mut axes = merge_axes(shape, strides);
        if axes.is_empty() {
            axes.push(Axis::new(1, [1; 2]));
        }
        Self { axes, offsets: [0; 2] }
    }

    pub(crate) fn dense(elements: usize) -> Self {
        Self::new(&[elements], [&[1], &[1]])
    }

    /// A copy that swaps the last two axes of a source of this shape.
    pub(crate) fn transposing([batch, rows, columns]: [usize; 3]) -> Self {
        let size = rows * columns;
        Self::new(&[batch, columns, rows], [&[size, 1, columns], &[size, rows, 1]])
    }

    /// Starts at these elements of the operands.
    pub(crate) fn at(self, offsets: [usize; 2]) -> Self {
        Self { offsets, ..self }
    }

    pub(crate) fn elements(&self) -> usize {
        self.axes.iter().map(|axis| axis.length).product()
    }

    /// From the first operand to the second, converting between their kinds.
    pub(crate) fn copy(&self, source: Option<Id>, target: Id) -> Vec<Call> {
        let aligned = self.is_aligned(false);
        self.calls(shader!("copy"), Kind::F32, aligned, [Some(target), source, None], (0, 0.0))
    }

    /// A function of `shaders/math.glsl` and its parameter, into a dense target.
    pub(crate) fn map(
        &self,
        real: Kind,
        ids: [Option<Id>; 3],
        function: (usize, f32),
    ) -> Vec<Call> {
        self.calls(shader!("map"), real, self.is_aligned(true), ids, function)
    }

    fn is_aligned(&self, may_repeat: bool) -> bool {
        let (inner, outer) = (self.axes[0], &self.axes[1..]);
        let suits = |operand: usize| {
            let mut steps =
                outer.iter().map(|axis| axis.strides[operand]).chain([self.offsets[operand]]);
            match inner.strides[operand] {
                0 => may_repeat,
                stride => stride == 1 && steps.all(|step| step.is_multiple_of(4)),
            }
        };
        inner.length.is_multiple_of(4) && suits(0) && suits(1)
    }

    /// One for each position on the axes that the shader has no room for.
    fn calls(
        &self,
        shader: Shader,
        real: Kind,
        aligned: bool,
        ids: [Option<Id>; 3],
        (function, parameter): (usize, f32),
    ) -> Vec<Call> {
        let (inner, outer) = self.axes.split_at(self.axes.len().min(MAX_RANK));
        let elements: usize = inner.iter().map(|axis| axis.length).product();
        let padded = |field: fn(&Axis<2>) -> usize| {
            (0..MAX_RANK).map(move |i| inner.get(i).map_or(0, field))
        };
        let call = |position: usize| {
            let offsets = offsets(outer, position, self.offsets);
            Call::over(shader, real, elements, aligned)
                .operands(ids)
                .words([function])
                .float(parameter)
                .words([offsets[0], offsets[1], position * elements, inner.len()])
                .words(padded(|axis| axis.length))
                .words(padded(|axis| axis.strides[0]).chain(padded(|axis| axis.strides[1])))
        };
        (0..self.elements() / elements).map(call).collect()
    }
}
