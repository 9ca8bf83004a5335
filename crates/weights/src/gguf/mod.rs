//! GGUF files, as llama.cpp and ComfyUI-GGUF write them.

mod header;
mod names;
mod reader;
mod vocabulary;

pub(crate) use header::{is_gguf, parse};
pub(crate) use names::from_llama_cpp;
pub(crate) use vocabulary::tokenizer_json;
