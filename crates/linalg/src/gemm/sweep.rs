//! One widened panel against one gathered block: register tiles, and where their sums go.

use std::ops::Range;

use super::panel::Panel;
use crate::math;
use crate::simd::{Simd, Vector, prefetch, vectorized};
use crate::tile::{Ahead, LINE, Rows, for_tiles, multiply};

/// Unfinished sums: two vectors for each row.
#[derive(Clone, Copy)]
pub(super) struct Partial {
    pub start: *mut f32,
    /// Whether they hold nothing yet.
    pub fresh: bool,
}

pub(super) struct Sweep<'a> {
    pub block: *const f32,
    /// From one row of the block to the next.
    pub stride: usize,
    pub rows: usize,
    pub depth: usize,
    pub weights: *const f32,
    pub sums: Partial,
    /// Other sums, which get the product times a factor.
    pub also: Option<(Partial, f32)>,
    /// Where `sums` go if this sweep finishes them.
    pub target: Option<Target<'a>>,
    /// The strips that the next sweep widens, and the bytes of each.
    pub next: (&'a [*const u8], usize),
}

/// A panel's part of the output. Rows beyond its pixels are dropped.
pub(super) struct Target<'a> {
    pub panel: Panel<'a>,
    pub pixels: Range<usize>,
    /// From one row's pixel to the next's.
    pub step: usize,
    pub pixels_per_picture: usize,
    pub outputs: Range<usize>,
}

impl Sweep<'_> {
    /// # Safety
    /// The pointers must be valid for the rows and [`SHORT_ROWS`](crate::tile::SHORT_ROWS) more,
    /// and no other thread may use the target.
    pub(super) unsafe fn run<S: Simd>(&self, s: S) {
        let (next, next_bytes) = self.next;
        let (mut strip, mut fetched, fetch) = (0, 0, self.depth * Ahead::RATE);
        vectorized!(
            s,
            for_tiles!(S, self.rows, |first, ROWS| {
                let ahead = next.get(strip).map(|start| start.wrapping_add(fetched));
                fetched += fetch;
                if fetched >= next_bytes {
                    (strip, fetched) = (strip + 1, 0);
                }
                // SAFETY: the caller vouches for these rows.
                unsafe { self.tile::<S, ROWS>(s, first, ahead.unwrap_or(self.weights.cast())) }
            })
        );
    }

    /// # Safety
    /// As for [`Self::run`], of whose rows `first` is one.
    #[inline(always)]
    unsafe fn tile<S: Simd, const R: usize>(&self, s: S, first: usize, ahead: *const u8) {
        let width = 2 * S::LANES;
        let kept = self.sums.start.wrapping_add(first * width);
        if let Some(target) = &self.target {
            target.prefetch::<S, R>(first);
        }
        if let Some((other, _)) = self.also {
            for offset in (0..R * width).step_by(LINE / size_of::<f32>()) {
                prefetch(other.start.wrapping_add(first * width + offset));
                prefetch(kept.wrapping_add(offset));
            }
        }
        // SAFETY: the caller vouches for the scratch and the target.
        unsafe {
            let stride = self.stride;
            let rows = Rows { start: self.block.add(first * stride), stride, step: 1 };
            let ahead = Ahead { start: ahead, rate: Ahead::RATE };
            let mut sums = multiply::<S, R, 2>(s, rows, self.weights, self.depth, Some(ahead));
            if let Some((other, factor)) = self.also {
                let (start, factor) = (other.start.add(first * width), s.splat(factor));
                for (index, &sum) in sums.as_flattened().iter().enumerate() {
                    let at = start.add(index * S::LANES);
                    s.store(
                        at,
                        if other.fresh { sum * factor } else { sum.mul_add(factor, s.load(at)) },
                    );
                }
            }
            if !self.sums.fresh {
                for (index, sum) in sums.as_flattened_mut().iter_mut().enumerate() {
                    *sum = *sum + s.load(kept.add(index * S::LANES));
                }
            }
            match &self.target {
                Some(target) => target.store(s, first, sums),
                None => {
                    for (index, sum) in sums.as_flattened().iter().enumerate() {
                        s.store(kept.add(index * S::LANES), *sum);
                    }
                }
            }
        }
    }
}

impl Target<'_> {
    #[inline(always)]
    fn pixel(&self, row: usize) -> usize {
        self.pixels.start + row * self.step
    }

    #[inline(always)]
    pub(super) fn prefetch<S: Simd, const R: usize>(&self, first: usize) {
        let cursor = self.panel.sink.cursor(self.pixel(first), self.outputs.start).every(self.step);
        for row in 0..R {
            cursor.prefetch([row, 0]);
            if 2 * S::LANES * size_of::<f32>() > LINE {
                cursor.prefetch([row, S::LANES]);
            }
        }
    }

    /// Stores the tile whose first row is `first`, through the layer's epilogue.
    ///
    /// # Safety
    /// No other thread may use this part of the output.
    #[inline(always)]
    pub(super) unsafe fn store<S: Simd, const R: usize>(
        &self,
        s: S,
        first: usize,
        sums: [[S::F32; 2]; R],
    ) {
        let (sink, pixel, outputs) = (self.panel.sink, self.pixel(first), &self.outputs);
        let cursor = sink.cursor(pixel, outputs.start).every(self.step);
        let whole = self.pixel(first + R - 1) < self.pixels.end && !sink.has_picture_bias();
        // SAFETY: stores stay within the target's pixels and outputs.
        unsafe {
            if whole && outputs.len() == 2 * S::LANES {
                for half in 0..2 {
                    let bias = sink.bias(s, 0, outputs.start + half * S::LANES, S::LANES);
                    for (row, sums) in sums.iter().enumerate() {
                        cursor.store(s, [row, half * S::LANES], S::LANES, sums[half] + bias);
                    }
                }
            } else if whole && sink.geglu && outputs.len() == S::LANES {
                let bias = sink.bias(s, 0, outputs.start, S::LANES);
                let gate_bias = sink.bias(s, 0, sink.width + outputs.start, S::LANES);
                for (row, &[value, gate]) in sums.iter().enumerate() {
                    let result = (value + bias) * math::gelu_erf(s, gate + gate_bias);
                    cursor.store(s, [row, 0], S::LANES, result);
                }
            } else {
                // A copy, so that the sums themselves never need an address.
                let copy = sums;
                vectorized!(s, self.store_any(s, pixel, &copy));
            }
        }
    }

    /// Stores a tile that may be cut off by either edge, or span two pictures.
    ///
    /// # Safety
    /// As for [`Self::store`].
    #[inline(always)]
    unsafe fn store_any<S: Simd>(&self, s: S, first: usize, sums: &[[S::F32; 2]]) {
        let sink = self.panel.sink;
        for (pixel, sums) in (first..self.pixels.end).step_by(self.step).zip(sums) {
            let picture = pixel / self.pixels_per_picture;
            for (channel, &sum) in self.outputs.clone().step_by(S::LANES).zip(sums) {
                let count = self.outputs.end - channel;
                // SAFETY: the pixel and `count` channels are the target's own.
                unsafe {
                    let mut result = sum + sink.bias(s, picture, channel, count);
                    if sink.geglu {
                        let gate = sums[1] + sink.bias(s, picture, sink.width + channel, count);
                        result = result * math::gelu_erf(s, gate);
                    }
                    sink.cursor(pixel, channel).store(s, [0, 0], count, result);
                }
            }
        }
    }
}
