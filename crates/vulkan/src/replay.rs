//! A program, recorded once for the memory that it has now.

use std::ops::Index;
use std::time::Duration;

use inkwash_ops::Result;

use crate::call::Id;
use crate::compute::{Recorder, Recording};
use crate::error::device_error;
use crate::gpu::Gpu;
use crate::program::{Action, Program};
use crate::storage::Storage;

pub(crate) struct Replay {
    pub storages: Storages,
    pub segments: Vec<Segment>,
    pub is_timed: bool,
}

/// One for each slot, except for a table that stays in its file.
pub(crate) struct Storages(pub Vec<Option<Storage>>);

impl Index<Id> for Storages {
    type Output = Storage;

    fn index(&self, Id(id): Id) -> &Storage {
        self.0[id].as_ref().expect("only a table can be absent, and the host reads that")
    }
}

pub(crate) enum Segment {
    Device(Submission),
    /// The step at this position, which needs the host: a user's op, or rows of a table.
    Host(usize),
    /// What follows reads the next batch of streamed weights.
    Batch,
}

/// As much work as a driver's watchdog is sure to allow.
pub(crate) struct Submission {
    pub recording: Recording,
    /// The step that ends at each timestamp after the first.
    timed_steps: Vec<usize>,
}

/// The submission that is being recorded.
struct Open {
    recorder: Recorder,
    work: u64,
    timed_steps: Vec<usize>,
}

impl Replay {
    pub(crate) fn new(
        gpu: &Gpu,
        program: &Program,
        storages: Storages,
        is_timed: bool,
    ) -> Result<Self> {
        let calls = program.steps.iter().flat_map(|step| match &step.action {
            Action::Calls(calls) => &calls[..],
            Action::Host(..) | Action::Lookup(_) => &[],
        });
        gpu.prepare(calls, |id| &storages[id]);
        let mut replay = Self { storages, segments: Vec::new(), is_timed };
        let mut open: Option<Open> = None;
        let mut batches = program.batches.iter().peekable();
        for (position, step) in program.steps.iter().enumerate() {
            if batches.next_if(|batch| batch.step == position).is_some() {
                replay.close(open.take())?;
                replay.segments.push(Segment::Batch);
            }
            let Action::Calls(calls) = &step.action else {
                replay.close(open.take())?;
                replay.segments.push(Segment::Host(position));
                continue;
            };
            for call in calls {
                for (groups, work) in gpu.pieces(call) {
                    replay.close(open.take_if(|open| open.work + work > gpu.submission_work))?;
                    let Open { recorder, work: so_far, timed_steps } =
                        open.get_or_insert_with(|| Open {
                            recorder: gpu.device.recorder(),
                            work: 0,
                            timed_steps: Vec::new(),
                        });
                    if is_timed && timed_steps.last() != Some(&position) {
                        recorder.timestamp().map_err(device_error)?;
                        timed_steps.push(position);
                    }
                    gpu.record(recorder, call, groups, |id| &replay.storages[id])?;
                    *so_far += work;
                }
            }
        }
        replay.close(open)?;
        Ok(replay)
    }

    /// Adds the last run's times on the device to those of the steps, if it is timed.
    pub(crate) fn add_times(&self, times: &mut [Duration]) -> Result<()> {
        for segment in self.segments.iter().filter(|_| self.is_timed) {
            if let Segment::Device(Submission { recording, timed_steps }) = segment {
                let spans = recording.times().map_err(device_error)?;
                timed_steps.iter().zip(spans).for_each(|(&step, span)| times[step] += span);
            }
        }
        Ok(())
    }

    fn close(&mut self, open: Option<Open>) -> Result<()> {
        let Some(Open { mut recorder, timed_steps, .. }) = open else { return Ok(()) };
        if self.is_timed {
            recorder.timestamp().map_err(device_error)?;
        }
        let recording = recorder.finish().map_err(device_error)?;
        self.segments.push(Segment::Device(Submission { recording, timed_steps }));
        Ok(())
    }
}
