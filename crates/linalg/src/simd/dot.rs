//! Dot products of words. A word has 32 bits, and holds one `f32`, two bf16 or four 8-bit numbers.
//!
//! Words and their sums travel as the bits of `f32` vectors, so one register tile serves all three.

#[cfg(target_arch = "aarch64")]
pub(crate) mod arm;
pub(crate) mod portable;
#[cfg(target_arch = "x86_64")]
pub(crate) mod x86;

use super::Simd;
use super::private::{Bits, Token};
use super::token::ROUNDER;

pub(crate) type Words<D> = <<D as Dot>::Simd as Simd>::F32;

/// Proof that the processor has one kind of dot product.
pub(crate) trait Dot: Copy + Send + Sync {
    type Simd: Simd;

    /// The numbers in a word.
    const PER_WORD: usize;
    /// Rows of the two-vector tile that fills the registers.
    const TILE_ROWS: usize = <Self::Simd as Token<Words<Self>>>::TILE_ROWS;
    /// Whether a short tile has registers to spare for several steps at once.
    const UNROLLS: bool = true;
    /// What [`Self::offset`] adds to each number.
    const OFFSET: i32 = 0;

    fn simd(self) -> Self::Simd;

    /// Runs `code`, which must be `#[inline(always)]`, compiled for these instructions.
    #[inline(always)]
    fn vectorize<R>(self, code: impl FnOnce() -> R) -> R {
        self.simd().vectorize(code)
    }

    /// Rounds the first [`Self::PER_WORD`] of `numbers` into one word for each lane. Whole numbers
    /// must be within ±127.
    fn pack(self, numbers: [Words<Self>; 4]) -> Words<Self>;

    /// Makes words fit to be the `row` of [`Self::dot`], which some instructions read unsigned.
    #[inline(always)]
    fn offset(self, words: Words<Self>) -> Words<Self> {
        words
    }

    /// Adds to each lane of `sums` the dot product of that lane's two words.
    fn dot(self, sums: Words<Self>, row: Words<Self>, column: Words<Self>) -> Words<Self>;

    /// The values of sums.
    #[inline(always)]
    fn to_f32(self, sums: Words<Self>) -> Words<Self> {
        sums
    }

    /// `x − ⌊x⌋`, for x from −126 to 0. A whole x may count as just below itself.
    #[inline(always)]
    fn fraction(self, x: Words<Self>) -> Words<Self> {
        x - (biased_floor(self.simd(), x) - self.simd().splat(ROUNDER))
    }

    /// `factor · 2^⌊x⌋`, with the same floor as [`Self::fraction`].
    #[inline(always)]
    fn times_power(self, factor: Words<Self>, x: Words<Self>) -> Words<Self> {
        factor * biased_floor(self.simd(), x).low_bits_to_exponent()
    }
}

#[inline(always)]
fn biased_floor<S: Simd>(s: S, x: S::F32) -> S::F32 {
    x - s.splat(0.5) + s.splat(ROUNDER)
}

/// One `f32` in each word.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Exact<S>(pub S);

impl<S: Simd> Dot for Exact<S> {
    type Simd = S;
    const PER_WORD: usize = 1;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn pack(self, numbers: [S::F32; 4]) -> S::F32 {
        numbers[0]
    }

    #[inline(always)]
    fn dot(self, sums: S::F32, row: S::F32, column: S::F32) -> S::F32 {
        super::Vector::mul_add(row, column, sums)
    }
}
