//! Options for loading a model.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use inkwash_ops::Backend;

use super::Pipeline;
use super::adapters::{Adapters, Loras};
use super::finder::Finder;
use super::loaded::Loaded;
use crate::text::EmbeddingCache;
use crate::{Device, Engine, EngineBuilder, Error, Precision, Report, Request, Result};

/// Options for loading a [`Pipeline`].
#[must_use]
pub struct PipelineBuilder {
    model: PathBuf,
    vae: Option<PathBuf>,
    request: Option<Request>,
    model_dirs: Vec<PathBuf>,
    engine: Option<Engine>,
    /// For the engine that is made if none is given.
    own_engine: EngineBuilder,
    finder: Finder,
    one_shot: bool,
    profile: bool,
}

impl Pipeline {
    /// Starts to load `model`: a diffusers folder or a single file, or else a hub id.
    pub fn builder(model: impl Into<PathBuf>) -> PipelineBuilder {
        PipelineBuilder {
            model: model.into(),
            vae: None,
            request: None,
            model_dirs: Vec::new(),
            engine: None,
            own_engine: Engine::builder(),
            finder: Finder::default(),
            one_shot: false,
            profile: false,
        }
    }
}

impl PipelineBuilder {
    /// Starts to load the model and the VAE that `request` names. For one that may name none, call
    /// [`Request::with_default_model`] first.
    ///
    /// [`build`](Self::build) then refuses a request that does not suit the model's configs, before
    /// it downloads any weights.
    pub fn for_request(request: &Request) -> Result<Self> {
        let unnamed = || Error::setting("model", "the request names none; give one");
        let builder = Pipeline::builder(request.model.as_ref().ok_or_else(unnamed)?);
        Ok(Self { vae: request.vae.clone(), request: Some(request.clone()), ..builder })
    }

    /// A VAE or TAESD in place of the model's own: a folder or a file, or else a hub id.
    pub fn vae(self, vae: impl Into<PathBuf>) -> Self {
        Self { vae: Some(vae.into()), ..self }
    }

    /// Adds a folder in which, and in whose subfolders, a prompt's `<lora:name>` is looked for.
    pub fn model_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.model_dirs.push(folder.into());
        self
    }

    /// Runs on an engine that other pipelines may share. The device, the precision, the threads and
    /// the limits on memory are then the engine's, and it is an error to set them here.
    pub fn engine(self, engine: &Engine) -> Self {
        Self { engine: Some(engine.clone()), ..self }
    }

    /// Where to compute.
    pub fn device(self, device: Device) -> Self {
        Self { own_engine: self.own_engine.device(device), ..self }
    }

    /// How wide activations are.
    pub fn precision(self, precision: Precision) -> Self {
        Self { own_engine: self.own_engine.precision(precision), ..self }
    }

    /// The CPU threads to use; all cores by default.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { own_engine: self.own_engine.threads(threads), ..self }
    }

    /// Computes on a back end of your own, in place of the device, precision and threads.
    pub fn backend(self, backend: Arc<dyn Backend>) -> Self {
        Self { own_engine: self.own_engine.backend(backend), ..self }
    }

    /// Where hub models come from, and who hears of downloads. By default the environment says.
    #[cfg(feature = "hub")]
    pub fn hub(self, hub: inkwash_weights::Hub) -> Self {
        Self { finder: Finder { hub: Some(hub) }, ..self }
    }

    /// The most bytes that the pipeline may hold: see [`EngineBuilder::max_memory`].
    pub fn max_memory(self, bytes: u64) -> Self {
        Self { own_engine: self.own_engine.max_memory(bytes), ..self }
    }

    /// Frees each network as soon as a request is done with it, which lowers the peak of memory.
    /// A further request packs the weights again.
    pub fn one_shot(self, one_shot: bool) -> Self {
        Self { one_shot, ..self }
    }

    /// Times every launch, for [`Report::profile`].
    pub fn profile(self, profile: bool) -> Self {
        Self { profile, ..self }
    }

    /// Opens the device and the model. All configs are checked before any weights are downloaded.
    pub fn build(self) -> Result<Pipeline> {
        if let Some(folder) = self.model_dirs.iter().find(|folder| !folder.is_dir()) {
            let problem = format!("{} is not a folder; check the path", folder.display());
            return Err(Error::setting("model-dir", problem));
        }
        let engine = match self.engine {
            None => self.own_engine.build()?,
            Some(engine) if self.own_engine.is_untouched() => engine,
            Some(_) => {
                let problem = "it has its own device and limits; set those on the engine's builder";
                return Err(Error::setting("engine", problem));
            }
        };
        let model =
            Loaded::open(&engine, &self.finder, self.model, self.vae, self.request.as_ref())?;
        Ok(Pipeline {
            engine,
            loras: Loras::none(&model),
            model,
            adapters: Adapters::new(self.finder, self.model_dirs),
            embeddings: EmbeddingCache::default(),
            one_shot: self.one_shot,
            profile: self.profile,
            report: Report::default(),
        })
    }
}

impl std::fmt::Debug for PipelineBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PipelineBuilder").field("model", &self.model).finish_non_exhaustive()
    }
}
