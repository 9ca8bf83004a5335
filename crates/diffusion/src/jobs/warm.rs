//! Keeps a model loaded while jobs share it.

use std::ffi::OsString;
use std::path::Path;

use super::Flags;
use crate::{
    Error, InputPicture, PictureReader, Pipeline, PipelineBuilder, PipelineCache, Request, Result,
};

/// The pipeline of the latest job. Unlike a [`PipelineCache`]'s, its jobs may each name their own
/// device and limits, and a former model's memory is freed at once.
#[derive(Debug, Default)]
pub struct WarmPipeline(Option<(PipelineCache, Vec<Vec<OsString>>)>);

impl WarmPipeline {
    /// [Reads](Request::read_pictures) a job's pictures within the limits of `flags`. If they do not
    /// fit beside the loaded model, that is dropped.
    pub fn read_pictures(
        &mut self,
        flags: &Flags,
        request: &Request,
        open: impl Fn(&mut PictureReader, &Path) -> Result<InputPicture>,
    ) -> Result<Request> {
        self.0.take_if(|(_, key)| *key != flags.pipeline_key());
        if let Some(engine) = self.0.as_ref().and_then(|(cache, _)| cache.opened_engine()) {
            match request.clone().read_pictures(engine.picture_reader(), &open) {
                Err(Error::OverBudget { .. }) => self.0 = None,
                read => return read,
            }
        }
        request.clone().read_pictures(flags.engine().picture_reader(), open)
    }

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
