//! The library's errors as the exceptions of `inkwash/errors.py`.

use inkwash_diffusion::jobs::Flags;
use inkwash_diffusion::{Error, weights};
use pyo3::prelude::*;

mod class {
    pyo3::import_exception!(inkwash.errors, Cancelled);
    pyo3::import_exception!(inkwash.errors, DeviceError);
    pyo3::import_exception!(inkwash.errors, Error);
    pyo3::import_exception!(inkwash.errors, FileError);
    pyo3::import_exception!(inkwash.errors, OutOfMemoryError);
    pyo3::import_exception!(inkwash.errors, SettingError);
}

/// A `SettingError`. `name` may be spelt as a flag or as a keyword.
pub(crate) fn setting_error(name: &str, problem: impl AsRef<str>) -> PyErr {
    class::SettingError::new_err((keyword(name), with_keywords(problem.as_ref())))
}

pub(crate) fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = with_keywords(&error.to_string());
    match error {
        Error::Setting { name, problem, .. } => setting_error(name, problem),
        Error::Input { name, problem, .. } => setting_error(&name, format!("it {problem}")),
        Error::Config { .. }
        | Error::Folder { .. }
        | Error::NotFound { .. }
        | Error::Picture { .. }
        | Error::Tensor { .. }
        | Error::TextFile { .. }
        | Error::Weights(_)
        | Error::Write { .. } => class::FileError::new_err(message),
        Error::Busy | Error::Compute(_) | Error::Unavailable { .. } => {
            class::DeviceError::new_err(message)
        }
        Error::Memory { .. } | Error::OverBudget { .. } => {
            class::OutOfMemoryError::new_err(message)
        }
        Error::Cancelled => class::Cancelled::new_err(message),
        _ => class::Error::new_err(message),
    }
}

/// As [`exception`]. An error about a file starts with the keyword of the `flags` that names it.
pub(crate) fn exception_for(flags: &Flags, error: Error) -> PyErr {
    let path = match &error {
        Error::Picture { path, .. }
        | Error::Weights(
            weights::Error::NotFound(path)
            | weights::Error::Adapter { path, .. }
            | weights::Error::Damaged { path, .. }
            | weights::Error::WrongKind { path, .. },
        ) => path.to_string_lossy(),
        Error::NotFound { name, .. } | Error::Weights(weights::Error::NoSuchModel { name, .. }) => {
            name.into()
        }
        _ => return exception(error),
    };
    // A LoRA's scale follows its path.
    let is_it = |text: &str| text == path || text.rsplit_once(':').is_some_and(|it| it.0 == path);
    let mut names = Flags::settings().map(|setting| setting.name());
    match names.find(|name| flags.get(name).iter().any(|value| is_it(&value.to_string_lossy()))) {
        Some(name) => class::FileError::new_err(format!(
            "{}: {}",
            keyword(name),
            with_keywords(&error.to_string())
        )),
        None => exception(error),
    }
}

/// A setting's name in Python.
pub(crate) fn keyword(name: &str) -> String {
    if name == "from" { "from_".into() } else { name.replace('-', "_") }
}

/// The library says "setting `max-memory`" where Python says "keyword `max_memory`".
pub(crate) fn with_keywords(message: &str) -> String {
    let mut parts = message.split("setting `");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| match part.split_once('`') {
        Some((name, rest)) => format!("{text}keyword `{}`{rest}", keyword(name)),
        None => format!("{text}setting `{part}"),
    })
}
