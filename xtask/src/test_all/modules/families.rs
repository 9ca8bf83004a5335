//! Checks that `diffusion`'s pipeline knows no family by name.

use std::collections::BTreeSet;

use super::tree::{Module, Tree, Use};

/// Names of families and of their networks, besides those that `family` itself gives.
const WORDS: &[&str] = &["sd1", "sd15", "sd2", "sdxl", "unet", "zimage", "qwen", "qwen3", "flux"];

pub(super) fn faults(tree: &Tree, uses: &BTreeSet<Use>) -> Vec<String> {
    let is_under = |module: &[String], top: &str| module.first().is_some_and(|name| name == top);
    // A family is a child of `family` that implements the trait.
    let (mut families, mut names) = (BTreeSet::new(), Vec::from_iter(WORDS.iter().copied()));
    for (path, module) in tree.iter().filter(|(path, _)| is_under(path, "family")) {
        for (_, ty) in module.implements.iter().filter(|(name, _)| name == "Family") {
            families.extend(path.get(..2));
            names.extend(path.get(1).into_iter().chain([ty]).map(String::as_str));
        }
    }
    let names = BTreeSet::from_iter(names.into_iter().map(|name| words(name).concat()));

    let fault = |(path, module): (&Vec<String>, &Module)| {
        let named = module.identifiers.iter().filter(|identifier| holds(identifier, &names));
        let used = uses.iter().filter(|one| {
            one.user.module == path && families.iter().any(|it| one.home.module.starts_with(it))
        });
        let found = BTreeSet::from_iter(named.chain(used.map(|one| &one.item)).map(String::as_str));
        let found = Vec::from_iter(found).join(", ");
        (!found.is_empty()).then(|| format!("{} names a family: {found}", module.file.display()))
    };
    tree.iter().filter(|(path, _)| is_under(path, "pipeline")).filter_map(fault).collect()
}

/// Whether some words of an identifier, in a row, spell one of the names.
fn holds(identifier: &str, names: &BTreeSet<String>) -> bool {
    let words = words(identifier);
    (1..=words.len()).any(|count| words.windows(count).any(|run| names.contains(&run.concat())))
}

/// Splits at underscores and before capitals, into lower case.
fn words(identifier: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in identifier.chars() {
        spaced.extend(letter.is_uppercase().then_some('_'));
        spaced.push(letter.to_ascii_lowercase());
    }
    spaced.split('_').filter(|word| !word.is_empty()).map(String::from).collect()
}
