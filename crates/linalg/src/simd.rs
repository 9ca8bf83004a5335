//! Instruction sets, chosen at run time.
//!
//! A [`Simd`] token can only come from detection, and a [`Vector`] only from a token, so
//! arithmetic on vectors is safe code. A kernel is written once, generic over the token.

mod arithmetic;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod dot;
mod isa;
mod memory;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod token;

pub use arithmetic::Arithmetic;
pub(crate) use arithmetic::{Narrow, dispatch_narrow};
pub(crate) use dot::{Dot, Exact, Words};
pub use isa::Isa;
pub(crate) use isa::{Detected, dispatch};
pub(crate) use memory::{load_first, prefetch, store_first};
pub(crate) use token::{MAX_LANES, ROUNDER, private, vector, vectorized};
pub use token::{Simd, Vector};
