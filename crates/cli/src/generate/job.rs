//! From flags, a picture's settings and `config.toml`, in that order of precedence, to a request.

use std::io;
use std::path::{Path, PathBuf};

use inkwash_diffusion::jobs::{Config, read_prompt};
use inkwash_diffusion::{OutputPattern, PictureFormat, Precision, Recipe, Request};

use super::flags::Generate;
use super::given::Given;
use crate::config;
use crate::failure::{Failure, Result};
use crate::parsers::set;

/// Stands for standard input or output.
pub(crate) const STANDARD: &str = "-";

pub(crate) fn random_seeds() -> [u64; 2] {
    [Request::random_seed(), Request::random_seed()]
}

/// What all of a command's jobs share.
pub(crate) struct Defaults {
    typed: Given,
    config: Given,
    config_path: PathBuf,
}

/// A checked request, and how to run it.
pub(crate) struct Job {
    pub flags: Generate,
    /// It has a model and a seed. Its pictures are not read yet, and may be folders.
    pub request: Request,
    pub precision: Precision,
    has_random_seed: bool,
    /// A default for the quality is no mistake where the format has none.
    pub has_typed_quality: bool,
    /// About the picture of `--from`.
    pub warnings: Vec<String>,
}

impl Defaults {
    pub(crate) fn new(mut typed: Given) -> Result<Self> {
        if typed.get("prompt") == [STANDARD] {
            typed.add("prompt", read_prompt(io::stdin())?.as_ref());
        }
        let file =
            if typed.get("no-config").is_empty() { config::load()? } else { Config::default() };
        let (mut config, config_path) = (Given::of(&file.values), file.path);
        let in_file = |failure| Failure::Usage(format!("{}: {failure}", config_path.display()));
        config.parse().map_err(in_file)?;
        if typed.get("output").iter().any(|output| PictureFormat::of_path(output).is_some()) {
            config.remove("format");
        }
        Ok(Self { typed, config, config_path })
    }

    /// Of the whole command.
    pub(crate) fn flags(&self) -> Result<Generate> {
        self.typed.clone().or(&self.config).parse()
    }

    /// Leaves a flag to each job.
    pub(crate) fn remove(&mut self, name: &str) {
        let names = if name == "size" { &["width", "height"][..] } else { &[name] };
        for name in names {
            self.typed.remove(name);
            self.config.remove(name);
        }
    }

    /// With its `own` flags over these. Its random seeds are the `spare_seeds`.
    pub(crate) fn job(&self, own: Given, spare_seeds: [u64; 2]) -> Result<Job> {
        let (typed, mut config) = (own.or(&self.typed), self.config.clone());
        loop {
            match Job::new(&typed, &config, spare_seeds) {
                // A default with nothing to act on, as a strength with no init image, is no mistake.
                Err(Failure::Flag { name, problem })
                    if problem.starts_with("this needs")
                        && typed.get(name).is_empty()
                        && config.remove(name) => {}
                job => return job,
            }
        }
    }

    /// Says so if the flag that a failure names was not typed.
    pub(crate) fn explain(&self, failure: Failure) -> Failure {
        match failure {
            Failure::Flag { name, problem }
                if self.typed.get(name).is_empty() && !self.config.get(name).is_empty() =>
            {
                Failure::flag(name, format!("{problem} ({} sets it)", self.config_path.display()))
            }
            failure => failure,
        }
    }
}

impl Job {
    fn new(typed: &Given, config: &Given, spare_seeds: [u64; 2]) -> Result<Self> {
        let flags = typed.clone().or(config).parse()?;
        let mut request = flags.request();
        let (mut precision, mut warnings) = (request.precision_for(flags.precision), Vec::new());
        if let Some(picture) = &flags.from {
            // What a picture lacks, such as a LoRA, is a setting of it too, so defaults add nothing.
            let (typed, folders) = (typed.parse()?, &flags.model_dir);
            let recipe = folders.iter().fold(Recipe::from_png(picture)?, Recipe::model_dir);
            request = typed.request().count(flags.count());
            let asked = recipe.precision_for(request.precision_for(typed.precision));
            precision = if asked == Precision::Auto { flags.precision } else { asked };
            warnings = recipe.warnings_for(&request);
            request = recipe.fill_in(request)?;
            let model = flags.settings.request.get("model").pop();
            request = request.or(set(Request::default(), model, Request::model));
        }
        let has_random_seed =
            flags.settings.asks_for_a_random_seed || request.picture_seed(0).is_none();
        let request = set(request, has_random_seed.then_some(spare_seeds[0]), Request::seed);
        request.check()?;
        let request = request.with_default_model()?.with_spare_seeds(spare_seeds);
        let has_typed_quality = !typed.get("quality").is_empty();
        Ok(Self { flags, request, precision, has_random_seed, has_typed_quality, warnings })
    }

    /// The files and the folders that no output may be.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.request.picture_files().map(|(_, path)| path).chain(self.flags.from.as_deref())
    }

    /// Jobs that differ in this need pipelines of their own.
    pub(crate) fn engine(&self) -> String {
        let Generate { device, threads, max_memory, max_device_memory, max_host_memory, .. } =
            self.flags;
        let limits = (threads, max_memory, max_device_memory, max_host_memory);
        format!("{device} {} {limits:?} {:?}", self.precision, self.flags.model_dir)
    }

    /// Gives `pattern` this job's format and quality.
    pub(crate) fn encoded(&self, pattern: OutputPattern) -> OutputPattern {
        let pattern = set(pattern, self.flags.format, OutputPattern::format);
        set(pattern, self.flags.quality, OutputPattern::quality)
    }

    /// `--skip-existing` needs names that the next run gives again.
    pub(crate) fn check_resumable(&self, pattern: &OutputPattern) -> Result<()> {
        if self.flags.skip_existing && self.has_random_seed && pattern.has("seed") {
            let problem = "with {seed} in --output, a random seed gives new names; give --seed";
            return Err(Failure::flag("skip-existing", problem));
        }
        Ok(())
    }
}
