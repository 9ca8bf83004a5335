//! Part of a narrow panel against a gathered block.

use super::layout::{HEADER_VECTORS, SWEEP_WORDS, Segment};
use crate::gemm::sweep::Target;
use crate::simd::private::Token;
use crate::simd::{Dot, Simd, Vector, Words, vectorized};
use crate::tile::{Ahead, Rows, accumulate, for_tiles};

/// A gathered row has the words of its segments, and then a cache line for their scales. It is a
/// constant, so that a tile's rows need only one register between them.
pub(super) const STRIDE: usize = SWEEP_WORDS + 16;

/// Neighbouring segments that fit a row of a block.
pub(super) fn sweeps(segments: &[Segment]) -> Vec<&[Segment]> {
    segments.chunks(SWEEP_WORDS / segments[0].words.len()).collect()
}

pub(super) struct Sweep<'a> {
    pub block: *const f32,
    pub rows: usize,
    pub segments: &'a [Segment],
    /// At the first segment.
    pub weights: *const f32,
    /// Unfinished sums: two vectors for each row.
    pub sums: *mut f32,
    /// From one of a segment's sets of sums to the next.
    pub sums_stride: usize,
    /// Where `sums` go if this sweep finishes them.
    pub target: Option<Target<'a>>,
    /// The weights of the next sweep.
    pub next: *const f32,
}

impl Sweep<'_> {
    /// # Safety
    /// The pointers must be valid for the rows and [`SHORT_ROWS`](crate::tile::SHORT_ROWS) more,
    /// and no other thread may use the target.
    pub(super) unsafe fn run<D: Dot>(&self, d: D) {
        let depth: usize = self.segments.iter().map(|segment| segment.words.len()).sum();
        let vectors = 2 * depth + HEADER_VECTORS * self.segments.len();
        let (mut fetched, bytes) = (0, vectors * size_of::<Words<D>>());
        vectorized!(
            d,
            for_tiles!(D, self.rows, |first, ROWS| {
                let ahead = if fetched < bytes { self.next } else { self.weights };
                let ahead = ahead.cast::<u8>().wrapping_add(fetched % bytes);
                fetched += depth * Ahead::RATE;
                // SAFETY: the caller vouches for these rows.
                unsafe { self.tile::<D, ROWS>(d, first, depth, ahead) }
            })
        );
    }

    /// # Safety
    /// As for [`Self::run`], of whose rows `first` is one.
    #[inline(always)]
    unsafe fn tile<D: Dot, const R: usize>(
        &self,
        d: D,
        first: usize,
        depth: usize,
        mut ahead: *const u8,
    ) {
        let (s, lanes) = (d.simd(), D::Simd::LANES);
        let kept = |index: usize| self.sums.wrapping_add((2 * first + index) * lanes);
        if let Some(target) = &self.target {
            target.prefetch::<D::Simd, R>(first);
        }
        let block = self.block.wrapping_add(first * STRIDE);
        let rows = |word: usize| Rows { start: block.wrapping_add(word), stride: STRIDE, step: 1 };
        let fetching = |start| Some(Ahead { start, rate: Ahead::RATE });
        let mut sums = [[s.splat(0.0); 2]; R];
        // SAFETY: the caller vouches for the scratch, the weights and the target.
        unsafe {
            if D::PER_WORD == 4 {
                let mut word = 0;
                for (number, segment) in self.segments.iter().enumerate() {
                    let (words, is_first) = (&segment.words, segment.is_first);
                    let panel = self.weights.add((segment.place - self.segments[0].place) * lanes);
                    let start = [[s.load(panel), s.load(panel.add(lanes))]; R];
                    let weights = panel.add(HEADER_VECTORS * lanes);
                    let whole =
                        accumulate(d, start, rows(word), weights, words.len(), fetching(ahead));
                    let scales = [s.load(panel.add(2 * lanes)), s.load(panel.add(3 * lanes))];
                    let own = kept(0).add(segment.sums * self.sums_stride);
                    for (row, whole) in whole.iter().enumerate() {
                        let scale = s.splat(*block.add(row * STRIDE + SWEEP_WORDS + number));
                        for half in 0..2 {
                            let at = own.add((2 * row + half) * lanes);
                            let sum = d.to_f32(whole[half]) * scale;
                            let former = if is_first { s.splat(0.0) } else { s.load(at) };
                            s.store(at, sum.mul_add(scales[half], former));
                        }
                    }
                    word += words.len();
                    ahead = ahead.wrapping_add(words.len() * Ahead::RATE);
                }
                if self.target.is_none() {
                    return;
                }
            } else {
                sums = accumulate(d, sums, rows(0), self.weights, depth, fetching(ahead));
            }
            if D::PER_WORD == 4 || !self.segments[0].is_first {
                for (index, sum) in sums.as_flattened_mut().iter_mut().enumerate() {
                    *sum = *sum + s.load(kept(index));
                }
            }
            match &self.target {
                Some(target) => target.store(s, first, sums),
                None => {
                    for (index, sum) in sums.as_flattened().iter().enumerate() {
                        s.store(kept(index), *sum);
                    }
                }
            }
        }
    }
}
