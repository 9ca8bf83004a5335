#![doc = include_str!("../README.md")]
#![allow(unsafe_code, reason = "this crate is the binding to Vulkan")]

mod buffer;
mod cache;
mod device;
#[cfg(test)]
mod driver_tests;
mod error;
mod features;
mod hazards;
mod heaps;
mod info;
mod instance;
mod jobs;
mod kernel;
mod matrix2;
mod options;
mod query;
mod queue;
mod raw;
mod recorder;
mod recording;
mod reflect;
mod shared;
mod staging;
mod sync;
mod transfer;

pub use buffer::Buffer;
/// The types that may be copied to and from a device.
pub use bytemuck::Pod;
pub use device::Device;
pub use error::{Error, Result};
pub use info::{DeviceInfo, DeviceKind, Features, Heap, Limits, MemoryType, QueueFamily, Vendor};
pub use instance::Instance;
pub use jobs::Job;
pub use kernel::{Kernel, Shader};
pub use options::Options;
pub use recorder::{Dispatch, Recorder};
pub use recording::Recording;
pub use shared::Statistics;
