//! Notices that a file was replaced, rewritten or removed.

use std::fs::Metadata;
use std::io;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

/// A path, and the file that it led to at one time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// Absolute, since the working directory may change. Links stay, since they may be redirected.
    path: PathBuf,
    version: Version,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Version {
    identity: Identity,
    length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub(crate) fn new(path: &Path, metadata: &Metadata) -> io::Result<Self> {
        Ok(Self { path: path::absolute(path)?, version: Version::of(metadata) })
    }

    pub(crate) fn is_current(&self) -> bool {
        self.path.metadata().is_ok_and(|now| Version::of(&now) == self.version)
    }

    /// Whether it is still the same file, and has been written to.
    pub(crate) fn is_rewritten(&self) -> bool {
        let now = self.path.metadata().map(|now| Version::of(&now));
        now.is_ok_and(|now| now.identity == self.version.identity && now != self.version)
    }
}

impl Version {
    fn of(file: &Metadata) -> Self {
        Self { identity: identity(file), length: file.len(), modified: file.modified().ok() }
    }
}

/// The device and the inode.
#[cfg(unix)]
type Identity = (u64, u64);

#[cfg(unix)]
fn identity(file: &Metadata) -> Identity {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

/// The creation time, because stable Rust does not give a file's index on Windows.
#[cfg(not(unix))]
type Identity = Option<SystemTime>;

#[cfg(not(unix))]
fn identity(file: &Metadata) -> Identity {
    file.created().ok()
}
