//! AVX2 with FMA and F16C: 16 registers of 8 lanes.

use std::arch::x86_64::*;

use half::f16;

use super::private::Token;
use super::{Simd, vector};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c"))
        .then_some(Self(()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct F32(pub(super) __m256);

vector! {
    F32,
    operators {
        Add::add(a, b) => _mm256_add_ps(a, b);
        Sub::sub(a, b) => _mm256_sub_ps(a, b);
        Mul::mul(a, b) => _mm256_mul_ps(a, b);
        Div::div(a, b) => _mm256_div_ps(a, b);
    }
    methods {
        mul_add(a, b, c) => _mm256_fmadd_ps(a, b, c);
        at_least(a, b) => _mm256_max_ps(b, a);
        at_most(a, b) => _mm256_min_ps(b, a);
        abs(a) => _mm256_andnot_ps(_mm256_set1_ps(-0.0), a);
        sqrt(a) => _mm256_sqrt_ps(a);
    }
    bits {
        low_bits_to_exponent(a) => _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(a)));
    }
}

impl Simd for Avx2 {
    type F32 = F32;
    const LANES: usize = 8;

    #[inline(always)]
    fn splat(self, value: f32) -> F32 {
        // SAFETY: the token proves the instruction set.
        F32(unsafe { _mm256_set1_ps(value) })
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "the token and the trait's contract cover each call")]
impl Token<F32> for Avx2 {
    const TILE_ROWS: usize = 6;

    #[inline(always)]
    fn vectorize<R>(self, code: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c")]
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
        F32(unsafe {
            match distance {
                1 => _mm256_permute_ps::<0b10_11_00_01>(x),
                2 => _mm256_permute_ps::<0b01_00_11_10>(x),
                _ => _mm256_permute2f128_ps::<1>(x, x),
            }
        })
    }

    #[inline(always)]
    unsafe fn load(self, from: *const f32) -> F32 {
        F32(_mm256_loadu_ps(from))
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32, value: F32) {
        _mm256_storeu_ps(to, value.0);
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> F32 {
        F32(_mm256_cvtph_ps(_mm_loadu_si128(from.cast())))
    }

    #[inline(always)]
    unsafe fn store_f16(self, to: *mut f16, value: F32) {
        _mm_storeu_si128(to.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value.0));
    }

    #[inline(always)]
    unsafe fn load_bf16(self, from: *const u16) -> F32 {
        let words = _mm256_cvtepu16_epi32(_mm_loadu_si128(from.cast()));
        F32(_mm256_castsi256_ps(_mm256_slli_epi32::<16>(words)))
    }
}
