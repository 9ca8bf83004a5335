//! Qwen-Image 2.1 and its Turbo (Qwen Team, 2026): a flow transformer that paints with alpha, and
//! edits. Its text encoder, Qwen3-VL, sees the references too.

use super::editing::{Editing, Given};
use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{Architecture, Family};
use super::transformer::{FlowModel, Variant, read_config, read_qwen};
use crate::Result;
use crate::model::Autoencoder;
use crate::model::transformer::QwenImage2Config;
use crate::sampler::{Flow, Mu};
use crate::text::{Dropped, Reading};

const BASE: Variant = Variant {
    name: "Qwen-Image 2.1",
    side: 1024,
    also_wants: "",
    steps: 40,
    guidance: Guidance::new(Rule::FromNegative, 1.0).needing_negative(),
};
/// Its folder lists its noise levels, and that list is what tells it from the base model.
const TURBO: Variant = Variant {
    name: "its Turbo",
    steps: 8,
    also_wants: ", with noise levels that only its diffusers folder has",
    ..BASE
};
const READING: Reading<'_> = Reading {
    tokenizer: "processor",
    template: "<|im_start|>system\nComprehend and analyze the provided prompt.<|im_end|>\n\
        <|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n",
    empty_prompt: " ",
    dropped: Dropped::SystemTurn,
    final_norm: false,
    most_tokens: 8192,
    sees_references: true,
    ..Reading::CHAT
};

pub(super) struct QwenImage2;

impl Family for QwenImage2 {
    fn name(&self) -> &'static str {
        "Qwen-Image 2.1"
    }

    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(index.class("transformer") == Some("QwenImage21Transformer2DModel"))
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        let transformer = QwenImage2Config::new(&read_config(index, &["processor"])?)?;
        let flow = Flow::new(index.scheduler_config()?, Mu::BySize);
        let model = FlowModel {
            text: read_qwen(index, &transformer, READING)?,
            transformer,
            vae: Autoencoder::QWEN_IMAGE_21,
            flow: flow.with_sample_sigmas(&index.config)?,
            variant: BASE,
            assumption: BASE.assumed_of_file(index, TURBO),
            editing: Some(Editing { place: Given::stretched, follows_last: true }),
        };
        let mut architecture = model.finish(index)?;
        // One of the text encoder's tokens stands for two latents by two.
        architecture.latent.size_multiple *= 2;
        Ok(architecture)
    }
}
