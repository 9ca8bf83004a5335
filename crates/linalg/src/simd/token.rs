//! The traits that an instruction set implements, and that kernels are generic over.

use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Sub};

use half::f16;

/// The most lanes of any instruction set.
pub(crate) const MAX_LANES: usize = 16;

/// Adding this rounds a small number to a whole one, and leaves it in the low bits with the bias
/// of an `f32` exponent.
pub(crate) const ROUNDER: f32 = 12_582_912.0 + 127.0;

/// Proof that the processor has an instruction set.
pub trait Simd: Copy + Debug + Send + Sync + private::Token<<Self as Simd>::F32> {
    /// A vector of `f32`.
    type F32: Vector;

    /// The numbers in a vector.
    const LANES: usize;

    /// A vector with `value` in every lane.
    fn splat(self, value: f32) -> Self::F32;
}

/// Lanes of `f32`. Code that uses them must be `#[inline(always)]` to be fast.
pub trait Vector:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + private::Bits
{
    /// `self · factor + addend`, rounded once where the processor can.
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// The larger of the two. NaN in `self` stays.
    fn at_least(self, floor: Self) -> Self;

    /// The smaller of the two. NaN in `self` stays.
    fn at_most(self, ceiling: Self) -> Self;

    /// The square root.
    fn sqrt(self) -> Self;

    /// The magnitude.
    fn abs(self) -> Self;
}

pub(crate) mod private {
    use super::f16;

    /// The part of a vector that only this crate uses.
    pub trait Bits {
        /// Shifts each lane's lowest nine bits into its sign and exponent, clearing the rest.
        fn low_bits_to_exponent(self) -> Self;
    }

    /// The part of an instruction set that only this crate uses. Pointers need no alignment, and
    /// must be valid for one element per lane.
    pub trait Token<V>: Sized {
        /// Rows of the two-vector tile that fills the registers.
        const TILE_ROWS: usize;
        /// Whether `mul_add` rounds only once.
        const FUSED: bool = true;

        /// Runs `code`, which must be `#[inline(always)]`, compiled for this instruction set.
        fn vectorize<R>(self, code: impl FnOnce() -> R) -> R;
        /// Swaps each two lanes that are `distance` apart: a power of two below the number of lanes.
        fn swap_lanes(self, x: V, distance: usize) -> V;
        unsafe fn load(self, from: *const f32) -> V;
        unsafe fn store(self, to: *mut f32, value: V);
        unsafe fn load_f16(self, from: *const f16) -> V;
        unsafe fn store_f16(self, to: *mut f16, value: V);
        unsafe fn load_bf16(self, from: *const u16) -> V;
    }
}

/// Implements the operators and [`Vector`] for a wrapper around a register type.
macro_rules! vector {
    (
        $vector:ident,
        operators { $($operator:ident::$symbol:ident $operands:tt => $result:expr;)* }
        methods { $($name:ident $arguments:tt => $body:expr;)* }
        bits { $($hidden:ident $inputs:tt => $work:expr;)* }
    ) => {
        $(impl std::ops::$operator for $vector {
            type Output = Self;
            $crate::simd::vector!(@function $symbol $operands $result);
        })*

        impl $crate::simd::Vector for $vector {
            $($crate::simd::vector!(@function $name $arguments $body);)*
        }

        impl $crate::simd::private::Bits for $vector {
            $($crate::simd::vector!(@function $hidden $inputs $work);)*
        }
    };
    (@function $name:ident($this:ident $(, $other:ident)*) $body:expr) => {
        #[inline(always)]
        #[allow(unused_unsafe, reason = "the portable bodies are safe")]
        fn $name(self $(, $other: Self)*) -> Self {
            let ($this, $($other,)*) = (self.0, $($other.0,)*);
            // SAFETY: a vector only comes from a token, which proves the instruction set.
            Self(unsafe { $body })
        }
    };
}
pub(crate) use vector;

/// Compiles a block for a token's instruction set. All that it calls must be `#[inline(always)]`.
macro_rules! vectorized {
    ($token:expr, $body:expr) => {
        $token.vectorize(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorized;
