//! The input transform. Pixels are first staged with their norm, padding and upsampling, so that
//! neighbouring tiles share that work and the transform itself meets no edge.

use std::ops::Range;

use super::round::{Round, SKEW};
use super::transform::{Line, MAX_POINTS, Transform};
use crate::simd::{MAX_LANES, Simd, vectorized};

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

    /// A tile's first value of a block, with the strides of its rows and its pixels, if the tile needs
    /// no staging.
    #[inline(always)]
    pub(super) fn in_place(&self, tile: usize, block: usize) -> Option<(*const f32, [usize; 2])> {
        let ([picture, top, left], window) = (self.locate(tile), self.window);
        let channels = self.channels.get(block);
        let is_plain = !window.conv.upsample && channels.len().is_multiple_of(MAX_LANES);
        let (values, stride) = window.input.stored(channels).filter(|_| is_plain)?;
        window.source(picture, top + T::POINTS - 1, left + T::POINTS - 1)?;
        let corner = values.as_ptr().wrapping_add(window.source(picture, top, left)? * stride);
        Some((corner, [window.input.width * stride, stride]))
    }

    /// As [`Self::transform_staged`], but tiles are read in place if the whole strip can be.
    ///
    /// # Safety
    /// The same.
    #[inline(always)]
    pub(super) unsafe fn transform_block<S: Simd>(
        &self,
        s: S,
        strip: Range<usize>,
        block: usize,
        stage: &mut [f32],
    ) {
        let ends = self.in_place(strip.start, block).zip(self.in_place(strip.end - 1, block));
        // SAFETY: the caller vouches for the planes. Both ends of the strip lie within the input, in
        // one row of tiles, and so all between them does.
        unsafe {
            match ends {
                Some(((source, strides), _)) => {
                    self.transform_strip(s, strip, block, source, strides)
                }
                None => vectorized!(s, self.transform_staged(s, strip, block, stage)),
            }
        }
    }

    /// # Safety
    /// The planes must exist, and no other thread may have this strip.
    #[inline(always)]
    pub(super) unsafe fn transform_staged<S: Simd>(
        &self,
        s: S,
        strip: Range<usize>,
        block: usize,
        stage: &mut [f32],
    ) {
        const PIXELS_AHEAD: usize = 4;
        let ([picture, top, left], input) = (self.locate(strip.start), self.window.input);
        let pixel_stride = self.channels.size + SKEW;
        let row_stride = (strip.len() * T::SIZE + 2) * pixel_stride;
        let stage = &mut stage[..T::POINTS * row_stride];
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
        // SAFETY: the stage has the strip's pixels, and a block's size is whole vectors. Lanes past the
        // last channel hold garbage that the GEMM never reads.
        unsafe {
            self.transform_strip(s, strip, block, stage.as_ptr(), [row_stride, pixel_stride])
        };
    }

    /// # Safety
    /// `source` must have the block's channels, in whole vectors, for each pixel of the strip. The planes
    /// must exist, and no other thread may have this strip.
    #[inline(always)]
    unsafe fn transform_strip<S: Simd>(
        &self,
        s: S,
        strip: Range<usize>,
        block: usize,
        source: *const f32,
        strides: [usize; 2],
    ) {
        // Made once, since clearing it for each vector would take a fifth of the time.
        let mut columns = [[s.splat(0.0); MAX_POINTS]; MAX_POINTS];
        for (index, tile) in strip.enumerate() {
            let target = self.transformed_at(block, 0, tile - self.tiles.start);
            for channel in (0..self.channels.get(block).len()).step_by(S::LANES) {
                // SAFETY: the caller vouches for both.
                unsafe {
                    let source = source.add(index * T::SIZE * strides[1] + channel);
                    self.transform_tile(s, source, strides, &mut columns, target.add(channel));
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
        columns: &mut [Line<S>; MAX_POINTS],
        target: *mut f32,
    ) {
        let (blank, plane) = ([s.splat(0.0); MAX_POINTS], self.plane);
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
            for (value, column) in row.iter_mut().zip(&*columns).take(T::POINTS) {
                *value = column[i];
            }
            for (j, &value) in T::input(s, row).iter().enumerate().take(T::POINTS) {
                // SAFETY: the caller vouches for each plane.
                unsafe { s.store(target.add((i * T::POINTS + j) * plane), value) };
            }
        }
    }
}
