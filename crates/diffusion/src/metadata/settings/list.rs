//! A value of the form `name: value, name: value`.
//!
//! A name may hold commas. Its colons are doubled, so that it cannot pass for two items.

use std::fmt::Display;
use std::str::FromStr;

/// `None` if there are no items.
pub(crate) fn write<'a>(items: impl Iterator<Item = (&'a str, impl Display)>) -> Option<String> {
    let item = |(name, value): (&str, _)| format!("{}: {value}", name.replace(':', "::"));
    let items: Vec<_> = items.map(item).collect();
    (!items.is_empty()).then(|| items.join(", "))
}

pub(crate) fn parse<T: FromStr>(list: &str) -> Option<Vec<(String, T)>> {
    let (mut found, mut start, mut at) = (Vec::new(), 0, 0);
    for piece in list.split(", ") {
        if let Some((name, value)) = piece.rsplit_once(": ")
            && (name.len() - name.trim_end_matches(':').len()).is_multiple_of(2)
            && let Ok(value) = value.parse()
        {
            found.push((list[start..at + name.len()].replace("::", ":"), value));
            start = at + piece.len() + 2;
        }
        at += piece.len() + 2;
    }
    (start > list.len()).then_some(found)
}
