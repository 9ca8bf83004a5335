//! Tells from a file's tensors what it is.

use crate::contents::Contents;
use crate::lora_keys::{self, Role};
use crate::{Kind, Tensors, embedding_keys, single, stable_diffusion, transformer, upscaler};

/// Words in the tensor names of families whose single files are not read, with dots or with underscores.
const OTHER_FAMILIES: [(&str, &str); 5] = [
    ("double_blocks", "FLUX"),
    ("single_blocks", "FLUX"),
    ("single_transformer_blocks", "FLUX"),
    ("joint_blocks", "Stable Diffusion 3"),
    ("add_k_proj", "a transformer such as Qwen-Image or Stable Diffusion 3"),
];

/// Words in the tensor names of other add-ons, some of which resemble those that load.
const OTHER_FILES: [(&str, &str); 6] = [
    ("lora_controlnet", "a Control-LoRA"),
    ("control_add_embedding", "a union ControlNet"),
    ("lllite_", "a ControlNet-LLLite"),
    ("ip_adapter.", "an IP-Adapter"),
    ("adapter.body.", "a T2I-Adapter"),
    ("motion_modules.", "a motion module"),
];

fn named_in(tensors: &Tensors, words: &[(&str, &'static str)]) -> Option<&'static str> {
    let occurs = |word| tensors.names().any(|name| name.contains(word));
    words.iter().find(|(word, _)| occurs(word)).map(|(_, meaning)| *meaning)
}

pub(crate) fn contents(tensors: &Tensors) -> Contents {
    let other_model = || {
        let family = named_in(tensors, &OTHER_FAMILIES)?;
        Some(Contents::new(Kind::Other, Some(family)).with_noun("a model"))
    };
    // A checkpoint comes first, because merging leaves all sorts of tensors in one.
    single::recognise_checkpoint(tensors)
        .or_else(|| named_in(tensors, &OTHER_FILES).map(Contents::other))
        .or_else(|| single::recognise_controlnet(tensors))
        .or_else(|| lora(tensors))
        .or_else(|| single::recognise_transformer(tensors))
        .or_else(other_model)
        .or_else(|| single::recognise_part(tensors))
        .or_else(|| upscaler::recognise(tensors))
        .or_else(|| embedding(tensors))
        .unwrap_or(Contents::other("a file of unknown tensors"))
}

/// A guess at the family that a LoRA was trained for. It is used in messages only.
pub(crate) fn lora_family(tensors: &Tensors) -> Option<&'static str> {
    (transformer::lora_family(tensors).or_else(|| named_in(tensors, &OTHER_FAMILIES)))
        .or_else(|| stable_diffusion::lora_family(tensors))
}

fn lora(tensors: &Tensors) -> Option<Contents> {
    let is_lora_name = |name| {
        lora_keys::has_lora_prefix(name)
            || lora_keys::parse(name).is_some_and(|name| name.role != Role::Alpha)
    };
    tensors.names().any(is_lora_name).then(|| Contents::new(Kind::Lora, lora_family(tensors)))
}

fn embedding(tensors: &Tensors) -> Option<Contents> {
    let widths = Vec::from_iter(embedding_keys::find(tensors)?.into_iter().map(|(_, width)| width));
    Some(Contents::new(Kind::Embedding, stable_diffusion::embedding_family(&widths)))
}
