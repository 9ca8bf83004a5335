//! Qwen-Image (Wu et al., 2025): a flow transformer that reads Qwen2.5-VL.

use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{Architecture, Family};
use super::transformer::{FlowModel, Variant, read_config, read_qwen};
use crate::Result;
use crate::model::Autoencoder;
use crate::model::transformer::QwenImageConfig;
use crate::sampler::{Flow, Mu};
use crate::text::Reading;

const BASE: Variant = Variant {
    name: "Qwen-Image",
    side: 1328,
    also_wants: "",
    steps: 50,
    guidance: Guidance::new(Rule::KeepingNorm, 4.0).needing_negative(),
};
const READING: Reading<'_> = Reading { most_tokens: 1024, ..Reading::DESCRIBING };

pub(super) struct QwenImage;

impl Family for QwenImage {
    fn name(&self) -> &'static str {
        "Qwen-Image"
    }

    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(index.class("transformer") == Some("QwenImageTransformer2DModel"))
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        let transformer = QwenImageConfig::new(&read_config(index, &["tokenizer"])?)?;
        let model = FlowModel {
            text: read_qwen(index, &transformer, READING)?,
            transformer,
            vae: Autoencoder::QWEN_IMAGE,
            flow: Flow::new(index.scheduler_config()?, Mu::BySize),
            variant: BASE,
            assumption: None,
            editing: None,
        };
        let mut architecture = model.finish(index)?;
        architecture.defaults.negative_prompt = Some(" ");
        Ok(architecture)
    }
}
