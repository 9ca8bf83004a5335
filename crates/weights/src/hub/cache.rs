//! One model's place in the cache, laid out as the Python client lays it out.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::listing::{COMMIT_DIGITS, Listing};
use super::names::is_digest;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub(super) fn new(root: &Path, id: &str) -> Self {
        let name = format!("models--{}", id.replace('/', "--"));
        Self { folder: root.join(&name), locks: root.join(".locks").join(name) }
    }

    /// The commit that a branch or a tag was when it was last looked up.
    pub(super) fn commit(&self, revision: &str) -> Option<String> {
        if is_digest(revision, COMMIT_DIGITS) {
            return Some(revision.to_owned());
        }
        let text = fs::read_to_string(self.reference(revision)).ok()?;
        is_digest(text.trim(), COMMIT_DIGITS).then(|| text.trim().to_owned())
    }

    pub(super) fn set_commit(&self, revision: &str, commit: &str) -> Result<()> {
        self.write_atomically(&self.reference(revision), |file| file.write_all(commit.as_bytes()))
    }

    pub(super) fn listing(&self, commit: &str) -> Option<Listing> {
        Listing::parse(&fs::read(self.listing_path(commit)).ok()?)
    }

    pub(super) fn set_listing(&self, listing: &Listing) -> Result<()> {
        let path = self.listing_path(listing.commit());
        self.write_atomically(&path, |file| file.write_all(&serde_json::to_vec(listing)?))
    }

    pub(super) fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    pub(super) fn blob(&self, digest: &str) -> PathBuf {
        self.folder.join("blobs").join(digest)
    }

    /// The file whose lock guards a blob and its partial download.
    pub(super) fn lock(&self, digest: &str) -> PathBuf {
        self.locks.join(format!("{digest}.lock"))
    }

    /// Makes a finished blob appear as `file` in a snapshot.
    pub(super) fn link(&self, digest: &str, commit: &str, file: &str) -> Result<()> {
        let (blob, path) = (self.blob(digest), self.snapshot(commit).join(file));
        if path.is_file() {
            return Ok(());
        }
        create_parent(&path)?;
        if path.is_symlink() {
            fs::remove_file(&path).map_err(Error::io("remove the dead link", &path))?;
        }
        // Relative, so that the cache can be moved.
        let target = format!("{}blobs/{digest}", "../".repeat(2 + file.matches('/').count()));
        if symlink(&target, &path).or_else(|_| fs::hard_link(&blob, &path)).is_ok() {
            return Ok(());
        }
        // A file system with no links at all, such as exFAT.
        fs::rename(&blob, &path).map_err(Error::io("write", &path))
    }

    fn reference(&self, revision: &str) -> PathBuf {
        self.folder.join("refs").join(revision)
    }

    /// Our one addition to the layout.
    fn own_folder(&self) -> PathBuf {
        self.folder.join(".inkwash")
    }

    /// It tells what a model lacks without the network.
    fn listing_path(&self, commit: &str) -> PathBuf {
        self.own_folder().join(format!("{commit}.json"))
    }

    /// Writes a temporary file and renames it, so that no reader sees a partial file.
    fn write_atomically(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        // Not beside `path`: the Python client takes any file that a kill leaves in `refs` for a ref.
        let folder = self.own_folder();
        create_folder(&folder)?;
        create_parent(path)?;
        // Created by us, since tempfile's own mode would hide it from others who share the cache.
        let temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let written = temporary.and_then(|mut file| {
            fill(file.as_file_mut())?;
            file.as_file().sync_all()?;
            // Windows may refuse to replace what another process has just written and is reading.
            file.persist(path)
                .map(drop)
                .or_else(|refusal| path.is_file().then_some(()).ok_or(refusal.error))
        });
        written.map_err(Error::io("write", path))
    }
}

#[cfg(unix)]
use std::os::unix::fs::symlink;

#[cfg(not(unix))]
fn symlink(_target: &str, _path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Makes the folder that `path` lies in.
pub(super) fn create_parent(path: &Path) -> Result<()> {
    create_folder(path.parent().unwrap_or(path))
}

fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(Error::io("create the cache folder", path))
}
