//! Finds an upscaler's file, and opens it on an engine.

use std::fmt;
use std::path::PathBuf;

use inkwash_weights::Kind;

use super::loaded::Upscaler;
use crate::metadata::Finder;
use crate::{Engine, Result};

/// Options for opening an [`Upscaler`].
#[derive(Clone)]
#[must_use]
pub struct UpscalerBuilder {
    name: PathBuf,
    finder: Finder,
    engine: Option<Engine>,
}

impl Upscaler {
    /// `name` is a file's path, its name in a [model folder](UpscalerBuilder::model_dir), or
    /// `OWNER/REPO/FILE` on the hub.
    pub fn builder(name: impl Into<PathBuf>) -> UpscalerBuilder {
        UpscalerBuilder { name: name.into(), finder: Finder::default(), engine: None }
    }
}

impl UpscalerBuilder {
    /// Adds a folder in which, and in whose subfolders, the file is looked for by name.
    pub fn model_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.finder.model_dirs.push(folder.into());
        self
    }

    /// The device and the limits on memory, which pipelines may share. By default it has an engine of
    /// its own on the best device.
    pub fn engine(self, engine: &Engine) -> Self {
        Self { engine: Some(engine.clone()), ..self }
    }

    /// Where hub files come from, and who hears of downloads. By default the environment says.
    #[cfg(feature = "hub")]
    pub fn hub(mut self, hub: inkwash_weights::Hub) -> Self {
        self.finder.hub = std::sync::Arc::new(hub.into());
        self
    }

    /// Reads the file's header, after downloading it if need be. The first picture packs the weights.
    pub fn build(self) -> Result<Upscaler> {
        let model = self.finder.open(&self.name, Kind::Upscaler)?;
        let engine = self.engine.map_or_else(|| Engine::builder().build(), Ok)?;
        Upscaler::of(model.name().into(), model.upscaler()?, &engine)
    }
}

impl fmt::Debug for UpscalerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UpscalerBuilder").field("name", &self.name).finish_non_exhaustive()
    }
}
