#![doc = include_str!("../README.md")]

mod blob;
mod draft;
mod error;
mod feature;
mod lower;
mod package;
mod program;
mod proto;
mod runtime;
#[cfg(test)]
mod tests;

pub use error::ExportError;
pub use feature::Feature;
/// The op layer, whose graphs a package is made from.
pub use inkwash_ops as ops;
pub use package::Package;
pub use runtime::{ComputeUnits, Model, RunError};
