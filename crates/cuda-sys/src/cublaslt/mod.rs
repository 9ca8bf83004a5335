//! cuBLASLt's descriptors, which need no GPU, and the [`CublasLt`] handle that runs them.
//!
//! The library is at its best on column-major matrices, and only adds a bias to those. A row-major
//! `x · Wᵀ` is the column-major `W · xᵀ` on the same memory.

mod api;
mod description;
mod handle;
mod layout;
mod matmul;
mod preference;

pub use api::version;
pub use description::{Activation, MatmulDescription};
pub use handle::CublasLt;
pub use layout::MatrixLayout;
pub use matmul::{Algorithm, Matmul, MatmulCall};
pub use preference::Preference;
