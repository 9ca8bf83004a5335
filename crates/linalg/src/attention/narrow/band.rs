//! A band of queries on its way through the blocks.

use std::ops::Range;

use super::block::{Block, KEYS};
use super::columns::{Sizes, constant_word, quantise_columns};
use crate::attention::operands::Operands;
use crate::attention::row::{
    Row, VECTORS, load_row, rescale_and_add, store_row, update_max, weigh,
};
use crate::math;
use crate::simd::private::Token;
use crate::simd::{Dot, Simd, Vector, vectorized};
use crate::tile::{Rows, accumulate, for_tiles};

/// The rows of scratch that a band needs, in the order in which [`attend`] names them.
pub(super) fn scratch_rows(sizes: Sizes) -> [usize; 6] {
    [sizes.padded, sizes.padded, sizes.padded, KEYS, 1, 1]
}

/// # Safety
/// No other thread may use this head of these queries.
pub(super) unsafe fn attend<'a, D: Dot>(
    d: D,
    operands: &Operands<'_>,
    head: [usize; 2],
    queries: Range<usize>,
    blocks: impl Iterator<Item = Block<'a>>,
    mut scratch: &mut [f32],
) {
    let (sizes, width) = (Sizes::new::<D>(operands.attention.head_size), VECTORS * D::Simd::LANES);
    let [exact, words, results, scores, largest, total] = scratch_rows(sizes)
        .map(|rows| scratch.split_off_mut(..rows * width).expect("the scratch holds a band"));
    operands.load_queries(head, queries.clone(), exact, width);
    words.copy_from_slice(exact);
    results.fill(0.0);
    largest.fill(f32::MIN);
    total.fill(0.0);
    let (scale, start) = vectorized!(d, quantise_columns(d, sizes, words));
    let mut band = Band::<D> { sizes, exact, words, scale, start, results, scores, largest, total };
    for block in blocks {
        // SAFETY: the slices were just cut to the rows that `Band` describes.
        unsafe {
            let largest = vectorized!(d, band.score(d, &block));
            let weights = vectorized!(d, band.weigh(d, &block, largest));
            vectorized!(d, band.add_values(d, &block, &weights));
        }
    }
    vectorized!(d, operands.divide(band.results, band.total));
    // SAFETY: the caller vouches for exclusive use.
    unsafe { operands.store_results(head, queries, band.results, width) };
}

/// A band's running state. The first three slices have a row for each padded channel.
struct Band<'a, D: Dot> {
    sizes: Sizes,
    /// The queries as they came, and as words.
    exact: &'a [f32],
    words: &'a [f32],
    /// The values so far, weighted but not yet divided by `total`.
    results: &'a mut [f32],
    /// What the words are to be multiplied by, and what their sums start from.
    scale: Row<D::Simd>,
    start: Row<D::Simd>,
    /// A row for each of a block's keys. Its weights take their place, as words.
    scores: &'a mut [f32],
    /// One row each: the largest score so far, and the sum of the weights against it.
    largest: &'a mut [f32],
    total: &'a mut [f32],
}

/// How a block's sums join the results.
struct Weights<S: Simd> {
    /// The factors of the results so far, of the block's sums, and of its mean value.
    former: Row<S>,
    own: Row<S>,
    mean: Row<S>,
    /// Takes back what the offset of the values' words added, with `own` applied.
    correction: Row<S>,
}

/// Each method needs the slices to be as long as their fields say.
impl<D: Dot> Band<'_, D> {
    /// Writes the scores against the block's centred keys, less the queries' scale, and returns the largest.
    #[inline(always)]
    unsafe fn score(&mut self, d: D, block: &Block<'_>) -> Row<D::Simd> {
        let (s, width, scores) = (d.simd(), VECTORS * D::Simd::LANES, self.scores.as_mut_ptr());
        let mut largest = [s.splat(f32::MIN); VECTORS];
        // SAFETY: tiles end within `KEYS`, which is a multiple of their heights.
        for_tiles!(D, block.count, |first, ROWS| unsafe {
            let keys = Rows { start: block.keys.as_ptr().add(first), stride: 1, step: KEYS };
            let tile = accumulate(
                d,
                [self.start; ROWS],
                keys,
                self.words.as_ptr(),
                self.sizes.depth,
                None,
            );
            for (row, mut sums) in tile.into_iter().enumerate() {
                if D::PER_WORD == 4 {
                    let scale = s.splat(*block.key_scales.as_ptr().add(first + row));
                    sums = [d.to_f32(sums[0]) * scale, d.to_f32(sums[1]) * scale];
                }
                store_row(s, scores.add((first + row) * width), sums);
                // A key that pads the tile scores the mean, which is not the largest.
                update_max::<D::Simd>(&mut largest, sums);
            }
        });
        largest
    }

    /// Turns the scores into words of weights, and adds those to the total.
    #[inline(always)]
    unsafe fn weigh(&mut self, d: D, block: &Block<'_>, largest: Row<D::Simd>) -> Weights<D::Simd> {
        let (s, width) = (d.simd(), VECTORS * D::Simd::LANES);
        let (words, zero) = (block.count.div_ceil(D::PER_WORD), s.splat(0.0));
        // Weights from 0 to 1 take the whole range of a signed byte.
        let (range, middle) = if D::PER_WORD == 4 { (254.0, 127.0) } else { (1.0, 0.0) };
        self.scores[block.count * width..words * D::PER_WORD * width].fill(f32::NEG_INFINITY);
        let (scores, ones, mut sums) =
            (self.scores.as_mut_ptr(), constant_word(d, 1.0), [zero; VECTORS]);
        // SAFETY: every row is within its slice.
        unsafe {
            for word in 0..words {
                let mut numbers = [[zero; 4]; VECTORS];
                for place in 0..D::PER_WORD {
                    let row = load_row(s, scores.add((word * D::PER_WORD + place) * width));
                    for (half, numbers) in numbers.iter_mut().enumerate() {
                        let x = row[half] - largest[half];
                        let x = if D::PER_WORD == 4 { x * self.scale[half] } else { x };
                        numbers[place] = math::rough_exp2(d, x, range) - s.splat(middle);
                    }
                }
                let packed = [d.pack(numbers[0]), d.pack(numbers[1])];
                sums = [d.dot(sums[0], ones, packed[0]), d.dot(sums[1], ones, packed[1])];
                store_row(s, scores.add(word * width), packed);
            }

            let mut shifts = [[zero; VECTORS]; 4];
            for (first, means) in (0..)
                .step_by(4)
                .zip(block.key_mean[..self.sizes.size.next_multiple_of(4)].as_chunks::<4>().0)
            {
                for (index, (shift, &mean)) in shifts.iter_mut().zip(means).enumerate() {
                    let (row, mean) = (
                        load_row(s, self.exact.as_ptr().add((first + index) * width)),
                        s.splat(mean),
                    );
                    *shift = [row[0].mul_add(mean, shift[0]), row[1].mul_add(mean, shift[1])];
                }
            }
            let [a, b, c, e] = shifts;
            let before = load_row(s, self.largest.as_ptr());
            let (mut peak, mut after) = (largest, before);
            for half in 0..VECTORS {
                peak[half] =
                    peak[half].mul_add(self.scale[half], a[half] + b[half] + (c[half] + e[half]));
                after[half] = peak[half].at_least(before[half]);
            }
            store_row(s, self.largest.as_mut_ptr(), after);
            let (former, own) = (weigh(s, before, after), weigh(s, peak, after));
            let (mut mean, mut correction) = (own, own);
            for half in 0..VECTORS {
                let sum = d.to_f32(sums[half]) / s.splat((D::OFFSET + 1) as f32);
                mean[half] = (sum + s.splat(middle * (words * D::PER_WORD) as f32)) * own[half];
                correction[half] = sum * s.splat(-D::OFFSET as f32) * own[half];
            }
            rescale_and_add(s, self.total.as_mut_ptr(), former, mean);
            Weights { former, own, mean, correction }
        }
    }

    #[inline(always)]
    unsafe fn add_values(&mut self, d: D, block: &Block<'_>, weights: &Weights<D::Simd>) {
        let (s, width, results) = (d.simd(), VECTORS * D::Simd::LANES, self.results.as_mut_ptr());
        let words = block.count.div_ceil(D::PER_WORD);
        // SAFETY: the padded size has room for a tile that overhangs.
        for_tiles!(D, self.sizes.size, |first, ROWS| unsafe {
            let of_channel = |numbers: &[f32], row: usize| *numbers.as_ptr().add(first + row);
            let values = Rows {
                start: block.values.as_ptr().add(first),
                stride: 1,
                step: self.sizes.padded,
            };
            let mut tile = [[s.splat(0.0); VECTORS]; ROWS];
            for (row, sums) in tile.iter_mut().enumerate() {
                *sums = [s.splat(of_channel(block.value_starts, row)); VECTORS];
            }
            tile = accumulate(d, tile, values, self.scores.as_ptr(), words, None);
            for (row, sums) in tile.into_iter().enumerate() {
                let scale = s.splat(of_channel(block.value_scales, row));
                let mean = s.splat(of_channel(block.value_mean, row));
                for (half, sum) in sums.into_iter().enumerate() {
                    let at = results.add((first + row) * width + half * D::Simd::LANES);
                    let sum = d.to_f32(sum).mul_add(weights.own[half], weights.correction[half]);
                    let former =
                        mean.mul_add(weights.mean[half], s.load(at) * weights.former[half]);
                    s.store(at, sum.mul_add(scale, former));
                }
            }
        });
    }
}
