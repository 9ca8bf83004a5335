//! Maps a file into memory.
#![allow(unsafe_code)]

#[cfg(unix)]
mod guard;

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;

/// Checks the file's type first, because opening a named pipe would wait for a writer.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("it is not a regular file")),
    }
}

/// A whole file, mapped read-only.
pub(crate) struct Mapping {
    /// It comes first, to be dropped first. Other systems let nobody change a mapped file.
    #[cfg(unix)]
    guard: guard::Guard,
    map: Mmap,
}

impl Mapping {
    pub(crate) fn new(file: &File) -> io::Result<Self> {
        // SAFETY: sound while no other program changes the file in place, which `Tensors` states
        // as its condition. If one does, all bytes stay readable and any are valid as weights, and
        // `Tensors::check_intact` tells. Our own downloads only ever rename a file into place.
        let map = unsafe { Mmap::map(file) }?;
        Ok(Self {
            #[cfg(unix)]
            guard: guard::Guard::new(&map),
            map,
        })
    }

    /// The same bytes in a temporary file that has no name, so that no other program can change them.
    pub(crate) fn copy(&self) -> io::Result<Self> {
        const PIECE: usize = 4 << 20;
        let mut file = tempfile::tempfile()?;
        for (start, piece) in (0..).step_by(PIECE).zip(self.map.chunks(PIECE)) {
            file.write_all(piece)?;
            self.release(start..start + piece.len());
        }
        Self::new(&file)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// Whether a read went past the end of a file that had been cut short.
    pub(crate) fn was_cut(&self) -> bool {
        #[cfg(unix)]
        return self.guard.was_cut();
        #[cfg(not(unix))]
        false
    }

    /// Takes the pages under `range` out of this process's resident memory.
    #[cfg(unix)]
    pub(crate) fn release(&self, range: Range<usize>) {
        if self.map.get(range.clone()).is_none_or(<[u8]>::is_empty) {
            return;
        }
        let advice = memmap2::UncheckedAdvice::DontNeed;
        // SAFETY: the range is inside a shared, read-only file mapping. It has no private pages
        // to lose, so a live slice sees the same bytes when they are faulted in again.
        let outcome = unsafe { self.map.unchecked_advise_range(advice, range.start, range.len()) };
        // A refused hint costs memory and nothing else.
        drop(outcome);
    }

    /// Other systems trim clean pages by themselves.
    #[cfg(not(unix))]
    pub(crate) fn release(&self, _range: Range<usize>) {}
}
