//! Finds what gives 8-bit weights their meaning: scales, and ComfyUI's notes on each layer.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::entry::{Entry, Scaling, under};
use crate::{excerpt, names};

const MOST_SIBLINGS: usize = 16;
const MOST_NOTE_BYTES: usize = 4096;
const FORMATS: [&str; 3] = ["float8_e4m3fn", "float8_e5m2", "int8_tensorwise"];

/// A layer's `comfy_quant` tensor, or its entry in the header's `_quantization_metadata`.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Note {
    format: Option<String>,
    convrot: bool,
    convrot_groupsize: Option<usize>,
}

#[derive(Default, Deserialize)]
struct Notes {
    layers: BTreeMap<String, Note>,
}

/// Sets each weight's scaling. `read` gives a tensor's bytes.
pub(crate) fn attach<'a>(
    entries: &mut BTreeMap<String, Entry>,
    metadata: Option<&str>,
    read: impl Fn(&Entry) -> &'a [u8],
) {
    let notes = metadata.map_or(Ok(Notes::default()), serde_json::from_str);
    let note = |layer: &str| match entries.get(&format!("{layer}comfy_quant")) {
        Some(note) if note.bytes.len() > MOST_NOTE_BYTES => None,
        Some(note) => serde_json::from_slice(read(note)).ok(),
        None => {
            // The header may name a layer with or without the prefix that its tensors have.
            let (layers, layer) = (&notes.as_ref().ok()?.layers, layer.trim_end_matches('.'));
            let bare = layer.trim_start_matches("model.diffusion_model.");
            Some(layers.get(layer).or(layers.get(bare)).cloned().unwrap_or_default())
        }
    };
    let narrow = entries
        .iter()
        .filter(|(_, entry)| entry.dtype.starts_with("F8") || matches!(&*entry.dtype, "I8" | "U8"));
    let found = narrow.filter_map(|(name, entry)| {
        let layer = name.strip_suffix("weight").unwrap_or(name);
        let siblings = under(entries, layer).take(MOST_SIBLINGS);
        let scales = Vec::from_iter(siblings.filter(|(role, _)| names::is_weight_scale(role)));
        let scaling =
            scaling(entry, &scales, note(layer)).unwrap_or_else(|why| Some(Scaling::Unknown(why)));
        Some((name.clone(), scaling?))
    });
    for (name, scaling) in found.collect::<Vec<_>>() {
        entries.entry(name).and_modify(|entry| entry.scaling = Some(Box::new(scaling)));
    }
}

/// An error says why the weight cannot be read.
fn scaling(
    weight: &Entry,
    scales: &[(&str, &Entry)],
    note: Option<Note>,
) -> Result<Option<Scaling>, String> {
    let note = note.ok_or("the note on its quantisation is damaged")?;
    if let Some(format) = note.format.filter(|format| !FORMATS.contains(&format.as_str())) {
        return Err(format!("it is quantised as {}", excerpt(&format)));
    }
    let rotation = note.convrot.then(|| note.convrot_groupsize.ok_or("its rotation has no size"));
    match scales {
        [] if weight.dtype == "I8" || note.convrot => Err("it is 8-bit with no scale".into()),
        [] => Ok(None),
        [("weight_scale" | "scale_weight", scale)] => {
            Ok(Some(Scaling::Known { scale: (*scale).clone(), rotation: rotation.transpose()? }))
        }
        // Other tools' scales may be inverses, or belong to blocks.
        [.., (role, _)] => Err(format!("it is scaled by `{}`", excerpt(role))),
    }
}
