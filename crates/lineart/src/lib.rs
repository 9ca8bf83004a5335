#![cfg_attr(feature = "cpu", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "cpu"), doc = "Line art from pictures, on any back end.")]
#![forbid(unsafe_code)]

mod canny;
mod chamfer;
mod error;
mod line_art;
mod maps;
mod mode;
mod pictures;
mod sketch;

pub use canny::Canny;
pub use chamfer::Chamfer;
pub use error::{Error, Result};
#[cfg(feature = "cpu")]
pub use inkwash_cpu::Cpu;
/// The op layer, for a back end or a graph of your own.
pub use inkwash_ops as ops;
pub use inkwash_ops::Backend;
pub use line_art::LineArt;
pub use maps::Maps;
pub use mode::Mode;
pub use pictures::{Pictures, Sample};
pub use sketch::Sketch;
