//! FLUX 3 klein (Black Forest Labs, 2026): a flow transformer that reads Qwen3-VL, and edits.

use super::editing::{Editing, Given};
use super::guidance::{Guidance, Rule};
use super::index::Index;
use super::interface::{Architecture, Assumption, Family};
use super::transformer::{FlowModel, Variant, read_config, read_qwen};
use crate::Result;
use crate::model::Autoencoder;
use crate::model::config::Config;
use crate::model::transformer::{Flux3Config, Transformer};
use crate::sampler::{Flow, Mu};
use crate::text::{Padding, Reading};

const BASE: Variant = Variant {
    name: "FLUX 3 klein base",
    side: 1024,
    also_wants: "",
    steps: 50,
    guidance: Guidance::new(Rule::AtAnyScale, 3.5),
};
const DISTILLED: Variant =
    Variant { name: "FLUX 3 klein", steps: 16, guidance: Guidance::new(Rule::Fixed, 1.0), ..BASE };
const READING: Reading<'_> = Reading {
    tokenizer: "text_encoder",
    layers: &[4, 8, 12, 16, 20, 24, 28, 32],
    padding: Padding::Multiple(80),
    most_tokens: 8192,
    ..Reading::CHAT
};
/// Its folders have no scheduler.
const SHIFT: f32 = 6.93;

pub(super) struct Flux3;

impl Family for Flux3 {
    fn name(&self) -> &'static str {
        "FLUX 3 klein"
    }

    fn recognises(&self, index: &Index<'_>) -> Result<bool> {
        Ok(index.class("transformer") == Some("Flux3Transformer2DModel"))
    }

    fn read(&self, index: &Index<'_>) -> Result<Architecture> {
        let transformer = Flux3Config::new(&read_config(
            index,
            &["prompt_upsampler", "prompt_upsampler_processor", "tokenizer"],
        )?)?;
        let mut scheduler = Config::default();
        scheduler.set("shift", SHIFT);
        let place = |given: Given| if given.may_grow { given.mirrored() } else { given.cropped() };
        FlowModel {
            text: read_qwen(index, &transformer, READING)?,
            vae: Autoencoder::FLUX2,
            flow: Flow::new(scheduler, Mu::BySize),
            variant: if transformer.is_flow_map() { DISTILLED } else { BASE },
            assumption: index.class("prompt_upsampler").map(|_| Assumption {
                applies: |_| true,
                note: "the model's prompt upsampler is not run, so write a long, detailed prompt"
                    .into(),
            }),
            editing: Some(Editing { place, follows_last: false }),
            transformer,
        }
        .finish(index)
    }
}
