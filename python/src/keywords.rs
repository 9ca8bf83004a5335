//! The command's flags, which Python takes as keywords.

use std::ffi::OsString;

use inkwash_diffusion::SettingKind;
use inkwash_diffusion::jobs::{Defaults, Flags, Given};
use pyo3::prelude::*;

use crate::error::{exception, keyword, with_keywords};

/// Flags with their values as text, in the order in which they were given.
pub(crate) type Pairs = Vec<(String, OsString)>;

/// A line of the library's table.
#[pyclass(frozen, get_all, module = "inkwash._native")]
pub(crate) struct Setting {
    flag: &'static str,
    keyword: String,
    /// As keywords.
    aliases: Vec<String>,
    help: &'static str,
    /// A [`SettingKind`]'s name.
    kind: String,
    choices: &'static [&'static str],
    is_repeatable: bool,
}

#[pyfunction]
pub(crate) fn settings() -> Vec<Setting> {
    let described = Flags::settings().map(|setting| {
        let (kind, choices) = match setting.kind() {
            SettingKind::Choice(names) => ("Choice".into(), names),
            kind => (format!("{kind:?}"), &[][..]),
        };
        Setting {
            flag: setting.name(),
            keyword: keyword(setting.name()),
            aliases: setting.aliases().iter().copied().map(keyword).collect(),
            help: setting.help(),
            kind,
            choices,
            is_repeatable: setting.is_repeatable(),
        }
    });
    described.collect()
}

pub(crate) fn given(pairs: &Pairs) -> Given {
    let mut given = Given::default();
    pairs.iter().for_each(|(name, value)| given.add(name, value));
    given
}

/// The `pairs` over `config.toml`. Each value is checked by itself.
pub(crate) fn defaults(pairs: &Pairs, listener: &Bound<'_, PyAny>) -> PyResult<Defaults> {
    let mut warning = None;
    let defaults = Defaults::new(given(pairs), |text| warning = Some(text)).map_err(exception)?;
    warning.map(|text| listener.call_method1("note", (with_keywords(&text),))).transpose()?;
    defaults.flags().map_err(exception)?;
    Ok(defaults)
}
