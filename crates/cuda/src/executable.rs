use std::collections::HashMap;

use inkwash_cuda_sys::{Buffer, Element, Event};
use inkwash_ops::op::Gather;
use inkwash_ops::scratch::RecordingId;
use inkwash_ops::{ActivityCounter, DeviceValue, Executable, Graph, Observer};

use crate::encoded::{self, SharedCache};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::placed::{Placed, Plan};
use crate::program::{Work, element_of};
use crate::ring::Slot;
use crate::state::{Recording, SharedState};
use crate::transfer::{Move, transfer};

pub(crate) struct Compiled {
    state: SharedState,
    cache: SharedCache,
    id: RecordingId,
    plan: Plan,
}

impl Drop for Compiled {
    fn drop(&mut self) {
        self.state.lock().recordings.unregister(self.id);
    }
}

fn check_cancelled(observer: &mut dyn Observer) -> Result<()> {
    if observer.proceed().is_break() { Err(inkwash_ops::Error::Cancelled.into()) } else { Ok(()) }
}

/// Copies a weight from its file into its slot, once the device has reached `freed`.
#[allow(unsafe_code)]
fn fill(placed: Placed<'_>, slot: &Slot, gpu: &mut Gpu, freed: &Event) -> Result<()> {
    let (weight, memory) = (&placed.plan.encoded[slot.weight], slot.within(placed.arena)?);
    // SAFETY: the ring gives no other slot these bytes from the stage that follows `freed` on, and
    // the stage that reads them is not queued yet.
    let copy = |target: &Buffer, bytes: &[u8]| unsafe {
        gpu.staging.send_beside(freed, target, bytes, &gpu.link.activity)
    };
    let weight = placed.cache.unpacked(weight)?;
    Ok(weight.consume(|weight| Ok(encoded::write(weight, &memory, copy)?))?)
}

impl Compiled {
    /// Chooses algorithms and captures the graph now, so that no step has to.
    pub(crate) fn new(
        state: &SharedState,
        cache: &SharedCache,
        plan: Plan,
        arena_bytes: usize,
    ) -> Result<Self> {
        let id = state.lock().recordings.register(arena_bytes as u64);
        let compiled = Self { state: state.clone(), cache: cache.clone(), id, plan };
        let cache = cache.lock();
        let recording = state.lock().recording(id, &compiled.plan, &cache).map(drop);
        recording.map(|()| compiled)
    }

    /// Queues a run. It waits only where the host has a part in it, or an index is to be checked.
    fn execute(
        &self,
        inputs: &[&DeviceValue],
        observer: &mut dyn Observer,
    ) -> Result<Vec<DeviceValue>> {
        let Plan { graph, real, program, .. } = &self.plan;
        graph.check_inputs(inputs)?;
        let (cache, mut state) = (self.cache.lock(), self.state.lock());
        let (recording, gpu) = state.recording(self.id, &self.plan, &cache)?;
        let Recording { arena, ring, .. } = recording;
        let placed = Placed { plan: &self.plan, arena, cache: &cache, ring };

        let mut moves = Vec::new();
        for &(position, region, element) in &program.inputs {
            let (input, to) = (inputs[position], (placed.buffer(region)?, element));
            let from = (gpu.pool.buffer(input)?.clone(), Element::F32);
            moves.push(Move { from, to, count: input.ty().elements() });
        }
        check_cancelled(observer)?;
        transfer(gpu, *real, &moves)?;
        match &recording.graph {
            Some(graph) if !observer.wants_timings() => {
                graph.launch()?;
                gpu.link.activity.add(recording.stages.iter().map(Vec::len).sum(), 0);
            }
            _ => self.one_by_one(placed, recording, gpu, observer)?,
        }

        let (mut outputs, mut moves) = (Vec::new(), Vec::new());
        for (slot, region) in graph.outputs().iter().zip(&program.outputs) {
            let (value, buffer) = gpu.pool.value(slot.ty())?;
            let from = (placed.buffer(*region)?, element_of(slot.ty(), *real));
            moves.push(Move { from, to: (buffer, Element::F32), count: slot.ty().elements() });
            outputs.push(value);
        }
        transfer(gpu, *real, &moves)?;
        gpu.link.activity.add(program.faults.len(), program.faults.len());
        self.check_indices(placed).map(|()| outputs)
    }

    /// The same calls that the graph was captured from, or would be.
    ///
    /// The host runs ahead of the device. So when it comes to a stage that reads a streamed weight,
    /// the device still has the stages before it to compute, and they hide the copy.
    fn one_by_one(
        &self,
        placed: Placed<'_>,
        recording: &Recording,
        gpu: &mut Gpu,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let (times, stream) = (observer.wants_timings(), gpu.stream.clone());
        let mark = || times.then(|| stream.mark()).transpose();
        let mut marks = Vec::from_iter(mark()?);
        let slots = &recording.ring.slots;
        let (mut unfilled, mut freed) = (slots.iter().peekable(), HashMap::new());
        for (index, (stage, calls)) in
            self.plan.program.stages.iter().zip(&recording.stages).enumerate()
        {
            check_cancelled(observer)?;
            if slots.binary_search_by_key(&index, |slot| *slot.alive.start()).is_ok() {
                freed.insert(index, stream.mark()?);
            }
            while let Some(slot) = unfilled.next_if(|slot| *slot.alive.end() == index) {
                fill(placed, slot, gpu, &freed[slot.alive.start()])?;
            }
            if let [Work::Lookup(lookup)] = &stage.work[..] {
                placed.look_up(lookup)?;
            }
            calls.iter().try_for_each(|call| call(&mut gpu.libraries))?;
            // The host's own work waits for each of its copies.
            match &stage.work[..] {
                [Work::Lookup(_)] => gpu.link.activity.add(2, 2),
                [Work::Host(_, regions)] => gpu.link.activity.add(regions.len(), regions.len()),
                _ => gpu.link.activity.add(calls.len(), 0),
            }
            marks.extend(mark()?);
        }
        for (stage, pair) in self.plan.program.stages.iter().zip(marks.windows(2)) {
            observer.timed(&stage.launch, pair[1].since(&pair[0])?);
        }
        Ok(())
    }

    fn check_indices(&self, placed: Placed<'_>) -> Result<()> {
        for &(gather, fault) in &self.plan.program.faults {
            let bytes = placed.buffer(fault)?.read()?;
            let index = bytes.first_chunk().map_or(0, |&bytes| i32::from_le_bytes(bytes));
            let node = &self.plan.graph[gather];
            let rows = self.plan.graph[node.operands()[0]].ty().shape()[0];
            Gather::row(index, rows).map_err(|reason| node.error(reason))?;
        }
        Ok(())
    }
}

impl Executable for Compiled {
    fn graph(&self) -> &Graph {
        &self.plan.graph
    }

    fn run(
        &mut self,
        inputs: &[&DeviceValue],
        observer: &mut dyn Observer,
    ) -> inkwash_ops::Result<Vec<DeviceValue>> {
        let outputs = self.execute(inputs, observer)?;
        self.state.lock().gpu.link.wait()?;
        Ok(outputs)
    }

    fn queue(
        &mut self,
        inputs: &[&DeviceValue],
        observer: &mut dyn Observer,
    ) -> inkwash_ops::Result<Vec<DeviceValue>> {
        Ok(self.execute(inputs, observer)?)
    }

    fn activity(&self) -> Option<ActivityCounter> {
        Some(self.state.lock().gpu.link.activity.clone())
    }
}
