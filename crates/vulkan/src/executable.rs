//! Running a program: its inputs are copied in, it is replayed, and its outputs are copied out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use inkwash_ops::cache::WeightHandle;
use inkwash_ops::op::Gather;
use inkwash_ops::plan::Placement;
use inkwash_ops::scratch::RecordingId;
use inkwash_ops::{DeviceValue, Error, Executable, Graph, Observer, Result, Value};

use crate::call::{Call, Id};
use crate::compute::Recording;
use crate::error::device_error;
use crate::gpu::Gpu;
use crate::program::{Action, Origin, Program, Slot};
use crate::replay::{Replay, Segment, Storages};
use crate::scratch::Scratch;
use crate::storage::Storage;
use crate::sync::lock;
use crate::values::{self, Pooled};
use crate::walk::Walk;
use crate::weights::{Cache, pack};

pub(crate) struct Compiled {
    gpu: Arc<Gpu>,
    scratch: Arc<Mutex<Scratch>>,
    cache: Arc<Mutex<Cache>>,
    graph: Graph,
    program: Program,
    handles: HashMap<Id, WeightHandle>,
    constants: HashMap<Id, Storage>,
    recording: RecordingId,
}

impl Compiled {
    /// It also records the program, so that a lack of memory or a failing kernel shows here.
    pub(crate) fn new(
        gpu: Arc<Gpu>,
        scratch: Arc<Mutex<Scratch>>,
        cache: Arc<Mutex<Cache>>,
        graph: Graph,
        program: Program,
        handles: HashMap<Id, WeightHandle>,
    ) -> Result<Self> {
        let mut constants = HashMap::new();
        for (id, slot) in program.slots.iter().enumerate() {
            if let Origin::Constant(tensor) = &slot.origin {
                let (uploaded, walk) = (values::upload(&gpu, tensor)?, Walk::dense(slot.elements));
                constants.insert(Id(id), gpu.converted(&uploaded, slot.kind, &walk)?);
            }
        }
        let recording = lock(&scratch).replays.register(program.chunks.iter().sum());
        let compiled = Self { gpu, scratch, cache, graph, program, handles, constants, recording };
        let recorded = compiled.replay(&mut lock(&compiled.scratch), false).map(drop);
        recorded.map(|()| compiled)
    }

    /// The recording, which is made again if the memory or the weights have changed under it.
    fn replay<'a>(&self, scratch: &'a mut Scratch, is_timed: bool) -> Result<&'a mut Replay> {
        let gpu = &self.gpu;
        let kept = scratch
            .replays
            .slot(self.recording)
            .take()
            .filter(|replay| replay.is_timed == is_timed);
        let replay = match kept {
            Some(replay) => replay,
            None => {
                scratch.reserve(&gpu.device, &self.program.chunks)?;
                let slots = self.program.slots.iter().enumerate();
                let storages = slots.map(|(id, slot)| self.storage(scratch, Id(id), slot));
                let storages = Storages(storages.collect::<Result<_>>()?);
                Replay::new(gpu, &self.program, storages, is_timed)?
            }
        };
        Ok(scratch.replays.slot(self.recording).insert(replay))
    }

    fn storage(&self, scratch: &Scratch, id: Id, slot: &Slot) -> Result<Option<Storage>> {
        match &slot.origin {
            Origin::Parameter(_) => Ok(lock(&self.cache).get(&self.handles[&id])?.cloned()),
            Origin::Constant(_) => Ok(self.constants.get(&id).cloned()),
            Origin::Scratch(placements) => {
                let page = |at: &Placement| scratch.chunks[at.chunk].slice(at.range.clone());
                let pages = placements.iter().map(page).collect::<Result<_, _>>();
                let pages = pages.map_err(device_error)?;
                Storage::in_pages(&self.gpu.device, slot.kind, pages).map(Some)
            }
        }
    }

    /// Starts copies, each of a slot's elements from one storage to another.
    fn start_copies<'a>(
        &self,
        copies: impl Iterator<Item = (Id, &'a Storage, &'a Storage)>,
    ) -> Result<Recording> {
        let mut recorder = self.gpu.device.recorder();
        for (Id(id), source, target) in copies {
            let walk = Walk::dense(self.program.slots[id].elements);
            self.gpu.record_copy(&mut recorder, &walk, Some(source), target)?;
        }
        let mut recording = recorder.finish().map_err(device_error)?;
        recording.submit().map_err(device_error)?;
        Ok(recording)
    }

    /// Keeps two submissions in flight: the device is never idle, and a run can be cancelled.
    fn play(&self, replay: &mut Replay, observer: &mut dyn Observer) -> Result<Vec<Duration>> {
        let mut times =
            vec![Duration::ZERO; if replay.is_timed { self.program.steps.len() } else { 0 }];
        let mut earlier: Option<&Recording> = None;
        for segment in &mut replay.segments {
            if observer.proceed().is_break() {
                return Err(Error::Cancelled);
            }
            match segment {
                Segment::Device(submission) => {
                    submission.recording.submit().map_err(device_error)?;
                    if replay.is_timed {
                        submission.add_times(&mut times)?;
                    }
                    let earlier = earlier.replace(&submission.recording);
                    earlier.map_or(Ok(()), Recording::wait).map_err(device_error)?;
                }
                Segment::Host(step) => {
                    let (start, storages) = (Instant::now(), &replay.storages);
                    match &self.program.steps[*step].action {
                        Action::Host(value, ids) => self.evaluate(*value, ids, storages)?,
                        Action::Calls(calls) => {
                            calls.iter().try_for_each(|call| self.merge_and_run(call, storages))?;
                        }
                    }
                    times.get_mut(*step).into_iter().for_each(|time| *time = start.elapsed());
                }
            }
        }
        Ok(times)
    }

    /// Runs a call on weights that are merged for it alone.
    fn merge_and_run(&self, call: &Call, storages: &Storages) -> Result<()> {
        let (gpu, mut merged) = (&*self.gpu, HashMap::new());
        for &id in call.operands.iter().flatten().filter(|&&id| !storages.has(id)) {
            let cache = lock(&self.cache);
            let weight = cache.unpacked(&self.handles[&id])?;
            merged.insert(id, weight.consume(|weight| pack(gpu, weight))?);
        }
        let storage = |id| merged.get(&id).unwrap_or_else(|| &storages[id]);
        gpu.pieces(call).try_for_each(|(groups, _)| {
            gpu.run_now(|recorder| gpu.record(recorder, call, groups, storage))
        })
    }

    /// Runs a user's own op on the host, by its evaluation.
    fn evaluate(&self, value: Value, ids: &[Id], storages: &Storages) -> Result<()> {
        let (gpu, node) = (&*self.gpu, &self.graph[value]);
        let types = node.operands().iter().map(|&operand| self.graph[operand].ty());
        let download = |(ty, id): (_, &Id)| values::download(gpu, &storages[*id], ty);
        let operands = types.zip(&ids[1..]).map(download).collect::<Result<Vec<_>>>()?;
        let result = values::upload(gpu, &node.evaluate(&operands)?)?;
        gpu.copy_now(&Walk::dense(node.ty().elements()), &result, &storages[ids[0]])
    }

    fn check_indices(&self, storages: &Storages) -> Result<()> {
        self.program.gathers.iter().try_for_each(|&(value, indices)| {
            let node = &self.graph[value];
            let rows = self.graph[node.operands()[0]].ty().shape()[0];
            let mut indices = storages[indices].read(&self.gpu.device)?.into_iter();
            indices.try_for_each(|index| {
                Gather::row(index, rows).map(drop).map_err(|why| node.error(why))
            })
        })
    }
}

impl Executable for Compiled {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn run(
        &mut self,
        inputs: &[&DeviceValue],
        observer: &mut dyn Observer,
    ) -> Result<Vec<DeviceValue>> {
        self.graph.check_inputs(inputs)?;
        let (gpu, program) = (&self.gpu, &self.program);
        let inputs =
            inputs.iter().map(|input| Pooled::of(gpu, input)).collect::<Result<Vec<_>>>()?;
        let outputs = self.graph.outputs().iter().zip(&program.outputs);
        let outputs =
            outputs.map(|(slot, id)| Pooled::new(gpu, slot.ty(), program.slots[id.0].kind));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;

        let mut scratch = lock(&self.scratch);
        let replay = self.replay(&mut scratch, observer.wants_timings())?;
        let copies = program.inputs.iter().map(|&(i, id)| (id, inputs[i], &replay.storages[id]));
        let _copying_in = self.start_copies(copies)?;
        let times = self.play(replay, observer)?;
        let copies = program.outputs.iter().zip(&outputs);
        let copies = copies.map(|(&id, output)| (id, &replay.storages[id], &**output));
        self.start_copies(copies)?.wait().map_err(device_error)?;
        self.check_indices(&replay.storages)?;

        program.steps.iter().zip(times).for_each(|(step, time)| observer.timed(&step.launch, time));
        let types = self.graph.outputs().iter().map(|slot| slot.ty().clone());
        Ok(types.zip(outputs).map(|(ty, output)| DeviceValue::new(ty, output)).collect())
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        lock(&self.scratch).unregister(self.recording);
    }
}
