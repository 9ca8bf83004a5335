//! Turns a run of channels into words. Weights and inputs go through the same code, so the order of
//! the numbers within a group does not matter.

use super::layout::GROUP;
use crate::simd::private::Token;
use crate::simd::{Dot, MAX_LANES, Simd, Vector, Words};

/// A smaller magnitude would overflow its scale's reciprocal.
pub(crate) const SMALLEST: f32 = 1e-30;

/// Fills `words` from `values`, which are whole groups after [`rotate`]. It returns what the words
/// are to be multiplied by, which is NaN if any value was not finite. `IS_ROW` is for an input.
#[inline(always)]
pub(super) fn quantise<D: Dot, const IS_ROW: bool>(d: D, values: &[f32], words: &mut [f32]) -> f32 {
    let (s, lanes) = (d.simd(), D::Simd::LANES);
    assert!(values.len().is_multiple_of(GROUP) && values.len() == words.len() * D::PER_WORD);
    let scale = if D::PER_WORD == 4 { largest(s, values) * const { 1.0 / 127.0 } } else { 1.0 };
    let factor = s.splat(scale.recip());
    for (numbers, words) in
        values.chunks_exact(D::PER_WORD * lanes).zip(words.chunks_exact_mut(lanes))
    {
        let mut vectors: [Words<D>; 4] = [factor; 4];
        for (vector, numbers) in vectors.iter_mut().zip(numbers.chunks_exact(lanes)) {
            // SAFETY: the chunk is one vector.
            *vector = unsafe { s.load(numbers.as_ptr()) } * factor;
        }
        let packed = if IS_ROW { d.offset(d.pack(vectors)) } else { d.pack(vectors) };
        // SAFETY: the chunk is one vector.
        unsafe { s.store(words.as_mut_ptr(), packed) };
    }
    scale
}

/// For 8 bits, multiplies each group by the Hadamard matrix, which makes it 8 times as long. A trained
/// network has a few channels thousands of times larger than the rest, and this spreads them out.
#[inline(always)]
pub(super) fn rotate<D: Dot>(d: D, values: &mut [f32]) {
    if D::PER_WORD == 4 {
        hadamard(d.simd(), values);
    }
}

#[inline(always)]
fn hadamard<S: Simd>(s: S, values: &mut [f32]) {
    const MOST_VECTORS: usize = GROUP / 4;
    let (count, zero) = (GROUP / S::LANES, s.splat(0.0));
    for group in values.as_chunks_mut::<GROUP>().0 {
        let mut vectors = [zero; MOST_VECTORS];
        for (vector, lanes) in vectors.iter_mut().zip(group.chunks_exact(S::LANES)) {
            // SAFETY: the chunk is one vector.
            let mut x = unsafe { s.load(lanes.as_ptr()) };
            x = butterfly::<S, 2>(s, butterfly::<S, 1>(s, x));
            *vector = butterfly::<S, 8>(s, butterfly::<S, 4>(s, x));
        }
        for stage in 0..count.ilog2() {
            for pair in 0..count / 2 {
                let low = (pair >> stage << (stage + 1)) + pair % (1 << stage);
                let (a, b) = (vectors[low], vectors[low + (1 << stage)]);
                (vectors[low], vectors[low + (1 << stage)]) = (a + b, a - b);
            }
        }
        for (vector, lanes) in vectors.iter().zip(group.chunks_exact_mut(S::LANES)) {
            // SAFETY: the chunk is one vector.
            unsafe { s.store(lanes.as_mut_ptr(), *vector) };
        }
    }
}

/// The largest magnitude in rotated groups.
#[inline(always)]
fn largest<S: Simd>(s: S, values: &[f32]) -> f32 {
    let zero = s.splat(0.0);
    let (mut largest, mut not_finite) = (s.splat(SMALLEST), zero);
    for group in values.as_chunks::<GROUP>().0 {
        // SAFETY: a group is whole vectors.
        let mut own = unsafe { s.load(group.as_ptr()) }.abs();
        // Each value depends on all that the group had before its rotation.
        not_finite = own.mul_add(zero, not_finite);
        for lanes in group.chunks_exact(S::LANES).skip(1) {
            // SAFETY: the chunk is one vector.
            own = own.at_least(unsafe { s.load(lanes.as_ptr()) }.abs());
        }
        largest = largest.at_least(own);
    }
    largest = largest + not_finite;
    for distance in [1, 2, 4, 8] {
        if distance < S::LANES {
            largest = largest.at_least(s.swap_lanes(largest, distance));
        }
    }
    let mut lanes = [0.0; MAX_LANES];
    // SAFETY: `lanes` holds a whole vector.
    unsafe { s.store(lanes.as_mut_ptr(), largest) };
    lanes[0]
}

/// The sum and the difference of each two lanes that are so far apart, if the vector has such.
#[inline(always)]
fn butterfly<S: Simd, const DISTANCE: usize>(s: S, x: S::F32) -> S::F32 {
    if DISTANCE >= S::LANES {
        return x;
    }
    let signs = const {
        let (mut signs, mut lane) = ([1.0; MAX_LANES], 0);
        while lane < MAX_LANES {
            signs[lane] = if lane & DISTANCE == 0 { 1.0 } else { -1.0 };
            lane += 1;
        }
        signs
    };
    // SAFETY: `signs` holds a whole vector.
    x.mul_add(unsafe { s.load(signs.as_ptr()) }, s.swap_lanes(x, DISTANCE))
}
