//! AVX-512F: 32 registers of 16 lanes.

use std::arch::x86_64::*;

use half::f16;

use super::private::Token;
use super::{Simd, vector};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        (super::avx2::Avx2::detect().is_some() && is_x86_feature_detected!("avx512f"))
            .then_some(Self(()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct F32(pub(super) __m512);

vector! {
    F32,
    operators {
        Add::add(a, b) => _mm512_add_ps(a, b);
        Sub::sub(a, b) => _mm512_sub_ps(a, b);
        Mul::mul(a, b) => _mm512_mul_ps(a, b);
        Div::div(a, b) => _mm512_div_ps(a, b);
    }
    methods {
        mul_add(a, b, c) => _mm512_fmadd_ps(a, b, c);
        at_least(a, b) => _mm512_max_ps(b, a);
        at_most(a, b) => _mm512_min_ps(b, a);
        abs(a) => _mm512_abs_ps(a);
        sqrt(a) => _mm512_sqrt_ps(a);
    }
    bits {
        low_bits_to_exponent(a) => _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(a)));
    }
}

impl Simd for Avx512 {
    type F32 = F32;
    const LANES: usize = 16;

    #[inline(always)]
    fn splat(self, value: f32) -> F32 {
        // SAFETY: the token proves the instruction set.
        F32(unsafe { _mm512_set1_ps(value) })
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "the token and the trait's contract cover each call")]
impl Token<F32> for Avx512 {
    const TILE_ROWS: usize = 12;

    #[inline(always)]
    fn vectorize<R>(self, code: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx2,fma,f16c")]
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
                1 => _mm512_permute_ps::<0b10_11_00_01>(x),
                2 => _mm512_permute_ps::<0b01_00_11_10>(x),
                4 => _mm512_shuffle_f32x4::<0b10_11_00_01>(x, x),
                _ => _mm512_shuffle_f32x4::<0b01_00_11_10>(x, x),
            }
        })
    }

    #[inline(always)]
    unsafe fn load(self, from: *const f32) -> F32 {
        F32(_mm512_loadu_ps(from))
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32, value: F32) {
        _mm512_storeu_ps(to, value.0);
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> F32 {
        F32(_mm512_cvtph_ps(_mm256_loadu_si256(from.cast())))
    }

    #[inline(always)]
    unsafe fn store_f16(self, to: *mut f16, value: F32) {
        _mm256_storeu_si256(to.cast(), _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value.0));
    }

    #[inline(always)]
    unsafe fn load_bf16(self, from: *const u16) -> F32 {
        let words = _mm512_cvtepu16_epi32(_mm256_loadu_si256(from.cast()));
        F32(_mm512_castsi512_ps(_mm512_slli_epi32::<16>(words)))
    }
}
