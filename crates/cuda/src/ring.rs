//! The slots of streamed weights, which lie in the arena after a program's own memory.

use std::ops::{Range, RangeInclusive};

use inkwash_cuda_sys::Buffer;
use inkwash_ops::cache::Estimate;
use inkwash_ops::plan::{Limits, MemoryPlan};
use inkwash_ops::streaming;

use crate::encoded::Layout;
use crate::error::Result;
use crate::program::Program;

pub(crate) struct Ring {
    /// In the order of their use.
    pub slots: Vec<Slot>,
    /// The program's bytes and the slots' together.
    pub arena_bytes: usize,
}

pub(crate) struct Slot {
    /// A position in [`Program::encoded`].
    pub weight: usize,
    /// From the stage at which the copy may start to the one that reads it.
    pub alive: RangeInclusive<usize>,
    pub bytes: Range<usize>,
}

impl Ring {
    /// It depends on the patches too: a merged weight that has no room to stay is streamed.
    pub(crate) fn new(program: &Program, estimate: &Estimate<Layout>) -> Result<Self> {
        let reads = program.encoded.iter().map(|(stage, key)| (*stage, estimate.merge_bytes(key)));
        let (weights, reads): (Vec<_>, Vec<_>) =
            reads.enumerate().filter(|(_, (_, bytes))| *bytes > 0).unzip();
        let buffers = streaming::slots(&reads);
        let limits = Limits { alignment: Buffer::ALIGNMENT as u64, max_chunk: isize::MAX as u64 };
        let start = program.arena_bytes.next_multiple_of(Buffer::ALIGNMENT);
        let ranges = MemoryPlan::new(&buffers, limits)?.placements.into_iter().map(|one| one.range);
        let slots =
            weights.into_iter().zip(buffers).zip(ranges).map(|((weight, buffer), range)| {
                let bytes = start + range.start as usize..start + range.end as usize;
                Slot { weight, alive: buffer.alive, bytes }
            });
        let slots = Vec::from_iter(slots);
        let arena_bytes =
            slots.iter().map(|slot| slot.bytes.end).fold(program.arena_bytes, usize::max);
        Ok(Self { slots, arena_bytes })
    }
}

impl Slot {
    pub(crate) fn within(&self, arena: &Buffer) -> Result<Buffer> {
        Ok(arena.slice(self.bytes.start, self.bytes.len())?)
    }
}
