//! What the tokenizers that are built on the `tokenizers` crate share.

use inkwash_weights::{Config, excerpt};
use serde::Deserialize;
use tokenizers::{AddedToken, Tokenizer};

use super::encoder::Text;
use crate::{Error, Result};

/// A token that is found in the text before that is normalised or divided.
#[derive(Deserialize)]
pub(super) struct Added {
    /// `tokenizer_config.json` has it as the token's key instead.
    #[serde(default)]
    pub id: u32,
    pub content: String,
}

impl From<Added> for AddedToken {
    fn from(token: Added) -> Self {
        Self::from(token.content, true)
    }
}

/// The error for a tokenizer's file that would be misread.
pub(super) fn damaged(file: &Config, cause: &tokenizers::Error) -> Error {
    let cause = excerpt(&cause.to_string());
    let problem = format!("{cause}; restore the model's own tokenizer files");
    Error::Config { path: file.path().into(), problem }
}

/// The ids of a text, with no tokens added. The encoder has embeddings for `known` ids.
pub(super) fn ids(tokenizer: &Tokenizer, text: Text<'_>, known: usize) -> Result<Vec<u32>> {
    let refuse = |problem| Error::setting(text.setting, problem);
    let tokens = tokenizer.encode_fast(text.text.unwrap_or(""), false).map_err(|cause| {
        refuse(format!("it cannot be tokenized ({}); reword it", excerpt(&cause.to_string())))
    })?;
    match tokens.get_ids().iter().find(|&&id| id as usize >= known) {
        Some(id) => Err(refuse(format!(
            "it has token {id}, and the text encoder knows {known}; use the model's own tokenizer"
        ))),
        None => Ok(tokens.get_ids().into()),
    }
}
