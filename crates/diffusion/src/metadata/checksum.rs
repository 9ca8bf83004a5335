//! The SHA-256 of a model's file, by which the web UI and model sites know it.
//!
//! Nothing waits for that of a large file. It is taken in the background and kept in the user's
//! cache, and a run that ends first leaves its progress there for the next.

use std::fs::{File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::SystemTime;

use inkwash_disk_cache::CacheFile;
use sha2::digest::common::hazmat::SerializableState;
use sha2::{Digest, Sha256};

/// The hex digits that pictures carry.
const DIGITS: usize = 10;
/// A file of up to so many bytes is hashed at once.
const LARGEST_AWAITED: u64 = 512 << 20;
/// Progress is saved after so many bytes.
const STRIDE: u64 = 64 << 20;
const BLOCK: u64 = 256 << 10;

/// Work on a large file goes on for as long as this lives.
#[derive(Default)]
pub(crate) struct Checksum(Arc<OnceLock<String>>);

impl Checksum {
    pub(crate) fn start(path: &Path) -> Self {
        let hashing = Hashing::resume(path, inkwash_disk_cache::user_folder().as_deref());
        hashing.map_or_else(Self::default, |hashing| Self::of(hashing, LARGEST_AWAITED))
    }

    fn of(hashing: Hashing, largest_awaited: u64) -> Self {
        let prefix = Arc::new(OnceLock::new());
        let is_quick = hashing.name.is_some() || hashing.length() - hashing.done <= largest_awaited;
        let wanted = Arc::downgrade(&prefix);
        let work = move || {
            let found = hashing.finish(STRIDE, || wanted.strong_count() > 0);
            found.zip(wanted.upgrade()).map(|(found, prefix)| prefix.set(found))
        };
        if is_quick {
            work();
        } else {
            // Without a thread, pictures only lack the key.
            _ = thread::Builder::new().name("checksum".into()).spawn(work);
        }
        Self(prefix)
    }

    /// Its first digits, once they are known.
    pub(crate) fn prefix(&self) -> Option<&str> {
        self.0.get().map(String::as_str)
    }
}

struct Hashing {
    file: File,
    version: Version,
    /// The hub's cache names a large file by its SHA-256.
    name: Option<String>,
    cache: Option<CacheFile>,
    hasher: Sha256,
    /// How many bytes the hasher has seen.
    done: u64,
}

/// A file's length, and when it was last changed.
type Version = (u64, Option<SystemTime>);

fn version(file: Metadata) -> Version {
    (file.len(), file.modified().ok())
}

impl Hashing {
    fn resume(path: &Path, caches: Option<&Path>) -> Option<Self> {
        let path: PathBuf = path.canonicalize().ok()?;
        let file = File::open(&path).ok()?;
        let version = version(file.metadata().ok()?);
        let is_digest =
            |name: &&str| name.len() == 64 && name.bytes().all(|c| c.is_ascii_hexdigit());
        let name = path.file_name()?.to_str().filter(is_digest);
        let name = name.filter(|_| path.parent().is_some_and(|folder| folder.ends_with("blobs")));
        // The hasher's state is that of one version of its crate.
        let key = (&path, version, "sha2 0.11");
        let mut cache = caches.map(|folder| CacheFile::in_folder(folder, "sha256", key));
        let saved = cache.as_mut().and_then(CacheFile::read).and_then(|saved| {
            let (done, state) = saved.split_first_chunk()?;
            let hasher = Sha256::deserialize(state.try_into().ok()?).ok()?;
            Some((u64::from_le_bytes(*done), hasher)).filter(|(done, _)| *done <= version.0)
        });
        let (done, hasher) = saved.unwrap_or_default();
        Some(Self { file, version, name: name.map(String::from), cache, hasher, done })
    }

    fn length(&self) -> u64 {
        self.version.0
    }

    /// `None` if the file changes or cannot be read, or if the result is no longer wanted.
    fn finish(mut self, stride: u64, mut is_wanted: impl FnMut() -> bool) -> Option<String> {
        if let Some(name) = self.name {
            return Some(name[..DIGITS].into());
        }
        self.file.seek(SeekFrom::Start(self.done)).ok()?;
        let mut buffer = vec![0; BLOCK as usize];
        while self.done < self.length() {
            is_wanted().then_some(())?;
            let block = &mut buffer[..BLOCK.min(self.length() - self.done) as usize];
            self.file.read_exact(block).ok()?;
            self.hasher.update(&*block);
            self.done += block.len() as u64;
            if self.done.is_multiple_of(stride) || self.done == self.length() {
                (version(self.file.metadata().ok()?) == self.version).then_some(())?;
                let saved = [&self.done.to_le_bytes(), &self.hasher.serialize()[..]].concat();
                // Without a cache, the next run starts again.
                _ = self.cache.as_mut().filter(|_| self.done >= stride).map(|it| it.write(&saved));
            }
        }
        Some(
            self.hasher.finalize()[..DIGITS / 2].iter().map(|byte| format!("{byte:02x}")).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a million times `a`, from FIPS 180-2.
    const EXPECTED: &str = "cdc76e5c99";

    #[test]
    fn a_run_goes_on_from_where_the_last_one_ended() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        std::fs::write(&path, vec![b'a'; 1_000_000]).unwrap();
        let resume = || Hashing::resume(&path, Some(folder.path())).unwrap();
        let mut blocks = 0..2;
        assert_eq!(resume().finish(BLOCK, || blocks.next().is_some()), None);
        assert_eq!(resume().done, 2 * BLOCK);
        assert_eq!(resume().finish(BLOCK, || true).as_deref(), Some(EXPECTED));
        assert_eq!(Checksum::of(resume(), 0).prefix(), Some(EXPECTED));

        std::fs::write(&path, "abc").unwrap();
        assert_eq!(Checksum::of(resume(), 3).prefix(), Some("ba7816bf8f"));
        assert_eq!(Checksum::of(resume(), 0).0.wait(), "ba7816bf8f");
    }

    #[test]
    fn a_file_in_the_hubs_cache_is_not_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("blobs").join("0123456789abcdef".repeat(4));
        std::fs::create_dir(folder.path().join("blobs")).unwrap();
        std::fs::write(&path, "abc").unwrap();
        let hashing = Hashing::resume(&path, None).unwrap();
        assert_eq!(Checksum::of(hashing, 0).prefix(), Some("0123456789"));
    }
}
