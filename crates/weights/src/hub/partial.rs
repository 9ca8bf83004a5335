//! A blob that has not arrived whole yet, with the checksum of what has.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

use super::cache::create_parent;
use super::client::Blob;
use crate::{Error, Result};

pub(super) const BUFFER_BYTES: usize = 1 << 18;
const ENDING: &str = "incomplete";

pub(super) struct Partial<'a> {
    blob: &'a Blob,
    file: File,
    hash: Context,
    /// How many bytes have been hashed.
    pub(super) done: u64,
    place: Place,
}

/// Where it is written, and where a later run looks for it. The two differ if there is no lock.
struct Place {
    own: PathBuf,
    shared: PathBuf,
}

impl Drop for Place {
    fn drop(&mut self) {
        drop(fs::rename(&self.own, &self.shared));
    }
}

/// What a download that has no lock leaves behind if it is killed starts with this.
fn private_prefix(blob: &Blob) -> String {
    format!("{}.inkwash-", blob.digest)
}

/// How many bytes an earlier run has left of the blob at `path`.
pub(super) fn kept(path: &Path) -> u64 {
    path.with_extension(ENDING).metadata().map_or(0, |file| file.len())
}

impl<'a> Partial<'a> {
    /// Takes over what an earlier run has left of the blob at `path`. Without a lock it gets a name
    /// of its own, so that two processes never write one file.
    pub(super) fn open(path: &Path, blob: &'a Blob, is_locked: bool) -> Result<Self> {
        create_parent(path)?;
        let shared = path.with_extension(ENDING);
        let mut own = shared.clone();
        if !is_locked {
            let (prefix, suffix) = (private_prefix(blob), format!(".{ENDING}"));
            let named = (tempfile::Builder::new().prefix(&prefix).suffix(&suffix))
                .make_in(path.parent().unwrap_or(path), |path| File::create_new(path));
            let named = named.and_then(|file| Ok(file.keep()?.1));
            own = named.map_err(Error::io("write", path))?;
            drop(fs::rename(&shared, &own));
        }
        let file = open_to_write(&own).map_err(Error::io("write", &own))?;
        let is_git_blob = blob.digest.len() == 2 * SHA1_FOR_LEGACY_USE_ONLY.output_len();
        let mut hash = Context::new(if is_git_blob { &SHA1_FOR_LEGACY_USE_ONLY } else { &SHA256 });
        if is_git_blob {
            hash.update(format!("blob {}\0", blob.size).as_bytes());
        }
        Ok(Self { blob, file, hash, done: 0, place: Place { own, shared } })
    }

    pub(super) fn len(&self) -> Result<u64> {
        Ok(self.file.metadata().map_err(Error::io("read", &self.place.own))?.len())
    }

    /// Hashes the next piece of what an earlier run has left. False if there is no more.
    pub(super) fn catch_up(&mut self, buffer: &mut [u8]) -> Result<bool> {
        let count = self.file.read(buffer).map_err(Error::io("read", &self.place.own))?;
        self.absorb(&buffer[..count]);
        Ok(count > 0)
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(Error::io("write", &self.place.own))?;
        self.absorb(bytes);
        Ok(())
    }

    fn absorb(&mut self, bytes: &[u8]) {
        self.hash.update(bytes);
        self.done += bytes.len() as u64;
    }

    /// Renames it to `path` if its checksum is right, and else removes it and returns false.
    pub(super) fn finish(self, path: &Path) -> Result<bool> {
        let Self { blob, file, hash, place, .. } = self;
        let digest: String = hash.finish().as_ref().iter().map(|b| format!("{b:02x}")).collect();
        if digest != blob.digest {
            drop(file);
            return fs::remove_file(&place.own)
                .map(|()| false)
                .map_err(Error::io("remove", &place.own));
        }
        file.sync_all().map_err(Error::io("write", &place.own))?;
        drop(file);
        // A rival that finished first may have its copy mapped already.
        if !is_whole(path, blob) {
            let renamed = fs::rename(&place.own, path);
            renamed
                .or_else(|cause| is_whole(path, blob).then_some(()).ok_or(cause))
                .map_err(Error::io("write", path))?;
        }
        let entries = path.parent().unwrap_or(path).read_dir().into_iter().flatten().flatten();
        let is_private = |entry: &fs::DirEntry| {
            entry.file_name().to_string_lossy().starts_with(&private_prefix(blob))
        };
        entries.filter(is_private).for_each(|entry| drop(fs::remove_file(entry.path())));
        drop(fs::remove_file(&place.shared));
        Ok(true)
    }
}

pub(super) fn is_whole(path: &Path, blob: &Blob) -> bool {
    path.metadata().is_ok_and(|file| file.len() == blob.size)
}

pub(super) fn open_to_write(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}
