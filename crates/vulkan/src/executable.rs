//! Running a program: its inputs are copied in, it is replayed, and its outputs are copied out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use inkwash_ops::cache::WeightHandle;
use inkwash_ops::op::Gather;
use inkwash_ops::plan::Placement;
use inkwash_ops::scratch::RecordingId;
use inkwash_ops::{
    ActivityCounter, CompileOptions, DeviceValue, Error, Executable, Graph, Observer, Result, Value,
};

use crate::call::Id;
use crate::compute::{Buffer, Recording};
use crate::encoded::changed;
use crate::error::device_error;
use crate::gpu::Gpu;
use crate::loader::Loader;
use crate::lower::lower;
use crate::program::{Action, Batch, Origin, Program, Slot};
use crate::replay::{Replay, Segment, Storages};
use crate::scratch::Scratch;
use crate::storage::Storage;
use crate::stream;
use crate::sync::lock;
use crate::values::{self, Pooled};
use crate::walk::Walk;
use crate::weights::Weights;

pub(crate) struct Compiled {
    gpu: Arc<Gpu>,
    scratch: Arc<Mutex<Scratch>>,
    weights: Arc<Mutex<Weights>>,
    graph: Graph,
    options: CompileOptions,
    program: Program,
    /// That of the weights when the program was made.
    revision: u64,
    handles: HashMap<Id, WeightHandle>,
    constants: HashMap<Id, Storage>,
    recording: RecordingId,
}

impl Compiled {
    /// It also records the program, so that a lack of memory or a failing kernel shows here.
    pub(crate) fn new(
        gpu: Arc<Gpu>,
        scratch: Arc<Mutex<Scratch>>,
        weights: Arc<Mutex<Weights>>,
        graph: Graph,
        options: CompileOptions,
    ) -> Result<Self> {
        let mut locked = lock(&weights);
        let program = lower(&gpu, &locked, &graph, options)?;
        let (ids, keys) = program.parameters();
        let handles =
            Loader::run(&gpu, |loader| locked.cache.load(&keys, |weight| loader.pack(weight)))?;
        let (handles, revision) = (ids.into_iter().zip(handles).collect(), locked.revision);
        drop(locked);
        let mut constants = HashMap::new();
        for (id, slot) in program.slots.iter().enumerate() {
            if let Origin::Constant(tensor) = &slot.origin {
                let (uploaded, walk) = (values::upload(&gpu, tensor)?, Walk::dense(slot.elements));
                constants.insert(Id(id), gpu.converted(&uploaded, slot.kind, &walk)?);
            }
        }
        let recording = lock(&scratch).replays.register(program.scratch_bytes());
        let compiled = Self {
            gpu,
            scratch,
            weights,
            graph,
            options,
            program,
            revision,
            handles,
            constants,
            recording,
        };
        let mut scratch = lock(&compiled.scratch);
        let is_current = lock(&compiled.weights).revision == revision;
        let recorded =
            if is_current { compiled.replay(&mut scratch, false).map(drop) } else { Ok(()) };
        drop(scratch);
        recorded.map(|()| compiled)
    }

    /// The ops that have no shader.
    pub(crate) fn host_ops(&self) -> usize {
        self.program.steps.iter().filter(|step| matches!(step.action, Action::Host(..))).count()
    }

    /// The recording, which is made again if the memory has changed under it.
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
                scratch.reserve(&gpu.device, &self.program)?;
                let slots = self.program.slots.iter().enumerate();
                let storages = slots.map(|(id, slot)| self.storage(scratch, Id(id), slot));
                let storages = Storages(storages.collect::<Result<_>>()?);
                Replay::new(gpu, &self.program, storages, is_timed)?
            }
        };
        Ok(scratch.replays.slot(self.recording).insert(replay))
    }

    fn storage(&self, scratch: &Scratch, id: Id, slot: &Slot) -> Result<Option<Storage>> {
        let placed = |chunks: &[Buffer], placements: &[Placement]| {
            let page = |at: &Placement| chunks[at.chunk].slice(at.range.clone());
            let pages = placements.iter().map(page).collect::<Result<_, _>>();
            Storage::in_pages(&self.gpu.device, slot.kind, pages.map_err(device_error)?).map(Some)
        };
        match &slot.origin {
            Origin::Parameter(key) => {
                let weights = lock(&self.weights);
                let packed = weights.cache.get(&self.handles[&id])?;
                // Shaders trust the slot, and a source could answer differently than it did before.
                let fits =
                    |packed: &&Storage| packed.kind == slot.kind && packed.bytes() >= slot.bytes();
                packed.filter(fits).cloned().map(Some).ok_or_else(|| changed(key))
            }
            Origin::Source(_) => Ok(None),
            Origin::Constant(_) => Ok(self.constants.get(&id).cloned()),
            Origin::Scratch(placements) => placed(&scratch.chunks, placements),
            Origin::Streamed(.., placements) => placed(&scratch.ring, placements),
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
    /// If the replay is timed, it gives each step's time on the host.
    fn play(&self, replay: &mut Replay, observer: &mut dyn Observer) -> Result<Vec<Duration>> {
        let Replay { storages, segments, is_timed } = replay;
        let mut times = vec![Duration::ZERO; if *is_timed { self.program.steps.len() } else { 0 }];
        let upload = |batch: &Batch| batch.ids.iter().try_for_each(|&id| self.upload(id, storages));
        stream::ahead(&self.program.batches, upload, |next_batch| {
            let mut earlier: Option<&Recording> = None;
            for segment in segments {
                if observer.proceed().is_break() {
                    return Err(Error::Cancelled);
                }
                match segment {
                    Segment::Device(submission) => {
                        submission.recording.submit().map_err(device_error)?;
                        let earlier = earlier.replace(&submission.recording);
                        earlier.map_or(Ok(()), Recording::wait).map_err(device_error)?;
                    }
                    Segment::Host(step) => {
                        let start = Instant::now();
                        match &self.program.steps[*step].action {
                            Action::Host(value, ids) => self.evaluate(*value, ids, storages)?,
                            Action::Lookup(ids) => self.look_up(*ids, storages)?,
                            Action::Calls(_) => unreachable!("calls are recorded"),
                        }
                        times.get_mut(*step).into_iter().for_each(|time| *time = start.elapsed());
                    }
                    Segment::Batch => next_batch()?,
                }
            }
            Ok(times)
        })
    }

    /// Copies a streamed weight into its ring buffer, on the last queue. It comes after the
    /// submissions that still read that buffer.
    fn upload(&self, id: Id, storages: &Storages) -> Result<()> {
        let Origin::Streamed(_, encoded, _) = &self.program.slots[id.0].origin else {
            unreachable!("a batch has only streamed weights");
        };
        let (device, weights) = (&self.gpu.device, lock(&self.weights));
        let weight = weights.cache.unpacked(&self.handles[&id])?;
        weight.consume(|weight| {
            encoded.upload(weight, &storages[id], device, device.info().queues() - 1)
        })
    }

    /// Decodes some rows of a table from its file. Like the shader, it leaves an index that is out
    /// of range to `check_indices`.
    fn look_up(&self, [target, wide, table, indices]: [Id; 4], storages: &Storages) -> Result<()> {
        let indices: Vec<u32> = storages[indices].read(&self.gpu.device)?;
        let values =
            lock(&self.weights).cache.unpacked(&self.handles[&table])?.consume(|table| {
                let last = table.stored().rows().saturating_sub(1);
                table.gather(&Vec::from_iter(indices.iter().map(|&row| last.min(row as usize))))
            })?;
        storages[wide].write(&self.gpu.device, bytemuck::cast_slice(&values))?;
        let walk = Walk::dense(self.program.slots[target.0].elements);
        self.gpu.copy_now(&walk, &storages[wide], &storages[target])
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

    fn activity(&self) -> Option<ActivityCounter> {
        Some(self.gpu.count_activity())
    }

    fn run(
        &mut self,
        inputs: &[&DeviceValue],
        observer: &mut dyn Observer,
    ) -> Result<Vec<DeviceValue>> {
        self.graph.check_inputs(inputs)?;
        let shared = self.scratch.clone();
        let mut scratch = lock(&shared);
        // Patches decide which weights are decoded or streamed, and so shape the program.
        if lock(&self.weights).revision != self.revision {
            drop(scratch);
            let (gpu, weights) = (self.gpu.clone(), self.weights.clone());
            *self = Self::new(gpu, shared, weights, self.graph.clone(), self.options)?;
            return self.run(inputs, observer);
        }
        let (gpu, program) = (&self.gpu, &self.program);
        let inputs =
            inputs.iter().map(|input| Pooled::of(gpu, input)).collect::<Result<Vec<_>>>()?;
        let outputs = self.graph.outputs().iter().zip(&program.outputs);
        let outputs =
            outputs.map(|(slot, id)| Pooled::new(gpu, slot.ty(), program.slots[id.0].kind));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;

        let replay = self.replay(&mut scratch, observer.wants_timings())?;
        let copies = program.inputs.iter().map(|&(i, id)| (id, inputs[i], &replay.storages[id]));
        let _copying_in = self.start_copies(copies)?;
        let mut times = self.play(replay, observer)?;
        let copies = program.outputs.iter().zip(&outputs);
        let copies = copies.map(|(&id, output)| (id, &replay.storages[id], &**output));
        self.start_copies(copies)?.wait().map_err(device_error)?;
        gpu.device.finish_writes().map_err(device_error)?;
        self.check_indices(&replay.storages)?;
        replay.add_times(&mut times)?;
        gpu.count_activity();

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
