//! SDXL (Podell et al., 2023): two text encoders, and a UNet that is told the picture's size.

use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{Architecture, Family};
use super::unet::{self, Unet};
use crate::Result;
use crate::text::clip::Reading;

/// Its encodings' mean can be near zero, so that is not restored after weighting.
const READING: Reading =
    Reading { clip_skip: 2, final_norm: false, pools: true, restores_mean: false };

pub(super) struct Sdxl;

impl Family for Sdxl {
    fn name(&self) -> &'static str {
        "SDXL"
    }

    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(unet::config_value(index, "addition_embed_type")?.is_some())
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        let [first, second] =
            ["text_encoder", "text_encoder_2"].map(|part| index.class(part).is_some());
        if second && !first {
            return Err(index
                .config
                .unsupported("text_encoder", "use SDXL's base model, not its refiner"));
        }
        let parts = ["text_encoder", "text_encoder_2", "tokenizer", "tokenizer_2", "vae"];
        let mut model = Unet::read(index, &parts)?;
        if !second {
            let remedy = "use a model with SDXL's two text encoders";
            return Err(model.file.unsupported("addition_embed_type", remedy));
        }
        model.read_clip(2, READING, index.config.get("force_zeros_for_empty_prompt", true)?)?;
        model.read_vae(true)?;
        Ok(model.finish(Guidance::new(Rule::FromNegative, 5.0)))
    }

    fn facts(&self, index: &Index<'_>) -> Result<Vec<(&'static str, String)>> {
        unet::facts(index, index.class("text_encoder_2").map(|_| self.name()))
    }
}
