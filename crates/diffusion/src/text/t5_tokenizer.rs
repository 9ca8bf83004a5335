//! T5's SentencePiece tokenizer.
//!
//! As in transformers, only the tables come from `tokenizer.json`. The rules are fixed.

use base64::prelude::{BASE64_STANDARD, Engine};
use inkwash_weights::Model;
use serde::Deserialize;
use tokenizers::Tokenizer;
use tokenizers::models::unigram::Unigram;
use tokenizers::normalizers::Precompiled;
use tokenizers::pre_tokenizers::metaspace::Metaspace;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::whitespace::WhitespaceSplit;

use super::encoder::Text;
use super::tokens::{self, Added};
use crate::Result;

const PADDING: u32 = 0;
const END: u32 = 1;
const UNKNOWN: usize = 2;
const FIRST_PIECES: [&str; 3] = ["<pad>", "</s>", "<unk>"];

pub(super) struct T5Tokenizer(Tokenizer);

/// The parts of `tokenizer.json` that are read.
#[derive(Deserialize)]
struct Tables {
    model: Pieces,
    normalizer: Option<Normalizer>,
    added_tokens: Vec<Added>,
}

#[derive(Deserialize)]
struct Pieces {
    /// Each with the logarithm of its probability.
    vocab: Vec<(String, f64)>,
}

/// SentencePiece's map of characters, alone or among other steps.
#[derive(Deserialize)]
struct Normalizer {
    precompiled_charsmap: Option<String>,
    #[serde(default)]
    normalizers: Vec<Normalizer>,
}

impl Normalizer {
    fn character_map(self) -> Option<String> {
        self.precompiled_charsmap
            .or_else(|| self.normalizers.into_iter().find_map(Self::character_map))
    }
}

impl T5Tokenizer {
    pub(super) fn load(model: &Model, part: &str) -> Result<Self> {
        let file = model.config(part, "tokenizer.json")?;
        let tables = serde_json::from_str(file.text()).map_err(Into::into);
        tables.and_then(Self::new).map_err(|cause| tokens::damaged(&file, &cause))
    }

    fn new(Tables { model, normalizer, added_tokens }: Tables) -> tokenizers::Result<Self> {
        if !model.vocab.iter().map(|(piece, _)| piece).take(FIRST_PIECES.len()).eq(FIRST_PIECES) {
            return Err("the vocabulary does not start with <pad>, </s> and <unk>".into());
        }
        let mut tokenizer = Tokenizer::new(Unigram::from(model.vocab, Some(UNKNOWN), false)?);
        if let Some(map) = normalizer.and_then(Normalizer::character_map) {
            tokenizer.with_normalizer(Some(Precompiled::from(&BASE64_STANDARD.decode(map)?)?))?;
        }
        let words = vec![WhitespaceSplit.into(), Metaspace::default().into()];
        tokenizer.with_pre_tokenizer(Some(Sequence::new(words)));
        tokenizer.add_special_tokens(added_tokens.into_iter().map(Into::into))?;
        Ok(Self(tokenizer))
    }

    /// The prompt, the end token and padding: `length` ids below `known`.
    pub(super) fn encode(&self, text: Text<'_>, length: usize, known: usize) -> Result<Vec<u32>> {
        let mut ids = tokens::ids(&self.0, text, known)?;
        ids.push(END);
        text.require_at_most(ids.len(), length)?;
        ids.resize(length, PADDING);
        Ok(ids)
    }
}
