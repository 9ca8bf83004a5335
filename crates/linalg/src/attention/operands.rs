//! The operands of one attention, whose lengths have been checked.

use std::ops::Range;

use super::mask::AttentionMask;
use super::options::Attention;
use crate::buffer::Shared;
use crate::simd::prefetch;
use crate::tile::LINE;

/// A `head` is a sequence, and a query head within it.
pub(super) struct Operands<'a> {
    pub attention: Attention,
    pub mask: AttentionMask<'a>,
    pub key_heads: usize,
    pub q: &'a [f32],
    pub k: &'a [f32],
    pub v: &'a [f32],
    pub output: Shared<'a>,
    pub queries: usize,
    pub key_count: usize,
}

impl Operands<'_> {
    /// Where a head's channels of a query start.
    #[inline(always)]
    fn query_offset(&self, [sequence, head]: [usize; 2], query: usize) -> usize {
        ((sequence * self.queries + query) * self.attention.heads + head) * self.attention.head_size
    }

    /// Where the channels of a key that a query head reads start.
    #[inline(always)]
    pub(super) fn key_offset(&self, [sequence, head]: [usize; 2], key: usize) -> usize {
        let Attention { head_size, group_size, .. } = self.attention;
        ((sequence * self.key_count + key) * self.key_heads + head / group_size) * head_size
    }

    /// Starts fetching a head's channels of a token, which need not exist.
    #[inline(always)]
    pub(super) fn fetch(&self, channels: *const f32) {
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

    /// Writes scaled queries with a row of `width` lanes for each channel, and zeros elsewhere.
    pub(super) fn load_queries(
        &self,
        head: [usize; 2],
        queries: Range<usize>,
        band: &mut [f32],
        width: usize,
    ) {
        // Scores are in powers of two, which saves a multiplication for each.
        let scale = self.attention.scale * std::f32::consts::LOG2_E;
        band.fill(0.0);
        for (lane, query) in queries.enumerate() {
            let channels = &self.q[self.query_offset(head, query)..][..self.attention.head_size];
            self.fetch_ahead(channels);
            for (row, channel) in band.chunks_exact_mut(width).zip(channels) {
                row[lane] = channel * scale;
            }
        }
    }

    /// Divides `results`, which have a row for each channel, by the `total` weight of each lane.
    #[inline(always)]
    pub(super) fn divide(&self, results: &mut [f32], total: &mut [f32]) {
        if self.mask.can_hide_every_key() {
            // Such a query's results are zeros, and must not become 0 / 0.
            total.iter_mut().filter(|total| **total == 0.0).for_each(|total| *total = 1.0);
        }
        for row in results.chunks_exact_mut(total.len()) {
            row.iter_mut().zip(&*total).for_each(|(result, total)| *result /= total);
        }
    }

    /// # Safety
    /// No other thread may use this head of these queries.
    pub(super) unsafe fn store_results(
        &self,
        head: [usize; 2],
        queries: Range<usize>,
        results: &[f32],
        width: usize,
    ) {
        for (lane, query) in queries.enumerate() {
            let start = self.query_offset(head, query);
            // SAFETY: the caller vouches for exclusive use.
            let channels = unsafe { self.output.part(start..start + self.attention.head_size) };
            self.fetch_ahead(channels);
            for (row, channel) in results.chunks_exact(width).zip(channels) {
                *channel = row[lane];
            }
        }
    }
}
