//! Plans memory before anything runs: values that are never alive together share bytes.

use std::ops::{Range, RangeInclusive};

use crate::fusion::Step;
use crate::op::Operation;
use crate::{Error, Graph, Result, Value};

/// The value whose memory `value` lives in: itself, unless it is a reshape.
pub fn storage_of(graph: &Graph, mut value: Value) -> Value {
    while let Some(Operation::Reshape(_)) = graph[value].operation() {
        value = graph[value].operands()[0];
    }
    value
}

/// For each value that a step writes, the steps during which it must be kept.
/// A graph's outputs are kept to the end.
pub fn lifetimes(graph: &Graph, steps: &[Step]) -> Vec<(Value, RangeInclusive<usize>)> {
    let mut last_read = vec![0; graph.nodes().len()];
    for (index, step) in steps.iter().enumerate() {
        for value in step.reads(graph) {
            last_read[storage_of(graph, value).index()] = index;
        }
    }
    for output in graph.outputs() {
        last_read[storage_of(graph, output.value()).index()] = steps.len();
    }
    let writes = steps
        .iter()
        .enumerate()
        .flat_map(|(index, step)| step.writes().into_iter().map(move |value| (value, index)));
    writes.map(|(value, first)| (value, first..=last_read[value.index()].max(first))).collect()
}

/// A piece of memory that is needed for a while.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Buffer {
    /// Its size.
    pub bytes: u64,
    /// The launches during which it is in use.
    pub alive: RangeInclusive<usize>,
}

/// What a device asks of a plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Every offset is a multiple of this.
    pub alignment: u64,
    /// The largest allocation.
    pub max_chunk: u64,
}

/// Where a buffer lives.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placement {
    /// Its position in [`MemoryPlan::chunks`].
    pub chunk: usize,
    /// Its bytes within that chunk.
    pub range: Range<u64>,
}

/// The allocations to make, and each buffer's place in them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MemoryPlan {
    /// The size of each allocation.
    pub chunks: Vec<u64>,
    /// One for each buffer, in their order.
    pub placements: Vec<Placement>,
}

impl MemoryPlan {
    /// Places the largest buffer first, each at the lowest offset that is free while it lives.
    /// Fails if a buffer is larger than a chunk may be.
    pub fn new(buffers: &[Buffer], limits: Limits) -> Result<Self> {
        let mut order: Vec<usize> = (0..buffers.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(buffers[index].bytes));
        let mut plan =
            Self { chunks: Vec::new(), placements: vec![Placement::default(); buffers.len()] };
        for (done, &index) in order.iter().enumerate() {
            let Buffer { bytes, alive } = &buffers[index];
            let overlapping = order[..done].iter().filter(|&&other| {
                let other = &buffers[other].alive;
                other.start() <= alive.end() && alive.start() <= other.end()
            });
            let mut taken: Vec<_> = overlapping.map(|&other| &plan.placements[other]).collect();
            taken.sort_by_key(|placement| placement.range.start);
            let placement = (0..=plan.chunks.len())
                .find_map(|chunk| lowest_gap(&taken, chunk, *bytes, limits))
                .ok_or(Error::OutOfMemory { bytes: *bytes })?;
            plan.chunks.resize(plan.chunks.len().max(placement.chunk + 1), 0);
            plan.chunks[placement.chunk] = plan.chunks[placement.chunk].max(placement.range.end);
            plan.placements[index] = placement;
        }
        Ok(plan)
    }
}

fn lowest_gap(taken: &[&Placement], chunk: usize, bytes: u64, limits: Limits) -> Option<Placement> {
    let mut start = 0u64;
    for Placement { range, .. } in taken.iter().filter(|placement| placement.chunk == chunk) {
        if start.checked_add(bytes)? <= range.start {
            break;
        }
        start = start.max(range.end.checked_next_multiple_of(limits.alignment.max(1))?);
    }
    let end = start.checked_add(bytes).filter(|&end| end <= limits.max_chunk)?;
    Some(Placement { chunk, range: start..end })
}
