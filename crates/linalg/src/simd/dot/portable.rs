//! 8-bit dot products in plain Rust.

use super::Dot;
use crate::simd::portable::{F32, Portable, lanes};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PortableInt8;

impl Dot for PortableInt8 {
    type Simd = Portable;
    const PER_WORD: usize = 4;

    #[inline(always)]
    fn simd(self) -> Portable {
        Portable
    }

    #[inline(always)]
    fn pack(self, numbers: [F32; 4]) -> F32 {
        let byte = |number: f32| (number.round_ties_even() as i8).cast_unsigned();
        F32(lanes(|i| f32::from_ne_bytes(numbers.map(|vector| byte(vector.0[i])))))
    }

    #[inline(always)]
    fn dot(self, sums: F32, row: F32, column: F32) -> F32 {
        F32(lanes(|i| {
            let [a, b] = [row.0[i], column.0[i]].map(f32::to_ne_bytes);
            let term = |j: usize| i32::from(a[j].cast_signed()) * i32::from(b[j].cast_signed());
            let sum = term(0) + term(1) + term(2) + term(3);
            f32::from_bits(sums.0[i].to_bits().wrapping_add_signed(sum))
        }))
    }

    #[inline(always)]
    fn to_f32(self, sums: F32) -> F32 {
        F32(lanes(|i| sums.0[i].to_bits().cast_signed() as f32))
    }
}
