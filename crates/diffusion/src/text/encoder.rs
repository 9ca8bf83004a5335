//! What every text encoder does. It prepares its networks' inputs and reads their outputs, and runs
//! nothing itself.

use std::path::PathBuf;

use inkwash_ops::{Graph, Tensor};

use crate::Result;
use crate::denoiser::TextEncoding;

/// A tokenizer and a network, or several of each.
pub(crate) trait TextEncoder: Send + Sync {
    /// Refuses a setting that it cannot honour, and a prompt that it would have to cut off.
    fn tokenize(&self, prompts: Prompts<'_>, notes: &mut Vec<String>) -> Result<Tokenized>;

    /// The host memory that its tokenizer takes, if that is more than a few megabytes.
    fn tokenizer_bytes(&self) -> u64 {
        0
    }
}

/// The prompts that are to be encoded, and the settings that bear on that.
#[derive(Clone, Copy, Default)]
pub(crate) struct Prompts<'a> {
    pub texts: &'a [Text<'a>],
    pub clip_skip: Option<usize>,
    /// Textual inversions.
    pub embeddings: &'a [PathBuf],
}

#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    /// For errors: `prompt` or `negative-prompt`.
    pub setting: &'static str,
    /// As it was typed, less its LoRA tags. `None` is a negative prompt that was not given.
    pub text: Option<&'a str>,
}

/// Prompts that are ready for the networks.
pub(crate) struct Tokenized {
    /// One for each of the encoder's networks.
    pub runs: Vec<Run>,
    /// How many tokens each prompt's encoding will have.
    pub lengths: Vec<usize>,
    pub finish: Finish,
    pub recorded: Recorded,
}

/// Makes an encoding of one row for each prompt, from the outputs of each run.
pub(crate) type Finish = Box<dyn Fn(&[Vec<Tensor>]) -> Result<Vec<TextEncoding>>>;

#[derive(Clone)]
pub(crate) struct Run {
    pub graph: Graph,
    /// The first is the token ids, in 32 bits.
    pub inputs: Vec<Tensor>,
}

/// What a picture's settings say about how its prompts were read.
#[derive(Default)]
pub(crate) struct Recorded {
    pub clip_skip: Option<usize>,
    /// How prompt weights are applied, where that is not AUTOMATIC1111's first way.
    pub emphasis: Option<&'static str>,
    pub is_weighted: bool,
    /// The word and the fingerprint of each textual inversion that was used.
    pub embeddings: Vec<(String, String)>,
}
