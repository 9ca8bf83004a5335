//! Rotary position embedding.
//!
//! A token's tables are first expanded to one cosine and one signed sine for each channel of a
//! head. Every channel of every head is then `x · cos + partner · sin`, whatever the pairing.

use crate::buffer::Shared;
use crate::context::{LIGHT_TASK, Work};
use crate::error::{product, require};
use crate::simd::{Simd, Vector, dispatch, load_first, store_first, vectorized};
use crate::{Context, Result};

/// Which two channels of a head [`Context::rotary`] rotates together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pairing {
    /// Channels `2i` and `2i + 1`.
    Interleaved,
    /// Channels `i` and `i + head_size / 2`.
    SplitHalves,
}

impl Context {
    /// Turns each pair `(a, b)` of `[tokens, heads, head_size]` into
    /// `(a·cos − b·sin, b·cos + a·sin)`. The tables have a row of `head_size / 2` values for each
    /// token, and repeat if the input holds several sequences of their length.
    #[doc(alias = "rope")]
    pub fn rotary(
        &mut self,
        pairing: Pairing,
        [heads, head_size]: [usize; 2],
        input: &[f32],
        [cos, sin]: [&[f32]; 2],
        output: &mut [f32],
    ) -> Result<()> {
        let (width, pairs) = (product(&[heads, head_size]), head_size / 2);
        let whole = |length: usize, unit: usize| length > 0 && length.is_multiple_of(unit);
        require(whole(head_size, 2), "the head size must be even")?;
        require(whole(input.len(), width), "the input must hold whole tokens")?;
        require(input.len() == output.len(), "input and output must be equally long")?;
        require(cos.len() == sin.len(), "the two tables must be equally long")?;
        require(whole(cos.len(), pairs), "the tables must hold whole rows")?;
        let (tokens, rows) = (input.len() / width, cos.len() / pairs);
        require(whole(tokens, rows), "the tables' rows must divide the tokens")?;

        let (isa, output) = (self.isa, Shared::new(output));
        let work = Work::new(tokens).at_least(LIGHT_TASK.div_ceil(width));
        self.team.share(work, 2 * head_size, &|tokens, scratch| {
            let (cosines, sines) = scratch.split_at_mut(head_size);
            for token in tokens {
                let row = [cos, sin].map(|table| &table[token % rows * pairs..][..pairs]);
                expand(pairing, row, cosines, sines);
                let channels = token * width..(token + 1) * width;
                // SAFETY: each token is given out once.
                let output = unsafe { output.part(channels.clone()) };
                dispatch!(isa, |s| rotate(s, pairing, &input[channels], [cosines, sines], output));
            }
        })
    }
}

fn expand(pairing: Pairing, [cos, sin]: [&[f32]; 2], cosines: &mut [f32], sines: &mut [f32]) {
    for (pair, (&cosine, &sine)) in cos.iter().zip(sin).enumerate() {
        let (i, j) = match pairing {
            Pairing::Interleaved => (2 * pair, 2 * pair + 1),
            Pairing::SplitHalves => (pair, pair + cos.len()),
        };
        (cosines[i], cosines[j], sines[i], sines[j]) = (cosine, cosine, -sine, sine);
    }
}

/// Rotates each head of one token.
fn rotate<S: Simd>(
    s: S,
    pairing: Pairing,
    input: &[f32],
    [cos, sin]: [&[f32]; 2],
    output: &mut [f32],
) {
    let (size, half) = (cos.len(), cos.len() / 2);
    vectorized!(
        s,
        for (head, target) in input.chunks_exact(size).zip(output.chunks_exact_mut(size)) {
            match pairing {
                Pairing::Interleaved => combine::<S, true>(s, [head, cos, head, sin], target),
                Pairing::SplitHalves => {
                    let ((a, b), (first, second)) =
                        (head.split_at(half), target.split_at_mut(half));
                    combine::<S, false>(s, [a, cos, b, sin], first);
                    combine::<S, false>(s, [b, &cos[half..], a, &sin[half..]], second);
                }
            }
        }
    );
}

/// Fills `target` with `x · cos + partners · sin`. `SWAP` first swaps neighbouring partners.
#[inline(always)]
fn combine<S: Simd, const SWAP: bool>(
    s: S,
    [x, cos, partners, sin]: [&[f32]; 4],
    target: &mut [f32],
) {
    let length = target.len();
    assert!(x.len().min(cos.len()).min(partners.len()).min(sin.len()) >= length);
    macro_rules! vector {
        ($at:expr, $count:expr) => {
            // SAFETY: all five slices have `$count` values from `$at` on.
            unsafe {
                let partner = load_first(s, partners.as_ptr().add($at), $count);
                let partner = if SWAP { s.swap_lanes(partner, 1) } else { partner };
                let result = load_first(s, x.as_ptr().add($at), $count).mul_add(
                    load_first(s, cos.as_ptr().add($at), $count),
                    partner * load_first(s, sin.as_ptr().add($at), $count),
                );
                store_first(s, target.as_mut_ptr().add($at), $count, result);
            }
        };
    }
    let mut at = 0;
    while at + S::LANES <= length {
        vector!(at, S::LANES);
        at += S::LANES;
    }
    if at < length {
        vector!(at, length - at);
    }
}
