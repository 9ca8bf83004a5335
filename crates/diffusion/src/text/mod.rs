//! From prompts to the embeddings that a denoiser reads.

mod cache;
pub(crate) mod clip;
mod encoder;
mod flux;
mod merges;
mod qwen;
mod t5_tokenizer;
mod tokens;
#[cfg(all(test, feature = "cpu", feature = "hub"))]
mod trained;

pub(crate) use cache::EmbeddingCache;
pub(crate) use encoder::{Inversion, Prompts, Run, Source, Text, TextEncoder, Tokenized};
pub(crate) use qwen::{QwenEncoder, Reading};
pub(crate) use {
    encoder::Reference,
    flux::FluxEncoder,
    qwen::{Dropped, Padding},
};
