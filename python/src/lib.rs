//! The native module of the Python package. The Python files in `inkwash/` are its only callers.

mod array;
mod engine;
mod error;
mod watch;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    Ok(())
}
