#![doc = include_str!("../README.md")]

mod autotune;
mod cache;
mod calls;
mod candidates;
mod device;
mod encoded;
mod error;
mod executable;
mod gpu;
mod kernel;
mod libraries;
mod link;
mod lower;
mod modules;
mod outline;
mod precision;
mod program;
mod ring;
mod state;
mod store;
mod transfer;
mod trial;
mod values;
mod weights;

pub use device::Cuda;
/// The op layer, whose graphs this runs.
pub use inkwash_ops as ops;
pub use outline::outline;
