//! What all of a command's jobs share.

use std::path::{Path, PathBuf};

use super::{Config, Flags, Given, Job};
use crate::{Error, PictureFormat, Request, Result};

/// The flags that a user typed, over those of `config.toml`.
#[derive(Clone, Debug)]
pub struct Defaults {
    typed: Given,
    config: Given,
    config_path: PathBuf,
}

impl Defaults {
    /// Reads [the user's file](Config::of_user), unless `no-config` is typed.
    pub fn new(typed: Given, warn: impl FnOnce(String)) -> Result<Self> {
        let wants_none = typed.get("no-config") == ["true"];
        let file = if wants_none { Config::default() } else { Config::of_user(warn)? };
        let (mut config, config_path) = (Given::of(&file.values), file.path);
        config.parse().map_err(|error| set_by(&config_path, error))?;
        if typed.get("output").iter().any(|output| PictureFormat::of_path(output).is_some()) {
            config.remove("format");
        }
        Ok(Self { typed, config, config_path })
    }

    /// Of the whole command.
    pub fn flags(&self) -> Result<Flags> {
        self.typed.clone().or(&self.config).parse()
    }

    /// Leaves a flag to each job.
    pub fn remove(&mut self, name: &str) {
        let names = if name == "size" { &["width", "height"][..] } else { &[name] };
        for name in names {
            self.typed.remove(name);
            self.config.remove(name);
        }
    }

    /// The job with its `own` flags over these.
    pub fn job(&self, own: Given) -> Result<Job> {
        self.job_with_seeds(own, [Request::random_seed(), Request::random_seed()])
    }

    /// As [`job`](Self::job), with [these](Request::with_spare_seeds) for its random seeds.
    pub fn job_with_seeds(&self, own: Given, spare_seeds: [u64; 2]) -> Result<Job> {
        let (typed, mut config) = (own.or(&self.typed), self.config.clone());
        loop {
            match Job::new(&typed, &config, spare_seeds) {
                // A default with nothing to act on, as a strength with no init image, is no mistake.
                Err(Error::Setting { name, problem })
                    if problem.starts_with("this needs")
                        && typed.get(name).is_empty()
                        && config.remove(name) => {}
                job => return job,
            }
        }
    }

    /// The `problem` with the flag `name`. It says so if that comes from `config.toml`.
    pub fn explain(&self, name: &str, problem: String) -> String {
        match self.typed.get(name).is_empty() && !self.config.get(name).is_empty() {
            true => with_source(&self.config_path, problem),
            false => problem,
        }
    }
}

fn with_source(config: &Path, problem: String) -> String {
    format!("{problem} ({} sets it)", config.display())
}

fn set_by(config: &Path, error: Error) -> Error {
    match error {
        Error::Setting { name, problem } => Error::setting(name, with_source(config, problem)),
        error => error,
    }
}
