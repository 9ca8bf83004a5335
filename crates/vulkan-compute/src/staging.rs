//! The host memory that copies pass through: a ring of two halves. The host fills one while the
//! device empties the other, so it waits once for each half, however many copies that holds.

use crate::{Buffer, Result};

/// The size of each half.
pub(crate) const HALF_BYTES: u64 = 16 << 20;
/// Each copy holds a command buffer, so a half has only so many places at which one can start.
const MAX_COPIES: u64 = 256;

/// Owns a submitted copy, and waits for it when called.
type Started = Box<dyn Fn() -> Result<()> + Send>;

struct Half {
    buffer: Buffer,
    /// The copies that may still be using it.
    copies: Vec<Started>,
}

impl Half {
    fn finish(&mut self) -> Result<()> {
        // The latest first: on one queue, the others have then ended too.
        self.copies.iter().rev().try_for_each(|wait| wait())?;
        self.copies.clear();
        Ok(())
    }
}

pub(crate) struct Staging {
    /// The one that is being filled comes first.
    halves: [Half; 2],
    /// Where its unused bytes start.
    used: u64,
}

impl Staging {
    /// From two buffers of one size.
    pub(crate) fn new(buffers: [Buffer; 2]) -> Self {
        Self { halves: buffers.map(|buffer| Half { buffer, copies: Vec::new() }), used: 0 }
    }

    /// Up to so many bytes that no copy is using. [`keep`](Self::keep) must get the copy that uses them.
    pub(crate) fn take(&mut self, bytes: u64) -> Result<Buffer> {
        let size = self.halves[0].buffer.bytes();
        if self.used >= size {
            self.halves[1].finish()?;
            self.halves.swap(0, 1);
            self.used = 0;
        }
        let range = self.used..size.min(self.used + bytes);
        self.used = range.end.next_multiple_of(size / MAX_COPIES);
        self.halves[0].buffer.slice(range)
    }

    /// Holds the submitted copy of the bytes that were taken last, until they are needed again.
    pub(crate) fn keep(&mut self, copy: Started) {
        self.halves[0].copies.push(copy);
    }

    /// Waits for all copies, and lets go of their buffers.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.halves.iter_mut().try_for_each(Half::finish)?;
        self.used = 0;
        Ok(())
    }
}
