//! A Qwen language model as a text encoder. A prompt is the user's turn of a chat.

use inkwash_ops::Tensor;
use inkwash_weights::Model;

use super::encoder::{Prompts, Recorded, Run, Text, TextEncoder, Tokenized};
use super::qwen_tokenizer::QwenTokenizer;
use crate::denoiser::{Rows, TextEncoding};
use crate::error::require_finite;
use crate::model::qwen3::{self, Qwen3Config};
use crate::{Error, Result};

/// Prompts are padded to a multiple of this, so that those of about one length share an executable.
const TOKEN_MULTIPLE: usize = 8;
/// What a token takes in the tokenizer's tables: its text in two maps, and its merge. Qwen's 151,669
/// tokens took 35 MB.
const BYTES_PER_TOKEN: u64 = 256;

pub(crate) struct QwenEncoder {
    tokenizer: QwenTokenizer,
    config: Qwen3Config,
    /// The hidden states are taken after so many layers. The others are never read.
    layers: usize,
    /// The longest prompt, with the chat's markers.
    most_tokens: usize,
}

impl QwenEncoder {
    pub(crate) fn new(
        model: &Model,
        config: Qwen3Config,
        layers: usize,
        most_tokens: usize,
    ) -> Result<Self> {
        Ok(Self {
            tokenizer: QwenTokenizer::load(model, "tokenizer")?,
            config,
            layers,
            most_tokens,
        })
    }

    fn token_ids(&self, Text { setting, text }: Text<'_>) -> Result<Vec<i32>> {
        let chat =
            format!("<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n", text.unwrap_or(""));
        let refuse = |problem| Error::setting(setting, problem);
        let ids = self.tokenizer.encode(&chat);
        let ids =
            ids.map_err(|cause| refuse(format!("it cannot be tokenized ({cause}); reword it")))?;
        let (count, most, known) = (ids.len(), self.most_tokens, self.config.vocabulary);
        if count > most {
            return Err(refuse(format!(
                "it makes {count} tokens, and this model reads at most {most}; shorten it"
            )));
        }
        match ids.iter().find(|&&id| id as usize >= known) {
            Some(id) => Err(refuse(format!(
                "it has token {id}, and the text encoder knows {known}; use the model's own tokenizer"
            ))),
            None => Ok(ids.into_iter().map(u32::cast_signed).collect()),
        }
    }
}

impl TextEncoder for QwenEncoder {
    fn tokenize(&self, prompts: Prompts<'_>, _: &mut Vec<String>) -> Result<Tokenized> {
        for (name, is_given) in [
            ("clip-skip", prompts.clip_skip.is_some()),
            ("embedding", !prompts.embeddings.is_empty()),
        ] {
            if is_given {
                let problem =
                    "this is for CLIP, and the model's text encoder is Qwen3; leave it out";
                return Err(Error::setting(name, problem));
            }
        }
        let rows = prompts.texts.iter().map(|&text| self.token_ids(text));
        let mut rows = rows.collect::<Result<Vec<_>>>()?;
        let lengths = Vec::from_iter(rows.iter().map(Vec::len));
        let padded = lengths.iter().max().unwrap_or(&1).next_multiple_of(TOKEN_MULTIPLE);
        rows.iter_mut().for_each(|ids| ids.resize(padded, 0));
        let shape = [rows.len(), padded];
        let run = Run {
            graph: qwen3::graph(&self.config, shape, self.layers)?,
            inputs: vec![Tensor::from_i32(&shape, &rows.concat())?],
        };
        let (width, own_lengths) = (self.config.width, lengths.clone());
        let finish = Box::new(move |outputs: &[Vec<Tensor>]| {
            let rows = outputs[0][0].as_f32()?.chunks(padded * width).zip(&own_lengths);
            rows.map(|(row, &tokens)| {
                let values = row[..tokens * width].to_vec();
                require_finite(&values, "the text encoder")?;
                Ok(TextEncoding { context: Rows::new([1, tokens, width], values)?, pooled: None })
            })
            .collect()
        });
        Ok(Tokenized { runs: vec![run], lengths, finish, recorded: Recorded::default() })
    }

    fn tokenizer_bytes(&self) -> u64 {
        self.tokenizer.len as u64 * BYTES_PER_TOKEN
    }
}
