//! Chooses the instructions for products that are narrower than `f32`.

#[cfg(target_arch = "aarch64")]
use super::dot::arm;
use super::dot::portable;
#[cfg(target_arch = "x86_64")]
use super::dot::x86;
use super::{Dot, Isa, Simd};

/// What the factors of a product are rounded to. Sums are never rounded to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arithmetic {
    /// The upper half of an `f32`. It needs AVX-512's instructions for that.
    Bf16,
    /// 8 bits, after a Hadamard rotation that spreads outliers over 64 channels. Each run of up to
    /// 1,024 channels has its own scale.
    Int8,
}

/// A dot product that this processor has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Narrow {
    Portable(portable::PortableInt8),
    #[cfg(target_arch = "aarch64")]
    Neon(arm::NeonInt8),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2Int8),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(x86::AvxVnni),
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(x86::Avx512Vnni),
    #[cfg(target_arch = "x86_64")]
    Avx512Bf16(x86::Avx512Bf16),
}

/// Evaluates an expression with the token of a [`Narrow`].
macro_rules! dispatch_narrow {
    ($narrow:expr, |$token:ident| $body:expr) => {
        match $narrow {
            $crate::simd::Narrow::Portable($token) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Narrow::Neon($token) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Narrow::Avx2($token) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Narrow::AvxVnni($token) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Narrow::Avx512Vnni($token) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Narrow::Avx512Bf16($token) => $body,
        }
    };
}
pub(crate) use dispatch_narrow;

impl Narrow {
    /// The best that does `arithmetic` on vectors no wider than `isa`'s.
    pub(crate) fn new(isa: Isa, arithmetic: Arithmetic) -> Option<Self> {
        let allowed = |narrow: &Self| {
            let is_allowed = isa != Isa::PORTABLE || matches!(narrow, Self::Portable(_));
            is_allowed && narrow.lanes() <= isa.lanes() && narrow.arithmetic() == arithmetic
        };
        Self::available().rfind(allowed)
    }

    /// The best last.
    pub(crate) fn available() -> impl DoubleEndedIterator<Item = Self> {
        [
            Some(Self::Portable(portable::PortableInt8)),
            #[cfg(target_arch = "aarch64")]
            arm::NeonInt8::detect().map(Self::Neon),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2Int8::detect().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::AvxVnni::detect().map(Self::AvxVnni),
            #[cfg(target_arch = "x86_64")]
            x86::Avx512Vnni::detect().map(Self::Avx512Vnni),
            #[cfg(target_arch = "x86_64")]
            x86::Avx512Bf16::detect().map(Self::Avx512Bf16),
        ]
        .into_iter()
        .flatten()
    }

    pub(crate) fn lanes(self) -> usize {
        self.sizes()[0]
    }

    pub(crate) fn arithmetic(self) -> Arithmetic {
        if self.sizes()[1] == 2 { Arithmetic::Bf16 } else { Arithmetic::Int8 }
    }

    /// The words in a vector, and the numbers in a word.
    pub(crate) fn sizes(self) -> [usize; 2] {
        fn sizes<D: Dot>(_: D) -> [usize; 2] {
            [D::Simd::LANES, D::PER_WORD]
        }
        dispatch_narrow!(self, |d| sizes(d))
    }
}

impl Isa {
    /// Whether the processor can multiply in `arithmetic` within this instruction set.
    pub fn has(self, arithmetic: Arithmetic) -> bool {
        Narrow::new(self, arithmetic).is_some()
    }

    /// Whether it has vector instructions for `arithmetic`, which is then quicker than `f32`.
    pub fn accelerates(self, arithmetic: Arithmetic) -> bool {
        Narrow::new(self, arithmetic).is_some_and(|narrow| !matches!(narrow, Narrow::Portable(_)))
    }

    /// Whether one instruction multiplies and sums 8-bit values, as in VNNI. AVX2 takes three.
    pub fn has_int8_dot(self) -> bool {
        match Narrow::new(self, Arithmetic::Int8) {
            None | Some(Narrow::Portable(_)) => false,
            #[cfg(target_arch = "x86_64")]
            Some(Narrow::Avx2(_)) => false,
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            Some(_) => true,
        }
    }
}
