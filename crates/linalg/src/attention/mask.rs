//! A bias for the logits, and the number of valid keys of each sequence.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use crate::Result;
use crate::error::{product, require};

/// What hides keys from queries or weights them, in
/// [`Context::masked_attention`](crate::Context::masked_attention). The default does neither.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct AttentionMask<'a> {
    pub(super) bias: Option<Bias<'a>>,
    key_lengths: Option<&'a [usize]>,
}

impl<'a> AttentionMask<'a> {
    /// Adds `values`, of shape `[batch, heads, queries, keys]`, to the scaled logits. Each of the
    /// first three axes may have length 1, and then broadcasts. A bias of −∞ hides a key.
    pub fn bias(self, shape: [usize; 4], values: &'a [f32]) -> Self {
        Self { bias: Some(Bias { shape, values }), ..self }
    }

    /// Sets how many keys of each sequence are valid. Later keys and values are never read.
    pub fn key_lengths(self, key_lengths: &'a [usize]) -> Self {
        Self { key_lengths: Some(key_lengths), ..self }
    }

    /// Checks it against the logits' shape, `[batch, heads, queries, keys]`.
    pub(super) fn check(&self, logits: [usize; 4]) -> Result<()> {
        let bias_fits = self.bias.is_none_or(|Bias { shape, values }| {
            let broadcasts = (0..3).all(|axis| shape[axis] == 1 || shape[axis] == logits[axis]);
            broadcasts && shape[3] == logits[3] && values.len() == product(&shape)
        });
        require(bias_fits, "the bias must be [batch or 1, heads or 1, queries or 1, keys]")?;
        let lengths_fit = self.key_lengths.is_none_or(|lengths| lengths.len() == logits[0]);
        require(lengths_fit, "there must be one key length per sequence")
    }

    /// Whether a query might see no key at all.
    pub(super) fn can_hide_every_key(&self) -> bool {
        self.bias.is_some() || self.key_lengths.is_some()
    }

    pub(super) fn valid_keys(&self, sequence: usize, keys: usize) -> usize {
        self.key_lengths.map_or(keys, |lengths| lengths[sequence].min(keys))
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Bias<'a> {
    shape: [usize; 4],
    values: &'a [f32],
}

impl Bias<'_> {
    /// Adds to `scores`, which have a row of `width` lanes for each key and a lane for each query.
    #[inline(always)]
    pub(super) fn add(
        &self,
        [sequence, head]: [usize; 2],
        [queries, keys]: [&Range<usize>; 2],
        scores: &mut [f32],
        width: usize,
    ) {
        let [batch, heads, rows, columns] = self.shape;
        let matrix = &self.values[(sequence % batch * heads + head % heads) * rows * columns..];
        if rows == 1 {
            for (row, &bias) in scores.chunks_exact_mut(width).zip(&matrix[keys.clone()]) {
                let bias = in_base_two(bias);
                row.iter_mut().for_each(|score| *score += bias);
            }
            return;
        }
        for (lane, query) in queries.clone().enumerate() {
            let biases = &matrix[query * columns..][keys.clone()];
            for (row, &bias) in scores.chunks_exact_mut(width).zip(biases) {
                row[lane] += in_base_two(bias);
            }
        }
    }
}

/// A finite bias stays finite, because models mask with `f32::MIN` so that no row is all −∞.
#[inline(always)]
fn in_base_two(bias: f32) -> f32 {
    if bias.is_finite() { (bias * LOG2_E).clamp(f32::MIN, f32::MAX) } else { bias }
}
