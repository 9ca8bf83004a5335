//! FLUX.1 dev and schnell (Black Forest Labs, 2024): a flow transformer that reads T5 and CLIP.

use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{Architecture, Family};
use super::transformer::{FlowModel, Variant, read_config, text_part};
use crate::Result;
use crate::model::Autoencoder;
use crate::model::transformer::{FluxConfig, Transformer};
use crate::sampler::{Flow, Mu};
use crate::text::FluxEncoder;

const DEV: Variant = Variant {
    name: "FLUX.1 dev",
    side: 1024,
    also_wants: "",
    steps: 50,
    guidance: with_true_scale(Rule::Embedded, 3.5),
};
const SCHNELL: Variant = Variant {
    name: "FLUX.1 schnell",
    steps: 4,
    guidance: with_true_scale(Rule::Fixed, 0.0),
    ..DEV
};

const fn with_true_scale(rule: Rule, scale: f32) -> Guidance {
    Guidance { true_scale: Some(1.0), ..Guidance::new(rule, scale).needing_negative() }
}

pub(super) struct Flux;

impl Family for Flux {
    fn name(&self) -> &'static str {
        "FLUX.1"
    }

    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(index.class("transformer") == Some("FluxTransformer2DModel"))
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        let parts = ["text_encoder_2", "tokenizer", "tokenizer_2"];
        let transformer = FluxConfig::new(&read_config(index, &parts)?)?;
        let (variant, tokens) =
            if transformer.embeds_guidance { (DEV, 512) } else { (SCHNELL, 256) };
        let encoder = FluxEncoder::new(index.model, tokens)?;
        encoder.require_widths([transformer.context_width(), transformer.pooled_width])?;
        let parts = vec![
            text_part("text_encoder", encoder.clip.clone()),
            text_part("text_encoder_2", encoder.t5.clone()),
        ];
        FlowModel {
            transformer,
            text: (Box::new(encoder), parts),
            vae: Autoencoder::KL,
            flow: Flow::new(index.scheduler_config()?, Mu::BySize),
            variant,
            assumption: None,
            editing: None,
        }
        .finish(index)
    }
}
