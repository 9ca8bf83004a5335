//! What a picture lists that no setting stands for.

use inkwash_weights::excerpt;
use serde_json::Value;

use super::reader::{Reader, listed};
use crate::metadata::settings::OTHER_NODES;

pub(super) fn warn(reader: &mut Reader<'_>) {
    if let Some(nodes) = reader.take(OTHER_NODES, Some) {
        let nodes = listed(nodes.split(", ").map(excerpt));
        reader
            .warnings
            .push(format!("these nodes of the picture's graph are not honoured: {nodes}"));
    }
    let has_model = reader.settings.get("Model").is_some();
    let resources =
        reader.take("Civitai resources", |list| serde_json::from_str::<Vec<Value>>(list).ok());
    let unnamed = resources.iter().flatten().filter(|it| !(has_model && kind(it) == "checkpoint"));
    let unnamed = listed(unnamed.map(described));
    if !unnamed.is_empty() {
        reader.warnings.push(format!(
            "the picture's Civitai resources name no files, so these are left out unless the prompt \
             or a setting gives them: {unnamed}"
        ));
    }
}

/// Later lists have it only inside a name such as `urn:air:sdxl:lora:civitai:1@2`.
fn kind(resource: &Value) -> String {
    let in_name = || resource["air"].as_str()?.split(':').nth(3);
    resource["type"].as_str().or_else(in_name).unwrap_or("resource").to_lowercase()
}

fn described(resource: &Value) -> String {
    let kind = match kind(resource).as_str() {
        "lora" => "LoRA".into(),
        "embed" => "embedding".into(),
        other => other.to_owned(),
    };
    let labels = [
        ("modelName", ""),
        ("modelVersionName", ""),
        ("modelVersionId", "version "),
        ("air", ""),
        ("weight", "at "),
    ];
    let facts =
        labels.iter().filter_map(|(key, label)| Some(format!(" {label}{}", resource.get(key)?)));
    excerpt(&(kind + &String::from_iter(facts)))
}
