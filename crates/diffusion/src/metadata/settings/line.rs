//! The line of `Key: value` pairs.

use serde::de::IgnoredAny;
use serde_json::Value;

/// Starts the negative prompt, which stands before the line.
pub(super) const NEGATIVE: &str = "Negative prompt:";
/// With fewer pairs, a line is part of a prompt.
const FEWEST_PAIRS: usize = 3;
const JSON_STARTS: [char; 3] = ['"', '{', '['];
/// Each value that only looks like JSON may cost a pass over the line. After so many, all are plain.
const MOST_FALSE_STARTS: usize = 16;

pub(super) fn write<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let pair = |(key, value): (&str, &str)| {
        let is_plain = !value.contains([',', ':', '"'])
            && !value.contains(char::is_control)
            && !value.starts_with(JSON_STARTS)
            && value.trim() == value;
        if is_plain { format!("{key}: {value}") } else { format!("{key}: {}", Value::from(value)) }
    };
    pairs.map(pair).collect::<Vec<_>>().join(", ")
}

/// `None` if this is no line of settings. A stray word becomes a key with an empty value.
pub(super) fn parse(line: &str) -> Option<Vec<(String, String)>> {
    let (mut pairs, mut proper, mut rest) = (Vec::new(), 0, line);
    let mut false_starts = 0;
    while !rest.is_empty() {
        let (item, after_item) = rest.split_once(',').unwrap_or((rest, ""));
        let (key, value) = match item.split_once(':') {
            Some((key, plain)) if key.trim_start().starts_with(char::is_alphanumeric) => {
                proper += 1;
                let text = rest[key.len() + 1..].trim_start();
                let may_be_json = text.starts_with(JSON_STARTS) && false_starts < MOST_FALSE_STARTS;
                let json = may_be_json.then(|| json_value(text)).flatten();
                false_starts += usize::from(may_be_json && json.is_none());
                (key, json.unwrap_or((plain.trim().into(), after_item)))
            }
            _ => (item, (String::new(), after_item)),
        };
        rest = value.1;
        if !key.trim().is_empty() {
            pairs.push((key.trim().into(), value.0));
        }
    }
    (proper >= FEWEST_PAIRS).then_some(pairs)
}

/// A quoted value, or one of the bare objects and lists that galleries add; and what follows it.
fn json_value(text: &str) -> Option<(String, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let (source, rest) = text.split_at(values.byte_offset());
    let rest = rest.trim_start();
    let rest = rest.strip_prefix(',').or(rest.is_empty().then_some(rest))?;
    Some((serde_json::from_str(source).unwrap_or_else(|_| source.into()), rest))
}
