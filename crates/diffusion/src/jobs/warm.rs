//! Keeps a model loaded while jobs share it.

use std::ffi::OsString;

use super::Flags;
use crate::{Pipeline, PipelineBuilder, PipelineCache, Request, Result};

/// The pipeline of the latest job. Unlike a [`PipelineCache`]'s, its jobs may each name their own
/// device and limits, and a former model's memory is freed at once.
#[derive(Debug, Default)]
pub struct WarmPipeline(Option<(PipelineCache, Vec<Vec<OsString>>)>);

impl WarmPipeline {
    /// The pipeline for `request`, with the engine and the model folders of `flags`. Where a model
    /// has to be loaded, `configure` gives its builder further options.
    pub fn load(
        &mut self,
        flags: &Flags,
        request: &Request,
        configure: impl FnOnce(PipelineBuilder) -> PipelineBuilder,
    ) -> Result<&mut Pipeline> {
        let key = flags.pipeline_key();
        self.0.take_if(|(cache, own_key)| *own_key != key || !cache.holds(request));
        let (cache, _) = self.0.get_or_insert_with(|| (PipelineCache::new(flags.engine()), key));
        cache.load(request, |builder| {
            flags.model_dir.iter().fold(configure(builder), PipelineBuilder::model_dir)
        })
    }
}
