//! Tables for the device memory that runs reuse.

use std::collections::{HashMap, VecDeque};

/// Idle buffers. Every step makes values of the same sizes, so only the first has to allocate.
#[derive(Debug)]
pub struct BufferPool<B> {
    /// Each with its size, the latest first.
    idle: VecDeque<(u64, B)>,
    max_bytes: u64,
    max_buffers: usize,
}

/// A pool with no limits.
impl<B> Default for BufferPool<B> {
    fn default() -> Self {
        Self::with_limits(u64::MAX, usize::MAX)
    }
}

impl<B> BufferPool<B> {
    /// A pool that drops its oldest buffers to stay within these limits.
    pub fn with_limits(max_bytes: u64, max_buffers: usize) -> Self {
        Self { idle: VecDeque::new(), max_bytes, max_buffers }
    }

    /// Takes out the latest buffer of exactly this size.
    pub fn take(&mut self, bytes: u64) -> Option<B> {
        let position = self.idle.iter().position(|(size, _)| *size == bytes)?;
        self.idle.remove(position).map(|(_, buffer)| buffer)
    }

    /// Keeps a buffer of this size, unless it alone is over the limit.
    pub fn put(&mut self, bytes: u64, buffer: B) {
        if bytes > self.max_bytes {
            return;
        }
        self.idle.push_front((bytes, buffer));
        self.idle.truncate(self.max_buffers);
        while self.bytes() > self.max_bytes {
            self.idle.pop_back();
        }
    }

    /// The size of all idle buffers together.
    pub fn bytes(&self) -> u64 {
        self.idle.iter().map(|(size, _)| *size).fold(0, u64::saturating_add)
    }

    /// The idle buffers.
    pub fn iter(&self) -> impl Iterator<Item = &B> {
        self.idle.iter().map(|(_, buffer)| buffer)
    }
}

/// An executable's slot in [`Recordings`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RecordingId(u64);

/// A slot for each live executable of a device, with its recorded launches `R`.
///
/// Recordings hold addresses in the shared scratch memory. They are kept with that memory and not
/// in the executables, so that all can be dropped when it moves.
#[derive(Debug)]
pub struct Recordings<R> {
    /// The scratch memory that each executable needs, and its recording if it has one.
    slots: HashMap<RecordingId, (u64, Option<R>)>,
    next_id: u64,
}

impl<R> Default for Recordings<R> {
    fn default() -> Self {
        Self { slots: HashMap::new(), next_id: 0 }
    }
}

impl<R> Recordings<R> {
    /// An empty slot for an executable that needs so much scratch memory.
    pub fn register(&mut self, scratch_bytes: u64) -> RecordingId {
        self.next_id += 1;
        self.slots.insert(RecordingId(self.next_id), (scratch_bytes, None));
        RecordingId(self.next_id)
    }

    /// Removes the slot of an executable that is dropped.
    pub fn unregister(&mut self, id: RecordingId) {
        self.slots.remove(&id);
    }

    /// The most scratch memory that any executable needs, or `None` if there is no executable.
    pub fn scratch_bytes(&self) -> Option<u64> {
        self.slots.values().map(|(bytes, _)| *bytes).max()
    }

    /// An executable's recording, if it has one.
    pub fn slot(&mut self, id: RecordingId) -> &mut Option<R> {
        &mut self.slots.entry(id).or_default().1
    }

    /// Drops every recording, so that each executable records itself again at its next run.
    pub fn invalidate(&mut self) {
        self.slots.values_mut().for_each(|(_, recording)| *recording = None);
    }
}
