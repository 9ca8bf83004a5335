//! The settings that a program takes, and their values as text.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;

use inkwash_weights::excerpt;
use serde_json::Value;

use crate::{Setting, SettingKind};

/// What a setting's value is, which decides what other spellings it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueKind {
    /// Taken as it is.
    Text,
    /// `~` is the home folder. A relative path is taken from beside the file that gives it, if it is there.
    Path,
    /// A path to write to. `~` is the home folder.
    Output,
    /// `20.0` is `20`.
    Whole,
    /// `7,5` is `7.5`.
    Decimal,
    /// `yes`, `x` and `1` are `true`, and `no` and `0` are `false`.
    Switch,
}

/// A setting that a file may give.
#[derive(Clone, Debug)]
#[must_use]
pub struct Column {
    name: Arc<str>,
    kind: ValueKind,
    /// The name and the aliases, [`squeezed`].
    spellings: Vec<String>,
    pub(super) is_repeatable: bool,
}

impl Column {
    /// A file may spell `name` in any letter case, with spaces or underscores for its hyphens.
    pub fn new(name: &str, kind: ValueKind) -> Self {
        Self { name: name.into(), kind, spellings: vec![squeezed(name)], is_repeatable: false }
    }

    /// Adds another name for it.
    pub fn alias(mut self, alias: &str) -> Self {
        self.spellings.push(squeezed(alias));
        self
    }

    /// Whether it takes several values: a list, or a column that is there more than once.
    pub fn repeatable(self, is_repeatable: bool) -> Self {
        Self { is_repeatable, ..self }
    }

    /// The name that its values are given under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A value that has no clear meaning stays as it is, for the program to refuse.
    fn clean(&self, text: &str, folder: &Path) -> OsString {
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit());
        // `1.000` and `1,024` may be thousands.
        let is_fraction =
            |whole: &str, part: &str| is_digits(part) && (part.len() != 3 || whole == "0");
        let number = || text.replace('−', "-");
        match self.kind {
            ValueKind::Text => text.into(),
            ValueKind::Path => path(text, folder),
            ValueKind::Output => path(text, Path::new("")),
            ValueKind::Whole => match number().split_once(['.', ',']) {
                Some((whole, part))
                    if is_fraction(whole, part) && part.trim_matches('0').is_empty() =>
                {
                    whole.into()
                }
                _ => number().into(),
            },
            ValueKind::Decimal => match number().split_once(',') {
                Some((whole, part)) if is_fraction(whole, part) => format!("{whole}.{part}").into(),
                _ => number().into(),
            },
            ValueKind::Switch => match text.to_lowercase().as_str() {
                "true" | "yes" | "y" | "on" | "x" | "1" => "true".into(),
                "false" | "no" | "n" | "off" | "0" => "false".into(),
                _ => text.into(),
            },
        }
    }
}

impl From<&Setting> for Column {
    fn from(setting: &Setting) -> Self {
        let kind = match setting.kind() {
            SettingKind::Text | SettingKind::Choice(_) | SettingKind::Sides => ValueKind::Text,
            SettingKind::Weights | SettingKind::Lora | SettingKind::Picture => ValueKind::Path,
            SettingKind::Path if ["output", "preview"].contains(&setting.name()) => {
                ValueKind::Output
            }
            SettingKind::Path => ValueKind::Path,
            SettingKind::Memory => ValueKind::Text,
            SettingKind::Whole => ValueKind::Whole,
            SettingKind::Decimal => ValueKind::Decimal,
            SettingKind::Switch => ValueKind::Switch,
        };
        let column = Self::new(setting.name(), kind).repeatable(setting.is_repeatable());
        setting.aliases().iter().copied().fold(column, Self::alias)
    }
}

fn path(text: &str, folder: &Path) -> OsString {
    if let (Ok(rest), Some(home)) = (Path::new(text).strip_prefix("~"), std::env::home_dir()) {
        return home.join(rest).into();
    }
    // A LoRA's scale follows its path.
    let files = [text, text.rsplit_once(':').map_or(text, |(file, _)| file)];
    let is_beside = files.iter().any(|file| folder.join(file).exists());
    if is_beside { folder.join(text).into() } else { text.into() }
}

fn squeezed(name: &str) -> String {
    let is_filler = |c: char| c.is_whitespace() || c == '-' || c == '_';
    name.chars().filter(|&c| !is_filler(c)).flat_map(char::to_lowercase).collect()
}

/// All the settings that a file may give.
#[derive(Clone, Debug)]
pub struct Columns(Vec<Column>);

impl FromIterator<Column> for Columns {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Self(columns.into_iter().collect())
    }
}

impl Columns {
    /// The one that a file means by `name`.
    pub fn find(&self, name: &str) -> Option<&Column> {
        let name = squeezed(name);
        self.0.iter().find(|column| column.spellings.contains(&name))
    }

    /// An error is the cause and the remedy.
    pub(super) fn require(&self, name: &str) -> Result<&Column, String> {
        self.find(name).ok_or_else(|| {
            let sought = squeezed(name);
            let shared = |column: &&Column| {
                column.spellings[0].chars().zip(sought.chars()).take_while(|(a, b)| a == b).count()
            };
            let nearest = self.0.iter().rev().max_by_key(shared).filter(|column| shared(column) > 2);
            let example = nearest.map_or("steps", Column::name);
            format!(
                "{:?} is no setting that can be given here; use a long flag's name, such as {example}",
                excerpt(name)
            )
        })
    }

    /// From the entries of a JSON object or a TOML table. A null is no value.
    pub(super) fn values(
        &self,
        entries: serde_json::Map<String, Value>,
        folder: &Path,
    ) -> Result<Values, String> {
        let mut values = Values::default();
        for (name, value) in entries.into_iter().filter(|(name, _)| !name.starts_with('#')) {
            let column = self.require(&name)?;
            let items = if let Value::Array(items) = value { items } else { vec![value] };
            if !column.is_repeatable && (items.len() > 1 || values.get(column.name()).is_some()) {
                return Err(format!("{} has several values; give one", column.name));
            }
            for item in items {
                match item {
                    Value::Null => {}
                    Value::String(text) if column.kind == ValueKind::Text => {
                        values.push(column, &text, folder)
                    }
                    Value::String(text) if text.trim().is_empty() => {}
                    Value::String(text) => values.push(column, text.trim(), folder),
                    Value::Bool(_) | Value::Number(_) => {
                        values.push(column, &item.to_string(), folder)
                    }
                    Value::Array(_) | Value::Object(_) => {
                        return Err(format!("{} has parts; give a text or a number", column.name));
                    }
                }
            }
        }
        Ok(values)
    }
}

/// Settings' names, each with a value. A repeatable one's name may come several times.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Values(Vec<(Arc<str>, OsString)>);

impl Values {
    /// In the order in which they were given.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.0.iter().map(|(name, value)| (&**name, value.as_os_str()))
    }

    /// The first value of the setting `name`.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.iter().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    /// `folder` is that of the file which gives it.
    pub(super) fn push(&mut self, column: &Column, text: &str, folder: &Path) {
        // A batch keeps all of its rows.
        self.0.reserve_exact(1);
        self.0.push((column.name.clone(), column.clean(text, folder)));
    }
}
