#![doc = include_str!("../README.md")]
#![allow(unsafe_code)]

#[macro_use]
mod macros;

pub mod cublaslt;
pub mod cudnn;
mod driver;
mod dylib;
mod element;
mod error;
mod library;
mod machine;
pub mod nvrtc;
mod search;

#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
mod ffi {
    pub(crate) mod cublaslt;
    pub(crate) mod cudnn;
    pub(crate) mod nvrtc;
}

pub use driver::{Argument, Buffer, Device, Event, Graph, HostBuffer, Kernel, Stream};
pub use element::Element;
pub use error::{Error, Result};
