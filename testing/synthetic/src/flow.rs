//! The flow transformers' folders, written from the data in `flow/`.
//!
//! `models.json` has each model's index, in which a part is a name from `parts.json`. That has the
//! part's config, and `tensors.txt` has its weights.

use std::io;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::folder::{merge, write_json};
use crate::safetensors::{self, Encoding};
use crate::{adapters, listing, qwen_tokenizer, t5_tokenizer};

const MODELS: &str = include_str!("../flow/models.json");
const PARTS: &str = include_str!("../flow/parts.json");

/// A model of FLUX.1, 2 or 3, Qwen-Image 1 or 2.1, or Krea 2. Its weights are bf16. All are small
/// but `klein-4b`, which has the published size apart from its vocabulary: 15 GB.
#[derive(Clone, Debug)]
pub struct FlowModel(Map<String, Value>);

impl FlowModel {
    /// What [`Self::named`] knows.
    pub fn names() -> Vec<String> {
        table(MODELS).into_iter().map(|(name, _)| name).collect()
    }

    /// Such as `klein` or `qwen-image-21-turbo`.
    pub fn named(name: &str) -> Option<Self> {
        table(MODELS).get(name)?.as_object().cloned().map(Self)
    }

    /// Writes the model into `folder`, which is made if need be.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        let (parts, mut index) = (table(PARTS), self.0.clone());
        let is_modular = index.contains_key("_blocks_class_name");
        for (part, entry) in &mut index {
            let Some((name, config)) = entry.as_str().and_then(|name| parts.get_key_value(name))
            else {
                continue;
            };
            // FLUX 3 keeps its tokenizer beside the text encoder.
            let subfolder = if is_modular && part == "tokenizer" { "text_encoder" } else { part };
            let class = write_part(&folder.join(subfolder), name, config.clone())?;
            let source = json!({
                "pretrained_model_name_or_path": folder, "subfolder": subfolder, "type_hint": class,
            });
            *entry = if is_modular { json!([class[0], class[1], source]) } else { class };
        }
        let file = if is_modular { "modular_model_index.json" } else { "model_index.json" };
        // Last, so that a folder with an index is whole.
        write_json(folder, file, &index.into())
    }

    /// Writes the LoRAs `ink.safetensors` and `wash.safetensors` into `folder`.
    pub fn write_extras(&self, folder: &Path) -> io::Result<()> {
        let transformer = self.0["transformer"].as_str().unwrap_or_default();
        adapters::write_transformer_loras(folder, &listing::weights(transformer))
    }
}

fn table(text: &str) -> Map<String, Value> {
    serde_json::from_str(text).expect("the files of flow/ hold JSON objects")
}

/// Returns its library and class, as the index has them.
fn write_part(folder: &Path, name: &str, mut config: Value) -> io::Result<Value> {
    if config.get("vision_config").is_some() {
        merge(&mut config, qwen_tokenizer::vision_ids());
    }
    let write_network = |file: &str| {
        write_json(folder, "config.json", &config)?;
        safetensors::write(&folder.join(file), &listing::weights(name), Encoding::Bf16)
    };
    if let Some(class) = config["_class_name"].as_str() {
        match class.ends_with("Scheduler") {
            true => write_json(folder, "scheduler_config.json", &config)?,
            false => write_network("diffusion_pytorch_model.safetensors")?,
        }
        return Ok(json!(["diffusers", class]));
    }
    let class = ["tokenizer_class", "processor_class"].iter().find_map(|key| config[key].as_str());
    match class {
        None => write_network("model.safetensors")?,
        Some("Qwen2Tokenizer") => qwen_tokenizer::write(folder)?,
        Some("Qwen3VLProcessor") => qwen_tokenizer::write_processor(folder, &config)?,
        Some("T5Tokenizer") => t5_tokenizer::write(folder, &config)?,
        Some(_) => write_json(folder, "tokenizer_config.json", &config)?,
    }
    Ok(json!(["transformers", class.or(config["architectures"][0].as_str())]))
}
