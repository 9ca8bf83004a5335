//! Settings that came through a clipboard, a mail or a text field, which join and wrap their lines.

use super::line::{self, NEGATIVE};
use crate::request::text_file::unfenced;

const STEPS: &str = "Steps:";

/// Whether its last line starts with a pair, and not with a prompt.
pub(super) fn ends_with_pairs(text: &str) -> bool {
    text.trim_end().lines().last().is_some_and(|last| starts_with_key(last.trim_start()))
}

/// The text with its negative prompt and its pairs on lines of their own. `None` if it has no steps.
pub(super) fn mended(text: &str) -> Option<String> {
    let text = text.replace('\u{a0}', " ").replace("\r\n", "\n").replace('\r', "\n");
    let text = unfenced(&text).unwrap_or(text);
    let text = unquoted(text.trim());
    let pairs = line::parse(text.lines().last()?).unwrap_or_default();
    if ends_with_pairs(&text) && pairs.iter().any(|(key, _)| key == "Steps") {
        return Some(text);
    }
    let starts_pairs = |&at: &usize| {
        text[at + STEPS.len()..].trim_start().starts_with(|c: char| c.is_ascii_digit())
    };
    let (prompts, pairs) =
        text.split_at(text.match_indices(STEPS).map(|(at, _)| at).find(starts_pairs)?);
    let mut joined = String::new();
    for line in pairs.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let needs_comma = starts_with_key(line) && !joined.ends_with(',');
        joined.extend([if needs_comma { ", " } else { " " }, line]);
    }
    Some(format!("{}\n{joined}", prompts.replacen(NEGATIVE, &format!("\n{NEGATIVE}"), 1)))
}

/// Quotes around it all come from a spreadsheet's cell, or from an argument that was quoted twice.
fn unquoted(text: &str) -> String {
    // Those of a prompt's first words and of the last value are in pairs.
    let is_open = text.rsplit(STEPS).next().is_some_and(|end| end.matches('"').count() % 2 == 1);
    let inside = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).filter(|_| is_open);
    inside.map_or(text.into(), |inside| inside.replace("\"\"", "\""))
}

fn starts_with_key(line: &str) -> bool {
    let is_key = |key: &str| {
        key.starts_with(|c: char| c.is_ascii_uppercase())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ')
    };
    line.split_once(':').is_some_and(|(key, _)| is_key(key) && !key.ends_with("Negative prompt"))
}
