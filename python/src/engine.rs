//! The keywords that choose the device and limit its memory.

use std::num::NonZeroUsize;

use inkwash_diffusion::{Engine, EngineBuilder};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::exception;

/// From `device`, `precision`, `threads` and the limits on memory. Any other key is a `TypeError`,
/// and `None` is the default.
pub(crate) fn builder(keywords: &Bound<'_, PyDict>) -> PyResult<EngineBuilder> {
    let mut given = keywords.iter().filter(|(_, value)| !value.is_none());
    given.try_fold(Engine::builder(), |builder, (name, value)| {
        Ok(match name.extract()? {
            "device" => builder.device(value.extract::<&str>()?.parse().map_err(exception)?),
            "precision" => builder.precision(value.extract::<&str>()?.parse().map_err(exception)?),
            "threads" => builder.threads(value.extract::<NonZeroUsize>()?),
            "max_memory" => builder.max_memory(value.extract()?),
            "max_device_memory" => builder.max_device_memory(value.extract()?),
            "max_host_memory" => builder.max_host_memory(value.extract()?),
            name => return Err(PyTypeError::new_err(format!("{name} is no keyword here"))),
        })
    })
}
