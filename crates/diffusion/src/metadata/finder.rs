//! Finds the files that a user names: by path, in the model folders, or on the hub.

use std::path::{Path, PathBuf};

use inkwash_weights::{Kind, Model};

use super::search;
use crate::error::setting_for;
use crate::{Request, Result};

#[derive(Clone, Default)]
pub(crate) struct Finder {
    pub model_dirs: Vec<PathBuf>,
    /// `None` takes the environment's settings.
    #[cfg(feature = "hub")]
    pub hub: Option<inkwash_weights::Hub>,
}

impl Finder {
    /// Anything but a `kind` is refused with what it is.
    pub(crate) fn open(&self, name: &Path, kind: Kind) -> Result<Model> {
        let name = self.in_model_dirs(setting_for(kind).unwrap_or("model"), name);
        #[cfg(feature = "hub")]
        let model = self.hub().open(name)?;
        #[cfg(not(feature = "hub"))]
        let model = Model::open(name)?;
        model.require(kind)?;
        Ok(model)
    }

    /// Where a LoRA is on disk, and whether it came from the hub.
    pub(crate) fn locate(&self, name: &Path) -> Result<(PathBuf, bool)> {
        self.locate_for("lora", name)
    }

    /// As [`locate`](Self::locate), for the file that `setting` takes.
    pub(crate) fn locate_for(&self, setting: &str, name: &Path) -> Result<(PathBuf, bool)> {
        let path = self.in_model_dirs(setting, name);
        #[cfg(feature = "hub")]
        if !path.exists() {
            return Ok((self.hub().fetch(&path)?, true));
        }
        Ok((path, false))
    }

    /// The request with a path for each of its embeddings.
    pub(crate) fn locate_embeddings(&self, request: &Request) -> Result<Request> {
        let paths = request.embedding.iter().map(|name| Ok(self.locate_for("embedding", name)?.0));
        Ok(Request { embedding: paths.collect::<Result<_>>()?, ..request.clone() })
    }

    /// A path that exists comes first.
    fn in_model_dirs(&self, setting: &str, name: &Path) -> PathBuf {
        let find = |name| search::weights_for(setting, name, &self.model_dirs, &[]).next();
        name.to_str().filter(|_| !name.exists()).and_then(find).unwrap_or_else(|| name.into())
    }

    #[cfg(feature = "hub")]
    fn hub(&self) -> inkwash_weights::Hub {
        self.hub.clone().unwrap_or_else(inkwash_weights::Hub::from_env)
    }
}
