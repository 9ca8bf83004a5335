//! Opens a model, or fetches one file, by its name on the hub.

use std::path::{Path, PathBuf};

use super::{Model, WEIGHT_STEMS};
use crate::hub::{Hub, HubName, Repository};
use crate::{Error, HubError, Result};

impl Hub {
    /// Opens `name` as a folder or a file if there is one, and else on the hub: `OWNER/REPO` or
    /// `OWNER/REPO/FILE`, either of which may end with `@REVISION`.
    ///
    /// A `Hub` and its clones take a branch's commit as known for ten minutes, unless a file that is
    /// named is not cached.
    pub fn open(&self, name: impl AsRef<Path>) -> Result<Model> {
        let name = name.as_ref();
        let Some(on_hub) = HubName::unless_local(name) else { return Model::from_path(name) };
        let model = match on_hub.file {
            Some(_) => Model::from_path(self.fetch(name)?)?,
            None => Model::from_repository(Repository::open(self, &on_hub)?),
        };
        Ok(Model { name: on_hub.whole.into(), ..model })
    }

    /// Fails if `name` is neither here nor on the hub, as [`open`](Self::open) would. It downloads no file.
    pub fn check(&self, name: impl AsRef<Path>) -> Result<()> {
        let name = name.as_ref();
        let Some(on_hub) = HubName::unless_local(name) else {
            return name.exists().then_some(()).ok_or_else(|| Error::NotFound(name.into()));
        };
        let model = Model::from_repository(Repository::open(self, &on_hub)?);
        match on_hub.file {
            Some(file) if model.locate("", &[file], |_| true)?.is_none() => {
                Err(not_on_the_hub(model.missing(file.into())))
            }
            _ => Ok(()),
        }
    }

    /// Where the file `OWNER/REPO/FILE[@REVISION]` is on disk, after downloading it if need be.
    /// Any other name, and one that exists as a path, is returned as it is.
    pub fn fetch(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let name = name.as_ref();
        let Some(on_hub @ HubName { file: Some(file), .. }) = HubName::unless_local(name) else {
            return Ok(name.into());
        };
        let model = Model::from_repository(Repository::open(self, &on_hub)?);
        let path = model.fetch_weights(file).map_err(not_on_the_hub)?;
        if path.file_stem() == Some("adapter_model".as_ref()) {
            // Peft keeps the alphas beside the weights.
            let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
            model.optional_config(folder, "adapter_config.json")?;
        }
        // It may say what a checkpoint predicts. That is not worth a request for the list of files.
        let listing = model.repository.as_ref().and_then(Repository::known_listing);
        let yaml = format!("{}.yaml", file.rsplit_once('.').map_or(file, |(stem, _)| stem));
        if listing.is_some_and(|listing| listing.has_file(&yaml)) {
            match model.fetch(&yaml) {
                Err(Error::Download { cause, .. }) if cause.is_unreached() => {}
                fetched => drop(fetched?),
            }
        }
        Ok(path)
    }
}

fn not_on_the_hub(error: Error) -> Error {
    match error {
        Error::MissingFile { model, file } => {
            Error::Download { model, file, cause: HubError::Refused { status: 404 } }
        }
        error => error,
    }
}

impl Model {
    /// Downloads a hub model's weights for all of `parts` at once, if the disk has room for them
    /// all. Without this, [`tensors`](Self::tensors) downloads one part at a time.
    pub fn download(&self, parts: &[&str]) -> Result<()> {
        let mut files = Vec::new();
        for part in parts.iter().filter(|part| self.repository.is_some() && !self.is_replaced(part))
        {
            files.extend(self.shards(&self.locate_weights(part, &WEIGHT_STEMS)?)?);
        }
        self.download_weights(&files)
    }

    pub(super) fn download_weights(&self, files: &[String]) -> Result<()> {
        let Some(repository) = &self.repository else { return Ok(()) };
        let lacking = files.iter().filter(|file| !self.folder.join(file).is_file());
        let lacking = Vec::from_iter(lacking.map(String::as_str));
        for &file in &lacking {
            if !repository.listing(file)?.has_file(file) {
                return Err(self.missing(file.into()));
            }
        }
        repository.download(&lacking)?;
        repository.move_revision();
        Ok(())
    }
}
