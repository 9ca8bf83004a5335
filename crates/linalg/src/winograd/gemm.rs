//! The GEMM at each point, with the weights transformed one row of points at a time, so
//! that they are used before they leave the second-level cache.

use std::ops::Range;

use super::round::{Round, Task};
use super::transform::{FINITE_POINTS, Transform};
use crate::simd::{Exact, Simd, Vector, prefetch, vectorized};
use crate::tile::{Ahead, LINE, Rows, TALLEST_TILE, accumulate, for_tiles};
use crate::weights::for_encoding;

/// One block of input channels at one point.
struct Pass {
    tiles: usize,
    panels: usize,
    depth: usize,
    /// The first tile's transformed input.
    input: *const f32,
    input_stride: usize,
    /// The same at the point that comes next.
    next_input: *const f32,
    /// If the next point's filters are further away than the input, they are fetched in its place.
    next_filters: Option<*const f32>,
    filters: *const f32,
    sums: *mut f32,
    sums_stride: usize,
    scale: f32,
    /// Whether the products go on from the stored sums, which are not scaled yet.
    resumes: bool,
    /// Whether the scaled products are added to the stored sums.
    adds: bool,
}

impl<T: Transform> Round<'_, T> {
    /// Fills `sums`, except at skipped points.
    ///
    /// # Safety
    /// The input must be transformed, and both slices long enough for the task.
    pub(super) unsafe fn multiply<S: Simd>(
        &self,
        s: S,
        task: &Task,
        filters: &mut [f32],
        sums: &mut [f32],
    ) {
        let filter_stride = Self::filter_stride(self.channels.size, task.width);
        for block in 0..self.channels.count() {
            for i in self.points() {
                vectorized!(
                    s,
                    self.transform_filters(s, task, self.channels.get(block), i, filters)
                );
                for j in self.points() {
                    let filters = filters[j * filter_stride..].as_ptr();
                    // SAFETY: the caller vouches for the input and the sums.
                    unsafe { self.multiply_at(s, task, block, [i, j], filters, sums) };
                }
            }
        }
    }

    /// Adds one block of channels to the sums at one point. The first block starts them.
    ///
    /// # Safety
    /// That block of the input must be transformed, `filters` must be the task's at that point, and
    /// `sums` long enough for the task.
    #[inline(always)]
    pub(super) unsafe fn multiply_at<S: Simd>(
        &self,
        s: S,
        task: &Task,
        block: usize,
        [i, j]: [usize; 2],
        filters: *const f32,
        sums: &mut [f32],
    ) {
        // Small blocks continue one sum, so that they round as one large block does.
        let is_scaled = !self.holds_one_block() || block + 1 == self.channels.count();
        let point = i * T::POINTS + j;
        let filter_stride = Self::filter_stride(self.channels.size, task.width);
        let pass = Pass {
            tiles: task.tiles.len(),
            panels: task.outputs.len().div_ceil(2 * S::LANES),
            depth: self.channels.get(block).len(),
            input: self.transformed_at(block, point, task.tiles.start),
            input_stride: self.channels.size,
            next_input: self.transformed_at(block, point + 1, task.tiles.start),
            next_filters: self.holds_one_block().then(|| filters.wrapping_add(filter_stride)),
            filters,
            sums: sums[point * task.width..].as_mut_ptr(),
            sums_stride: Self::sums_stride(task.width),
            scale: if is_scaled { (T::SCALES[i] * T::SCALES[j]) as f32 } else { 1.0 },
            resumes: block > 0 && self.holds_one_block(),
            adds: block > 0 && !self.holds_one_block(),
        };
        vectorized!(
            s,
            for_tiles!(S, pass.tiles, |first, ROWS| {
                // SAFETY: planes and sums have spare rows for a tile that overhangs, whose results
                // nothing reads.
                unsafe { pass.tile::<S, ROWS>(s, first) }
            })
        );
    }

    /// Writes the task's weights at each point of row `i`.
    #[inline(always)]
    pub(super) fn transform_filters<S: Simd>(
        &self,
        s: S,
        task: &Task,
        channels: Range<usize>,
        i: usize,
        target: &mut [f32],
    ) {
        let (weights, depth) = (self.sink.weights, channels.len());
        let point_stride = Self::filter_stride(self.channels.size, task.width);
        let target = target[..T::POINTS * point_stride].as_mut_ptr();
        let only_row = [(0, 0), (T::POINTS - 1, 2)].iter().find(|end| end.0 == i).map(|end| end.1);
        let point = s.splat(FINITE_POINTS[i % FINITE_POINTS.len()]);
        for panel in 0..task.outputs.len().div_ceil(2 * S::LANES) {
            let strip = task.outputs.start / S::LANES + 2 * panel;
            let strips =
                [weights.at(0, strip, channels.start), weights.at(0, strip + 1, channels.start)];
            for_encoding!(weights.encoding, |encoding| {
                for channel in 0..depth {
                    for (half, &strip) in strips.iter().enumerate() {
                        let mut taps = [point; 3];
                        // SAFETY: a strip has nine vectors for each channel, and each point of
                        // `target` has room for the task's panels.
                        unsafe {
                            for (x, tap) in taps.iter_mut().enumerate() {
                                let top = 9 * channel + x;
                                *tap = match only_row {
                                    Some(y) => encoding.load(s, strip, top + 3 * y),
                                    None => encoding
                                        .load(s, strip, top + 6)
                                        .mul_add(point, encoding.load(s, strip, top + 3))
                                        .mul_add(point, encoding.load(s, strip, top)),
                                };
                            }
                            let target =
                                target.add(((panel * depth + channel) * 2 + half) * S::LANES);
                            for (j, &value) in T::filter(s, taps).iter().enumerate().take(T::POINTS)
                            {
                                s.store(target.add(j * point_stride), value);
                            }
                        }
                    }
                }
            });
        }
    }
}

impl Pass {
    /// # Safety
    /// The input and the sums must have `R` rows from `first` on.
    #[inline(always)]
    unsafe fn tile<S: Simd, const R: usize>(&self, s: S, first: usize) {
        let (stride, scale) = (self.input_stride, s.splat(self.scale));
        let rows = Rows { start: self.input.wrapping_add(first * stride), stride, step: 1 };
        let next = if first + R < self.tiles {
            rows.start.wrapping_add(R * stride)
        } else {
            self.next_input
        };
        // Between them, the panels fetch the next tile's rows.
        let rate = if R == TALLEST_TILE { R * size_of::<f32>() / self.panels } else { Ahead::RATE };
        let (next, rate) = match self.next_filters {
            Some(filters) => {
                let rate = if R == TALLEST_TILE { LINE } else { Ahead::RATE };
                (filters.wrapping_byte_add(first / R * self.panels * self.depth * rate), rate)
            }
            None => (next, rate),
        };
        for panel in 0..self.panels {
            let ahead =
                Ahead { start: next.wrapping_byte_add(panel * self.depth * rate).cast(), rate };
            // SAFETY: the caller vouches for the rows, and each has room for every panel.
            unsafe {
                let target = self.sums.add(first * self.sums_stride + panel * 2 * S::LANES);
                for row in 0..R {
                    for offset in (0..2 * S::LANES).step_by(LINE / size_of::<f32>()) {
                        prefetch(target.add(row * self.sums_stride + offset));
                    }
                }
                let filters = self.filters.add(panel * self.depth * 2 * S::LANES);
                let (mut sums, sums_stride) = ([[s.splat(0.0); 2]; R], self.sums_stride);
                if self.resumes {
                    for (row, sums) in sums.iter_mut().enumerate() {
                        let stored = target.add(row * sums_stride);
                        *sums = [s.load(stored), s.load(stored.add(S::LANES))];
                    }
                }
                let sums = accumulate(Exact(s), sums, rows, filters, self.depth, Some(ahead));
                let adds = self.adds;
                for (row, sums) in sums.iter().enumerate() {
                    for (half, &sum) in sums.iter().enumerate() {
                        let target = target.add(row * sums_stride + half * S::LANES);
                        s.store(
                            target,
                            if adds { sum.mul_add(scale, s.load(target)) } else { sum * scale },
                        );
                    }
                }
            }
        }
    }
}
