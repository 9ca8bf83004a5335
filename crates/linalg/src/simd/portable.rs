//! Plain Rust on four lanes, which the compiler maps to whatever the target always has.

use half::f16;

use super::private::Token;
use super::{Simd, vector};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Portable;

#[derive(Clone, Copy)]
pub(crate) struct F32(pub(super) [f32; 4]);

#[inline(always)]
pub(super) fn lanes(lane: impl Fn(usize) -> f32) -> [f32; 4] {
    [lane(0), lane(1), lane(2), lane(3)]
}

vector! {
    F32,
    operators {
        Add::add(a, b) => lanes(|i| a[i] + b[i]);
        Sub::sub(a, b) => lanes(|i| a[i] - b[i]);
        Mul::mul(a, b) => lanes(|i| a[i] * b[i]);
        Div::div(a, b) => lanes(|i| a[i] / b[i]);
    }
    methods {
        mul_add(a, b, c) => lanes(|i| a[i] * b[i] + c[i]);
        at_least(a, b) => lanes(|i| if a[i] < b[i] { b[i] } else { a[i] });
        at_most(a, b) => lanes(|i| if a[i] > b[i] { b[i] } else { a[i] });
        abs(a) => lanes(|i| a[i].abs());
        sqrt(a) => lanes(|i| a[i].sqrt());
    }
    bits {
        low_bits_to_exponent(a) => lanes(|i| f32::from_bits(a[i].to_bits() << 23));
    }
}

/// Without branches, so that it vectorises.
#[inline(always)]
fn widen_f16(bits: u16) -> f32 {
    let (sign, magnitude) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff) << 13);
    let rebiased = magnitude + (112 << 23);
    let subnormal = f32::from_bits(rebiased + (1 << 23)) - f32::from_bits(113 << 23);
    let finite = if magnitude < 1 << 23 { subnormal.to_bits() } else { rebiased };
    f32::from_bits(sign | if magnitude >= 31 << 23 { magnitude | 255 << 23 } else { finite })
}

impl Simd for Portable {
    type F32 = F32;
    const LANES: usize = 4;

    #[inline(always)]
    fn splat(self, value: f32) -> F32 {
        F32([value; 4])
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "the trait's contract covers each access")]
impl Token<F32> for Portable {
    const TILE_ROWS: usize = 4;
    const FUSED: bool = false;

    #[inline(never)]
    fn vectorize<R>(self, code: impl FnOnce() -> R) -> R {
        code()
    }

    #[inline(always)]
    fn swap_lanes(self, F32(x): F32, distance: usize) -> F32 {
        F32(lanes(|i| x[(i ^ distance) % 4]))
    }

    #[inline(always)]
    unsafe fn load(self, from: *const f32) -> F32 {
        F32(from.cast::<[f32; 4]>().read_unaligned())
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32, value: F32) {
        to.cast::<[f32; 4]>().write_unaligned(value.0);
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> F32 {
        let bits = from.cast::<[u16; 4]>().read_unaligned();
        F32(lanes(|i| widen_f16(bits[i])))
    }

    #[inline(always)]
    unsafe fn store_f16(self, to: *mut f16, value: F32) {
        to.cast::<[f16; 4]>().write_unaligned(value.0.map(f16::from_f32));
    }

    #[inline(always)]
    unsafe fn load_bf16(self, from: *const u16) -> F32 {
        let bits = from.cast::<[u16; 4]>().read_unaligned();
        F32(lanes(|i| f32::from_bits(u32::from(bits[i]) << 16)))
    }
}
