//! `inkwash generate`.

mod adapters;
mod editing;
mod finishing;
mod flags;
mod profile;
pub(crate) mod progress;
pub(crate) mod size;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub(crate) use flags::Generate;
use inkwash_diffusion::weights::Hub;
use inkwash_diffusion::{
    Companions, ContactSheet, Engine, EngineBuilder, Event, FolderRun, InputPicture, OutputFile,
    OutputNames, Picture, Pipeline, PipelineBuilder, Precision, Recipe, Report, Request,
};
use progress::Steps;

use crate::failure::{Failure, Result, with_flags};
use crate::folders;
use crate::parsers::set;
use crate::signals::Interrupt;
use crate::terminal::{print_json, print_path, say, warn};

/// A hundred pictures by a hundred.
const MOST_IN_A_GRID: usize = 10_000;

pub(crate) fn run(flags: &Generate) -> Result<()> {
    let start = Instant::now();
    let mut request = flags.request();
    let mut precision = request.precision_for(flags.precision);
    if let Some(picture) = &flags.from {
        let recipe =
            flags.adapters.model_dir.iter().fold(Recipe::from_png(picture)?, Recipe::model_dir);
        recipe.warnings_for(&request).iter().for_each(warn);
        (request, precision) = (recipe.fill_in(request)?, recipe.precision_for(precision));
    }
    request.check()?;
    let request = &request.with_default_model()?;
    let mut run = Run {
        flags,
        request,
        precision,
        inputs: request
            .picture_files()
            .map(|(_, path)| path)
            .chain(flags.from.as_deref())
            .collect(),
        interrupt: Interrupt::listen(),
        pipeline: None,
        report: Report::default(),
    };
    let result = match request.picture_files().find(|(_, path)| path.is_dir()) {
        Some((flag, folder)) => run.folder(flag, folder),
        None => run.single(),
    };
    result.and(run.finish(start))
}

/// One command's requests, which share a model.
struct Run<'a> {
    flags: &'a Generate,
    /// Its pictures are not read yet, and may be folders.
    request: &'a Request,
    precision: Precision,
    inputs: Vec<&'a Path>,
    interrupt: Interrupt,
    /// Loaded once the first request's pictures have been read.
    pipeline: Option<Pipeline>,
    /// Of all requests together.
    report: Report,
}

impl Run<'_> {
    fn single(&mut self) -> Result<()> {
        let Generate { count, grid, .. } = *self.flags;
        let mut names = match &self.flags.output {
            Some(path) => OutputNames::new(path, count, grid, &self.inputs)?,
            None => OutputNames::fresh(Path::new(""), count, grid, &self.inputs)?,
        };
        let mut sheet = self.sheet(&names.folder(), count)?;
        let request = self.request.clone().open_pictures(|path| InputPicture::open(path))?;
        self.generate(&request, &mut names, &mut sheet, true)?;
        match sheet {
            Some(mut sheet) => self.add_grid(names.save_grid(&mut sheet)?),
            None => Ok(()),
        }
    }

    fn folder(&mut self, flag: &'static str, folder: &Path) -> Result<()> {
        let flags = self.flags;
        let companions = Companions::new(self.request.picture_files(), folder, warn)?;
        let run = FolderRun::new(flag, folder, flags.output.as_deref(), "png", warn)?;
        // This checks that the sheet can be written, and is none of the inputs.
        flags.grid.then(|| OutputNames::new(&run.grid(), 1, false, &self.inputs)).transpose()?;
        let mut sheet = self.sheet(run.folder(), run.tasks().len().saturating_mul(flags.count))?;
        let result = folders::each(&run, |task| {
            let mut names = OutputNames::new(&task.output, flags.count, false, &self.inputs)?;
            let request =
                self.request.clone().open_pictures(|path| companions.open(path, &task.input))?;
            // Every file gets the same seed, a random one too.
            let request = set(request, self.report.seed, Request::seed);
            self.generate(&request, &mut names, &mut sheet, run.tasks().len() == 1)
        });
        let has_pictures = !self.report.images.is_empty();
        if let (Some(mut sheet), true, Ok(()) | Err(Failure::Partly { .. })) =
            (sheet, has_pictures, &result)
        {
            OutputFile::replacing(run.grid()).write(|file| sheet.write_png(file))?;
            self.add_grid(run.grid())?;
        }
        result
    }

    /// With `--grid`, an empty sheet for so many pictures.
    fn sheet(&self, folder: &Path, pictures: usize) -> Result<Option<ContactSheet>> {
        if self.flags.grid && pictures > MOST_IN_A_GRID {
            let problem = format!(
                "{pictures} pictures are too many for one sheet; make at most {MOST_IN_A_GRID}"
            );
            return Err(Failure::flag("grid", problem));
        }
        Ok(self.flags.grid.then(|| ContactSheet::in_folder(folder)).transpose()?)
    }

    fn load(&self, request: &Request, one_shot: bool) -> Result<Pipeline> {
        let flags = self.flags;
        let mut engine = Engine::builder().device(flags.device).precision(self.precision);
        engine = set(engine, flags.threads, EngineBuilder::threads);
        engine = set(engine, flags.max_memory, EngineBuilder::max_memory);
        engine = set(engine, flags.max_device_memory, EngineBuilder::max_device_memory);
        engine = set(engine, flags.max_host_memory, EngineBuilder::max_host_memory);
        let builder = PipelineBuilder::for_request(request)?
            .engine(&engine.build()?)
            .hub(Hub::from_env().on_progress(progress::downloads(self.interrupt.clone())))
            .profile(flags.profile)
            .one_shot(one_shot);
        Ok(flags.adapters.model_dir.iter().fold(builder, PipelineBuilder::model_dir).build()?)
    }

    fn generate(
        &mut self,
        request: &Request,
        names: &mut OutputNames,
        sheet: &mut Option<ContactSheet>,
        is_alone: bool,
    ) -> Result<()> {
        let start = Instant::now();
        let mut pipeline = self.pipeline.take().map_or_else(|| self.load(request, is_alone), Ok)?;
        self.report.load += start.elapsed();
        let (bar, device, mut saved) = (Steps::new(), pipeline.device(), Ok(()));
        let result = pipeline.generate_with(request, |event| {
            match event {
                Event::Note { text, .. } => bar.aside(|| warn(with_flags(&text))),
                Event::Started { seed, .. } if self.report.seed.is_none() => {
                    say(format_args!("seed {seed}, on {device}"))
                }
                Event::Loading { .. } => bar.loading(),
                Event::Step { done, total, .. } => bar.step(done, total),
                Event::Busy { stage, .. } => bar.busy(stage),
                Event::Picture { index, picture, .. } => {
                    saved = bar.aside(|| self.add_picture(&picture, index, names, sheet))
                }
                _ => {}
            }
            if saved.is_err() { ControlFlow::Break(()) } else { self.interrupt.flow() }
        });
        self.report += pipeline.report().clone();
        self.pipeline = Some(pipeline);
        saved.and(result.map_err(Failure::from))
    }

    fn add_picture(
        &mut self,
        picture: &Picture,
        index: usize,
        names: &mut OutputNames,
        sheet: &mut Option<ContactSheet>,
    ) -> Result<()> {
        let path = names.save(index, picture)?;
        self.announce(&path)?;
        self.report.images.push(path);
        Ok(sheet.iter_mut().try_for_each(|sheet| sheet.add(picture))?)
    }

    fn add_grid(&mut self, path: PathBuf) -> Result<()> {
        self.announce(&path)?;
        self.report.grid = Some(path);
        Ok(())
    }

    /// With `--json`, paths wait for the report.
    fn announce(&self, path: &Path) -> Result<()> {
        if self.flags.json { Ok(()) } else { print_path(path) }
    }

    /// Reports whatever was done, if the work began, however it ended.
    fn finish(mut self, start: Instant) -> Result<()> {
        if self.report.seed.is_none() {
            return Ok(());
        }
        profile::tables(&self.report).lines().for_each(say);
        if !self.flags.json {
            return Ok(());
        }
        if self.report.images.iter().any(|path| path.to_str().is_none()) {
            warn(
                "JSON cannot hold a path that is not UTF-8; for the exact bytes, leave out --json",
            );
        }
        self.report.total = start.elapsed();
        let mut json = serde_json::json!(self.report);
        if self.flags.profile && self.report.profile.is_empty() {
            json["profile"] = serde_json::json!([]);
        }
        print_json(&json)
    }
}
