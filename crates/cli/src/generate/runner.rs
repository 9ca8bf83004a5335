//! Runs a command's jobs one after another, and keeps a model loaded while they share it.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use inkwash_diffusion::jobs::{Flags, Job, WarmPipeline};
use inkwash_diffusion::weights::Hub;
use inkwash_diffusion::{
    ContactSheet, Event, InputPicture, OutputNames, Picture, PictureFormat, PictureReader,
    Pipeline, Report, Request,
};

use super::outcome::Outcome;
use super::progress::{self, Progress};
use super::target::{Files, Target};
use crate::failure::{Failure, Result};
use crate::signals::Interrupt;
use crate::terminal::inform;

/// Reads the picture that a flag names.
pub(crate) type Open<'a> =
    &'a dyn Fn(&mut PictureReader, &Path) -> inkwash_diffusion::Result<InputPicture>;

pub(crate) struct Runner {
    pub outcome: Outcome,
    pub progress: Progress,
    interrupt: Interrupt,
    preview: Option<OutputNames>,
    warm: WarmPipeline,
}

impl Runner {
    /// `inputs` are what the preview must not replace.
    pub(crate) fn new(flags: &Flags, inputs: &[&Path]) -> Result<Self> {
        let preview = flags.preview.as_deref().map(|path| {
            if PictureFormat::of_path(path).is_none() || Some(path) == flags.output.as_deref() {
                let problem = "give a name of its own that ends in .png, .jpg or .webp";
                return Err(Failure::flag("preview", problem));
            }
            OutputNames::new(path, 1, false, inputs).map_err(|error| match error.into() {
                Failure::Flag { problem, .. } => Failure::flag("preview", problem),
                failure => failure,
            })
        });
        Ok(Self {
            outcome: Outcome::new(flags),
            progress: Progress::new(),
            interrupt: Interrupt::listen(),
            preview: preview.transpose()?,
            warm: WarmPipeline::default(),
        })
    }

    /// Makes those of a job's pictures that are not finished. `label` tells it from other jobs.
    pub(crate) fn run(&mut self, job: &Job, label: &str, open: Open, target: Target) -> Result<()> {
        let (count, made) = (job.request.picture_count(), self.outcome.made);
        let result = self.run_unfinished(job, label, open, target);
        self.progress.end_job(count, self.outcome.made - made);
        result
    }

    fn run_unfinished(
        &mut self,
        job: &Job,
        label: &str,
        open: Open,
        mut target: Target,
    ) -> Result<()> {
        self.interrupt.flow().continue_value().ok_or(Failure::Interrupted)?;
        let count = job.request.picture_count();
        let mut first = 0;
        while let Some(path) = target.finished(first).filter(|_| first < count) {
            self.outcome.skipped += 1;
            target.show(first, &path)?;
            first += 1;
        }
        if first == count {
            return Ok(());
        }
        job.warnings.iter().for_each(|warning| self.outcome.note(label, warning));
        if let Some(note) = job.note_on_quality(target.format()) {
            self.outcome.note(label, &note);
        }
        let request =
            self.warm.read_pictures(&job.flags, &job.request.without_first(first), open)?;
        let mut warm = std::mem::take(&mut self.warm);
        let pipeline = self.load(&mut warm, job, &request)?;
        let result = if job.flags.dry_run {
            let plan = pipeline.dry_run(&request).map_err(Failure::from);
            plan.and_then(|plan| self.outcome.add_dry_run(label, &plan))
        } else {
            self.progress.start_job(count - first);
            let mut handled = Ok(());
            let result = pipeline.generate_with(&request, |event| {
                handled = self.handle(event, job, label, first, &mut target);
                if handled.is_err() { ControlFlow::Break(()) } else { self.interrupt.flow() }
            });
            self.outcome.add_report(pipeline.report().clone());
            handled.and(result.map_err(Failure::from))
        };
        self.warm = warm;
        result
    }

    fn load<'a>(
        &mut self,
        warm: &'a mut WarmPipeline,
        job: &Job,
        request: &Request,
    ) -> Result<&'a mut Pipeline> {
        let start = Instant::now();
        let pipeline = warm.load(&job.flags, request, |builder| {
            builder
                .hub(Hub::from_env().on_progress(progress::downloads(self.interrupt.clone())))
                .profile(job.flags.profile)
                .previews(self.preview.is_some())
                .one_shot(self.progress.has_one_job())
        })?;
        let mut report = Report::default();
        (report.load, report.device) = (start.elapsed(), pipeline.device());
        self.outcome.add_report(report);
        Ok(pipeline)
    }

    /// The request's pictures start at the job's picture number `first`.
    fn handle(
        &mut self,
        event: Event,
        job: &Job,
        label: &str,
        first: usize,
        target: &mut Target,
    ) -> Result<()> {
        match event {
            Event::Note { text, .. } => self.outcome.note(label, &text),
            Event::Started { seed, device, .. } if !self.outcome.has_started() => {
                let colon = if label.is_empty() { "" } else { ": " };
                inform(format_args!("{label}{colon}seed {seed}, on {device}"))
            }
            Event::Loading { .. } => self.progress.loading(),
            Event::Step { done, total, .. } => self.progress.step(done, total),
            Event::Busy { stage, .. } => self.progress.busy(stage),
            Event::Preview { picture, .. } => {
                self.preview.iter_mut().try_for_each(|names| names.save(0, &picture).map(drop))?
            }
            Event::ControlMap { index, picture, .. } => {
                if let Some(path) = target.save_control_map(index, &picture, job)? {
                    self.outcome.add_control_map(path)?;
                }
            }
            Event::Picture { index, picture, .. } => {
                self.keep(&picture, first + index, job, target)?
            }
            _ => {}
        }
        Ok(())
    }

    fn keep(
        &mut self,
        picture: &Picture,
        index: usize,
        job: &Job,
        target: &mut Target,
    ) -> Result<()> {
        if let Some(path) = target.finished(index) {
            self.outcome.skipped += 1;
            return target.show(index, &path);
        }
        if let Some(note) = picture.note_on_format(target.format()) {
            self.outcome.note("", note);
        }
        self.outcome.add_picture(target.save(index, picture)?, job.request.picture_seed(index))
    }

    /// Writes a sheet that has pictures, unless nothing `is_new` on it and its file is there.
    pub(crate) fn save_grid(
        &mut self,
        files: &mut Files,
        sheet: Option<ContactSheet>,
        is_new: bool,
    ) -> Result<()> {
        match (files, sheet) {
            (Files::Named(names), Some(mut sheet))
                if sheet.next_cell() > 0 && (is_new || !names.grid().exists()) =>
            {
                self.outcome.add_grid(names.save_grid(&mut sheet)?)
            }
            _ => Ok(()),
        }
    }

    /// Clears the bar, and reports.
    pub(crate) fn finish(self) -> Result<()> {
        drop(self.progress);
        self.outcome.finish()
    }
}
