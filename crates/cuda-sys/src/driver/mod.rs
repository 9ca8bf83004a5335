//! Devices, streams, memory, kernels and graphs, over cudarc.

mod buffer;
mod capture;
mod device;
mod graph;
mod host_buffer;
mod kernel;
mod loader;
mod stream;

pub use buffer::Buffer;
pub(crate) use capture::{keep_with_graph, outside_capture, refuse_in_capture};
pub use device::Device;
pub use graph::Graph;
pub use host_buffer::HostBuffer;
pub use kernel::{Argument, Kernel};
pub(crate) use loader::release;
pub(crate) use stream::Turn;
pub use stream::{Event, Stream};
