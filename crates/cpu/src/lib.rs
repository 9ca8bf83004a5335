#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod device;
mod executable;
mod frame;
mod held;
mod plain;
mod pool;
mod program;
mod steps;
mod store;
mod values;

pub use device::Cpu;
pub use inkwash_linalg::simd::Isa;
/// The op layer, whose graphs this back end runs.
pub use inkwash_ops as ops;
