//! Some of one head's keys and values, as words. Their means are taken out first and stay `f32`,
//! since a trained head's tokens have much in common.

use std::ops::Range;

use super::columns::{Sizes, constant_word, quantise_columns};
use crate::attention::operands::Operands;
use crate::attention::row::{VECTORS, load_row, store_row};
use crate::gemm::narrow::SMALLEST;
use crate::simd::private::Token;
use crate::simd::{Dot, Simd, Vector};

/// The keys in a block: whole tiles, words and bands on every instruction set.
pub(super) const KEYS: usize = 192;

pub(super) struct Block<'a> {
    /// The keys that are not padding.
    pub count: usize,
    /// By word and key.
    pub keys: &'a [f32],
    pub key_scales: &'a [f32],
    /// By word and padded channel. The rest have one number for each padded channel.
    pub values: &'a [f32],
    pub key_mean: &'a [f32],
    pub value_mean: &'a [f32],
    pub value_scales: &'a [f32],
    /// What the sums start from, since weights in 8 bits are stored less 127.
    pub value_starts: &'a [f32],
}

/// Of a block's slices, in the order of their fields.
fn lengths(Sizes { padded, depth, per_word, .. }: Sizes) -> [usize; 7] {
    [depth * KEYS, KEYS, KEYS / per_word * padded, padded, padded, padded, padded]
}

impl<'a> Block<'a> {
    pub(super) fn length(sizes: Sizes) -> usize {
        lengths(sizes).iter().sum()
    }

    pub(super) fn new(sizes: Sizes, mut words: &'a [f32], count: usize) -> Self {
        let [keys, key_scales, values, key_mean, value_mean, value_scales, value_starts] =
            lengths(sizes).map(|length| words.split_off(..length).expect("a block is whole"));
        Self { count, keys, key_scales, values, key_mean, value_mean, value_scales, value_starts }
    }
}

/// Makes `target` the block of these `keys`. `scratch` has padded tokens for a block and for a band.
#[inline(always)]
pub(super) fn write<D: Dot>(
    d: D,
    operands: &Operands<'_>,
    head: [usize; 2],
    keys: Range<usize>,
    scratch: &mut [f32],
    mut target: &mut [f32],
) {
    let sizes @ Sizes { size, padded, depth, .. } = Sizes::new::<D>(operands.attention.head_size);
    let (s, lanes, width) = (d.simd(), D::Simd::LANES, VECTORS * D::Simd::LANES);
    let [key_words, key_scales, values, key_mean, value_mean, value_scales, value_starts] =
        lengths(sizes).map(|length| target.split_off_mut(..length).expect("a block is whole"));
    let (tokens, columns) = scratch.split_at_mut(KEYS * padded);

    centre(operands, operands.k, head, keys.clone(), tokens, key_mean);
    for first in (0..keys.len()).step_by(width) {
        for (channel, row) in
            columns.chunks_exact_mut(width).enumerate().take(size.next_multiple_of(4))
        {
            let own = tokens[first * padded + channel..].iter().step_by(padded);
            row.iter_mut().zip(own).for_each(|(number, own)| *number = *own);
        }
        let (scales, _) = quantise_columns(d, sizes, columns);
        // SAFETY: a block is whole bands, and `columns` has a row for each word.
        unsafe {
            store_row(s, key_scales.as_mut_ptr().add(first), scales);
            for word in 0..depth {
                let [left, right] = load_row(s, columns.as_ptr().add(word * width));
                let target = key_words.as_mut_ptr().add(word * KEYS + first);
                store_row(s, target, [d.offset(left), d.offset(right)]);
            }
        }
    }
    // A last tile may reach past the last band.
    let written = keys.len().next_multiple_of(width);
    key_scales[written..].fill(0.0);
    key_words.chunks_exact_mut(KEYS).for_each(|row| row[written..].fill(0.0));

    centre(operands, operands.v, head, keys.clone(), tokens, value_mean);
    for channel in (0..padded).step_by(lanes) {
        let value = |key: usize| tokens.as_ptr().wrapping_add(key * padded + channel);
        let (mut largest, mut start) = (s.splat(SMALLEST), s.splat(0.0));
        // SAFETY: the padded size is whole vectors, and `tokens` has all of a block's keys.
        unsafe {
            for key in 0..keys.len() {
                largest = largest.at_least(s.load(value(key)).abs());
            }
            let factor = if D::PER_WORD == 4 { s.splat(127.0) / largest } else { s.splat(1.0) };
            for word in 0..keys.len().div_ceil(D::PER_WORD) {
                let mut numbers = [factor; 4];
                for (place, number) in numbers.iter_mut().enumerate().take(D::PER_WORD) {
                    *number = s.load(value(word * D::PER_WORD + place)) * factor;
                }
                let packed = d.pack(numbers);
                if D::PER_WORD == 4 {
                    start = d.dot(start, constant_word(d, (127 - D::OFFSET) as f32), packed);
                }
                s.store(values.as_mut_ptr().add(word * padded + channel), d.offset(packed));
            }
            s.store(value_scales.as_mut_ptr().add(channel), s.splat(1.0) / factor);
            s.store(value_starts.as_mut_ptr().add(channel), start);
        }
    }
}

/// Fills `tokens` with those of `source` less their `mean`, and with zeros around them.
#[inline(always)]
fn centre(
    operands: &Operands<'_>,
    source: &[f32],
    head: [usize; 2],
    keys: Range<usize>,
    tokens: &mut [f32],
    mean: &mut [f32],
) {
    const KEYS_AHEAD: usize = 12;
    let (size, share) = (operands.attention.head_size, (keys.len() as f32).recip());
    let (tokens, padding) = tokens.split_at_mut(keys.len() * mean.len());
    padding.fill(0.0);
    mean.fill(0.0);
    for (key, token) in keys.zip(tokens.chunks_exact_mut(mean.len())) {
        operands.fetch(source.as_ptr().wrapping_add(operands.key_offset(head, key + KEYS_AHEAD)));
        token[..size].copy_from_slice(&source[operands.key_offset(head, key)..][..size]);
        token[size..].fill(0.0);
        mean.iter_mut().zip(&*token).for_each(|(mean, value)| *mean += value * share);
    }
    for token in tokens.chunks_exact_mut(mean.len()) {
        token.iter_mut().zip(&*mean).for_each(|(value, mean)| *value -= mean);
    }
}
