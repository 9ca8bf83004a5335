//! Environment variables, read as the Python client reads them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// Each method takes the first of its `names` that is set and not empty.
pub(super) struct Variables<'a> {
    pub(super) lookup: &'a dyn Fn(&str) -> Option<OsString>,
    pub(super) home: Option<PathBuf>,
}

impl Variables<'_> {
    fn value(&self, names: &[&str]) -> Option<OsString> {
        names.iter().filter_map(|name| (self.lookup)(name)).find(|value| !value.is_empty())
    }

    pub(super) fn text(&self, names: &[&str]) -> Option<String> {
        self.value(names).map(|value| value.to_string_lossy().into_owned())
    }

    pub(super) fn is_true(&self, names: &[&str]) -> bool {
        self.text(names)
            .is_some_and(|text| ["1", "on", "yes", "true"].contains(&&*text.to_lowercase()))
    }

    pub(super) fn seconds(&self, name: &str) -> Option<Duration> {
        let seconds: u32 = self.text(&[name])?.trim().parse().ok()?;
        (seconds > 0).then(|| Duration::from_secs(seconds.into()))
    }

    /// With `~`, `$NAME` and `${NAME}` filled in, since no shell has seen a value from a `.env` file.
    pub(super) fn path(&self, names: &[&str]) -> Option<PathBuf> {
        let value = self.value(names)?;
        let path = value.to_str().map_or(PathBuf::from(&value), |text| self.expanded(text).into());
        Some(match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path,
        })
    }

    fn expanded(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |done, piece| {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let braced = piece.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (name, rest) = braced.unwrap_or(piece.split_at(end.unwrap_or(piece.len())));
            done + &self.text(&[name]).map_or(format!("${piece}"), |value| value + rest)
        })
    }
}
