//! Attention in `f32`, with any mask.

use std::ops::Range;

use super::operands::Operands;
use super::row::{VECTORS, load_row, rescale_and_add, store_row, update_max, weigh};
use crate::context::{Pieces, Work};
use crate::simd::{MAX_LANES, Simd, vectorized};
use crate::tile::{Rows, SHORT_ROWS, TALLEST_TILE, for_tiles, multiply};
use crate::{Context, Result};

/// Keys whose scores are held at a time.
const BLOCK_KEYS: usize = 192;

/// Values of queries and results in a task, which stay in the second-level cache.
const TASK_VALUES: usize = 48 << 10;

pub(super) fn run<S: Simd>(s: S, context: &mut Context, operands: &Operands<'_>) -> Result<()> {
    let keys = Pieces::new(operands.key_count, BLOCK_KEYS, TALLEST_TILE);
    let padded_size = operands.attention.head_size + SHORT_ROWS;
    Job { operands, keys, padded_size }.run(s, context)
}

struct Job<'a> {
    operands: &'a Operands<'a>,
    keys: Pieces,
    /// The head size, with room for a tile that overhangs.
    padded_size: usize,
}

/// A band's running state. Each row holds one value for each of its queries.
struct Band<'a> {
    queries: &'a mut [f32],
    /// The values so far, weighted but not yet divided by `total`.
    results: &'a mut [f32],
    /// The largest score so far, against which the weights were taken.
    largest: &'a mut [f32],
    total: &'a mut [f32],
}

/// A block of one head's keys and values, and room for a band's scores against them.
struct Block<'a> {
    /// The sequence and the query head.
    head: [usize; 2],
    range: Range<usize>,
    /// Each by key and channel, with rows of the padded size.
    keys: &'a mut [f32],
    values: &'a mut [f32],
    scores: &'a mut [f32],
}

impl Job<'_> {
    /// The keys of a block, with room for a tile that overhangs.
    fn block_rows(&self) -> usize {
        (self.keys.size + SHORT_ROWS).next_multiple_of(MAX_LANES)
    }

    fn band_length(&self, width: usize) -> usize {
        (2 * self.padded_size + 2) * width
    }

    fn band<'a>(&self, state: &'a mut [f32], width: usize) -> Band<'a> {
        let (queries, state) = state.split_at_mut(self.padded_size * width);
        let (results, state) = state.split_at_mut(self.padded_size * width);
        let (largest, total) = state.split_at_mut(width);
        Band { queries, results, largest, total }
    }

    fn run<S: Simd>(&self, s: S, context: &mut Context) -> Result<()> {
        let width = VECTORS * S::LANES;
        let (bands, most) =
            (self.operands.queries.div_ceil(width), (TASK_VALUES / self.band_length(width)).max(4));
        let work = Work::grid(self.operands.attention.batch * self.operands.attention.heads, bands)
            .at_most(most);
        let scratch =
            self.block_rows() * (width + 2 * self.padded_size) + most * self.band_length(width);
        context.team.share(work, scratch, &|units, scratch| {
            let first = units.start % bands * width;
            let queries = first..self.operands.queries.min(first + units.len() * width);
            let (head, heads) = (units.start / bands, self.operands.attention.heads);
            self.task(s, [head / heads, head % heads], queries, scratch);
        })
    }

    /// `head` is the sequence and the query head within it.
    fn task<S: Simd>(&self, s: S, head: [usize; 2], queries: Range<usize>, scratch: &mut [f32]) {
        let width = VECTORS * S::LANES;
        let (scores, scratch) = scratch.split_at_mut(self.block_rows() * width);
        let (keys, scratch) = scratch.split_at_mut(self.block_rows() * self.padded_size);
        let (values, states) = scratch.split_at_mut(self.block_rows() * self.padded_size);
        let mut block = Block { head, range: 0..0, keys, values, scores };
        let states =
            states.chunks_exact_mut(self.band_length(width)).map(|state| self.band(state, width));
        let ranges =
            queries.clone().step_by(width).map(|first| first..queries.end.min(first + width));
        let mut bands: Vec<_> = ranges.zip(states).collect();

        for (range, band) in &mut bands {
            self.operands.load_queries(head, range.clone(), band.queries, width);
            band.results.fill(0.0);
            band.largest.fill(f32::MIN);
            band.total.fill(0.0);
        }
        let valid = self.operands.mask.valid_keys(head[0], self.operands.key_count);
        let seen = if self.operands.attention.causal { queries.end } else { valid };
        for first in (0..seen.min(valid)).step_by(self.keys.size) {
            block.range = first..valid.min(first + self.keys.size);
            self.load_block(&mut block);
            // The next block is fetched a little with each band, so that none waits for it.
            let share = self.keys.size.div_ceil(bands.len());
            for (index, (range, band)) in bands.iter_mut().enumerate() {
                for key in block.range.end + index * share..block.range.end + (index + 1) * share {
                    let start = self.operands.key_offset(head, key);
                    self.operands.fetch(self.operands.k.as_ptr().wrapping_add(start));
                    self.operands.fetch(self.operands.v.as_ptr().wrapping_add(start));
                }
                if !self.operands.attention.causal || block.range.start < range.end {
                    self.attend(s, range, band, &mut block);
                }
            }
        }
        for (range, band) in &mut bands {
            vectorized!(s, self.operands.divide(band.results, band.total));
            // SAFETY: this task alone has this head of these queries.
            unsafe { self.operands.store_results(head, range.clone(), band.results, width) };
        }
    }

    fn load_block(&self, block: &mut Block<'_>) {
        let (heads, size) = (self.operands.key_heads, self.operands.attention.head_size);
        let (count, first) =
            (block.range.len(), self.operands.key_offset(block.head, block.range.start));
        for (source, target) in
            [(self.operands.k, &mut *block.keys), (self.operands.v, &mut *block.values)]
        {
            for (key, row) in
                target.chunks_exact_mut(self.padded_size).enumerate().take(count + SHORT_ROWS)
            {
                // Padding repeats the last key, which leaves the largest score as it is.
                let channels = &source[first + key.min(count - 1) * heads * size..][..size];
                row[..size].copy_from_slice(channels);
                row[size..][..SHORT_ROWS].fill(0.0);
            }
        }
    }

    /// One step of the online softmax: adds a block of keys to the band of these queries.
    fn attend<S: Simd>(
        &self,
        s: S,
        queries: &Range<usize>,
        band: &mut Band<'_>,
        block: &mut Block<'_>,
    ) {
        let (width, size, count) =
            (VECTORS * S::LANES, self.operands.attention.head_size, block.range.len());
        let (stride, scores) = (self.padded_size, block.scores.as_mut_ptr());
        // SAFETY: `task` cut each slice to the rows that are used here, with `SHORT_ROWS` to spare
        // for the tiles that overhang, and every row of a band or of scores is `VECTORS` vectors.
        unsafe {
            let before = vectorized!(s, load_row(s, band.largest.as_ptr()));
            vectorized!(
                s,
                for_tiles!(S, count, |key, ROWS| {
                    let keys =
                        Rows { start: block.keys.as_ptr().add(key * stride), stride, step: 1 };
                    let tile =
                        multiply::<S, ROWS, VECTORS>(s, keys, band.queries.as_ptr(), size, None);
                    let mut largest = load_row(s, band.largest.as_ptr());
                    for (row, &tile_row) in tile.iter().enumerate() {
                        store_row(s, scores.add((key + row) * width), tile_row);
                        update_max::<S>(&mut largest, tile_row);
                    }
                    store_row(s, band.largest.as_mut_ptr(), largest);
                })
            );
            if let Some(bias) = &self.operands.mask.bias {
                vectorized!(s, {
                    let rows = std::slice::from_raw_parts_mut(scores, count * width);
                    bias.add(block.head, [queries, &block.range], rows, width);
                    let mut largest = before;
                    for key in 0..count {
                        update_max::<S>(&mut largest, load_row(s, scores.add(key * width)));
                    }
                    store_row(s, band.largest.as_mut_ptr(), largest);
                });
            }
            let rescale = vectorized!(s, {
                let mut largest = load_row(s, band.largest.as_ptr());
                if self.operands.attention.causal {
                    largest = before;
                    for (row, key) in block.range.clone().enumerate() {
                        let (row, hidden) =
                            (scores.add(row * width), key.saturating_sub(queries.start).min(width));
                        row.copy_from([f32::NEG_INFINITY; VECTORS * MAX_LANES].as_ptr(), hidden);
                        update_max::<S>(&mut largest, load_row(s, row));
                    }
                    store_row(s, band.largest.as_mut_ptr(), largest);
                }
                let mut sums = [s.splat(0.0); VECTORS];
                for key in 0..count {
                    let weights = weigh(s, load_row(s, scores.add(key * width)), largest);
                    store_row(s, scores.add(key * width), weights);
                    sums = [sums[0] + weights[0], sums[1] + weights[1]];
                }
                let rescale = weigh(s, before, largest);
                rescale_and_add(s, band.total.as_mut_ptr(), rescale, sums);
                rescale
            });
            vectorized!(
                s,
                for_tiles!(S, size, |channel, ROWS| {
                    let values =
                        Rows { start: block.values.as_ptr().add(channel), stride: 1, step: stride };
                    let tile = multiply::<S, ROWS, VECTORS>(s, values, scores, count, None);
                    for (row, &sums) in tile.iter().enumerate() {
                        rescale_and_add(
                            s,
                            band.results.as_mut_ptr().add((channel + row) * width),
                            rescale,
                            sums,
                        );
                    }
                })
            );
        }
    }
}
