//! FLUX.2 klein (Black Forest Labs, 2026): a flow transformer that reads Qwen3, and edits.

use super::editing::{Editing, Given};
use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{Architecture, Family, LoneBackbone};
use super::transformer::{FlowModel, Variant, lone, read_config, read_qwen};
use crate::Result;
use crate::model::Autoencoder;
use crate::model::transformer::Flux2Config;
use crate::sampler::{Flow, Mu};
use crate::text::{Padding, Reading};

const BASE: Variant = Variant {
    name: "FLUX.2 klein base",
    side: 1024,
    also_wants: "",
    steps: 50,
    guidance: Guidance::new(Rule::FromNegative, 4.0),
};
const DISTILLED: Variant = Variant {
    name: "the distilled klein",
    steps: 4,
    guidance: Guidance::new(Rule::Fixed, 1.0),
    ..BASE
};
const READING: Reading<'_> = Reading {
    template: "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n",
    layers: &[9, 18, 27],
    padding: Padding::Full,
    ..Reading::CHAT
};

pub(super) struct Flux2;

impl Family for Flux2 {
    fn name(&self) -> &'static str {
        "FLUX.2 klein"
    }

    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(index.class("transformer") == Some("Flux2Transformer2DModel"))
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        let transformer = read_transformer(index)?;
        let model = FlowModel {
            text: read_qwen(index, &transformer, READING)?,
            transformer,
            vae: Autoencoder::FLUX2,
            flow: Flow::new(index.scheduler_config()?, Mu::Empirical),
            variant: if index.config.get("is_distilled", false)? { DISTILLED } else { BASE },
            assumption: BASE.assumed_of_file(index, DISTILLED),
            editing: Some(Editing { place: Given::cropped, follows_last: false }),
        };
        model.finish(index)
    }

    fn read_lone(&self, index: &Index<'_>) -> Result<LoneBackbone> {
        Ok(LoneBackbone { edits: true, ..lone(read_transformer(index)?) })
    }
}

fn read_transformer(index: &Index<'_>) -> Result<Flux2Config> {
    // Its transformer has the same config, and was trained with references that never see the noise.
    if index.config.get("_class_name", String::new())? == "Flux2KleinKVPipeline" {
        return Err(index.config.unsupported("_class_name", "use the klein without KV"));
    }
    Flux2Config::new(&read_config(index, &["tokenizer"])?)
}
