//! What the families with a flow transformer share.

use inkwash_ops::Graph;
use inkwash_weights::LoraTarget;

use super::editing::Editing;
use super::guidance::Guidance;
use super::index::Index;
use super::interface::{
    Architecture, Assumption, Backbone, Defaults, LatentFormat, LoneBackbone, Part, ValueRange,
};
use crate::Result;
use crate::denoiser::Embedder;
use crate::model::config::Config;
use crate::model::transformer::Transformer;
use crate::model::{Autoencoder, Call, Coverage};
use crate::request::limits::require_range;
use crate::sampler::{Flow, NoiseSchedule};
use crate::text::{QwenEncoder, Reading, TextEncoder};

/// A family's base model or a distilled one, with the settings that its makers recommend.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    pub name: &'static str,
    /// Of a square picture, in pixels.
    pub side: usize,
    pub steps: usize,
    pub guidance: Guidance,
    /// What else it needs if it is taken for the family's other variant. It ends a sentence.
    pub also_wants: &'static str,
}

impl Variant {
    /// For a model that is taken to be this one, and may be the `other`. `why` starts a sentence.
    pub(super) fn assumed(self, why: &str, other: Self) -> Assumption {
        let [own, others] = [self, other].map(|Self { steps, guidance, .. }| {
            format!("{steps} steps and a guidance of {}", guidance.scale)
        });
        Assumption {
            applies: |request| request.steps.is_none() || request.guidance.is_none(),
            note: format!(
                "{why} the model is taken to be {}, whose defaults are {own}; {} wants {others}{}",
                self.name, other.name, other.also_wants
            ),
        }
    }

    /// For separate files, whose tensors are the same in this base model and in the `distilled` one.
    pub(super) fn assumed_of_file(self, index: &Index<'_>, distilled: Self) -> Option<Assumption> {
        let why = "a file does not say whether it is distilled, so";
        index.model.is_file().then(|| self.assumed(why, distilled))
    }
}

/// A model with a flow transformer, as its family describes it.
pub(super) struct FlowModel<T> {
    pub transformer: T,
    pub text: (Box<dyn TextEncoder>, Vec<Part>),
    /// The class of its autoencoder.
    pub vae: &'static str,
    pub flow: Flow,
    pub variant: Variant,
    pub assumption: Option<Assumption>,
    pub editing: Option<Editing>,
}

impl<T: Transformer> FlowModel<T> {
    pub(super) fn finish(self, index: &Index<'_>) -> Result<Architecture> {
        let Self { transformer, text, vae: vae_class, flow, variant, assumption, editing } = self;
        let channels = transformer.latent_channels();
        // Its `force_upcast` is about f16, which no part of these models runs in.
        let (vae, _) = index.vae_of(vae_class, channels)?;
        let vae_part = Part::new("vae", vae.clone());
        let scale_factor = vae.scale_factor();
        Ok(Architecture {
            backbone_part: backbone_part(&transformer),
            text: Some(text),
            latent: LatentFormat {
                channels,
                scale_factor,
                patch: T::PATCH,
                size_multiple: T::PATCH * scale_factor,
                starts_from_mean: vae_class == Autoencoder::FLUX2,
            },
            vae: Some((vae, vae_part)),
            guidance: variant.guidance,
            defaults: Defaults {
                size: Some([variant.side; 2]),
                steps: Some(flow.sigmas.as_ref().map_or(variant.steps, Vec::len)),
                negative_prompt: None,
                assumptions: Vec::from_iter(assumption),
            },
            schedule: NoiseSchedule::Flow(flow),
            editing,
            backbone: Box::new(TransformerBackbone { transformer, scale_factor }),
        })
    }
}

fn backbone_part(transformer: &impl Transformer) -> Part {
    Part {
        range: ValueRange::BeyondF16,
        lora_names: |tensors| LoraTarget::transformer(tensors),
        ..Part::new("transformer", transformer.clone())
    }
}

/// With no VAE, its sizes are counted in latents.
pub(super) fn lone<T: Transformer>(transformer: T) -> LoneBackbone {
    let part = backbone_part(&transformer);
    let backbone = Box::new(TransformerBackbone { transformer, scale_factor: 1 });
    LoneBackbone { backbone, part, patch: T::PATCH, schedule: None, edits: false }
}

/// The transformer's config. `parts` are those that the family has besides that, a text encoder and
/// a VAE.
pub(super) fn read_config(index: &Index<'_>, parts: &[&str]) -> Result<Config> {
    index.refuse_parts_besides(&[parts, &["text_encoder", "transformer", "vae"]].concat())?;
    let config = index.part_config("transformer")?;
    config.require("_class_name", index.class("transformer"))?;
    config.require_off(&["quantization_config"])?;
    Ok(config)
}

/// A Qwen language model, whose encoding has to fill the `transformer`'s input.
pub(super) fn read_qwen(
    index: &Index<'_>,
    transformer: &impl Transformer,
    reading: Reading<'_>,
) -> Result<(Box<dyn TextEncoder>, Vec<Part>)> {
    let encoder = QwenEncoder::new(index.model, reading)?;
    encoder.require_width(transformer.context_width())?;
    let part = text_part("text_encoder", encoder.config.clone());
    Ok((Box::new(encoder), vec![part]))
}

/// Trained language models have a few values past the range of f16.
pub(super) fn text_part(name: &'static str, config: impl Coverage + Send + Sync + 'static) -> Part {
    Part {
        range: ValueRange::BeyondF16,
        lora_names: |tensors| LoraTarget::text_encoder(tensors),
        ..Part::new(name, config)
    }
}

struct TransformerBackbone<T> {
    transformer: T,
    scale_factor: usize,
}

impl<T: Transformer> Backbone for TransformerBackbone<T> {
    fn noun(&self) -> &'static str {
        "the transformer"
    }

    fn step_graph(&self, call: Call<'_>) -> Result<Graph> {
        if let Some([rows, columns]) = self.transformer.largest_grid() {
            let token = T::PATCH * self.scale_factor;
            require_range("width", call.width * self.scale_factor, [token, columns * token])?;
            require_range("height", call.height * self.scale_factor, [token, rows * token])?;
        }
        self.transformer.step_graph(call)
    }

    fn condition_graph(&self, call: Call<'_>, _: &Graph) -> Result<Graph> {
        self.transformer.condition_graph(call)
    }

    fn embedders(&self) -> Vec<Embedder> {
        self.transformer.embedders()
    }

    /// The example of diffusers' first-block cache, which measures the same change.
    fn default_step_cache(&self) -> f32 {
        0.2
    }

    fn is_flow_map(&self) -> bool {
        self.transformer.is_flow_map()
    }
}
