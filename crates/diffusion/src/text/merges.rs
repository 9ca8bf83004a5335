//! The merges of a byte-pair encoding, as tokenizers' files hold them.

use serde::Deserialize;

/// `tokenizer.json` has either form, and `merges.txt` the first.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Merge {
    Line(String),
    Pair(String, String),
}

impl Merge {
    /// From the text of `merges.txt`.
    pub(super) fn read_lines(text: &str) -> impl Iterator<Item = Self> {
        let lines = text.split(['\n', '\r']).map(str::trim_ascii);
        let lines = lines.filter(|line| !line.is_empty() && !line.starts_with("#version"));
        lines.map(|line| Self::Line(line.into()))
    }

    /// `None` for a line that has only one token.
    pub(super) fn pair(&self) -> Option<(&str, &str)> {
        match self {
            Self::Line(line) => line.split_once(' '),
            Self::Pair(left, right) => Some((left, right)),
        }
    }
}
