//! The memory for intermediate values, which a device's executables share.

use inkwash_ops::Result;
use inkwash_ops::scratch::{RecordingId, Recordings};

use crate::compute::{Buffer, Device};
use crate::error::device_error;
use crate::program::Program;
use crate::replay::Replay;

/// A run locks this throughout. Lock it before a store's weight cache.
#[derive(Default)]
pub(crate) struct Scratch {
    pub chunks: Vec<Buffer>,
    /// The chunks of the two buffers that streamed weights pass through.
    pub ring: Vec<Buffer>,
    pub replays: Recordings<Replay>,
}

impl Scratch {
    pub(crate) fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.chunks.iter().chain(&self.ring)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.buffers().map(Buffer::bytes).sum()
    }

    /// Makes room for a program. If there is too little, all is freed first, so the memory is never
    /// more than some one program needs.
    pub(crate) fn reserve(&mut self, device: &Device, program: &Program) -> Result<()> {
        let fits = |held: &[Buffer], sizes: &[u64]| {
            held.len() >= sizes.len() && held.iter().zip(sizes).all(|(a, &b)| a.bytes() >= b)
        };
        if fits(&self.chunks, &program.chunks) && fits(&self.ring, &program.ring) {
            return Ok(());
        }
        self.replays.invalidate();
        (self.chunks, self.ring) = Default::default();
        let new = |sizes: &[u64]| {
            sizes
                .iter()
                .map(|&size| device.buffer(size).map_err(device_error))
                .collect::<Result<_>>()
        };
        (self.chunks, self.ring) = (new(&program.chunks)?, new(&program.ring)?);
        Ok(())
    }

    /// The memory is freed with the last executable.
    pub(crate) fn unregister(&mut self, id: RecordingId) {
        self.replays.unregister(id);
        if self.replays.scratch_bytes().is_none() {
            (self.chunks, self.ring) = Default::default();
        }
    }
}
