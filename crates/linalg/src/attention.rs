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
use crate::simd::private::Token;
use crate::simd::{
    Dot, Exact, MAX_LANES, Simd, Vector, dispatch, load_first, prefetch, store_first, vectorized,
};
use crate::tile::{LINE, Rows, SHORT_ROWS, TALLEST_TILE, accumulate, for_tiles};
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
    /// Whether the factors of both products are rounded to bf16, where that is quicker.
    pub allows_bf16: bool,
}

impl Attention {
    /// Every query sees every key, and the scale is one over the root of the head size.
    pub fn new([batch, heads, head_size]: [usize; 3]) -> Self {
        let scale = (head_size as f32).sqrt().recip();
        Self { batch, heads, head_size, scale, causal: false, group_size: 1, allows_bf16: false }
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

    /// Sets whether the factors of both products may be rounded to bf16. The softmax stays `f32`.
    pub fn allows_bf16(self, allows_bf16: bool) -> Self {
        Self { allows_bf16, ..self }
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
        #[cfg(target_arch = "x86_64")]
        if attention.allows_bf16
            && let Some(crate::simd::Narrow::Avx512Bf16(d)) =
                crate::simd::Narrow::new(self.isa, crate::Arithmetic::Bf16)
        {
            return job.run(d, self);
        }
        dispatch!(self.isa, |s| job.run(Exact(s), self))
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

    fn run<D: Dot>(&self, d: D, context: &mut Context) -> Result<()> {
        let width = VECTORS * D::Simd::LANES;
        let (bands, most) = (
            self.queries.div_ceil(width),
            (D::PER_WORD * TASK_VALUES / self.band_length(width)).max(4),
        );
        let work = Work::grid(self.attention.batch * self.attention.heads, bands).at_most(most);
        let scratch =
            self.block_rows() * (width + 2 * self.padded_size) + most * self.band_length(width);
        context.team.share(work, scratch, &|units, scratch| {
            let first = units.start % bands * width;
            let queries = first..self.queries.min(first + units.len() * width);
            let (head, heads) = (units.start / bands, self.attention.heads);
            self.task(d, [head / heads, head % heads], queries, scratch);
        })
    }

    /// `head` is the sequence and the query head within it.
    fn task<D: Dot>(&self, d: D, head: [usize; 2], queries: Range<usize>, scratch: &mut [f32]) {
        let (width, size) = (VECTORS * D::Simd::LANES, self.attention.head_size);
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
            if D::PER_WORD == 2 {
                let half = size.div_ceil(2) * width;
                vectorized!(d, pair(d, band.queries, half));
            }
        }
        let valid = self.mask.valid_keys(head[0], self.key_count);
        let seen = if self.attention.causal { queries.end } else { valid };
        for first in (0..seen.min(valid)).step_by(self.keys.size) {
            block.range = first..valid.min(first + self.keys.size);
            self.load_block(&mut block);
            if D::PER_WORD == 2 {
                vectorized!(d, self.pair_block(d, &mut block));
            }
            // The next block is fetched a little with each band, so that none waits for it.
            let share = self.keys.size.div_ceil(bands.len());
            for (index, (range, band)) in bands.iter_mut().enumerate() {
                for key in block.range.end + index * share..block.range.end + (index + 1) * share {
                    let start = self.key_offset(head, key);
                    self.fetch(self.k.as_ptr().wrapping_add(start));
                    self.fetch(self.v.as_ptr().wrapping_add(start));
                }
                if !self.attention.causal || block.range.start < range.end {
                    self.attend(d, range, band, &mut block);
                }
            }
        }
        for (range, band) in &mut bands {
            if self.mask.can_hide_every_key() {
                // Such a query's results are zeros, and must not become 0 / 0.
                band.total.iter_mut().filter(|total| **total == 0.0).for_each(|total| *total = 1.0);
            }
            vectorized!(
                d,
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

    /// Makes words of two numbers: of a key's two halves, as a band's queries are, and of each two
    /// neighbouring values. Either takes the place of the first of the two.
    #[inline(always)]
    fn pair_block<D: Dot>(&self, d: D, block: &mut Block<'_>) {
        let (stride, half) = (self.padded_size, self.attention.head_size.div_ceil(2));
        for key in block.keys.chunks_exact_mut(stride).take(block.range.len() + SHORT_ROWS) {
            pair(d, key, half);
        }
        for values in block.values.chunks_exact_mut(2 * stride).take(block.range.len().div_ceil(2))
        {
            pair(d, values, stride);
        }
    }

    /// One step of the online softmax: adds a block of keys to the band of these queries.
    fn attend<D: Dot>(
        &self,
        d: D,
        queries: &Range<usize>,
        band: &mut Band<'_>,
        block: &mut Block<'_>,
    ) {
        let (width, size, count) =
            (VECTORS * D::Simd::LANES, self.attention.head_size, block.range.len());
        let (s, depth) = (d.simd(), size.div_ceil(D::PER_WORD));
        let words = count.div_ceil(D::PER_WORD);
        let (stride, scores) = (self.padded_size, block.scores.as_mut_ptr());
        // SAFETY: `task` cut each slice to the rows that are used here, with `SHORT_ROWS` to spare
        // for the tiles that overhang, and every row of a band or of scores is `VECTORS` vectors.
        unsafe {
            let before = vectorized!(s, load_row(s, band.largest.as_ptr()));
            vectorized!(
                d,
                for_tiles!(D, count, |key, ROWS| {
                    let keys =
                        Rows { start: block.keys.as_ptr().add(key * stride), stride, step: 1 };
                    let zeros = [[s.splat(0.0); VECTORS]; ROWS];
                    let tile = accumulate(d, zeros, keys, band.queries.as_ptr(), depth, None);
                    let mut largest = load_row(s, band.largest.as_ptr());
                    for (row, &tile_row) in tile.iter().enumerate() {
                        store_row(s, scores.add((key + row) * width), tile_row);
                        update_max::<D::Simd>(&mut largest, tile_row);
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
                        update_max::<D::Simd>(&mut largest, load_row(s, scores.add(key * width)));
                    }
                    store_row(s, band.largest.as_mut_ptr(), largest);
                });
            }
            let rescale = vectorized!(d, {
                let mut largest = load_row(s, band.largest.as_ptr());
                if self.attention.causal {
                    largest = before;
                    for (row, key) in block.range.clone().enumerate() {
                        let (row, hidden) =
                            (scores.add(row * width), key.saturating_sub(queries.start).min(width));
                        row.copy_from([f32::NEG_INFINITY; VECTORS * MAX_LANES].as_ptr(), hidden);
                        update_max::<D::Simd>(&mut largest, load_row(s, row));
                    }
                    store_row(s, band.largest.as_mut_ptr(), largest);
                }
                let mut sums = [s.splat(0.0); VECTORS];
                // A last word is filled up with keys that have no weight.
                let unused = (words * D::PER_WORD - count) * width;
                std::slice::from_raw_parts_mut(scores.add(count * width), unused)
                    .fill(f32::NEG_INFINITY);
                for word in 0..words {
                    let [mut left, mut right] = [[s.splat(0.0); 4]; VECTORS];
                    for place in 0..D::PER_WORD {
                        let row = load_row(s, scores.add((word * D::PER_WORD + place) * width));
                        let weights = weigh(s, row, largest);
                        (left[place], right[place]) = (weights[0], weights[1]);
                        sums = [sums[0] + weights[0], sums[1] + weights[1]];
                    }
                    store_row(s, scores.add(word * width), [d.pack(left), d.pack(right)]);
                }
                let rescale = weigh(s, before, largest);
                rescale_and_add(s, band.total.as_mut_ptr(), rescale, sums);
                rescale
            });
            vectorized!(
                d,
                for_tiles!(D, size, |channel, ROWS| {
                    let start = block.values.as_ptr().add(channel);
                    let values = Rows { start, stride: 1, step: D::PER_WORD * stride };
                    let zeros = [[s.splat(0.0); VECTORS]; ROWS];
                    let tile = accumulate(d, zeros, values, scores, words, None);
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

/// Makes `count` words, each of one of the first `count` of `values` and one of the next.
#[inline(always)]
fn pair<D: Dot>(d: D, values: &mut [f32], count: usize) {
    let (s, lanes) = (d.simd(), D::Simd::LANES);
    assert!(2 * count <= values.len());
    let values = values.as_mut_ptr();
    for at in (0..count).step_by(lanes) {
        // SAFETY: no access passes `count`, for which both runs were just checked.
        unsafe {
            let low = load_first(s, values.add(at), count - at);
            let high = load_first(s, values.add(count + at), count - at);
            store_first(s, values.add(at), count - at, d.pack([low, high, low, high]));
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
