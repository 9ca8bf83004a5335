//! A graph as calls on slots, and each slot's place in the scratch memory.

use std::ops::RangeInclusive;
use std::sync::Arc;

use inkwash_ops::plan::{Buffer, Limits, MemoryPlan, Placement};
use inkwash_ops::{Launch, Result, Tensor, Value};

use crate::call::{Call, Id};
use crate::compute::Device;
use crate::encoded::Encoded;
use crate::layout::Key;
use crate::storage::{Kind, page_bytes, page_sizes};

/// Whole cache lines on every GPU.
const ALIGNMENT: u64 = 256;

/// An operand of calls.
pub(crate) struct Slot {
    pub kind: Kind,
    pub elements: usize,
    pub origin: Origin,
}

impl Slot {
    pub(crate) fn bytes(&self) -> u64 {
        self.kind.bytes(self.elements)
    }
}

pub(crate) enum Origin {
    /// Its pages, once they are planned.
    Scratch(Vec<Placement>),
    /// A weight that stays on the device.
    Parameter(Key),
    /// A weight that is uploaded in every run, and its pages in a ring buffer once they are planned.
    Streamed(Key, Encoded, Vec<Placement>),
    /// A table that stays in its file.
    Source(Key),
    Constant(Arc<Tensor>),
}

pub(crate) struct Step {
    pub launch: Launch,
    pub action: Action,
}

pub(crate) enum Action {
    Calls(Vec<Call>),
    /// A user's own op: its node, and the slots of its result and then of its operands.
    Host(Value, Vec<Id>),
    /// The host reads rows of a table: the result, a temporary for it in f32, the table, the indices.
    Lookup([Id; 4]),
}

impl Action {
    /// The slots that it uses.
    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> {
        let (calls, ids) = match self {
            Self::Calls(calls) => (&calls[..], &[][..]),
            Self::Host(_, ids) => (&[][..], &ids[..]),
            Self::Lookup(ids) => (&[][..], &ids[..]),
        };
        calls.iter().flat_map(|call| &call.operands).flatten().chain(ids).copied()
    }
}

/// Streamed weights that are uploaded together. Batches take turns in two ring buffers.
pub(crate) struct Batch {
    /// The first step that reads one of them.
    pub step: usize,
    pub ids: Vec<Id>,
}

#[derive(Default)]
pub(crate) struct Program {
    pub slots: Vec<Slot>,
    pub steps: Vec<Step>,
    /// Where each input that is used goes: its position among the inputs, and its slot.
    pub inputs: Vec<(usize, Id)>,
    pub outputs: Vec<Id>,
    /// Each gather with its indices, which the host checks after a run.
    pub gathers: Vec<(Value, Id)>,
    /// The sizes of the chunks of scratch memory.
    pub chunks: Vec<u64>,
    pub batches: Vec<Batch>,
    /// The sizes of the chunks of the ring buffers.
    pub ring: Vec<u64>,
}

impl Program {
    pub(crate) fn add(&mut self, slot: Slot) -> Id {
        self.slots.push(slot);
        Id(self.slots.len() - 1)
    }

    /// The slots of all its weights, wherever they are kept, and their keys.
    pub(crate) fn parameters(&self) -> (Vec<Id>, Vec<Key>) {
        let parameters =
            self.slots.iter().enumerate().filter_map(|(id, slot)| match &slot.origin {
                Origin::Parameter(key) | Origin::Streamed(key, ..) | Origin::Source(key) => {
                    Some((Id(id), key.clone()))
                }
                Origin::Scratch(_) | Origin::Constant(_) => None,
            });
        parameters.unzip()
    }

    pub(crate) fn scratch_bytes(&self) -> u64 {
        self.chunks.iter().chain(&self.ring).sum()
    }

    /// Gives each scratch slot and each streamed weight its place.
    pub(crate) fn plan(&mut self, device: &Device) -> Result<()> {
        let mut scratch = Vec::new();
        for (id, (slot, alive)) in self.slots.iter().zip(self.lifetimes()).enumerate() {
            match slot.origin {
                Origin::Scratch(_) => scratch.push((Id(id), alive)),
                Origin::Source(_) => {}
                _ => drop(page_sizes(device, slot.kind, slot.elements)?),
            }
        }
        self.chunks = self.place(device, scratch, 0)?;
        // The executor orders an upload after all work on the same allocation. So the two ring
        // buffers share none with each other, or with the scratch memory.
        self.batches = self.batches();
        for turn in 0..2 {
            let batches = self.batches.iter().enumerate().skip(turn).step_by(2);
            let weights = batches
                .flat_map(|(time, batch)| batch.ids.iter().map(move |&id| (id, time..=time)));
            let chunks = self.place(device, weights.collect(), self.ring.len())?;
            self.ring.extend(chunks);
        }
        Ok(())
    }

    /// Places slots that are alive at these times in chunks numbered from `first`, and gives the
    /// sizes of those chunks.
    fn place(
        &mut self,
        device: &Device,
        slots: Vec<(Id, RangeInclusive<usize>)>,
        first: usize,
    ) -> Result<Vec<u64>> {
        let (mut buffers, mut owners) = (Vec::new(), Vec::new());
        for (Id(id), alive) in slots {
            let sizes = page_sizes(device, self.slots[id].kind, self.slots[id].elements)?;
            owners.extend(sizes.iter().map(|_| id));
            buffers.extend(sizes.into_iter().map(|bytes| Buffer { bytes, alive: alive.clone() }));
        }
        let limits = Limits { alignment: ALIGNMENT, max_chunk: page_bytes(device) };
        let MemoryPlan { chunks, placements } = MemoryPlan::new(&buffers, limits)?;
        for (id, Placement { chunk, range }) in owners.into_iter().zip(placements) {
            if let Origin::Scratch(pages) | Origin::Streamed(.., pages) = &mut self.slots[id].origin
            {
                pages.push(Placement { chunk: first + chunk, range });
            }
        }
        // All chunks but the last are whole pages, so a larger plan's chunks fit every smaller plan.
        let Some((last, others)) = chunks.split_last() else { return Ok(Vec::new()) };
        let whole = others.iter().map(|_| page_bytes(device));
        Ok(whole.chain([last.next_multiple_of(ALIGNMENT)]).collect())
    }

    /// No batch is larger than the most that one step reads.
    fn batches(&self) -> Vec<Batch> {
        let is_streamed = |id: &Id| matches!(self.slots[id.0].origin, Origin::Streamed(..));
        let each = Vec::from_iter(self.steps.iter().enumerate().filter_map(|(step, own)| {
            let mut ids = Vec::from_iter(own.action.ids().filter(is_streamed));
            ids.dedup();
            let slots = ids.iter().map(|id| &self.slots[id.0]);
            let bytes: u64 = slots.map(|slot| slot.bytes().next_multiple_of(ALIGNMENT)).sum();
            (bytes > 0).then_some((Batch { step, ids }, bytes))
        }));
        let most = each.iter().map(|&(_, bytes)| bytes).max().unwrap_or(0);
        let (mut batches, mut room) = (Vec::<Batch>::new(), 0);
        for (batch, bytes) in each {
            match batches.last_mut().filter(|_| bytes <= room) {
                Some(last) => last.ids.extend(batch.ids),
                None => {
                    batches.push(batch);
                    room = most;
                }
            }
            room -= bytes;
        }
        batches
    }

    /// For each slot, the steps during which it is in use. Inputs arrive before the first.
    fn lifetimes(&self) -> Vec<RangeInclusive<usize>> {
        let mut spans = vec![(usize::MAX, 0); self.slots.len()];
        let mut touch = |Id(id): Id, time: usize| {
            spans[id] = (spans[id].0.min(time), spans[id].1.max(time));
        };
        self.inputs.iter().for_each(|&(_, id)| touch(id, 0));
        for (time, step) in self.steps.iter().enumerate() {
            step.action.ids().for_each(|id| touch(id, time));
        }
        let kept = self.outputs.iter().chain(self.gathers.iter().map(|(_, indices)| indices));
        kept.for_each(|&id| touch(id, self.steps.len()));
        spans.into_iter().map(|(first, last)| first..=last).collect()
    }
}
