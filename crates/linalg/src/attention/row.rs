//! A row of a band: one number for each of its queries.

use crate::math;
use crate::simd::{Simd, Vector};

/// Vectors of queries that go through the keys together: a band.
pub(super) const VECTORS: usize = 2;

pub(super) type Row<S> = [<S as Simd>::F32; VECTORS];

#[inline(always)]
pub(super) fn update_max<S: Simd>(largest: &mut Row<S>, row: Row<S>) {
    for (largest, score) in largest.iter_mut().zip(&row) {
        *largest = largest.at_least(*score);
    }
}

/// # Safety
/// `from` must be valid for a row.
#[inline(always)]
pub(super) unsafe fn load_row<S: Simd>(s: S, from: *const f32) -> Row<S> {
    // SAFETY: the caller vouches for the row.
    unsafe { [s.load(from), s.load(from.add(S::LANES))] }
}

/// # Safety
/// `to` must be valid for a row.
#[inline(always)]
pub(super) unsafe fn store_row<S: Simd>(s: S, to: *mut f32, row: Row<S>) {
    for (index, &vector) in row.iter().enumerate() {
        // SAFETY: the caller vouches for the row.
        unsafe { s.store(to.add(index * S::LANES), vector) };
    }
}

/// The weights of scores, against the largest.
#[inline(always)]
pub(super) fn weigh<S: Simd>(s: S, scores: Row<S>, largest: Row<S>) -> Row<S> {
    [math::exp2(s, scores[0] - largest[0]), math::exp2(s, scores[1] - largest[1])]
}

/// # Safety
/// `row` must be valid for a row.
#[inline(always)]
pub(super) unsafe fn rescale_and_add<S: Simd>(s: S, row: *mut f32, rescale: Row<S>, sums: Row<S>) {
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
