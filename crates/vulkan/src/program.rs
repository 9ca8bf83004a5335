//! A graph as calls on slots, and each slot's place in the scratch memory.

use std::ops::RangeInclusive;
use std::sync::Arc;

use inkwash_ops::plan::{Buffer, Limits, MemoryPlan, Placement};
use inkwash_ops::{Launch, Result, Tensor, Value};

use crate::call::{Call, Id};
use crate::compute::Device;
use crate::storage::{Kind, page_bytes, page_sizes};
use crate::weights::Key;

/// Whole cache lines on every GPU.
const ALIGNMENT: u64 = 256;

/// An operand of calls.
pub(crate) struct Slot {
    pub kind: Kind,
    pub elements: usize,
    pub origin: Origin,
}

pub(crate) enum Origin {
    /// Its pages, once they are planned.
    Scratch(Vec<Placement>),
    Parameter(Key),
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
}

impl Action {
    /// The slots that it uses.
    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> {
        let (calls, ids) = match self {
            Self::Calls(calls) => (&calls[..], &[][..]),
            Self::Host(_, ids) => (&[][..], &ids[..]),
        };
        calls.iter().flat_map(|call| &call.operands).flatten().chain(ids).copied()
    }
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
}

impl Program {
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (Id, &Key)> {
        self.slots.iter().enumerate().filter_map(|(id, slot)| match &slot.origin {
            Origin::Parameter(key) => Some((Id(id), key)),
            _ => None,
        })
    }

    /// Gives each scratch slot its place.
    pub(crate) fn plan(&mut self, device: &Device) -> Result<()> {
        let (mut buffers, mut owners) = (Vec::new(), Vec::new());
        for (id, (slot, alive)) in self.slots.iter().zip(self.lifetimes()).enumerate() {
            let sizes = page_sizes(device, slot.kind, slot.elements)?;
            if let Origin::Scratch(_) = slot.origin {
                owners.extend(sizes.iter().map(|_| id));
                buffers
                    .extend(sizes.into_iter().map(|bytes| Buffer { bytes, alive: alive.clone() }));
            }
        }
        let limits = Limits { alignment: ALIGNMENT, max_chunk: page_bytes(device) };
        let MemoryPlan { chunks, placements } = MemoryPlan::new(&buffers, limits)?;
        for (id, placement) in owners.into_iter().zip(placements) {
            if let Origin::Scratch(pages) = &mut self.slots[id].origin {
                pages.push(placement);
            }
        }
        // All chunks but the last are whole pages, so a larger plan's chunks fit every smaller plan.
        if let Some((last, others)) = chunks.split_last() {
            self.chunks = vec![page_bytes(device); others.len()];
            self.chunks.push(last.next_multiple_of(ALIGNMENT));
        }
        Ok(())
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
