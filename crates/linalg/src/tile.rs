//! The innermost loop of every GEMM: a tile of sums that stays in registers.

use crate::simd::private::Token;
use crate::simd::{Dot, Exact, Simd, Words, prefetch};

/// Rows of the smaller tile. Operands are padded to a multiple of it.
pub(crate) const SHORT_ROWS: usize = 4;

/// Rows of the tallest tile, a multiple of every other height.
pub(crate) const TALLEST_TILE: usize = 12;

/// Bytes in a cache line.
pub(crate) const LINE: usize = 64;

/// Steps of depth in one turn of the loop, for all tiles but the tallest.
const UNROLLED_STEPS: usize = 4;

/// What [`multiply`] fetches meanwhile, where that costs nothing.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    pub start: *const u8,
    /// The bytes for each step of depth.
    pub rate: usize,
}

impl Ahead {
    /// The highest rate that skips no line in a tile of any height.
    pub(crate) const RATE: usize = LINE / UNROLLED_STEPS;
}

/// The operand whose elements are broadcast.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub start: *const f32,
    /// From one row to the next.
    pub stride: usize,
    /// From one step of depth to the next.
    pub step: usize,
}

/// `R` rows times a dense panel of `depth` by `V` vectors.
///
/// # Safety
/// `rows` must be readable for `R` rows of `depth`, and `panel` for `depth · V` vectors.
#[inline(always)]
pub(crate) unsafe fn multiply<S: Simd, const R: usize, const V: usize>(
    s: S,
    rows: Rows,
    panel: *const f32,
    depth: usize,
    ahead: Option<Ahead>,
) -> [[S::F32; V]; R] {
    // SAFETY: the caller vouches for the operands.
    unsafe { accumulate(Exact(s), [[s.splat(0.0); V]; R], rows, panel, depth, ahead) }
}

/// Adds to `sums` what [`multiply`] gives, for operands of any kind of word.
///
/// # Safety
/// As for [`multiply`].
#[inline(always)]
pub(crate) unsafe fn accumulate<D: Dot, const R: usize, const V: usize>(
    d: D,
    mut sums: [[Words<D>; V]; R],
    rows: Rows,
    mut panel: *const f32,
    depth: usize,
    mut ahead: Option<Ahead>,
) -> [[Words<D>; V]; R] {
    let (s, lanes) = (d.simd(), D::Simd::LANES);
    let mut column = rows.start;
    macro_rules! step {
        () => {
            // SAFETY: there are `depth` steps in all, for which the caller vouches.
            unsafe {
                let mut vectors = [s.splat(0.0); V];
                for (index, vector) in vectors.iter_mut().enumerate() {
                    *vector = s.load(panel.add(index * lanes));
                }
                for (row, sums) in sums.iter_mut().enumerate() {
                    let factor = s.splat(*column.add(row * rows.stride));
                    for (sum, vector) in sums.iter_mut().zip(&vectors) {
                        *sum = d.dot(*sum, factor, *vector);
                    }
                }
                (column, panel) = (column.wrapping_add(rows.step), panel.add(V * lanes));
            }
        };
    }
    let mut fetch = |steps: usize| {
        if let Some(Ahead { start, rate }) = &mut ahead {
            prefetch(*start);
            *start = start.wrapping_add(steps * *rate);
        }
    };
    // The tallest tile has enough work in one step. Unrolled, the compiler loads for several at
    // once and spills the sums to make room, which costs over a third of the speed.
    let turns = if R < TALLEST_TILE && D::UNROLLS { depth / UNROLLED_STEPS } else { 0 };
    for _ in 0..turns {
        fetch(UNROLLED_STEPS);
        step!();
        step!();
        step!();
        step!();
    }
    for _ in turns * UNROLLED_STEPS..depth {
        fetch(1);
        step!();
    }
    sums
}

/// The height of the next tile when `left` rows remain: tall ones, then short ones that end on
/// the last row or just after it.
#[inline(always)]
pub(crate) fn tile_rows(tallest: usize, left: usize) -> usize {
    let two_short_ones_fit_better = tallest == 6 && matches!(left, 7 | 8);
    if left + 1 >= tallest && !two_short_ones_fit_better { tallest } else { SHORT_ROWS }
}

/// Covers `$count` rows with tiles. The body sees its first row, and its height as a constant.
/// It may reach fewer than [`SHORT_ROWS`] rows past the end.
macro_rules! for_tiles {
    ($simd:ty, $count:expr, |$first:ident, $height:ident| $body:expr) => {{
        let (count, mut $first) = ($count, 0);
        while $first < count {
            let height = $crate::tile::tile_rows(<$simd>::TILE_ROWS, count - $first);
            if <$simd>::TILE_ROWS == 12 && height == 12 {
                const $height: usize = 12;
                $body;
            } else if <$simd>::TILE_ROWS == 6 && height == 6 {
                const $height: usize = 6;
                $body;
            } else {
                const $height: usize = $crate::tile::SHORT_ROWS;
                $body;
            }
            $first += height;
        }
    }};
}
pub(crate) use for_tiles;
