//! NEON's 8-bit dot product.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use super::Dot;
use crate::simd::neon::{F32, Neon};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct NeonInt8(Neon);

impl NeonInt8 {
    pub(crate) fn detect() -> Option<Self> {
        Neon::detect().filter(|_| is_aarch64_feature_detected!("dotprod")).map(Self)
    }
}

/// Stable Rust has no intrinsic for it.
#[target_feature(enable = "neon,dotprod")]
#[inline]
fn sdot(mut sums: float32x4_t, row: float32x4_t, column: float32x4_t) -> float32x4_t {
    // SAFETY: it only computes on registers.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums, in(vreg) row, in(vreg) column,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

impl Dot for NeonInt8 {
    type Simd = Neon;
    const PER_WORD: usize = 4;

    #[inline(always)]
    fn simd(self) -> Neon {
        self.0
    }

    #[inline(always)]
    fn vectorize<R>(self, code: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "neon,dotprod")]
        #[inline(never)]
        fn enter<R>(code: impl FnOnce() -> R) -> R {
            code()
        }
        // SAFETY: the token proves these features.
        unsafe { enter(code) }
    }

    #[inline(always)]
    fn pack(self, [a, b, c, d]: [F32; 4]) -> F32 {
        // SAFETY: the token proves the instruction set.
        unsafe {
            let low = vsliq_n_s32::<8>(vcvtnq_s32_f32(a.0), vcvtnq_s32_f32(b.0));
            let high = vsliq_n_s32::<8>(vcvtnq_s32_f32(c.0), vcvtnq_s32_f32(d.0));
            F32(vreinterpretq_f32_s32(vsliq_n_s32::<16>(low, high)))
        }
    }

    #[inline(always)]
    fn dot(self, sums: F32, row: F32, column: F32) -> F32 {
        // SAFETY: the token proves the instruction.
        F32(unsafe { sdot(sums.0, row.0, column.0) })
    }

    #[inline(always)]
    fn to_f32(self, sums: F32) -> F32 {
        // SAFETY: the token proves the instruction set.
        F32(unsafe { vcvtq_f32_s32(vreinterpretq_s32_f32(sums.0)) })
    }
}
