//! Opens a model, or fetches one file, by its name on the hub.

use std::path::{Path, PathBuf};

use super::Model;
use crate::hub::{Hub, HubName, Repository};
use crate::{Error, HubError, Result};

impl Hub {
    /// Opens `name` as a folder or a file if there is one, and else on the hub: `OWNER/REPO` or
    /// `OWNER/REPO/FILE`, either of which may end with `@REVISION`.
    pub fn open(&self, name: impl AsRef<Path>) -> Result<Model> {
        let name = name.as_ref();
        let Some(on_hub) = HubName::unless_local(name) else { return Model::from_path(name) };
        let model = match on_hub.file {
            Some(_) => Model::from_path(self.fetch(name)?)?,
            None => Model::from_repository(Repository::open(self.clone(), &on_hub)?),
        };
        Ok(Model { name: on_hub.whole.into(), ..model })
    }

    /// Fails if `name` is neither here nor on the hub, as [`open`](Self::open) would. It downloads no file.
    pub fn check(&self, name: impl AsRef<Path>) -> Result<()> {
        let name = name.as_ref();
        let Some(on_hub) = HubName::unless_local(name) else {
            return name.exists().then_some(()).ok_or_else(|| Error::NotFound(name.into()));
        };
        let model = Model::from_repository(Repository::open(self.clone(), &on_hub)?);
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
        let model = Model::from_repository(Repository::open(self.clone(), &on_hub)?);
        let path = model.fetch_weights(file).map_err(not_on_the_hub)?;
        if path.file_stem() == Some("adapter_model".as_ref()) {
            // Peft keeps the alphas beside the weights.
            let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
            model.optional_config(folder, "adapter_config.json")?;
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
