#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod attention;
mod chain;
mod device;
mod error;
mod executable;
mod frame;
mod narrow;
mod plain;
mod pool;
mod program;
mod state;
mod steps;
mod store;
mod unary;
mod values;
mod weights;

pub use device::Cpu;
pub use inkwash_linalg::simd::{Arithmetic, Isa};
/// The op layer, whose graphs this back end runs.
pub use inkwash_ops as ops;
