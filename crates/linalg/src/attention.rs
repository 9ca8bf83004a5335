//! Tiled attention, which never stores its score matrix.
//!
//! Each lane of a vector is a query. So maxima and sums of a softmax never cross lanes, and no
//! head size needs padding to whole vectors.

mod mask;

use std::ops::Range;

pub use mask::AttentionMask;

use crate::buffer::Shared;
use crate::context::{Pieces, Work};
use crate::error::{product, require};
use crate::simd::{MAX_LANES, Simd, Vector, dispatch, prefetch, vectorized};
use crate::tile::{LINE, Rows, SHORT_ROWS, TALLEST_TILE, for_tiles, multiply};
use crate::{Context, Result, math};

/// Vectors of queries that go through the keys together: a band.
const VECTORS: usize = 2;

/// Keys whose scores are held at a time.
const BLOCK_KEYS: usize = 192;

/// Values of queries and results in a task, which stay in the second-level cache.
const TASK_VALUES: usize = 48 << 10;

/// Multi-head attention, `softmax(scale · Q·Kᵀ) · V`, on `[batch, tokens, heads · head_size]`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Attention {
    /// Independent sequences.
    pub batch: usize,
    /// The number of heads.
    pub heads: usize,
    /// The channels of one head.
    pub head_size: usize,
    /// The factor of the logits.
    pub scale: f32,
    /// Whether query `i` sees only the keys up to `i`.
    pub causal: bool,
    /// How many neighbouring query heads share one head of keys and values.
    pub group_size: usize,
}

impl Attention {
    /// Every query sees every key, and the scale is one over the root of the head size.
    pub fn new([batch, heads, head_size]: [usize; 3]) -> Self {
        let scale = (head_size as f32).sqrt().recip();
        Self { batch, heads, head_size, scale, causal: false, group_size: 1 }
    }

    /// Sets the factor of the logits.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// Sets whether query `i` sees only the keys up to `i`.
    pub fn causal(self, causal: bool) -> Self {
        Self { causal, ..self }
    }

    /// Makes it grouped-query attention, whose keys and values have `heads / group_size` heads.
    pub fn group_size(self, group_size: usize) -> Self {
        Self { group_size, ..self }
    }
}

impl Context {
    /// Attention of queries to keys and values. The output has the queries' shape.
    pub fn attention(
        &mut self,
        attention: Attention,
        qkv: [&[f32]; 3],
        output: &mut [f32],
    ) -> Result<()> {
        self.masked_attention(attention, AttentionMask::default(), qkv, output)
    }

    /// [`attention`](Self::attention) with a mask. A query that sees no key gives zeros.
    pub fn masked_attention(
        &mut self,
        attention: Attention,
        mask: AttentionMask<'_>,
        [q, k, v]: [&[f32]; 3],
        output: &mut [f32],
    ) -> Result<()> {
        let Attention { batch, heads, head_size, group_size, .. } = attention;
        let grouped = group_size > 0 && heads.is_multiple_of(group_size);
        require(grouped, "the group size must divide the heads")?;
        let key_heads = heads / group_size;
        let [per_query, per_key] =
            [heads, key_heads].map(|heads| product(&[batch, heads, head_size]));
        let whole =
            |values: &[f32], token| !values.is_empty() && values.len().is_multiple_of(token);
        require(
            whole(q, per_query) && whole(k, per_key),
            "queries and keys must hold whole tokens",
        )?;
        require(k.len() == v.len(), "keys and values must be equally long")?;
        require(q.len() == output.len(), "queries and output must be equally long")?;
        let (queries, key_count) = (q.len() / per_query, k.len() / per_key);
        mask.check([batch, heads, queries, key_count])?;
        let keys = Pieces::new(key_count, BLOCK_KEYS, TALLEST_TILE);
        let padded_size = attention.head_size + SHORT_ROWS;
        let job = Job {
            attention,
            mask,
            key_heads,
            q,
            k,
            v,
            output: Shared::new(output),
            queries,
            key_count,
            keys,
            padded_size,
        };
        dispatch!(self.isa, |s| job.run(s, self))
    }
}

struct Job<'a> {
    attention: Attention,
    mask: AttentionMask<'a>,
    key_heads: usize,
    q: &'a [f32],
    k: &'a [f32],
    v: &'a [f32],
    output: Shared<'a>,
    queries: usize,
    key_count: usize,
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

    /// Where a head's channels of a query start.
    #[inline(always)]
    fn query_offset(&self, [sequence, head]: [usize; 2], query: usize) -> usize {
        ((sequence * self.queries + query) * self.attention.heads + head) * self.attention.head_size
    }

    /// Where the channels of a key that a query head reads start.
    #[inline(always)]
    fn key_offset(&self, [sequence, head]: [usize; 2], key: usize) -> usize {
        let Attention { head_size, group_size, .. } = self.attention;
        ((sequence * self.key_count + key) * self.key_heads + head / group_size) * head_size
    }

    fn run<S: Simd>(&self, s: S, context: &mut Context) -> Result<()> {
        let width = VECTORS * S::LANES;
        let (bands, most) =
            (self.queries.div_ceil(width), (TASK_VALUES / self.band_length(width)).max(4));
        let work = Work::grid(self.attention.batch * self.attention.heads, bands).at_most(most);
        let scratch =
            self.block_rows() * (width + 2 * self.padded_size) + most * self.band_length(width);
        context.team.share(work, scratch, &|units, scratch| {
            let first = units.start % bands * width;
            let queries = first..self.queries.min(first + units.len() * width);
            let (head, heads) = (units.start / bands, self.attention.heads);
            self.task(s, [head / heads, head % heads], queries, scratch);
        })
    }

    /// `head` is the sequence and the query head within it.
    fn task<S: Simd>(&self, s: S, head: [usize; 2], queries: Range<usize>, scratch: &mut [f32]) {
        let (width, size) = (VECTORS * S::LANES, self.attention.head_size);
        let (scores, scratch) = scratch.split_at_mut(self.block_rows() * width);
        let (keys, scratch) = scratch.split_at_mut(self.block_rows() * self.padded_size);
        let (values, states) = scratch.split_at_mut(self.block_rows() * self.padded_size);
        let mut block = Block { head, range: 0..0, keys, values, scores };
        let states =
            states.chunks_exact_mut(self.band_length(width)).map(|state| self.band(state, width));
        let ranges =
            queries.clone().step_by(width).map(|first| first..queries.end.min(first + width));
        let mut bands: Vec<_> = ranges.zip(states).collect();

        // Scores are in powers of two, which saves a multiplication for each.
        let scale = self.attention.scale * std::f32::consts::LOG2_E;
        for (range, band) in &mut bands {
            band.queries.fill(0.0);
            band.results.fill(0.0);
            band.largest.fill(f32::MIN);
            band.total.fill(0.0);
            for (lane, query) in range.clone().enumerate() {
                let channels = &self.q[self.query_offset(head, query)..][..size];
                self.fetch_ahead(channels);
                for (row, channel) in band.queries.chunks_exact_mut(width).zip(channels) {
                    row[lane] = channel * scale;
                }
            }
        }
        let valid = self.mask.valid_keys(head[0], self.key_count);
        let seen = if self.attention.causal { queries.end } else { valid };
        for first in (0..seen.min(valid)).step_by(self.keys.size) {
            block.range = first..valid.min(first + self.keys.size);
            self.load_block(&mut block);
            // The next block is fetched a little with each band, so that none waits for it.
            let share = self.keys.size.div_ceil(bands.len());
            for (index, (range, band)) in bands.iter_mut().enumerate() {
                for key in block.range.end + index * share..block.range.end + (index + 1) * share {
                    let start = self.key_offset(head, key);
                    self.fetch(self.k.as_ptr().wrapping_add(start));
                    self.fetch(self.v.as_ptr().wrapping_add(start));
                }
                if !self.attention.causal || block.range.start < range.end {
                    self.attend(s, range, band, &mut block);
                }
            }
        }
        for (range, band) in &mut bands {
            if self.mask.can_hide_every_key() {
                // Such a query's results are zeros, and must not become 0 / 0.
                band.total.iter_mut().filter(|total| **total == 0.0).for_each(|total| *total = 1.0);
            }
            vectorized!(
                s,
                for row in band.results.chunks_exact_mut(width) {
                    row.iter_mut().zip(&*band.total).for_each(|(result, total)| *result /= total);
                }
            );
            for (lane, query) in range.clone().enumerate() {
                let start = self.query_offset(head, query);
                // SAFETY: this task alone has this head of this query.
                let channels = unsafe { self.output.part(start..start + size) };
                self.fetch_ahead(channels);
                for (row, channel) in band.results.chunks_exact(width).zip(channels) {
                    *channel = row[lane];
                }
            }
        }
    }

    /// Starts fetching a head's channels of a token, which need not exist.
    #[inline(always)]
    fn fetch(&self, channels: *const f32) {
        for offset in (0..self.attention.head_size * size_of::<f32>() + LINE / 2).step_by(LINE) {
            prefetch(channels.wrapping_byte_add(offset));
        }
    }

    /// Starts fetching the same channels of a later token.
    #[inline(always)]
    fn fetch_ahead(&self, channels: &[f32]) {
        const TOKENS_AHEAD: usize = 16;
        self.fetch(
            channels.as_ptr().wrapping_add(TOKENS_AHEAD * self.attention.heads * channels.len()),
        );
    }

    fn load_block(&self, block: &mut Block<'_>) {
        let (heads, size) = (self.key_heads, self.attention.head_size);
        let (count, first) = (block.range.len(), self.key_offset(block.head, block.range.start));
        for (source, target) in [(self.k, &mut *block.keys), (self.v, &mut *block.values)] {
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
            (VECTORS * S::LANES, self.attention.head_size, block.range.len());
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
            if let Some(bias) = &self.mask.bias {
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
                if self.attention.causal {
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

type Row<S> = [<S as Simd>::F32; VECTORS];

#[inline(always)]
fn update_max<S: Simd>(largest: &mut Row<S>, row: Row<S>) {
    for (largest, score) in largest.iter_mut().zip(&row) {
        *largest = largest.at_least(*score);
    }
}

/// # Safety
/// `from` must be valid for a row.
#[inline(always)]
unsafe fn load_row<S: Simd>(s: S, from: *const f32) -> Row<S> {
    // SAFETY: the caller vouches for the row.
    unsafe { [s.load(from), s.load(from.add(S::LANES))] }
}

/// # Safety
/// `to` must be valid for a row.
#[inline(always)]
unsafe fn store_row<S: Simd>(s: S, to: *mut f32, row: Row<S>) {
    for (index, &vector) in row.iter().enumerate() {
        // SAFETY: the caller vouches for the row.
        unsafe { s.store(to.add(index * S::LANES), vector) };
    }
}

/// The weights of scores, against the largest.
#[inline(always)]
fn weigh<S: Simd>(s: S, scores: Row<S>, largest: Row<S>) -> Row<S> {
    [math::exp2(s, scores[0] - largest[0]), math::exp2(s, scores[1] - largest[1])]
}

/// # Safety
/// `row` must be valid for a row.
#[inline(always)]
unsafe fn rescale_and_add<S: Simd>(s: S, row: *mut f32, rescale: Row<S>, sums: Row<S>) {
    // SAFETY: the caller vouches for the row.
    unsafe {
        let old = load_row(s, row);
        store_row(
            s,
            row,
            [old[0].mul_add(rescale[0], sums[0]), old[1].mul_add(rescale[1], sums[1])],
        );
    }
}
