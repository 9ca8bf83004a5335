//! The text of a PNG's `parameters` chunk, in the form that AUTOMATIC1111's web UI made common.

mod chunk;
mod line;
pub(crate) mod list;

use std::fmt::{self, Display};
use std::io::Cursor;
use std::path::Path;

use crate::image::UNNAMED;
use crate::{Error, Result};

const NEGATIVE: &str = "Negative prompt:";
/// Keys that repeat a prompt as a JSON string, where its own lines would not read back exactly.
const EXACT: [&str; 2] = ["Exact prompt", "Exact negative"];

/// The prompts and the `Key: value` pairs that a picture carries. `Display` writes them as text.
///
/// ```
/// let text = "a fox\nNegative prompt: blurry\nSteps: 20, Seed: 1, Size: 512x768";
/// let settings = inkwash_diffusion::Settings::parse(text);
/// assert_eq!((settings.prompt(), settings.get("Seed")), ("a fox", Some("1")));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    prompt: String,
    negative_prompt: Option<String>,
    pairs: Vec<(String, String)>,
}

impl Settings {
    pub(crate) fn new(prompt: &str, negative_prompt: Option<&str>) -> Self {
        let negative_prompt = negative_prompt.map(str::to_owned);
        Self { prompt: prompt.into(), negative_prompt, pairs: Vec::new() }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Display) -> Self {
        self.pairs.push((key.into(), value.to_string()));
        self
    }

    pub(crate) fn with_optional(self, key: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |settings, value| settings.with(key, value))
    }

    /// The settings of a PNG, JPEG or WebP file, ours or AUTOMATIC1111's. `None` if it carries none.
    pub fn from_png(path: impl AsRef<Path>) -> Result<Option<Self>> {
        let path = path.as_ref();
        let text = chunk::read_file(path);
        Ok(text
            .map_err(|problem| Error::Picture { path: path.into(), problem })?
            .map(Self::of_chunk))
    }

    /// As [`from_png`](Self::from_png), for a file's contents.
    pub fn from_png_bytes(file: &[u8]) -> Result<Option<Self>> {
        let text = chunk::read(Cursor::new(file));
        Ok(text
            .map_err(|problem| Error::Picture { path: UNNAMED.into(), problem })?
            .map(Self::of_chunk))
    }

    /// Some programs put UTF-8 where Latin-1 belongs. We never do.
    fn of_chunk((text, is_latin1): chunk::Text) -> Self {
        let settings = Self::parse(&text);
        if !is_latin1 || settings.is_ours() {
            return settings;
        }
        let bytes = text.chars().map(|c| c as u8).collect();
        String::from_utf8(bytes).map_or(settings, |text| Self::parse(&text))
    }

    /// With no prompts.
    pub(crate) fn of_pairs(pairs: &[(String, String)]) -> Self {
        Self { pairs: pairs.to_vec(), ..Self::new("", None) }
    }

    /// Reads the text of a `parameters` chunk. What is not a line of settings is a prompt.
    pub fn parse(text: &str) -> Self {
        let text = text.trim_end();
        let (before, last) = text.rsplit_once('\n').unwrap_or(("", text));
        let (prompts, pairs) =
            line::parse(last).map_or((text, Vec::new()), |pairs| (before, pairs));
        let mut settings = Self { pairs, ..Self::of_prompts(prompts) };
        let [prompt, negative] = EXACT.map(|key| settings.get(key).map(str::to_owned));
        settings.pairs.retain(|(key, _)| !EXACT.contains(&key.as_str()));
        settings.prompt = prompt.unwrap_or(settings.prompt);
        settings.negative_prompt = negative.or(settings.negative_prompt);
        settings
    }

    fn of_prompts(text: &str) -> Self {
        let starts_line = |&at: &usize| {
            text[..at].trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|c| c == '\n')
        };
        match text.match_indices(NEGATIVE).map(|(at, _)| at).find(starts_line) {
            Some(at) => Self::new(text[..at].trim(), Some(text[at + NEGATIVE.len()..].trim())),
            None => Self::new(text.trim(), None),
        }
    }

    /// The prompt, with its syntax.
    pub fn prompt(&self) -> &str {
        &self.prompt
    }

    /// The negative prompt. To SDXL an empty one is not the same as none.
    pub fn negative_prompt(&self) -> Option<&str> {
        self.negative_prompt.as_deref()
    }

    /// The value of a key such as `Steps`, without quotes. Of two, the later one counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.pairs.iter().rfind(|pair| pair.0 == key).map(|pair| pair.1.as_str())
    }

    /// Whether inkwash made the picture.
    pub(crate) fn is_ours(&self) -> bool {
        self.get("Version").is_some_and(|version| version.starts_with("inkwash "))
    }

    /// Every key with its value, in the order of the text.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

impl Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut exact = Vec::new();
        let prompts = [("", Some(self.prompt())), ("Negative prompt: ", self.negative_prompt())];
        for ((label, text), key) in prompts.into_iter().zip(EXACT) {
            let Some(text) = text else { continue };
            let shown = guarded(text);
            if !(label.is_empty() && shown.is_empty()) {
                writeln!(f, "{label}{shown}")?;
            }
            exact.extend((shown != text).then_some((key, text)));
        }
        f.write_str(&line::write(self.pairs().chain(exact)))
    }
}

/// Keeps a prompt's own words from being read as the start of the negative prompt, by us or by
/// another program. PNG text cannot hold a NUL, so that becomes its visible symbol.
fn guarded(prompt: &str) -> String {
    prompt.trim().replace(NEGATIVE, "Negative prompt :").replace('\0', "␀")
}

#[cfg(test)]
mod tests;
