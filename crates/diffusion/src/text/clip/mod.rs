//! CLIP as a text encoder, alone or as a pair. Prompt weights, chunks and textual inversions are
//! its business.

mod chunks;
mod encoding;
mod tokenizer;
mod words;

use std::path::PathBuf;

pub(crate) use encoding::{Encoder, Reading};
use inkwash_weights::Embedding;
pub(crate) use tokenizer::Tokenizer;

use super::encoder::{Prompts, Recorded, Text, TextEncoder, Tokenized};
use crate::request::syntax::Prompt;
use crate::{Error, Result};
use encoding::Encoding;
use words::LearnedWord;

pub(crate) struct Clip {
    /// Their outputs are joined side by side.
    pub encoders: Vec<Encoder>,
    /// Its `clip_skip` is the default.
    pub reading: Reading,
    /// Whether a negative prompt that is not given is zeros, and not the encoding of "".
    pub zeros_for_no_negative: bool,
}

impl TextEncoder for Clip {
    fn tokenize(&self, prompts: Prompts<'_>, notes: &mut Vec<String>) -> Result<Tokenized> {
        let parse = |&Text { setting, text }: &Text<'_>| {
            let text = text.or((!self.zeros_for_no_negative).then_some(""));
            text.map(Prompt::parse).transpose().map_err(|why| Error::setting(setting, why))
        };
        let parsed = prompts.texts.iter().map(parse).collect::<Result<Vec<_>>>()?;
        if let Some(syntax) = parsed.iter().rev().flatten().find_map(|prompt| prompt.foreign_syntax)
        {
            notes.push(format!(
                "the prompt syntax {syntax} is not implemented, and is read as text"
            ));
        }
        let (files, words) = self.learned_words(prompts.embeddings)?;
        let clip_skip = prompts.clip_skip.unwrap_or(self.reading.clip_skip);
        let rows = Vec::from_iter(parsed.iter().map(Option::as_ref));
        let reading = Reading { clip_skip, ..self.reading };
        let (encoding, runs) = Encoding::new(&self.encoders, &rows, &words, reading)?;

        let mut recorded = Recorded {
            clip_skip: (clip_skip.max(self.reading.clip_skip) > 1).then_some(clip_skip),
            emphasis: (!reading.restores_mean).then_some("No norm"),
            is_weighted: parsed.iter().flatten().any(Prompt::is_weighted),
            embeddings: Vec::new(),
        };
        for (index, file) in files.iter().enumerate() {
            let word = file.word();
            if encoding.used_words.contains(&index) {
                recorded.embeddings.push((word.into(), file.fingerprint()));
            } else {
                notes.push(format!("the embedding has no effect: no prompt that runs says {word}"));
            }
        }
        let lengths = vec![encoding.tokens(); rows.len()];
        Ok(Tokenized {
            runs,
            lengths,
            reference_spans: vec![Vec::new(); rows.len()],
            finish: Box::new(move |outputs| encoding.finish(outputs)),
            recorded,
        })
    }
}

impl Clip {
    fn learned_words(&self, paths: &[PathBuf]) -> Result<(Vec<Embedding>, Vec<LearnedWord>)> {
        let widths = Vec::from_iter(self.encoders.iter().map(|encoder| encoder.clip.width));
        let (mut files, mut words) = (Vec::new(), Vec::<LearnedWord>::new());
        for path in paths {
            let refuse =
                |problem| Error::setting("embedding", format!("{}: {problem}", path.display()));
            let file = Embedding::open(path)?;
            let vectors = file.vectors(&widths)?;
            let word = LearnedWord::new(file.word(), vectors[0].len() / widths[0], vectors);
            let word = word.map_err(refuse)?;
            if words.iter().any(|other| other.spelling() == word.spelling()) {
                return Err(refuse(
                    "another embedding has this word; rename one, or leave it out".into(),
                ));
            }
            files.push(file);
            words.push(word);
        }
        Ok((files, words))
    }
}
