//! Opens a shared library.

use std::path::Path;

use libloading::Library;

pub(crate) fn open(path: &Path) -> Result<Library, String> {
    // SAFETY: a library of this name is NVIDIA's, whose initialisers are sound on any thread.
    unsafe { Library::new(path) }.map_err(explain)
}

/// The system's own words, which libloading keeps as the source of its error.
pub(crate) fn explain(error: libloading::Error) -> String {
    std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
}
