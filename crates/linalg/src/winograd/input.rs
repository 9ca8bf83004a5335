//! The input transform. Pixels are first staged with their norm, padding and upsampling, so that
//! neighbouring tiles share that work and the transform itself meets no edge.

use std::ops::Range;

use super::round::{Round, SKEW};
use super::transform::{MAX_POINTS, Transform};
use crate::simd::Simd;

/// Neighbouring tiles that are staged together.
const STRIP_TILES: usize = 4;

impl<T: Transform> Round<'_, T> {
    /// The round's tiles, in short runs that stay within a row.
    pub(super) fn strips(&self) -> Vec<Range<usize>> {
        let from = |start: usize| {
            let row_end = (start + 1).next_multiple_of(self.grid[1]);
            (start < self.tiles.end)
                .then(|| start..row_end.min(start + STRIP_TILES).min(self.tiles.end))
        };
        std::iter::successors(from(self.tiles.start), |strip| from(strip.end)).collect()
    }

    pub(super) fn stage_length(&self) -> usize {
        T::POINTS * (STRIP_TILES * T::SIZE + 2) * (self.channels.size + SKEW)
    }

    /// # Safety
    /// The planes must exist, and no other thread may have this strip.
    #[inline(always)]
    pub(super) unsafe fn transform_input<S: Simd>(
        &self,
        s: S,
        strip: Range<usize>,
        stage: &mut [f32],
    ) {
        const PIXELS_AHEAD: usize = 4;
        let ([picture, top, left], input) = (self.locate(strip.start), self.window.input);
        let pixel_stride = self.channels.size + SKEW;
        let row_stride = (strip.len() * T::SIZE + 2) * pixel_stride;
        let stage = &mut stage[..T::POINTS * row_stride];
        for block in 0..self.channels.count() {
            let channels = self.channels.get(block);
            for (y, row) in stage.chunks_exact_mut(row_stride).enumerate() {
                for (x, target) in row.chunks_exact_mut(pixel_stride).enumerate() {
                    let target = &mut target[..channels.len()];
                    match self.window.source(picture, top + y, left + x) {
                        Some(pixel) => {
                            input.prefetch(pixel + PIXELS_AHEAD, channels.clone());
                            input.read(s, picture, pixel, channels.start, target);
                        }
                        None => target.fill(0.0),
                    }
                }
            }
            for (index, tile) in strip.clone().enumerate() {
                let target = self.transformed_at(block, 0, tile - self.tiles.start);
                for channel in (0..channels.len()).step_by(S::LANES) {
                    // SAFETY: a block's size is whole vectors, in the stage and in the planes.
                    // Lanes past the last channel hold garbage that the GEMM never reads.
                    unsafe {
                        let source = stage.as_ptr().add(index * T::SIZE * pixel_stride + channel);
                        self.transform_tile(
                            s,
                            source,
                            [row_stride, pixel_stride],
                            target.add(channel),
                        );
                    }
                }
            }
        }
    }

    /// # Safety
    /// `source` must have a vector for each pixel of a tile, and `target` one in each point's plane.
    #[inline(always)]
    unsafe fn transform_tile<S: Simd>(
        &self,
        s: S,
        source: *const f32,
        strides: [usize; 2],
        target: *mut f32,
    ) {
        let (blank, plane) = ([s.splat(0.0); MAX_POINTS], self.plane);
        let mut columns = [blank; MAX_POINTS];
        for (x, column) in columns.iter_mut().enumerate().take(T::POINTS) {
            let mut pixels = blank;
            for (y, pixel) in pixels.iter_mut().enumerate().take(T::POINTS) {
                // SAFETY: the caller vouches for each pixel.
                *pixel = unsafe { s.load(source.add(y * strides[0] + x * strides[1])) };
            }
            *column = T::input(s, pixels);
        }
        for i in 0..T::POINTS {
            let mut row = blank;
            for (value, column) in row.iter_mut().zip(&columns).take(T::POINTS) {
                *value = column[i];
            }
            for (j, &value) in T::input(s, row).iter().enumerate().take(T::POINTS) {
                // SAFETY: the caller vouches for each plane.
                unsafe { s.store(target.add((i * T::POINTS + j) * plane), value) };
            }
        }
    }
}
