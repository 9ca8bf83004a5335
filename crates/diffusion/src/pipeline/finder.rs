//! Finds the models that a user names.

use std::path::Path;

use inkwash_weights::{Kind, Model};

use crate::Result;

#[derive(Default)]
pub(super) struct Finder {
    /// `None` takes the environment's settings.
    #[cfg(feature = "hub")]
    pub hub: Option<inkwash_weights::Hub>,
}

impl Finder {
    /// Anything but a `kind` is refused with what it is.
    pub(super) fn open(&self, name: &Path, kind: Kind) -> Result<Model> {
        let model = self.find(name)?;
        model.require(kind)?;
        Ok(model)
    }

    fn find(&self, name: &Path) -> Result<Model> {
        #[cfg(feature = "hub")]
        if let Some(hub) = &self.hub {
            return Ok(hub.open(name)?);
        }
        Ok(Model::open(name)?)
    }
}
