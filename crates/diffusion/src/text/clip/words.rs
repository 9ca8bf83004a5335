//! Textual inversion: words that stand for learned vectors.

use super::tokenizer::normalised;
use crate::model::clip::WINDOW;

/// The tokens of a chunk, between its start and end tokens. A word must fit in one.
pub(super) const CAPACITY: usize = WINDOW - 2;

/// A word, and the vectors that take its place in each text encoder.
#[derive(Clone, Debug)]
pub(crate) struct LearnedWord {
    spelling: String,
    len: usize,
    vectors: Vec<Vec<f32>>,
}

impl LearnedWord {
    /// `vectors` holds `len` rows for each encoder. An error is the cause and the remedy.
    pub(crate) fn new(name: &str, len: usize, vectors: Vec<Vec<f32>>) -> Result<Self, String> {
        let spelling = normalised(name.trim());
        if spelling.is_empty() {
            return Err("its name is blank; rename the file to the word that it is to be".into());
        }
        if !(1..=CAPACITY).contains(&len) {
            return Err(format!(
                "it has {len} vectors; use one of 1 to {CAPACITY}, as a chunk holds"
            ));
        }
        Ok(Self { spelling, len, vectors })
    }

    /// The word as it stands in normalised text.
    pub(crate) fn spelling(&self) -> &str {
        &self.spelling
    }

    /// How many tokens it becomes.
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn vector(&self, encoder: usize, index: usize) -> &[f32] {
        let width = self.vectors[encoder].len() / self.len;
        &self.vectors[encoder][index * width..][..width]
    }
}

/// The place and the index of the first of `words` in normalised `text`; of two there, the longer.
pub(super) fn first_word(words: &[LearnedWord], text: &str) -> Option<(usize, usize)> {
    text.char_indices().find_map(|(at, _)| {
        let here = words.iter().enumerate().filter(|(_, word)| stands_at(&word.spelling, text, at));
        here.max_by_key(|(_, word)| word.spelling.len()).map(|(index, _)| (at, index))
    })
}

/// A prompt as words are looked for in it, near enough to tell which files are worth opening.
pub(crate) fn as_read(prompt: &str) -> String {
    normalised(&prompt.replace('\\', ""))
}

/// Whether a prompt that is [`as_read`] has this word.
pub(crate) fn says(prompt: &str, word: &str) -> bool {
    let word = normalised(word.trim());
    !word.is_empty() && prompt.match_indices(&word).any(|(at, _)| stands_at(&word, prompt, at))
}

/// Whether `word` is at this place, and not as a part of a longer one.
fn stands_at(word: &str, text: &str, at: usize) -> bool {
    let joins = |left: &str, right: &str| {
        left.ends_with(char::is_alphanumeric) && right.starts_with(char::is_alphanumeric)
    };
    let after = text[at..].strip_prefix(word);
    after.is_some_and(|after| !joins(&text[..at], word) && !joins(word, after))
}
