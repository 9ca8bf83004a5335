//! Sends a job's events to its caller, and measures its times.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use inkwash_ops::{Activity, Launch, Observer};

use super::report::{Event, Report, Stage, Timing, Timings};
use crate::{Error, Result};

pub(crate) struct Monitor<'a> {
    watch: &'a mut dyn FnMut(Event) -> ControlFlow<()>,
    stage: Stage,
    report: Report,
    timings: Option<Timings>,
    /// The `done` and the `total` of [`Event::Step`].
    steps: [u64; 2],
    notes: HashSet<String>,
}

impl<'a> Monitor<'a> {
    pub(crate) fn new(watch: &'a mut dyn FnMut(Event) -> ControlFlow<()>, profile: bool) -> Self {
        let timings = profile.then(BTreeMap::new);
        let (report, steps, notes) = Default::default();
        Self { watch, stage: Stage::Prompt, report, timings, steps, notes }
    }

    /// Runs `work` with a monitor that nobody hears.
    pub(crate) fn unwatched<T>(work: impl FnOnce(&mut Monitor<'_>) -> T) -> T {
        work(&mut Monitor::new(&mut |_| ControlFlow::Continue(()), false))
    }

    pub(crate) fn tell(&mut self, event: Event) -> Result<()> {
        (self.watch)(event).continue_value().ok_or(Error::Cancelled)
    }

    /// Each text is sent once, however many passes and pictures it holds for.
    pub(crate) fn note(&mut self, text: String) -> Result<()> {
        if self.notes.insert(text.clone()) { self.tell(Event::Note { text }) } else { Ok(()) }
    }

    pub(crate) fn start(&mut self, seed: u64, steps: u64, device: String) -> Result<()> {
        (self.report.seed, self.steps) = (Some(seed), [0, steps]);
        self.tell(Event::Started { seed, device })
    }

    pub(crate) fn has_started(&self) -> bool {
        self.report.seed.is_some()
    }

    /// Reports that so many more steps are done.
    pub(crate) fn advance(&mut self, steps: usize) -> Result<()> {
        self.steps[0] += steps as u64;
        self.tell(Event::Step { done: self.steps[0], total: self.steps[1] })
    }

    pub(crate) fn count_cached_steps(&mut self, steps: u64) {
        self.report.cached_steps += steps;
    }

    /// A finished step's, if the device counts.
    pub(crate) fn count_activity(&mut self, step: Option<Activity>) {
        self.report.step_activity.extend(step);
    }

    pub(crate) fn loading<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        self.report.load += start.elapsed();
        result
    }

    pub(crate) fn during<T>(
        &mut self,
        stage: Stage,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (outer, start) = (std::mem::replace(&mut self.stage, stage), Instant::now());
        let result = work(self);
        self.stage = outer;
        match stage {
            Stage::Encode => self.report.encode += start.elapsed(),
            Stage::Prompt => self.report.prompt += start.elapsed(),
            Stage::Steps => self.report.steps.extend(result.is_ok().then(|| start.elapsed())),
            Stage::Decode => self.report.decode += start.elapsed(),
        }
        result
    }

    pub(crate) fn finish(self) -> Report {
        let profile = self.timings.into_iter().flat_map(BTreeMap::into_values).collect();
        Report { profile, ..self.report }
    }
}

impl Observer for Monitor<'_> {
    fn proceed(&mut self) -> ControlFlow<()> {
        (self.watch)(Event::Busy { stage: self.stage })
    }

    fn wants_timings(&self) -> bool {
        self.timings.is_some()
    }

    fn timed(&mut self, launch: &Launch, took: Duration) {
        let Some(timings) = &mut self.timings else { return };
        let Launch { scope: layer, op, cost, .. } = launch.clone();
        Timing { stage: self.stage, layer, op, launches: 1, time: took, cost }.add_to(timings);
    }
}
