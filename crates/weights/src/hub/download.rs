//! Brings one file into the cache: locked, resumed, verified, then renamed into place.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use super::cache::{Cache, create_parent};
use super::client::{Blob, Client};
use super::failure::Failure;
use super::partial::{self, BUFFER_BYTES, Partial};
use super::progress::Report;
use super::waiter::{Answer, Waiter};
use crate::HubError;

const LOCK_PAUSE: Duration = Duration::from_millis(200);

/// Where some bytes lie in the file, and those bytes.
type Piece = (u64, Vec<u8>);

pub(super) struct Transfer<'a> {
    client: &'a Arc<Client>,
    cache: &'a Cache,
    commit: &'a str,
    pub(super) file: &'a str,
    blob: Blob,
}

impl<'a> Transfer<'a> {
    /// Asks the hub for the file's size and checksum.
    pub(super) fn prepare(
        client: &'a Arc<Client>,
        cache: &'a Cache,
        [commit, file]: [&'a str; 2],
    ) -> Answer<Self> {
        let url = client.file_url(commit, file);
        let mut waiter = Waiter::new(client, &*client.hub.progress, file);
        let blob = waiter.ask(move |client| client.describe(&url))?;
        Ok(Self { client, cache, commit, file, blob })
    }

    /// The bytes that the disk has yet to take.
    pub(super) fn remaining(&self) -> u64 {
        let path = self.cache.blob(&self.blob.digest);
        if partial::is_whole(&path, &self.blob) {
            0
        } else {
            self.blob.size.saturating_sub(partial::kept(&path))
        }
    }

    pub(super) fn run(&self, report: Report<'_>) -> Answer<()> {
        let mut waiter = Waiter::new(self.client, report, self.file);
        waiter.download.total = self.blob.size;
        let lock = lock(&self.cache.lock(&self.blob.digest), &waiter)?;
        // Another process may have finished while we waited.
        let path = self.cache.blob(&self.blob.digest);
        let in_snapshot = self.cache.snapshot(self.commit).join(self.file);
        while !partial::is_whole(&path, &self.blob) && !in_snapshot.is_file() {
            let mut partial = Partial::open(&path, &self.blob, lock.is_some())?;
            let (kept, mut buffer) = (partial.len()?, vec![0; BUFFER_BYTES]);
            waiter.advance(kept.min(self.blob.size))?;
            while partial.catch_up(&mut buffer)? {
                waiter.advance(kept.min(self.blob.size))?;
            }
            self.complete(&mut partial, &mut waiter)?;
            if partial.finish(&path)? {
                break;
            }
            // If an earlier run left a part, the fault may lie there, so start afresh.
            if kept == 0 {
                return Err(HubError::Corrupt.into());
            }
        }
        Ok(self.cache.link(&self.blob.digest, self.commit, self.file)?)
    }

    /// Extends `partial` to the blob's size, over as many connections as it takes.
    fn complete(&self, partial: &mut Partial<'_>, waiter: &mut Waiter<'_>) -> Answer<()> {
        while let Err(failure) = self.continue_once(partial, waiter) {
            waiter.recover(failure).map_err(|failure| match (failure, partial.done) {
                (Failure::Passing(HubError::Unreachable { .. }, _), done @ 1..) => {
                    HubError::Interrupted { done, total: self.blob.size }.into()
                }
                (failure, _) => failure,
            })?;
        }
        Ok(())
    }

    fn continue_once(&self, partial: &mut Partial<'_>, waiter: &mut Waiter<'_>) -> Answer<()> {
        let (url, offset) = (self.client.file_url(self.commit, self.file), partial.done);
        if offset >= self.blob.size {
            return Ok(());
        }
        let pieces =
            waiter.start(move |client, pieces| send_pieces(client, &url, offset, &pieces))?;
        while partial.done < self.blob.size {
            let (start, bytes) = waiter.receive(&pieces)?;
            // A server that ignores the range sends again what is here already.
            let [from, to] = [partial.done, self.blob.size]
                .map(|at| (at - start).min(bytes.len() as u64) as usize);
            if from == to {
                waiter.tell(None)?;
                continue;
            }
            partial.append(&bytes[from..to])?;
            waiter.advance(partial.done)?;
        }
        Ok(())
    }
}

/// Until the connection ends or breaks, or nobody listens.
fn send_pieces(client: &Client, url: &str, offset: u64, pieces: &SyncSender<Answer<Piece>>) {
    let (mut start, mut body) = match client.read(url, offset) {
        Ok(answer) => answer,
        Err(failure) => return drop(pieces.send(Err(failure))),
    };
    let mut buffer = vec![0; BUFFER_BYTES];
    while let Ok(count @ 1..) = body.read(&mut buffer)
        && pieces.send(Ok((start, buffer[..count].to_vec()))).is_ok()
    {
        start += count as u64;
    }
}

/// Waits for the lock at `path`, which lasts until the result is dropped or the process dies.
/// `None` where the file system has no locks.
fn lock(path: &Path, waiter: &Waiter<'_>) -> Answer<Option<File>> {
    drop(create_parent(path));
    // In a shared cache the file may be another user's, and one that is only read can be locked too.
    let Ok(file) = partial::open_to_write(path).or_else(|_| File::open(path)) else {
        return Ok(None);
    };
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(_)) => return Ok(None),
            Err(TryLockError::WouldBlock) => {
                let file = waiter.download.file;
                waiter
                    .pause(LOCK_PAUSE, &format!("another download has {file}; waiting for it"))?;
            }
        }
    }
}
