//! The list of families, and how they are told apart.

use super::family::Family;
use super::{flux, flux2, flux3, krea, qwen_image, qwen_image21, z_image};
use crate::Tensors;
use crate::lora_keys::{self, Role, Side, Slot};

const FAMILIES: [&Family; 7] = [
    &z_image::FAMILY,
    &flux3::FAMILY,
    &flux2::FAMILY,
    &flux::FAMILY,
    &qwen_image::FAMILY,
    &qwen_image21::FAMILY,
    &krea::FAMILY,
];

/// The family of the transformer whose tensors' names start with `prefix`.
pub(crate) fn family_of(tensors: &Tensors, prefix: &str) -> Option<&'static Family> {
    let has = |mark: &&str| tensors.shape(&format!("{prefix}{mark}")).is_some();
    FAMILIES.into_iter().find(|family| family.marks.iter().any(has))
}

/// A guess at the family that a LoRA was trained for.
pub(crate) fn lora_family(tensors: &Tensors) -> Option<&'static str> {
    let keys =
        Vec::from_iter(tensors.names().filter_map(|name| Some((name, lora_keys::parse(name)?))));
    let occurs = |word: &&str| keys.iter().any(|(_, parsed)| parsed.layer.contains(word));
    let by_words = FAMILIES.into_iter().find(|family| family.lora_words.iter().any(occurs));
    // The makers of FLUX.1 and FLUX.2 use the same names, but the MLPs differ in width.
    let by_width = || {
        let axis = |side, axis| {
            let mut factors =
                keys.iter().filter(|(_, key)| key.role == Role::Factor(Slot::Sum, side));
            tensors.axis(factors.find(|(_, key)| key.layer.ends_with("_linear2"))?.0, axis)
        };
        match axis(Side::Down, 1)?.checked_div(axis(Side::Up, 0)?)? {
            4 => Some(&flux2::FAMILY),
            5 => Some(&flux::FAMILY),
            _ => None,
        }
    };
    by_words.or_else(by_width).map(|family| family.name)
}
