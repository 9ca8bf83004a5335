//! NEON: 32 registers of 4 lanes.

use std::arch::aarch64::*;

use half::f16;

use super::private::Token;
use super::{Simd, vector};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Neon(());

impl Neon {
    pub(super) fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct F32(pub(super) float32x4_t);

vector! {
    F32,
    operators {
        Add::add(a, b) => vaddq_f32(a, b);
        Sub::sub(a, b) => vsubq_f32(a, b);
        Mul::mul(a, b) => vmulq_f32(a, b);
        Div::div(a, b) => vdivq_f32(a, b);
    }
    methods {
        mul_add(a, b, c) => vfmaq_f32(c, a, b);
        at_least(a, b) => vmaxq_f32(a, b);
        at_most(a, b) => vminq_f32(a, b);
        abs(a) => vabsq_f32(a);
        sqrt(a) => vsqrtq_f32(a);
    }
    bits {
        low_bits_to_exponent(a) => vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(a)));
    }
}

impl Simd for Neon {
    type F32 = F32;
    const LANES: usize = 4;

    #[inline(always)]
    fn splat(self, value: f32) -> F32 {
        // SAFETY: the token proves the instruction set.
        F32(unsafe { vdupq_n_f32(value) })
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "the token and the trait's contract cover each call")]
impl Token<F32> for Neon {
    const TILE_ROWS: usize = 12;

    #[inline(always)]
    fn vectorize<R>(self, code: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "neon")]
        #[inline(never)]
        fn enter<R>(code: impl FnOnce() -> R) -> R {
            code()
        }
        // SAFETY: the token proves these features.
        unsafe { enter(code) }
    }

    #[inline(always)]
    fn swap_lanes(self, F32(x): F32, distance: usize) -> F32 {
        // SAFETY: the token proves the instruction set.
        F32(unsafe { if distance == 1 { vrev64q_f32(x) } else { vextq_f32::<2>(x, x) } })
    }

    #[inline(always)]
    unsafe fn load(self, from: *const f32) -> F32 {
        F32(vld1q_f32(from))
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32, value: F32) {
        vst1q_f32(to, value.0);
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> F32 {
        F32(vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from.cast()))))
    }

    #[inline(always)]
    unsafe fn store_f16(self, to: *mut f16, value: F32) {
        vst1_u16(to.cast(), vreinterpret_u16_f16(vcvt_f16_f32(value.0)));
    }

    #[inline(always)]
    unsafe fn load_bf16(self, from: *const u16) -> F32 {
        F32(vreinterpretq_f32_u32(vshll_n_u16::<16>(vld1_u16(from))))
    }
}
