//! Turns the library's events into a job's status.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use inkwash_diffusion::weights::Download;
use inkwash_diffusion::{Event, Picture};

use super::job::{Job, Progress};
use crate::http::lock;

/// A download is heard of for each buffer.
const DOWNLOAD_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Reporter {
    job: Arc<Job>,
    progress: Progress,
    /// When the counting began, and at what.
    start: Option<(Instant, u64)>,
    partials: u64,
}

impl Reporter {
    pub(super) fn new(job: &Arc<Job>) -> Self {
        Self { job: job.clone(), progress: Progress::default(), start: None, partials: 0 }
    }

    pub(super) fn flow(&self) -> ControlFlow<()> {
        if self.job.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub(super) fn hear(&mut self, event: Event) -> ControlFlow<()> {
        match event {
            Event::Note { text, .. } => self.job.update(|status| status.notes.push(text)),
            Event::Started { .. } => self.job.update(|status| status.has_begun = true),
            Event::Loading { .. } => self.enter("loading"),
            Event::Busy { .. } if self.progress.stage == "upscaling" => {}
            Event::Busy { stage, .. } => self.enter(stage.name()),
            Event::Step { done, total, .. } => self.count("steps", done, total),
            // The arithmetic of a second pass's upscaler is no count of steps.
            Event::Upscaling { .. }
                if self.progress.stage != "upscaling" && self.start.is_some() => {}
            Event::Upscaling { done, total, .. } => self.count("upscaling", done, total),
            Event::Preview { picture, .. } => self.show(Arc::new(picture)),
            _ => {}
        }
        self.flow()
    }

    /// For [`Hub::on_progress`](inkwash_diffusion::weights::Hub::on_progress).
    pub(super) fn of_downloads(self) -> impl Fn(Download<'_>) -> ControlFlow<()> + Send + Sync {
        let state = Mutex::new((self, HashMap::new(), Instant::now()));
        move |Download { file, done, total, waiting, .. }| {
            let (reporter, files, told) = &mut *lock(&state);
            if let Some(why) =
                waiting.filter(|why| !reporter.job.status().notes.iter().any(|it| it == why))
            {
                reporter.job.update(|status| status.notes.push(why.into()));
            }
            // Several files arrive at once, and one may go on from an earlier try.
            if files.insert(file.to_owned(), [done, total]).is_none_or(|[_, known]| known != total)
            {
                reporter.start = None;
            }
            if reporter.start.is_none() || done == total || told.elapsed() > DOWNLOAD_PAUSE {
                let [done, total] = [0, 1].map(|i| files.values().map(|bytes| bytes[i]).sum());
                let slowest =
                    files.iter().max_by_key(|(_, [done, total])| total.saturating_sub(*done));
                reporter.progress.file = slowest.map(|(file, _)| file.clone());
                reporter.count("downloading", done, total);
                *told = Instant::now();
            }
            reporter.flow()
        }
    }

    pub(super) fn enter(&mut self, stage: &'static str) {
        if std::mem::replace(&mut self.progress.stage, stage) != stage {
            self.publish();
        }
    }

    fn count(&mut self, stage: &'static str, done: u64, total: u64) {
        let (start, first) = *self.start.get_or_insert((Instant::now(), done));
        let each = (done > first).then(|| start.elapsed().as_secs_f64() / (done - first) as f64);
        let seconds_left = each.map(|each| each * total.saturating_sub(done) as f64);
        self.progress =
            Progress { stage, done, total, seconds_left, file: self.progress.file.take() };
        self.publish();
    }

    fn publish(&self) {
        self.job.update(|status| status.progress = Some(self.progress.clone()));
    }

    /// The partial pictures are spread evenly over the steps.
    fn show(&mut self, picture: Arc<Picture>) {
        let (Progress { done, total, .. }, wanted) = (&self.progress, self.job.order.partials);
        let is_due = self.partials < wanted && done * wanted >= self.partials * total;
        self.partials += u64::from(is_due);
        self.job.update(|status| {
            status.partials.extend(is_due.then(|| picture.clone()));
            status.preview = Some(picture);
        });
    }
}
