//! The memory for intermediate values, which a device's executables share.

use inkwash_ops::Result;
use inkwash_ops::scratch::{RecordingId, Recordings};

use crate::compute::{Buffer, Device};
use crate::error::device_error;
use crate::replay::Replay;

/// A run locks this throughout. Lock it before a store's weight cache.
#[derive(Default)]
pub(crate) struct Scratch {
    pub chunks: Vec<Buffer>,
    pub replays: Recordings<Replay>,
}

impl Scratch {
    pub(crate) fn bytes(&self) -> u64 {
        self.chunks.iter().map(Buffer::bytes).sum()
    }

    /// Makes each chunk at least this large. An old one is freed before its successor is made.
    pub(crate) fn reserve(&mut self, device: &Device, sizes: &[u64]) -> Result<()> {
        let too_small = |(chunk, size): (&Buffer, &u64)| chunk.bytes() < *size;
        if let Some(first) = self.chunks.iter().zip(sizes).position(too_small) {
            self.replays.invalidate();
            self.chunks.truncate(first);
        }
        for &size in sizes.iter().skip(self.chunks.len()) {
            self.chunks.push(device.buffer(size).map_err(device_error)?);
        }
        Ok(())
    }

    /// The memory is freed with the last executable.
    pub(crate) fn unregister(&mut self, id: RecordingId) {
        self.replays.unregister(id);
        if self.replays.scratch_bytes().is_none() {
            self.chunks.clear();
        }
    }
}
