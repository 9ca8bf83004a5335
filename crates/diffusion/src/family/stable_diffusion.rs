//! Stable Diffusion 1.x and 2.x (Rombach et al., 2022), and the latent consistency models that are
//! distilled from them.

use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{Architecture, Family};
use super::unet::{self, Unet};
use crate::Result;
use crate::text::clip::Reading;

const READING: Reading =
    Reading { clip_skip: 1, final_norm: true, pools: false, restores_mean: true };

pub(super) struct StableDiffusion;

impl Family for StableDiffusion {
    fn name(&self) -> &'static str {
        "Stable Diffusion 1.x or 2.x"
    }

    /// It takes what the families before it leave, so that a broken UNet model is told what it lacks.
    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(index.class("transformer").is_none())
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        let mut model = Unet::read(index, &["text_encoder", "tokenizer", "vae"])?;
        model.read_clip(1, READING, false)?;
        model.read_vae(false)?;
        correct_early_configs(&mut model)?;
        Ok(model.finish(Guidance::new(Rule::FromNegative, 7.5)))
    }

    fn facts(&self, index: &Index<'_>) -> Result<Vec<(&'static str, String)>> {
        let width =
            unet::config_value(index, "cross_attention_dim")?.and_then(|width| width.as_u64());
        let family = match width {
            Some(768) => Some("SD 1.x"),
            Some(1024) => Some("SD 2.x"),
            _ => None,
        };
        unet::facts(index, family)
    }
}

/// Early configs have three wrong values, which diffusers' pipeline overrides.
fn correct_early_configs(model: &mut Unet<'_>) -> Result<()> {
    model.scheduler.set("steps_offset", 1);
    model.scheduler.set("clip_sample", false);
    let version = model.file.get("_diffusers_version", String::new())?;
    let minor =
        version.strip_prefix("0.").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    let is_small = model.config.sample_size.is_some_and(|[h, w]| h == w && h < 64);
    if minor.is_some_and(|minor| minor < 9) && is_small {
        model.config.sample_size = Some([64; 2]);
    }
    Ok(())
}
