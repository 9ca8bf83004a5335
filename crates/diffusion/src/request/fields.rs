//! The one type that describes a job.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::PictureSource;
use crate::{Precision, Prediction, Preprocess, ReferencePreprocess, Sampler, Schedule, Seamless};

const DEFAULT_STRENGTH: f64 = 0.75;

/// A prompt and its settings. What is not set comes from the model.
///
/// Values are checked when the request is run, before any work.
///
/// With serde it is a map whose keys are the command's long flags. All may be left out, and an
/// unknown one is an error. A picture is a path or a base64 `data:` URL. Paths are read from this
/// machine, so a program that takes requests from strangers has to check them.
///
/// ```
/// let job = r#"{"prompt": "a fox", "sampler": "euler-a", "lora": [{"file": "ink.safetensors"}]}"#;
/// let request: inkwash_diffusion::Request = serde_json::from_str(job)?;
/// request.seed(7).check()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[must_use]
pub struct Request {
    pub(crate) model: Option<PathBuf>,
    pub(crate) text_encoder: Vec<PathBuf>,
    pub(crate) tokenizer: Option<PathBuf>,
    pub(crate) vae: Option<PathBuf>,
    pub(crate) prompt: Option<String>,
    pub(crate) negative_prompt: Option<String>,
    pub(crate) wildcards: bool,
    pub(crate) width: Option<usize>,
    pub(crate) height: Option<usize>,
    pub(crate) steps: Option<usize>,
    pub(crate) guidance: Option<f32>,
    pub(crate) true_guidance: Option<f32>,
    pub(crate) guidance_rescale: Option<f32>,
    pub(crate) sampler: Option<Sampler>,
    pub(crate) schedule: Option<Schedule>,
    pub(crate) shift: Option<f32>,
    pub(crate) prediction: Option<Prediction>,
    pub(crate) clip_skip: Option<usize>,
    pub(crate) step_cache: Option<f32>,
    pub(crate) fast: bool,
    pub(crate) seed: Option<u64>,
    pub(crate) variation_seed: Option<u64>,
    pub(crate) variation_strength: Option<f32>,
    pub(crate) count: Option<usize>,
    pub(crate) batch: Option<usize>,
    pub(crate) lora: Vec<ScaledLora>,
    pub(crate) embedding: Vec<PathBuf>,
    pub(crate) init_image: Option<PictureSource>,
    pub(crate) strength: Option<f64>,
    pub(crate) mask: Option<PictureSource>,
    pub(crate) mask_grow: Option<f32>,
    pub(crate) mask_feather: Option<f32>,
    pub(crate) mask_only: bool,
    pub(crate) mask_padding: Option<usize>,
    pub(crate) mask_invert: bool,
    pub(crate) mask_soft: bool,
    pub(crate) outpaint: Option<[usize; 4]>,
    pub(crate) ink: Option<PictureSource>,
    pub(crate) hires: Option<f64>,
    pub(crate) hires_steps: Option<usize>,
    pub(crate) hires_strength: Option<f64>,
    pub(crate) hires_upscaler: Option<PathBuf>,
    pub(crate) tile: Option<usize>,
    pub(crate) tile_overlap: Option<usize>,
    pub(crate) seamless: Option<Seamless>,
    pub(crate) reference_image: Vec<PictureSource>,
    pub(crate) reference_size: Option<usize>,
    pub(crate) reference_preprocess: Vec<ReferencePreprocess>,
    pub(crate) controlnet: Vec<PathBuf>,
    pub(crate) control_image: Vec<PictureSource>,
    pub(crate) control_preprocess: Vec<Preprocess>,
    pub(crate) control_scale: Vec<f32>,
    pub(crate) control_start: Vec<f64>,
    pub(crate) control_end: Vec<f64>,
    pub(crate) control_sigma: Option<f64>,
    pub(crate) control_k: Option<f64>,
    pub(crate) control_t: Option<f64>,
    pub(crate) control_epsilon: Option<f64>,
    pub(crate) control_factor: Option<f64>,
    pub(crate) control_falloff: Option<f64>,
    pub(crate) control_low: Option<f64>,
    pub(crate) control_high: Option<f64>,
    /// The prompt and the negative prompt before their wildcards were chosen, where they had any.
    #[serde(skip)]
    pub(crate) templates: [Option<String>; 2],
    /// The settings of the picture that this was taken from.
    pub(crate) origin: Option<Vec<(String, String)>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScaledLora {
    pub file: PathBuf,
    #[serde(default = "full_scale")]
    pub scale: f32,
}

fn full_scale() -> f32 {
    1.0
}

impl Request {
    /// Takes from `other` each setting that this request leaves open. A list is taken whole or not
    /// at all.
    pub fn or(self, other: Self) -> Self {
        let has_text = self.prompt.is_some() || self.negative_prompt.is_some();
        Self {
            templates: if has_text { self.templates } else { other.templates },
            model: self.model.or(other.model),
            text_encoder: list_or(self.text_encoder, other.text_encoder),
            tokenizer: self.tokenizer.or(other.tokenizer),
            vae: self.vae.or(other.vae),
            prompt: self.prompt.or(other.prompt),
            negative_prompt: self.negative_prompt.or(other.negative_prompt),
            wildcards: self.wildcards || other.wildcards,
            width: self.width.or(other.width),
            height: self.height.or(other.height),
            steps: self.steps.or(other.steps),
            guidance: self.guidance.or(other.guidance),
            true_guidance: self.true_guidance.or(other.true_guidance),
            guidance_rescale: self.guidance_rescale.or(other.guidance_rescale),
            sampler: self.sampler.or(other.sampler),
            schedule: self.schedule.or(other.schedule),
            shift: self.shift.or(other.shift),
            prediction: self.prediction.or(other.prediction),
            clip_skip: self.clip_skip.or(other.clip_skip),
            step_cache: self.step_cache.or(other.step_cache),
            fast: self.fast || other.fast,
            seed: self.seed.or(other.seed),
            variation_seed: self.variation_seed.or(other.variation_seed),
            variation_strength: self.variation_strength.or(other.variation_strength),
            count: self.count.or(other.count),
            batch: self.batch.or(other.batch),
            lora: list_or(self.lora, other.lora),
            embedding: list_or(self.embedding, other.embedding),
            init_image: self.init_image.or(other.init_image),
            strength: self.strength.or(other.strength),
            mask: self.mask.or(other.mask),
            mask_grow: self.mask_grow.or(other.mask_grow),
            mask_feather: self.mask_feather.or(other.mask_feather),
            mask_only: self.mask_only || other.mask_only,
            mask_padding: self.mask_padding.or(other.mask_padding),
            mask_invert: self.mask_invert || other.mask_invert,
            mask_soft: self.mask_soft || other.mask_soft,
            outpaint: self.outpaint.or(other.outpaint),
            ink: self.ink.or(other.ink),
            hires: self.hires.or(other.hires),
            hires_steps: self.hires_steps.or(other.hires_steps),
            hires_strength: self.hires_strength.or(other.hires_strength),
            hires_upscaler: self.hires_upscaler.or(other.hires_upscaler),
            tile: self.tile.or(other.tile),
            tile_overlap: self.tile_overlap.or(other.tile_overlap),
            seamless: self.seamless.or(other.seamless),
            reference_image: list_or(self.reference_image, other.reference_image),
            reference_size: self.reference_size.or(other.reference_size),
            reference_preprocess: list_or(self.reference_preprocess, other.reference_preprocess),
            controlnet: list_or(self.controlnet, other.controlnet),
            control_image: list_or(self.control_image, other.control_image),
            control_preprocess: list_or(self.control_preprocess, other.control_preprocess),
            control_scale: list_or(self.control_scale, other.control_scale),
            control_start: list_or(self.control_start, other.control_start),
            control_end: list_or(self.control_end, other.control_end),
            control_sigma: self.control_sigma.or(other.control_sigma),
            control_k: self.control_k.or(other.control_k),
            control_t: self.control_t.or(other.control_t),
            control_epsilon: self.control_epsilon.or(other.control_epsilon),
            control_factor: self.control_factor.or(other.control_factor),
            control_falloff: self.control_falloff.or(other.control_falloff),
            control_low: self.control_low.or(other.control_low),
            control_high: self.control_high.or(other.control_high),
            origin: self.origin.or(other.origin),
        }
    }

    /// The name of a setting here that only a model with a text encoder can honour.
    pub fn text_setting(&self) -> Option<&'static str> {
        let given = [
            ("prompt", self.prompt.as_ref().is_some_and(|prompt| !prompt.is_empty())),
            ("negative-prompt", self.negative_prompt.is_some()),
            ("wildcards", self.wildcards),
            ("guidance", self.guidance.is_some()),
            ("true-guidance", self.true_guidance.is_some()),
            ("guidance-rescale", self.guidance_rescale.is_some()),
            ("clip-skip", self.clip_skip.is_some()),
            ("text-encoder", !self.text_encoder.is_empty()),
            ("tokenizer", self.tokenizer.is_some()),
            ("lora", !self.lora.is_empty()),
            ("embedding", !self.embedding.is_empty()),
            ("reference-image", !self.reference_image.is_empty()),
            ("controlnet", !self.controlnet.is_empty()),
        ];
        given.into_iter().find_map(|(name, given)| given.then_some(name))
    }

    /// The precision to open the device with, given the one that is `asked` for. A
    /// [`fast`](Self::fast) request turns `auto` into [`Precision::Fastest`].
    pub fn precision_for(&self, asked: Precision) -> Precision {
        if self.fast && asked == Precision::Auto { Precision::Fastest } else { asked }
    }

    /// `None` if, and only if, there is no init image.
    pub(crate) fn init_strength(&self) -> Option<f64> {
        let default = if self.outpaint.is_some() { 1.0 } else { DEFAULT_STRENGTH };
        self.init_image.as_ref().map(|_| self.strength.unwrap_or(default))
    }
}

fn list_or<T>(own: Vec<T>, other: Vec<T>) -> Vec<T> {
    if own.is_empty() { other } else { own }
}
