//! The ops that only move values.

use inkwash_cuda_sys::Element;
use inkwash_ops::Value;
use inkwash_ops::op::{Permute, Slice, broadcast_strides};
use inkwash_ops::strides::{Axis, merge_axes};

use super::context::{Lowering, Single, arguments, over};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Name};
use crate::program::{Argument, Region, Work};

/// As in `walk.cuh`.
const MAX_AXES: usize = 8;

/// Memory with a stride for each axis of some shape.
pub(super) type Strided<'a> = (Region, &'a [usize]);

/// The strides of a dense value.
pub(super) fn dense(shape: &[usize]) -> Vec<usize> {
    broadcast_strides(shape, shape.len())
}

/// The kernel that steps through `shape` in two arrays, its number of threads, and its `Walk`.
pub(super) fn walk(
    name: Name,
    element: Element,
    shape: &[usize],
    arrays: [Strided<'_>; 2],
) -> Result<(Kernel, usize, Argument)> {
    let mut axes = merge_axes(shape, arrays.map(|array| array.1));
    if axes.len() > MAX_AXES {
        let problem =
            format!("CUDA takes at most {MAX_AXES} separate axes, and {shape:?} has more");
        return Err(Error::device(problem));
    }
    axes.resize(axes.len().max(1), Axis::new(1, [0; 2]));
    let Axis { length, strides: innermost, .. } = axes[0];

    // Vectors must fill the innermost axis, and start at whole vectors in an array that has them.
    let mut filled = vec![length];
    for (array, (region, _)) in arrays.into_iter().enumerate() {
        match innermost[array] {
            0 => {}
            1 => {
                filled.push(region.1 / element.bytes());
                filled.extend(axes[1..].iter().map(|axis| axis.strides[array]));
            }
            _ => filled.push(1),
        }
    }
    let kernel = Kernel::widest(name, element, &filled);
    axes[0] = Axis::new(length / kernel.width(), innermost.map(|stride| stride * kernel.width()));

    let count = axes.iter().map(|axis| axis.length).product();
    let mut words = vec![count, axes.len()];
    axes.resize(MAX_AXES, Axis::new(1, [0; 2]));
    words.extend(axes.iter().map(|axis| axis.length));
    words.extend((0..2).flat_map(|array| axes.iter().map(move |axis| axis.strides[array])));
    Ok((kernel, count, words[..].into()))
}

impl Lowering<'_> {
    pub(super) fn copy(
        &mut self,
        element: Element,
        shape: &[usize],
        from: Strided<'_>,
        to: Strided<'_>,
    ) -> Result<()> {
        let (kernel, count, walk) = walk(Name::Copy, element, shape, [from, to])?;
        self.push(over(count, kernel, arguments![from.0, to.0, walk]));
        Ok(())
    }

    /// Fills a node's result from strided memory.
    pub(super) fn copy_result(&mut self, op: Single<'_>, from: Strided<'_>) -> Result<()> {
        let shape = self.shape(op.value);
        self.copy(self.element(op.value), shape, from, (op.result(), &dense(shape)))
    }

    pub(super) fn concat(&mut self, whole: Value, axis: usize) -> Result<()> {
        let (element, strides) = (self.element(whole), dense(self.shape(whole)));
        let (parts, mut target) = (self.graph[whole].operands(), self.region(whole));
        let run = self.shape(parts[0])[axis] * strides[axis];
        // One value that is repeated takes one launch. A vector could not repeat a single element.
        if run > 1 && parts.len() > 1 && parts.iter().all(|&part| part == parts[0]) {
            let shape = [self.elements(parts[0]) / run, parts.len(), run];
            let from = self.region(parts[0]);
            return self.copy(element, &shape, (from, &[run, 0, 1]), (target, &dense(&shape)));
        }
        for &part in parts {
            let shape = self.shape(part);
            if !self.placed.contains(&part) {
                let from = self.region(part);
                self.copy(element, shape, (from, &dense(shape)), (target, &strides))?;
            }
            target = target.after(shape[axis] * strides[axis], element);
        }
        Ok(())
    }

    pub(super) fn slice(&mut self, op: Single<'_>, slice: &Slice) -> Result<()> {
        let strides = dense(self.shape(op.operands[0]));
        let start = op.regions[0].after(slice.start * strides[slice.axis], self.element(op.value));
        self.copy_result(op, (start, &strides))
    }

    /// A slice of channels that stays where it is.
    pub(super) fn view(&mut self, slice: Value, start: usize) {
        let whole = self.graph[slice].operands()[0];
        let region = self.region(whole).after(start, self.target.real);
        self.regions.insert(slice, region);
        self.strides.insert(slice, self.channels(whole));
    }

    pub(super) fn permute(&mut self, op: Single<'_>, permute: &Permute) -> Result<()> {
        self.copy_result(op, (op.regions[0], &permute.strides(self.shape(op.operands[0]))))
    }

    pub(super) fn resize(&mut self, op: Single<'_>) {
        let (from, to) = (self.shape(op.operands[0]), self.shape(op.value));
        let kernel = Kernel::widest(Name::Resize, self.target.real, &to[3..]);
        let [count, pixel] = [self.elements(op.value), to[3]].map(|count| count / kernel.width());
        let arguments =
            arguments![op.regions[0], op.result(), count, pixel, &from[1..3], &to[1..3]];
        self.push(over(count, kernel, arguments));
    }

    pub(super) fn gather(&mut self, op: Single<'_>) {
        let (table, count) = (op.operands[0], self.elements(op.value));
        let (rows, fault) = (self.shape(table)[0], self.scratch(size_of::<i32>()));
        let width = self.elements(table) / rows;
        self.program.faults.push((op.value, fault));
        self.work.push(Work::Clear(fault));
        let arguments =
            arguments![op.regions[0], op.regions[1], op.result(), fault, count, width, rows];
        self.push(over(count, Kernel::scalar(Name::Gather, self.element(table)), arguments));
    }
}
