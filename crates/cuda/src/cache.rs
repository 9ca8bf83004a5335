//! Where compiled kernels and timings are kept. A lost file only costs the work of making it again.

use std::hash::Hash;
use std::path::PathBuf;

use inkwash_disk_cache::{CacheFile, user_folder};

const VARIABLE: &str = "INKWASH_CUDA_CACHE";

#[derive(Debug, Clone)]
pub(crate) struct Cache(Option<PathBuf>);

impl Cache {
    /// The user's cache, if there is a folder for one.
    pub(crate) fn new() -> Self {
        let named = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
        Self(named.or_else(|| Some(user_folder()?.join("cuda"))))
    }

    /// What was written under this name and key, if it is intact.
    pub(crate) fn read(&self, name: &str, key: impl Hash) -> Option<Vec<u8>> {
        CacheFile::in_folder(self.0.as_ref()?, name, key).read()
    }

    pub(crate) fn write(&self, name: &str, key: impl Hash, bytes: &[u8]) {
        if let Some(folder) = &self.0 {
            _ = CacheFile::in_folder(folder, name, key).write(bytes);
        }
    }
}
