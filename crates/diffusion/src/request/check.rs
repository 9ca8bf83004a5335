//! The mistakes in a request that show without a model.

use super::control::ALL_STEPS;
use super::limits::{self, LONGEST_SIDE, require_few, require_range, require_scale, running_steps};
use super::sigmas::Sigmas;
use super::syntax::Prompt;
use super::tags::{Scales, Tag, require_short, stray_tag, take_tags};
use crate::{Convention, Error, Request, Result};

/// A request's prompts without their LoRA tags.
pub(crate) struct Texts {
    pub prompt: String,
    pub negative: Option<String>,
    pub loras: Vec<Tag>,
    /// On what looks like a tag, and is text.
    pub notes: Vec<String>,
}

impl Request {
    /// Finds the mistakes that show without a model, so that none need be downloaded first.
    ///
    /// A request that names no [`model`](Self::model) is also held to the default model's rules,
    /// which are Stable Diffusion's: its prompt syntax, and how a strength rounds the steps.
    pub fn check(&self) -> Result<()> {
        let texts = self.check_for_any_model()?;
        if self.model.is_some() {
            return Ok(());
        }
        for (name, text) in [("negative-prompt", texts.negative), ("prompt", Some(texts.prompt))] {
            Prompt::parse(&text.unwrap_or_default()).map_err(|why| Error::setting(name, why))?;
        }
        // These count the steps in another way.
        if self.sigmas.is_some() || self.convention == Some(Convention::WebUi) {
            return Ok(());
        }
        let strength = self.init_strength().unwrap_or(1.0);
        self.steps.map_or(Ok(()), |steps| running_steps(steps, strength).map(drop))
    }

    pub(crate) fn check_for_any_model(&self) -> Result<Texts> {
        self.check_controls()?;
        for (name, side) in [("width", self.width), ("height", self.height)] {
            let Some(side) = side else { continue };
            require_range(name, side, [8, LONGEST_SIDE])?;
            limits::require_multiple(name, side, 8)?;
        }
        for (name, count, most) in [
            ("steps", self.steps, limits::MOST_STEPS),
            ("count", self.count, limits::MOST_PICTURES),
            ("batch", self.batch, limits::MOST_ROWS),
        ] {
            require_range(name, count.unwrap_or(1), [1, most])?;
        }
        require_range("shift", self.shift.unwrap_or(1.0), limits::SHIFTS)?;
        require_range("eta", self.eta.unwrap_or(0.0), [0.0, 1.0])?;
        self.sigmas.as_ref().map(Sigmas::levels).transpose()?;
        if self.clip_skip == Some(0) {
            return Err(Error::setting("clip-skip", "the last layer is 1; give 1 or more"));
        }
        require_scale("guidance", self.guidance.unwrap_or(1.0))?;
        require_scale("true-guidance", self.true_guidance.unwrap_or(1.0))?;
        require_range("guidance-rescale", self.guidance_rescale.unwrap_or(0.0), [0.0, 1.0])?;
        if let Some(threshold) = self.step_cache.filter(|at| !(0.0..f32::INFINITY).contains(at)) {
            let problem =
                format!("{threshold} is out of range; give 0 for none, or a share such as 0.2");
            return Err(Error::setting("step-cache", problem));
        }
        let texts = self.texts()?;
        require_few("lora", self.lora.len() + texts.loras.len(), limits::MOST_LORAS)?;
        let given = self.lora.iter().map(|lora| ("lora", lora.scales()));
        let tagged = texts.loras.iter().map(|tag| ("prompt", tag.scales));
        for (name, Scales { text, denoiser }) in given.chain(tagged) {
            require_scale(name, text).and(require_scale(name, denoiser))?;
        }
        require_few("embedding", self.embedding.len(), limits::MOST_EMBEDDINGS)?;
        self.check_editing()?;
        self.check_passes()?;
        self.check_tuning()?;
        Ok(texts)
    }

    fn texts(&self) -> Result<Texts> {
        let prompts = [("negative-prompt", &self.negative_prompt), ("prompt", &self.prompt)];
        for (name, text) in prompts {
            require_short(text.as_deref().unwrap_or_default())
                .map_err(|why| Error::setting(name, why))?;
        }
        // Wildcards may stand anywhere, in a tag too, so such a prompt is checked once they are chosen.
        let [negative, prompt] = prompts.map(|(_, text)| text.clone().filter(|_| !self.wildcards));
        let (prompt, loras) =
            take_tags(&prompt.unwrap_or_default()).map_err(|why| Error::setting("prompt", why))?;
        let unclosed = stray_tag(&prompt)
            .map(|tag| format!("{tag} is no whole tag, and is read as text; write <lora:name:1>"));
        let misplaced = negative.as_deref().and_then(stray_tag).map(|tag| {
            format!("{tag} is text in the negative prompt; move it to the prompt to use the LoRA")
        });
        Ok(Texts {
            prompt,
            negative,
            loras,
            notes: unclosed.into_iter().chain(misplaced).collect(),
        })
    }

    fn check_editing(&self) -> Result<()> {
        let (init, mask) = (self.init_image.is_some(), self.mask.is_some());
        let (references, outpaints) = (self.reference_image.len(), self.outpaint.is_some());
        let (hires, second) = (self.hires.is_some(), "a setting `hires`");
        let preprocessed = self.reference_preprocess.len();
        for (name, given, needed, present) in [
            ("strength", self.strength.is_some(), "an init image", init),
            ("mask", mask, "an init image", init),
            ("mask-grow", self.mask_grow.is_some(), "a mask", mask),
            ("mask-feather", self.mask_feather.is_some(), "a mask", mask),
            ("mask-invert", self.mask_invert, "a mask", mask),
            ("mask-soft", self.mask_soft, "a mask", mask),
            ("mask-only", self.mask_only, "a mask", mask || outpaints),
            ("mask-padding", self.mask_padding.is_some(), "a setting `mask-only`", self.mask_only),
            ("outpaint", outpaints, "an init image", init),
            ("hires-steps", self.hires_steps.is_some(), second, hires),
            ("hires-strength", self.hires_strength.is_some(), second, hires),
            ("hires-upscaler", self.hires_upscaler.is_some(), second, hires),
            ("tile-overlap", self.tile_overlap.is_some(), "a setting `tile`", self.tile.is_some()),
            ("reference-preprocess", preprocessed > 0, "a reference image", references > 0),
            ("reference-size", self.reference_size.is_some(), "a reference image", references > 0),
        ] {
            if given && !present {
                let problem = format!("this needs {needed}; give one, or leave this out");
                return Err(Error::setting(name, problem));
            }
        }
        for (name, pixels) in [("mask-grow", self.mask_grow), ("mask-feather", self.mask_feather)] {
            require_range(name, pixels.unwrap_or(0.0), [0.0, LONGEST_SIDE as f32])?;
        }
        require_few("reference-image", references, limits::MOST_REFERENCES)?;
        if ![0, references].contains(&preprocessed) {
            let problem = format!(
                "{preprocessed} given for {references} of the setting `reference-image`; give one for each, in order"
            );
            return Err(Error::setting("reference-preprocess", problem));
        }
        if let Some(side) = self.reference_size {
            require_range("reference-size", side, limits::REFERENCE_SIZES)?;
        }
        require_range("strength", self.strength.unwrap_or(1.0), [0.0, 1.0])
    }

    fn check_passes(&self) -> Result<()> {
        require_range("mask-padding", self.mask_padding.unwrap_or(0), [0, LONGEST_SIDE])?;
        for &pixels in self.outpaint.iter().flatten() {
            require_range("outpaint", pixels, [0, LONGEST_SIDE])?;
        }
        if self.outpaint == Some([0; 4]) {
            return Err(Error::setting("outpaint", "this adds nothing; give pixels for a side"));
        }
        require_range("hires", self.hires.unwrap_or(1.0), limits::HIRES_SCALES)?;
        require_range("hires-steps", self.hires_steps.unwrap_or(1), [1, limits::MOST_STEPS])?;
        require_range("hires-strength", self.hires_strength.unwrap_or(1.0), [0.01, 1.0])?;
        if let Some([side, overlap]) = self.tiling() {
            require_range("tile", side, [8, LONGEST_SIDE])?;
            limits::require_multiple("tile", side, 8)?;
            require_range("tile-overlap", overlap, [0, side / 4 * 3])?;
        }
        if self.mask_only && self.seamless.is_some() {
            let problem = "with the setting `mask-only` it is the mask's box that would wrap \
                around; leave one of them out";
            return Err(Error::setting("seamless", problem));
        }
        require_range("variation-strength", self.variation_strength.unwrap_or(0.0), [0.0, 1.0])
    }

    fn check_controls(&self) -> Result<()> {
        let nets = self.controlnet.len();
        for (name, given, optional) in [
            ("control-image", self.control_image.len(), self.init_image.is_some()),
            ("control-preprocess", self.control_preprocess.len(), true),
            ("control-kind", self.control_kind.len(), true),
            ("control-scale", self.control_scale.len(), true),
            ("control-start", self.control_start.len(), true),
            ("control-end", self.control_end.len(), true),
        ] {
            let problem = match (nets, given) {
                _ if given == nets || (optional && given == 0) => continue,
                (0, _) => "this needs a setting `controlnet`; give one, or leave this out".into(),
                _ => format!(
                    "{given} given for {nets} of the setting `controlnet`; give one for each, in order"
                ),
            };
            return Err(Error::setting(name, problem));
        }
        require_few("controlnet", nets, limits::MOST_CONTROLS)?;
        self.control_scale.iter().try_for_each(|&scale| require_scale("control-scale", scale))?;
        for i in 0..nets {
            let start = *self.control_start.get(i).unwrap_or(&ALL_STEPS[0]);
            let end = *self.control_end.get(i).unwrap_or(&ALL_STEPS[1]);
            require_range("control-start", start, ALL_STEPS)?;
            require_range("control-end", end, ALL_STEPS)?;
            if start >= end {
                let problem = format!("{start} is not before the end, {end}; give less");
                return Err(Error::setting("control-start", problem));
            }
        }
        Ok(())
    }
}
