//! Qwen's language models, whose hidden states serve as a text encoding: Qwen3 (Yang et al., 2025),
//! Qwen2.5-VL and Qwen3-VL (Bai et al., 2025). Llama is the same network with fewer options.

mod config;
mod language;
mod packing;
mod vision;

pub(crate) use config::QwenConfig;
pub(crate) use language::{Shown, Taps, graph};
pub(crate) use packing::{Packed, Sequence, Token};
pub(crate) use vision::{Grid, MERGE, PATCH};
