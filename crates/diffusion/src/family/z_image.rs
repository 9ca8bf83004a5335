//! Z-Image and Z-Image-Turbo (Z-Image Team, 2025): a flow transformer that reads Qwen3.

use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{Architecture, Family, LoneBackbone};
use super::transformer::{FlowModel, Variant, lone, read_config, read_qwen};
use crate::Result;
use crate::model::Autoencoder;
use crate::model::transformer::ZImageConfig;
use crate::sampler::{Flow, Mu};
use crate::text::Reading;

const BASE: Variant = Variant {
    name: "Z-Image",
    side: 1024,
    also_wants: ", with the setting `shift` at 6",
    steps: 50,
    guidance: Guidance::new(Rule::FromPositive, 4.0),
};
const TURBO: Variant = Variant {
    name: "Z-Image-Turbo",
    steps: 8,
    also_wants: ", with the setting `shift` at 3",
    guidance: Guidance::new(Rule::FromPositive, 0.0),
    ..BASE
};
/// The two have the same configs, but for the scheduler's shift: 3 for Turbo, and 6 for the base.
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
        let transformer = read_transformer(index)?;
        let most_tokens = Reading::CHAT.most_tokens.min(transformer.most_tokens());
        let reading = Reading { layers: &[-2], most_tokens, ..Reading::CHAT };
        let scheduler = index.scheduler_config()?;
        let is_turbo = scheduler.positive("shift", 1.0)? <= TURBO_SHIFT;
        let [variant, other] = if is_turbo { [TURBO, BASE] } else { [BASE, TURBO] };
        let assumption = variant.assumed_of_file(index, other);
        FlowModel {
            text: read_qwen(index, &transformer, reading)?,
            transformer,
            vae: Autoencoder::KL,
            flow: Flow::new(scheduler, Mu::BySize),
            variant,
            assumption: assumption.or(Some(variant.assumed("by its scheduler's shift", other))),
            editing: None,
        }
        .finish(index)
    }

    fn read_lone(&self, index: &Index<'_>) -> Result<LoneBackbone> {
        read_transformer(index).map(lone)
    }
}

fn read_transformer(index: &Index<'_>) -> Result<ZImageConfig> {
    ZImageConfig::new(&read_config(index, &["tokenizer"])?)
}
