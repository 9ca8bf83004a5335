//! Brings one blob into the cache: locked, resumed, verified, then renamed into place.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

use super::cache::create_parent;
use super::client::{Blob, Client};
use super::progress::{Download, ProgressCallback};
use crate::{Error, HubError, Result};

const BUFFER_BYTES: usize = 1 << 18;
const PAUSE: Duration = Duration::from_millis(200);
/// How many connections in a row may bring nothing new.
const MAX_STALLED_TRIES: u32 = 3;

pub(super) struct Transfer<'a> {
    pub(super) client: &'a Client,
    pub(super) url: &'a str,
    pub(super) blob: &'a Blob,
    pub(super) file: &'a str,
    pub(super) progress: &'a ProgressCallback,
    pub(super) failed: &'a dyn Fn(HubError) -> Error,
}

impl Transfer<'_> {
    /// Waits for the lock at `path`, which lasts until the result is dropped or the process dies.
    pub(super) fn lock(&self, path: &Path) -> Result<File> {
        let file = open_to_write(path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(cause)) => return Err(Error::io("lock", path)(cause)),
                Err(TryLockError::WouldBlock) => self.report(0)?,
            }
            std::thread::sleep(PAUSE);
        }
    }

    /// Downloads to `path`. The caller holds the lock.
    pub(super) fn run(&self, path: &Path) -> Result<()> {
        let partial = path.with_extension("incomplete");
        loop {
            let mut file = open_to_write(&partial)?;
            let kept = file.metadata().map_err(Error::io("read", &partial))?.len();
            self.complete(&mut file, &partial, kept)?;
            if self.matches(&mut file).map_err(Error::io("read", &partial))? {
                file.sync_all().map_err(Error::io("write", &partial))?;
                drop(file);
                return fs::rename(&partial, path).map_err(Error::io("write", path));
            }
            drop(file);
            fs::remove_file(&partial).map_err(Error::io("remove", &partial))?;
            // If an earlier run left a part, the fault may lie there, so start afresh.
            if kept == 0 {
                return Err((self.failed)(HubError::Corrupt));
            }
        }
    }

    /// Extends `file` from `done` bytes to the blob's size, over as many connections as it takes.
    fn complete(&self, file: &mut File, path: &Path, mut done: u64) -> Result<()> {
        let total = self.blob.size;
        let (mut furthest, mut stalled) = (done, 0);
        self.report(done)?;
        while done < total {
            if stalled == MAX_STALLED_TRIES {
                return Err((self.failed)(HubError::Interrupted { done, total }));
            }
            std::thread::sleep(PAUSE * stalled);
            match self.client.read(self.url, done) {
                Ok((start, body)) => done = self.append(file, path, start, body)?,
                Err(HubError::Unreachable { .. }) if done > 0 => {}
                Err(cause) => return Err((self.failed)(cause)),
            }
            stalled = if done > furthest { 0 } else { stalled + 1 };
            furthest = furthest.max(done);
        }
        Ok(())
    }

    /// Writes `body` at `start` until it ends or breaks, and returns the file's new length.
    fn append(&self, file: &mut File, path: &Path, start: u64, body: impl Read) -> Result<u64> {
        let unwritable = Error::io("write", path);
        file.set_len(start).and_then(|()| file.seek(SeekFrom::End(0))).map_err(&unwritable)?;
        let mut body = body.take(self.blob.size - start);
        let (mut buffer, mut done) = (vec![0; BUFFER_BYTES], start);
        while let Ok(count @ 1..) = body.read(&mut buffer) {
            file.write_all(&buffer[..count]).map_err(&unwritable)?;
            done += count as u64;
            self.report(done)?;
        }
        Ok(done)
    }

    /// Hashes what is on disk, not what was received, so that resumed bytes are covered too.
    fn matches(&self, file: &mut File) -> io::Result<bool> {
        let is_git_blob = self.blob.digest.len() == 2 * SHA1_FOR_LEGACY_USE_ONLY.output_len();
        let mut hash = Context::new(if is_git_blob { &SHA1_FOR_LEGACY_USE_ONLY } else { &SHA256 });
        if is_git_blob {
            hash.update(format!("blob {}\0", self.blob.size).as_bytes());
        }
        file.rewind()?;
        let mut buffer = vec![0; BUFFER_BYTES];
        while let count @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..count]);
        }
        let digest: String = hash.finish().as_ref().iter().map(|b| format!("{b:02x}")).collect();
        Ok(digest == self.blob.digest)
    }

    fn report(&self, done: u64) -> Result<()> {
        let total = self.blob.size;
        let flow = (self.progress)(Download { file: self.file, done: done.min(total), total });
        flow.continue_value().ok_or(Error::Cancelled)
    }
}

fn open_to_write(path: &Path) -> Result<File> {
    create_parent(path)?;
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
    file.map_err(Error::io("write", path))
}
