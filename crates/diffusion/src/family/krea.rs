//! Krea 2 and its Turbo (Krea, 2026): a flow transformer that reads twelve of Qwen3-VL's layers.

use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{Architecture, Family};
use super::transformer::{FlowModel, Variant, read_config, read_qwen};
use crate::Result;
use crate::model::Autoencoder;
use crate::model::transformer::{KreaConfig, Transformer};
use crate::sampler::{Flow, Mu};
use crate::text::Reading;

const BASE: Variant = Variant {
    name: "Krea 2",
    side: 1024,
    also_wants: "",
    steps: 28,
    guidance: Guidance::new(Rule::FromPositive, 4.5),
};
const TURBO: Variant = Variant {
    name: "Krea 2 Turbo",
    steps: 8,
    also_wants: ", with the setting `shift` at 3.158",
    guidance: Guidance::new(Rule::FromPositive, 0.0),
    ..BASE
};
/// The logarithm of the shift that Turbo was distilled at, whatever the size.
const TURBO_MU: f64 = 1.15;

pub(super) struct Krea;

impl Family for Krea {
    fn name(&self) -> &'static str {
        "Krea 2"
    }

    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(index.class("transformer") == Some("Krea2Transformer2DModel"))
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        let transformer = KreaConfig::new(&read_config(index, &["tokenizer"])?)?;
        index.config.require("patch_size", KreaConfig::PATCH)?;
        let key = "text_encoder_select_layers";
        let layers =
            index.config.optional(key)?.unwrap_or_else(|| Vec::from_iter((2..36).step_by(3)));
        if layers.len() != transformer.text_layers {
            return Err(index.config.invalid(key, "as many as the transformer's num_text_layers"));
        }
        let (variant, mu) = match index.config.get("is_distilled", false)? {
            true => (TURBO, Mu::Fixed(TURBO_MU)),
            false => (BASE, Mu::BySize),
        };
        FlowModel {
            text: read_qwen(
                index,
                &transformer,
                Reading { layers: &layers, ..Reading::DESCRIBING },
            )?,
            transformer,
            vae: Autoencoder::QWEN_IMAGE,
            flow: Flow::new(index.scheduler_config()?, mu),
            variant,
            assumption: BASE.assumed_of_file(index, TURBO),
            editing: None,
        }
        .finish(index)
    }
}
