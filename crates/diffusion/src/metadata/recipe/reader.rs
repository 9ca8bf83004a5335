//! Hands out a picture's settings by key, and remembers which have been honoured.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use inkwash_weights::excerpt;

use crate::Settings;

/// Keys that do not shape a picture, or that are compared when the request is run.
const INFORMATIVE: [&str; 17] = [
    "Civitai metadata",
    "Created Date",
    "DoRA scale",
    "Emphasis",
    "Hashes",
    "Lora hashes",
    "Model fingerprint",
    "Model hash",
    "Performance",
    "Prediction",
    "Raw negative prompt",
    "Raw prompt",
    "Time taken",
    "User",
    "VAE hash",
    "Version",
    "Wildcard prompt",
];

/// How many items of a list a warning spells out.
const MOST_NAMED: usize = 100;

pub(super) struct Reader<'a> {
    pub settings: &'a Settings,
    values: HashMap<&'a str, &'a str>,
    honoured: HashSet<String>,
    pub warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        let honoured = INFORMATIVE.map(String::from).into();
        Self { settings, values: settings.pairs().collect(), honoured, warnings: Vec::new() }
    }

    /// The key counts as honoured if `read` makes something of its value.
    pub(super) fn take<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&'a str) -> Option<T>,
    ) -> Option<T> {
        let value = read(self.values.get(key)?)?;
        self.honoured.insert(key.into());
        Some(value)
    }

    pub(super) fn parsed<T: FromStr>(&mut self, key: &str) -> Option<T> {
        self.take(key, |value| value.parse().ok())
    }

    pub(super) fn says(&mut self, key: &str, value: &str) -> bool {
        self.take(key, |found| (found == value).then_some(())).is_some()
    }

    /// Its warnings, and one for the keys that nothing took.
    pub(super) fn finish(mut self) -> Vec<String> {
        let unused = self.settings.pairs().filter(|(key, _)| !self.honoured.contains(*key));
        let named =
            listed(unused.map(|(key, value)| format!("\"{}: {}\"", excerpt(key), excerpt(value))));
        if !named.is_empty() {
            self.warnings
                .push(format!("these of the picture's settings are not honoured: [{named}]"));
        }
        self.warnings
    }
}

/// For a message, which counts the items that are too many to name.
pub(super) fn listed(mut items: impl Iterator<Item = String>) -> String {
    let mut named = Vec::from_iter(items.by_ref().take(MOST_NAMED));
    named.extend(Some(items.count()).filter(|&more| more > 0).map(|more| format!("{more} more")));
    named.join(", ")
}
