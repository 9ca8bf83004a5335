//! Maps a file into memory.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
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
#[derive(Debug)]
pub(crate) struct Mapping(Mmap);

impl Mapping {
    pub(crate) fn new(file: &File) -> io::Result<Self> {
        // SAFETY: sound while no other program changes the file in place, which `Tensors` states
        // as its condition. Our own downloads only ever rename a finished file into place.
        unsafe { Mmap::map(file) }.map(Self)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Takes the pages under `range` out of this process's resident memory.
    #[cfg(unix)]
    pub(crate) fn release(&self, range: Range<usize>) {
        if self.0.get(range.clone()).is_none_or(<[u8]>::is_empty) {
            return;
        }
        let advice = memmap2::UncheckedAdvice::DontNeed;
        // SAFETY: the range is inside a shared, read-only file mapping. It has no private pages
        // to lose, so a live slice sees the same bytes when they are faulted in again.
        let outcome = unsafe { self.0.unchecked_advise_range(advice, range.start, range.len()) };
        // A refused hint costs memory and nothing else.
        drop(outcome);
    }

    /// Other systems trim clean pages by themselves.
    #[cfg(not(unix))]
    pub(crate) fn release(&self, _range: Range<usize>) {}
}
