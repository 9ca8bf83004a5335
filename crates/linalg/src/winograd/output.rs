//! The output transform, with the layer's epilogue.

use super::round::{Round, SKEW, Task};
use super::transform::{Line, MAX_POINTS, MINUS_ONE, Transform};
use crate::simd::{Simd, prefetch};

impl<T: Transform> Round<'_, T> {
    /// # Safety
    /// No other thread may have the task's tiles and outputs.
    #[inline(always)]
    pub(super) unsafe fn transform_output<S: Simd>(&self, s: S, task: &Task, sums: &[f32]) {
        let [height, width] = self.window.output;
        let stride = Self::sums_stride(task.width);
        for (tile, sums) in task.tiles.clone().zip(sums.chunks_exact(stride)) {
            let [picture, top, left] = self.locate(self.tiles.start + tile);
            let corner = (picture * height + top) * width + left;
            let (rows, columns) = (T::SIZE.min(height - top), T::SIZE.min(width - left));
            for offset in (0..task.outputs.len()).step_by(S::LANES) {
                let (channel, count) = (task.outputs.start + offset, task.outputs.len() - offset);
                let cursor = self.sink.cursor(corner, channel);
                // SAFETY: `sums` has a vector at `offset` for each point, and stores stay within
                // the picture and the task's outputs.
                unsafe {
                    let bias = self.sink.bias(s, picture, channel, count);
                    let halfway = self.transform_columns(s, sums.as_ptr().add(offset), task.width);
                    for y in 0..rows {
                        let mut points = [bias; MAX_POINTS];
                        for (point, column) in points.iter_mut().zip(&halfway).take(T::POINTS) {
                            *point = column[y];
                        }
                        let pixels = T::output(s, points);
                        if columns == T::SIZE && count >= S::LANES {
                            for (x, &pixel) in pixels.iter().enumerate().take(T::SIZE) {
                                cursor.store(s, [y * width + x, 0], S::LANES, pixel + bias);
                                if offset % SKEW == 0 {
                                    cursor.prefetch([y * width + x + T::SIZE, 0]);
                                }
                            }
                        } else {
                            let copy = pixels;
                            for (x, &pixel) in copy[..columns].iter().enumerate() {
                                cursor.store(s, [y * width + x, 0], count, pixel + bias);
                            }
                        }
                    }
                }
            }
            for start in (0..rows).map(|y| corner + y * width) {
                // SAFETY: these pixels are the tile's own.
                unsafe { self.sink.finish(start..start + columns, task.outputs.clone()) };
            }
        }
    }

    /// # Safety
    /// `sums` must have a vector for each point, `width` apart.
    #[inline(always)]
    unsafe fn transform_columns<S: Simd>(
        &self,
        s: S,
        sums: *const f32,
        width: usize,
    ) -> [Line<S>; MAX_POINTS] {
        let (blank, skips) = ([s.splat(0.0); MAX_POINTS], self.skipped().is_some());
        let mut columns = [blank; MAX_POINTS];
        for (j, column) in columns.iter_mut().enumerate().take(T::POINTS) {
            if skips && j == MINUS_ONE {
                continue;
            }
            let mut points = blank;
            for (i, point) in points.iter_mut().enumerate().take(T::POINTS) {
                if !(skips && i == MINUS_ONE) {
                    let source = sums.wrapping_add((i * T::POINTS + j) * width);
                    prefetch(source.wrapping_add(Self::sums_stride(width)));
                    // SAFETY: the caller vouches for each point.
                    *point = unsafe { s.load(source) };
                }
            }
            *column = T::output(s, points);
        }
        columns
    }
}
