#![doc = include_str!("../README.md")]
#![allow(unsafe_code, reason = "this crate is the kernels")]

mod attention;
mod blur;
mod buffer;
mod context;
mod conv;
mod distance;
pub mod elementwise;
mod error;
mod gemm;
mod input;
mod layer;
mod math;
mod merge;
mod norm;
mod rotary;
pub mod simd;
mod tile;
mod weights;
mod window;
mod winograd;

pub use attention::{Attention, AttentionMask};
pub use buffer::Buffer;
pub use context::{Context, Threads};
pub use error::{Error, Result};
pub use gemm::narrow::Rounding;
pub use half::f16;
pub use input::{ChannelNorm, Input};
pub use layer::{Epilogue, Layer};
pub use rotary::Pairing;
pub use simd::Arithmetic;
pub use weights::{Encoding, PackedWeights, WeightShape};
pub use window::Conv;
