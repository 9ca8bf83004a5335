//! The files of weights that a request names.

use std::path::{Path, PathBuf};

use super::{AdapterSnapshot, Enlargement};
use crate::Request;

impl Request {
    /// Takes its adapters from `snapshot`, and leaves there those that it is the first to open. A
    /// [`PipelineCache`](crate::PipelineCache) then also keeps a model whose file has been replaced.
    pub fn with_snapshot(self, snapshot: &AdapterSnapshot) -> Self {
        Self { snapshot: Some(snapshot.clone()), ..self }
    }

    /// So that all of its pictures get the same adapters, and each is opened once.
    pub(crate) fn with_some_snapshot(mut self) -> Self {
        self.snapshot.get_or_insert_with(AdapterSnapshot::without_copies);
        self
    }

    /// Each with its setting, the model first. The prompt's are not among them.
    pub(crate) fn weight_names(&self) -> Vec<(&'static str, &Path)> {
        let lists: [(_, &[PathBuf]); 6] = [
            ("model", self.model.as_slice()),
            ("text-encoder", &self.text_encoder),
            ("tokenizer", self.tokenizer.as_slice()),
            ("vae", self.vae.as_slice()),
            ("embedding", &self.embedding),
            ("controlnet", &self.controlnet),
        ];
        let listed = lists
            .into_iter()
            .flat_map(|(setting, names)| names.iter().map(move |name| (setting, name.as_path())));
        let loras = self.lora.iter().map(|lora| ("lora", lora.file.as_path()));
        let upscaler = match self.enlargement() {
            Enlargement::Upscaler(file) => Some(("hires-upscaler", file)),
            Enlargement::Lanczos | Enlargement::Latent => None,
        };
        listed.chain(loras).chain(upscaler).collect()
    }
}
