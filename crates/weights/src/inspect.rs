//! The deprecated `inspect`. No other file of this crate knows the command's flags.

use std::path::Path;

use serde_json::Value;

use crate::stable_diffusion::Family;
use crate::{Kind, Model, Result, excerpt};

const PARTS: [&str; 4] = ["unet", "text_encoder", "text_encoder_2", "vae"];

/// [`Model::facts`] of a path, with the flag of `inkwash generate` that takes it, and with a Stable
/// Diffusion checkpoint's family, inpainting and prediction. Of a checkpoint's parts it lists only
/// Stable Diffusion's.
///
/// It loads no weights and never uses the network. Text from the file has no control codes.
#[deprecated(note = "use `Model::facts` and `Model::kind`, which hold for every family")]
pub fn inspect(path: impl AsRef<Path>) -> Result<Vec<(String, String)>> {
    let model = Model::from_path(path)?;
    let mut facts = model.facts_of_parts(|part| PARTS.contains(&part))?;
    let kind = model.kind()?.unwrap_or(Kind::Other);
    let mut added = vec![("flag", flag(kind).to_owned())];
    if kind == Kind::Checkpoint {
        added.extend(checkpoint_facts(&model)?);
    }
    facts.splice(1..1, added.into_iter().map(|(label, text)| (label.to_owned(), text)));
    Ok(facts)
}

fn flag(kind: Kind) -> &'static str {
    match kind {
        Kind::Checkpoint => "--model",
        Kind::Vae => "--vae",
        Kind::ControlNet => "--controlnet",
        Kind::Lora => "--lora",
        Kind::Embedding => "--embedding",
        Kind::TextEncoder => "--text-encoder",
        Kind::Tokenizer => "--tokenizer",
        Kind::Upscaler => "--upscaler",
        Kind::Other => "none takes it",
    }
}

fn checkpoint_facts(model: &Model) -> Result<[(&'static str, String); 3]> {
    let read = |part, file| -> Result<Value> {
        model.optional_config(part, file)?.map_or(Ok(Value::Null), |config| config.parse())
    };
    let (index, unet) = (read("", "model_index.json")?, read("unet", "config.json")?);
    let width = unet["cross_attention_dim"].as_u64().and_then(|width| width.try_into().ok());
    let family = match index["text_encoder_2"][1].is_string() {
        true if !unet.is_null() => Some(Family::Sdxl),
        _ => width.and_then(Family::of_width),
    };
    let class = index["_class_name"].as_str().map_or("unknown".into(), excerpt);
    let scheduler = read("scheduler", "scheduler_config.json")?;
    let prediction = match model.prediction_note() {
        Some(note) if model.prediction_is_guessed() => {
            format!("{note}, and --prediction overrides that")
        }
        Some(note) => note.to_owned(),
        None => excerpt(scheduler["prediction_type"].as_str().unwrap_or("epsilon")),
    };
    Ok([
        ("family", family.map_or(class, |family| family.name().into())),
        ("inpainting", if unet["in_channels"] == 9 { "yes" } else { "no" }.into()),
        ("prediction", prediction),
    ])
}
