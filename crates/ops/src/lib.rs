#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod backend;
mod builder;
mod error;
pub mod fusion;
mod graph;
#[cfg(feature = "host-memory")]
mod host_memory;
pub mod op;
mod parameter;
mod patch;
pub mod plan;
mod tensor;

pub use backend::{
    Backend, CompileOptions, DeviceValue, Executable, Footprint, Launch, Observer, WeightStore,
};
pub use builder::GraphBuilder;
pub use error::{Error, Result};
pub use graph::{Graph, Node, NodeKind, Slot, Value};
#[cfg(feature = "host-memory")]
pub use host_memory::host_free_memory;
pub use parameter::{Encoding, Parameter, ParameterSource, Parameters};
pub use patch::{Multiply, Patch, PatchRows, Patched, Patches};
pub use tensor::{DType, Tensor, TensorType};
