//! From prompts to the embeddings that a denoiser reads.

mod cache;
pub(crate) mod clip;
mod encoder;
mod merges;
mod qwen;
mod qwen_tokenizer;

pub(crate) use cache::EmbeddingCache;
pub(crate) use encoder::{Prompts, Run, Text, TextEncoder, Tokenized};
pub(crate) use qwen::QwenEncoder;
