//! What a generator gives.

use std::path::PathBuf;

/// A path within the workspace, and what that file should hold.
pub(super) type File = (PathBuf, Vec<u8>);
