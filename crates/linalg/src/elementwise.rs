//! Functions of each element, applied in place.
//!
//! A [`Kernel`] only ever sees whole, aligned blocks. [`apply`] takes any slice and passes its
//! head and tail through a scratch block and the same kernel, so a result never depends on an
//! address. A [`Function`] is written once on vectors, and is a kernel for `f32` and `f16` on
//! every instruction set.
//!
//! ```
//! use inkwash_linalg::elementwise::{Function, apply};
//! use inkwash_linalg::simd::{Isa, Simd};
//!
//! #[derive(Debug, Clone)]
//! struct Square;
//!
//! impl Function for Square {
//!     #[inline(always)]
//!     fn of<S: Simd>(&self, _: S, x: S::F32) -> S::F32 {
//!         x * x
//!     }
//! }
//!
//! let mut values = [1.0f32, 2.0, 3.0];
//! apply(&Square.kernel(Isa::best()?), &mut values)?;
//! assert_eq!(values, [1.0, 4.0, 9.0]);
//! # Ok::<(), inkwash_linalg::Error>(())
//! ```

#[cfg(test)]
mod checks;
mod frame;
mod functions;

pub(crate) use frame::declaration;
pub use frame::{Function, Kernel, VectorKernel, apply};
pub use functions::*;
