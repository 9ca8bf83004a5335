//! Z-Image and Z-Image-Turbo (Z-Image Team, 2025): a flow transformer that reads Qwen3.

use inkwash_ops::Graph;
use inkwash_weights::LoraTarget;

use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{
    Architecture, Assumption, Backbone, Call, Defaults, Family, LatentFormat, Part, ValueRange,
};
use crate::Result;
use crate::denoiser::{Embedder, TIMESTEP};
use crate::model::z_image::{self, PATCH, TIMESTEP_EMBEDDING, ZImageConfig};
use crate::request::limits::require_range;
use crate::sampler::{Flow, Mu, NoiseSchedule};
use crate::text::{QwenEncoder, Reading};

const SIDE: usize = 1024;
/// Of a prompt with its chat markers. diffusers cuts a longer one off.
const MOST_TOKENS: usize = 512;
/// The two models have the same configs, but for the scheduler's shift: 3 for Turbo, and 6 for the base.
const TURBO_SHIFT: f32 = 3.0;

pub(super) struct ZImage;

impl Family for ZImage {
    fn name(&self) -> &'static str {
        "Z-Image"
    }

    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(index.class("transformer") == Some("ZImageTransformer2DModel"))
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        index.refuse_parts_besides(&["text_encoder", "tokenizer", "transformer", "vae"])?;
        let config = ZImageConfig::new(&index.part_config("transformer")?)?;
        let most_tokens = MOST_TOKENS.min(config.most_tokens());
        let reading = Reading { layers: &[-2], most_tokens, ..Reading::CHAT };
        let encoder = QwenEncoder::new(index.model, reading)?;
        encoder.require_width(config.context_width, "cap_feat_dim")?;
        let (vae, vae_file) = index.vae(config.latent_channels)?;
        let vae_part = Part {
            range: ValueRange::f32_if(vae_file.get("force_upcast", false)?),
            ..Part::new("vae", vae.clone())
        };
        let scheduler = index.scheduler_config()?;
        let is_turbo = scheduler.positive("shift", 1.0)? <= TURBO_SHIFT;
        let (variant, steps, scale) =
            if is_turbo { ("Z-Image-Turbo", 8, 0.0) } else { ("Z-Image", 50, 4.0) };
        let assumption = Assumption {
            applies: |request| request.steps.is_none() || request.guidance.is_none(),
            note: format!(
                "by its scheduler's shift the model is taken to be {variant}, whose defaults are \
                 {steps} steps and a guidance of {scale}"
            ),
        };
        let text_part = Part {
            range: ValueRange::BeyondF16,
            lora_names: |tensors| LoraTarget::text_encoder(tensors),
            ..Part::new("text_encoder", encoder.config.clone())
        };
        let scale_factor = vae.scale_factor();
        Ok(Architecture {
            backbone_part: Part {
                range: ValueRange::BeyondF16,
                lora_names: |tensors| LoraTarget::transformer(tensors),
                ..Part::new("transformer", config.clone())
            },
            text: Some((Box::new(encoder), vec![text_part])),
            vae: Some((vae, vae_part)),
            latent: LatentFormat { channels: config.latent_channels, scale_factor, patch: PATCH },
            schedule: NoiseSchedule::Flow(Flow::new(scheduler, Mu::BySize)),
            guidance: Guidance { rule: Rule::FromPositive, scale },
            defaults: Defaults {
                size: Some([SIDE; 2]),
                steps: Some(steps),
                assumptions: vec![assumption],
            },
            backbone: Box::new(Transformer { config, scale_factor }),
        })
    }
}

struct Transformer {
    config: ZImageConfig,
    scale_factor: usize,
}

impl Backbone for Transformer {
    fn noun(&self) -> &'static str {
        "the transformer"
    }

    fn step_graph(&self, Call { pictures, height, width, tokens, .. }: Call<'_>) -> Result<Graph> {
        let [_, rows, columns] = self.config.positions;
        let token = PATCH * self.scale_factor;
        require_range("width", width * self.scale_factor, [token, columns * token])?;
        require_range("height", height * self.scale_factor, [token, rows * token])?;
        z_image::step_graph(&self.config, [pictures, height, width], tokens)
    }

    fn text_graph(&self, call: Call<'_>, _: &Graph) -> Result<Graph> {
        z_image::caption_graph(&self.config, call.tokens)
    }

    fn embedders(&self) -> Vec<Embedder> {
        let scale = self.config.time_scale;
        // The network's time runs from 0 at pure noise to 1 at the clean picture.
        let embed =
            move |timestep: f32| TIMESTEP_EMBEDDING.embed((1000.0 - timestep) / 1000.0 * scale);
        vec![Embedder::new(TIMESTEP, &[], TIMESTEP_EMBEDDING.width, embed)]
    }
}
