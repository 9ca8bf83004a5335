//! DDPM (Ho et al., 2020): a UNet that denoises pixels, and takes no text.

use super::guidance::Guidance;
use super::index::Index;
use super::interface::{Architecture, Family};
use super::unet::{self, Unet};
use crate::{Error, Result};

pub(super) struct Ddpm;

impl Family for Ddpm {
    fn name(&self) -> &'static str {
        "DDPM"
    }

    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(unet::config_value(index, "_class_name")?.is_some_and(|class| class == "UNet2DModel"))
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        let model = Unet::read(index, &[])?;
        if index.other_vae.is_some() {
            let problem = format!("{} makes pixels by itself; leave this out", index.model.name());
            return Err(Error::setting("vae", problem));
        }
        if ![1, 3].contains(&model.config.out_channels) {
            return Err(model
                .file
                .unsupported("out_channels", "use a model of grey or RGB pictures"));
        }
        Ok(model.finish(Guidance::NONE))
    }

    fn facts(&self, index: &Index<'_>) -> Result<Vec<(&'static str, String)>> {
        unet::facts(index, None)
    }
}
