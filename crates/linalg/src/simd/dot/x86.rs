//! The 8-bit and bf16 dot products of AVX2, AVX-VNNI and AVX-512.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Dot;
use crate::simd::avx2::{self, Avx2};
use crate::simd::avx512::{self, Avx512};

/// Declares a token for some features beyond an instruction set, and implements [`Dot`] for it.
macro_rules! dot {
    (
        $(#[$doc:meta])*
        $token:ident($simd:ident, $vector:path) needs [$($feature:tt),*] compiles $all:literal;
        $(const $constant:ident: $type:ty = $value:expr;)*
        $(fn $name:ident($($argument:tt: $given:ty),*) => $body:expr;)*
    ) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) struct $token($simd);

        impl $token {
            pub(crate) fn detect() -> Option<Self> {
                $simd::detect()$(.filter(|_| is_x86_feature_detected!($feature)))*.map(Self)
            }
        }

        impl Dot for $token {
            type Simd = $simd;
            $(const $constant: $type = $value;)*

            #[inline(always)]
            fn simd(self) -> $simd {
                self.0
            }

            #[inline(always)]
            fn vectorize<R>(self, code: impl FnOnce() -> R) -> R {
                #[target_feature(enable = $all)]
                #[inline(never)]
                fn enter<R>(code: impl FnOnce() -> R) -> R {
                    code()
                }
                // SAFETY: the token proves these features.
                unsafe { enter(code) }
            }

            $(#[inline(always)]
            #[allow(clippy::missing_transmute_annotations, reason = "all are vectors of one size")]
            fn $name(self, $($argument: $given),*) -> $vector {
                // SAFETY: the token proves the instructions, and any bits are a vector.
                unsafe { transmute($body) }
            })*
        }
    };
}

type Ymm = avx2::F32;
type Zmm = avx512::F32;

/// Packing leaves the four bytes of a vector together. This brings those of a lane together.
const BY_LANE: [u8; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];

/// For `vreduceps`: it subtracts the floor.
const ABOVE_FLOOR: i32 = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;

/// # Safety
/// It needs AVX2.
#[inline(always)]
unsafe fn pack_bytes([a, b, c, d]: [Ymm; 4]) -> __m256i {
    // SAFETY: the caller vouches for the instructions.
    unsafe {
        let bytes = _mm256_packs_epi16(
            _mm256_packs_epi32(_mm256_cvtps_epi32(a.0), _mm256_cvtps_epi32(b.0)),
            _mm256_packs_epi32(_mm256_cvtps_epi32(c.0), _mm256_cvtps_epi32(d.0)),
        );
        _mm256_shuffle_epi8(bytes, transmute::<[[u8; 16]; 2], __m256i>([BY_LANE; 2]))
    }
}

dot! {
    /// Its sums of two products have 16 bits. With the row's signs moved to the column they fit.
    Avx2Int8(Avx2, Ymm) needs [] compiles "avx2,fma,f16c";
    const PER_WORD: usize = 4;
    const TILE_ROWS: usize = 4;
    const UNROLLS: bool = false;
    fn pack(numbers: [Ymm; 4]) => pack_bytes(numbers);
    fn to_f32(sums: Ymm) => _mm256_cvtepi32_ps(transmute(sums));
    fn dot(sums: Ymm, row: Ymm, column: Ymm) => {
        let signed = _mm256_sign_epi8(transmute(column), transmute(row));
        let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(transmute(row)), signed);
        _mm256_add_epi32(transmute(sums), _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
    };
}

dot! {
    AvxVnni(Avx2, Ymm) needs ["avxvnni"] compiles "avx2,fma,f16c,avxvnni";
    const PER_WORD: usize = 4;
    const OFFSET: i32 = 128;
    fn pack(numbers: [Ymm; 4]) => pack_bytes(numbers);
    fn offset(words: Ymm) => _mm256_xor_si256(transmute(words), _mm256_set1_epi8(i8::MIN));
    fn to_f32(sums: Ymm) => _mm256_cvtepi32_ps(transmute(sums));
    fn dot(sums: Ymm, row: Ymm, column: Ymm) =>
        _mm256_dpbusd_avx_epi32(transmute(sums), transmute(row), transmute(column));
}

dot! {
    Avx512Vnni(Avx512, Zmm) needs ["avx512bw", "avx512dq", "avx512vnni"]
        compiles "avx512f,avx512bw,avx512dq,avx512vnni,avx2,fma,f16c";
    const PER_WORD: usize = 4;
    const OFFSET: i32 = 128;
    fn pack([a, b, c, d]: [Zmm; 4]) => _mm512_shuffle_epi8(
        _mm512_packs_epi16(
            _mm512_packs_epi32(_mm512_cvtps_epi32(a.0), _mm512_cvtps_epi32(b.0)),
            _mm512_packs_epi32(_mm512_cvtps_epi32(c.0), _mm512_cvtps_epi32(d.0)),
        ),
        transmute([BY_LANE; 4]),
    );
    fn fraction(x: Zmm) => _mm512_reduce_ps::<ABOVE_FLOOR>(x.0);
    fn times_power(factor: Zmm, x: Zmm) => _mm512_scalef_ps(factor.0, x.0);
    fn offset(words: Zmm) => _mm512_xor_si512(transmute(words), _mm512_set1_epi8(i8::MIN));
    fn to_f32(sums: Zmm) => _mm512_cvtepi32_ps(transmute(sums));
    fn dot(sums: Zmm, row: Zmm, column: Zmm) =>
        _mm512_dpbusd_epi32(transmute(sums), transmute(row), transmute(column));
}

/// Brings the halves of a vector of 16-bit numbers together, lane by lane.
const INTERLEAVED: [u16; 32] = {
    let (mut order, mut i) = ([0; 32], 0);
    while i < 32 {
        order[i] = (i / 2 + i % 2 * 16) as u16;
        i += 1;
    }
    order
};

dot! {
    Avx512Bf16(Avx512, Zmm) needs ["avx512bw", "avx512dq", "avx512bf16"]
        compiles "avx512f,avx512bw,avx512dq,avx512bf16,avx2,fma,f16c";
    const PER_WORD: usize = 2;
    fn pack(numbers: [Zmm; 4]) => _mm512_permutexvar_epi16(
        transmute(INTERLEAVED),
        transmute(_mm512_cvtne2ps_pbh(numbers[1].0, numbers[0].0)),
    );
    fn fraction(x: Zmm) => _mm512_reduce_ps::<ABOVE_FLOOR>(x.0);
    fn times_power(factor: Zmm, x: Zmm) => _mm512_scalef_ps(factor.0, x.0);
    fn dot(sums: Zmm, row: Zmm, column: Zmm) =>
        _mm512_dpbf16_ps(sums.0, transmute(row), transmute(column));
}
