//! The keywords that choose the device and limit its memory.

use inkwash_diffusion::EngineBuilder;
use inkwash_diffusion::jobs::{Flags, Given};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{exception, keyword};

/// From `device`, `precision`, `threads` and the limits on memory. Any other key is a `TypeError`,
/// and `None` is the default.
pub(crate) fn builder(keywords: &Bound<'_, PyDict>) -> PyResult<EngineBuilder> {
    let mut given = Given::default();
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        let name: String = name.extract()?;
        let flag = Flags::ENGINE.iter().find(|flag| keyword(flag) == name);
        let flag =
            flag.ok_or_else(|| PyTypeError::new_err(format!("{name} is no keyword here")))?;
        given.add(flag, value.str()?.to_str()?.as_ref());
    }
    Ok(given.parse().map_err(exception)?.engine())
}
