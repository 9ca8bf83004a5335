//! Detects the processor's instruction sets, and dispatches to one.

#[cfg(target_arch = "aarch64")]
use super::neon;
use super::{Simd, portable};
#[cfg(target_arch = "x86_64")]
use super::{avx2, avx512};
use crate::{Error, Result};

/// An instruction set that this processor has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Isa(pub(crate) Detected);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detected {
    Portable(portable::Portable),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
}

/// Evaluates an expression with the token of an [`Isa`].
macro_rules! dispatch {
    ($isa:expr, |$token:ident| $body:expr) => {
        match $isa.0 {
            $crate::simd::Detected::Portable($token) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Detected::Neon($token) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Detected::Avx2($token) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Detected::Avx512($token) => $body,
        }
    };
}
pub(crate) use dispatch;

impl Isa {
    /// Plain Rust, which runs everywhere.
    pub const PORTABLE: Self = Self(Detected::Portable(portable::Portable));

    /// From the narrowest to the widest.
    const NAMES: [&str; 4] = ["portable", "neon", "avx2", "avx512"];

    /// Every instruction set that this processor has, the best last.
    pub fn available() -> Vec<Self> {
        let detected = [
            Some(Self::PORTABLE.0),
            #[cfg(target_arch = "aarch64")]
            neon::Neon::detect().map(Detected::Neon),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Detected::Avx2),
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Detected::Avx512),
        ];
        detected.into_iter().flatten().map(Self).collect()
    }

    /// The best instruction set that the processor has and that the environment variable
    /// `INKWASH_MAX_ISA` (`portable`, `neon`, `avx2` or `avx512`) allows.
    pub fn best() -> Result<Self> {
        let cap = std::env::var_os("INKWASH_MAX_ISA").unwrap_or_default();
        Self::best_up_to(cap.to_string_lossy().trim())
    }

    fn best_up_to(cap: &str) -> Result<Self> {
        let allowed = match Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(cap)) {
            Some(last) => &Self::NAMES[..=last],
            None if cap.is_empty() => &Self::NAMES,
            None => return Err(Error::UnknownIsa(cap.into())),
        };
        let best = Self::available().into_iter().rfind(|isa| allowed.contains(&isa.name()));
        Ok(best.unwrap_or(Self::PORTABLE))
    }

    /// The name by which `INKWASH_MAX_ISA` knows it.
    pub fn name(self) -> &'static str {
        match self.0 {
            Detected::Portable(_) => "portable",
            #[cfg(target_arch = "aarch64")]
            Detected::Neon(_) => "neon",
            #[cfg(target_arch = "x86_64")]
            Detected::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Detected::Avx512(_) => "avx512",
        }
    }

    /// The `f32` values in a vector.
    pub fn lanes(self) -> usize {
        fn lanes<S: Simd>(_: S) -> usize {
            S::LANES
        }
        dispatch!(self, |s| lanes(s))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cap_limits_the_instruction_set() {
        let available = Isa::available();
        assert_eq!(Isa::best_up_to("").ok().as_ref(), available.last());
        assert_eq!(Isa::best_up_to("AVX512").ok().as_ref(), available.last());
        for isa in available {
            assert_eq!(Isa::best_up_to(isa.name()), Ok(isa));
        }
        assert_eq!(Isa::best_up_to("sse9"), Err(Error::UnknownIsa("sse9".into())));
    }
}
