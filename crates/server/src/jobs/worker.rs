//! The thread that owns the engine.

use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use inkwash_diffusion::weights::Hub;
use inkwash_diffusion::{
    EngineBuilder, Error, Event, InputPicture, Picture, Pipeline, PipelineCache, Request, Setting,
    SettingKind, Settings, Upscaler,
};

use super::job::{Job, State, Work};
use super::queue::Queue;
use super::reporter::Reporter;
use crate::catalogue::{Catalogue, with_parts};
use crate::form::{self, Form};
use crate::gallery::Gallery;
use crate::problem::{Outcome, Problem};

pub(crate) struct Worker {
    options: EngineBuilder,
    pipelines: PipelineCache,
}

/// One job, and what it runs with.
struct Run<'a> {
    job: &'a Arc<Job>,
    pipelines: &'a mut PipelineCache,
    catalogue: &'a Catalogue,
    gallery: &'a Gallery,
}

impl Worker {
    /// Opens the device, and says what that is.
    pub(crate) fn new(options: EngineBuilder) -> inkwash_diffusion::Result<(Self, String)> {
        let mut pipelines = PipelineCache::new(options.clone());
        let device = pipelines.engine()?.device();
        Ok((Self { options, pipelines }, device))
    }

    /// Runs jobs until the queue is closed.
    pub(crate) fn serve(mut self, queue: &Queue, catalogue: &Catalogue, gallery: &Gallery) {
        while let Some(job) = queue.take() {
            let start = Instant::now();
            let mut run = Run { job: &job, pipelines: &mut self.pipelines, catalogue, gallery };
            let outcome = catch_unwind(AssertUnwindSafe(|| run.work())).unwrap_or_else(|_| {
                self.pipelines = PipelineCache::new(self.options.clone());
                Err(Problem::internal("the job crashed; please report this, with its request"))
            });
            job.update(|status| {
                (status.state, status.error) = match outcome {
                    Ok(()) => (State::Done, None),
                    Err(_) if job.is_cancelled() => (State::Cancelled, None),
                    Err(problem) => (State::Failed, Some(problem)),
                };
                (status.progress, status.preview) = (None, None);
                status.seconds = Some(start.elapsed().as_secs_f64());
            });
        }
    }
}

impl Run<'_> {
    fn work(&mut self) -> Outcome<()> {
        let mut reporter = Reporter::new(self.job);
        reporter.enter("loading");
        match &self.job.order.work {
            Work::Generate(request) => self.generate(request, reporter),
            Work::Upscale { picture, upscaler, resize } => {
                self.upscale(picture, upscaler.as_deref(), *resize, reporter)
            }
            Work::Download(model) => {
                Pipeline::builder(model).hub(self.online()).abilities()?;
                self.catalogue.refresh();
                Ok(())
            }
        }
    }

    fn online(&self) -> Hub {
        self.catalogue.hub().on_progress(Reporter::new(self.job).of_downloads())
    }

    fn generate(&mut self, request: &Request, mut reporter: Reporter) -> Outcome<()> {
        let (job, catalogue, gallery) = (self.job, self.catalogue, self.gallery);
        let configure = |builder| catalogue.configure(builder).previews(true);
        match self.pipelines.load(request, configure).map(drop) {
            Err(Error::Setting { name: "tokenizer", .. })
                if request.get("tokenizer").is_empty() =>
            {
                self.fetch_tokenizer(request)?
            }
            loaded => loaded.map_err(|error| Problem::from(error).of("model"))?,
        }
        let mut kept = Ok(());
        let made = self.pipelines.load(request, configure)?.generate_with(request, |event| {
            let Event::Picture { picture, .. } = event else { return reporter.hear(event) };
            kept = keep(job, gallery, &picture, None);
            if kept.is_ok() { reporter.flow() } else { ControlFlow::Break(()) }
        });
        kept.and(made.map_err(|error| blame(error.into(), request)))
    }

    /// A lone transformer takes its family's tokenizer, whose place on the hub no request can choose.
    fn fetch_tokenizer(&self, request: &Request) -> Outcome<()> {
        let form = Form::of(request);
        let builder = Pipeline::builder(form.get("model").unwrap_or_default());
        let builder = self.catalogue.configure(with_parts(builder, &form, |_, name| name.into()));
        Ok(builder.hub(self.online()).abilities().map(drop)?)
    }

    fn upscale(
        &mut self,
        path: &Path,
        upscaler: Option<&OsStr>,
        resize: Option<[[usize; 2]; 2]>,
        mut reporter: Reporter,
    ) -> Outcome<()> {
        let resized = |picture: InputPicture, settings: &str| {
            let [scaled, kept] = resize.unwrap_or([[picture.width(), picture.height()]; 2]);
            Ok::<_, Error>(picture.resized(scaled, kept)?.with_settings(settings))
        };
        let picture = match upscaler {
            None => {
                let settings = Settings::from_png(path).ok().flatten().map(|it| it.to_string());
                resized(self.gallery.reader.clone().open(path)?, &settings.unwrap_or_default())?
            }
            Some(name) => {
                let builder = Upscaler::builder(name).engine(self.pipelines.engine()?);
                let upscaler = builder.hub(self.catalogue.hub().offline(true)).build();
                let upscaler = upscaler.map_err(|error| Problem::from(error).of("upscaler"))?;
                let large = upscaler.upscale_file(path, |event| reporter.hear(event))?;
                match resize.filter(|&sizes| sizes != [[large.width(), large.height()]; 2]) {
                    Some(_) => resized(InputPicture::try_from(&large)?, large.settings())?,
                    None => large,
                }
            }
        };
        keep(self.job, self.gallery, &picture, Some(path))
    }
}

/// An error about a file gives its name, and so the setting that named it.
fn blame(problem: Problem, request: &Request) -> Problem {
    let is_meant = |(setting, text): &(&Setting, String)| {
        let is_file = form::weights_of(setting).is_some() || setting.kind() == SettingKind::Picture;
        let name = Path::new(form::split_name(setting, text).0).file_name().and_then(OsStr::to_str);
        is_file && name.is_some_and(|name| problem.message.contains(name))
    };
    // The model is often mentioned too, and it is first in the form.
    match Form::of(request).0.into_iter().rfind(is_meant) {
        Some((setting, _)) => problem.of(setting.name()),
        None => problem,
    }
}

/// No client hears of a picture before it is on disk.
fn keep(job: &Job, gallery: &Gallery, picture: &Picture, enlarged: Option<&Path>) -> Outcome<()> {
    let entry = gallery.save(picture, job.order.format, enlarged)?;
    entry.read();
    job.update(|status| status.pictures.push(Arc::new(entry)));
    Ok(())
}
