#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, io};

/// The folder `inkwash` in `XDG_CACHE_HOME`, in `LOCALAPPDATA` or in the home folder's cache.
pub fn user_folder() -> Option<PathBuf> {
    let named = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let caches = named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA"));
    Some(caches.or_else(|| Some(env::home_dir()?.join(in_home)))?.join("inkwash"))
}

/// One file of a cache. Its key is all that its contents depend on, such as a driver's version.
#[derive(Debug)]
pub struct CacheFile {
    path: PathBuf,
    key: u64,
    /// The checksum of what was last read or written.
    known: Option<u64>,
}

impl CacheFile {
    /// The file at `path`. Writing replaces what another key left there.
    pub fn new(path: impl Into<PathBuf>, key: impl Hash) -> Self {
        Self { path: path.into(), key: digest(key), known: None }
    }

    /// A file in `folder` whose name is `prefix` and a hash of the key, so each key has its own.
    pub fn in_folder(folder: &Path, prefix: &str, key: impl Hash) -> Self {
        Self::new(folder.join(format!("{prefix}-{:016x}", digest(&key))), key)
    }

    /// What was written under this key, if it is intact.
    pub fn read(&mut self) -> Option<Vec<u8>> {
        self.known = None;
        let file = fs::read(&self.path).ok()?;
        let (checksum, bytes) = file.split_first_chunk()?;
        let checksum = u64::from_le_bytes(*checksum);
        self.known = (checksum == digest((self.key, bytes))).then_some(checksum);
        self.known.map(|_| bytes.to_vec())
    }

    /// Replaces the file, and makes its folder if need be. It does nothing if these are the bytes
    /// that this value last read or wrote.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let checksum = digest((self.key, bytes));
        if self.known == Some(checksum) {
            return Ok(());
        }
        // Another thread or process may be reading or writing the same file.
        let number = WRITES.fetch_add(1, Ordering::Relaxed);
        let draft = self.path.with_extension(format!("{}-{number}", std::process::id()));
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let written = fs::write(&draft, [&checksum.to_le_bytes(), bytes].concat());
        written.and_then(|()| fs::rename(&draft, &self.path)).inspect_err(|_| {
            _ = fs::remove_file(&draft);
        })?;
        self.known = Some(checksum);
        Ok(())
    }
}

/// If Rust changes this hash, caches are only built again.
fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_has_its_file_and_a_damaged_one_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let open = |key: u32| CacheFile::in_folder(&folder.path().join("new"), "kernel", key);
        open(80).write(b"older").unwrap();
        open(90).write(b"code").unwrap();
        assert_eq!([80, 75].map(|key| open(key).read()), [Some(b"older".to_vec()), None]);

        let mut file = open(90);
        let whole = fs::read(&file.path).unwrap();
        for length in 0..whole.len() {
            assert_eq!(file.read().unwrap(), b"code");
            fs::write(&file.path, &whole[..length]).unwrap();
            assert_eq!(file.read(), None);
            file.write(b"code").unwrap();
        }
    }

    #[test]
    fn unchanged_bytes_are_not_written_again() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = CacheFile::new(folder.path().join("kernel"), ());
        file.write(b"code").unwrap();
        fs::remove_file(&file.path).unwrap();
        file.write(b"code").unwrap();
        assert!(!file.path.exists());
    }

    #[test]
    fn a_failed_write_is_an_error_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let taken = folder.path().join("kernel");
        fs::create_dir(&taken).unwrap();
        assert!(CacheFile::new(taken, ()).write(b"code").is_err());
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
