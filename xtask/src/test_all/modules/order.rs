//! The order of `diffusion`'s top-level modules.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::{Tree, Use};

/// A module may use only those on lower lines.
const LINES: &[&[&str]] = &[
    &["jobs", "installed"],
    &["pipeline"],
    &["family", "upscaler"],
    &["text", "sampler", "metadata"],
    &["model", "memory"],
    &["denoiser"],
    &["runtime"],
    &["request"],
    &["image"],
    &["error"],
    &["device"],
];

/// The crate's root is above them all.
fn line(module: &[String]) -> Option<usize> {
    let Some(top) = module.first() else { return Some(0) };
    Some(1 + LINES.iter().position(|line| line.contains(&top.as_str()))?)
}

pub(super) fn faults(tree: &Tree, uses: &BTreeSet<Use>) -> Vec<String> {
    let unplaced = tree.keys().filter(|module| module.len() == 1 && line(module).is_none());
    let unplaced = unplaced.map(|module| format!("`{}` has no line in {}", module[0], file!()));
    let mut upward = BTreeMap::<_, Vec<_>>::new();
    for Use { user, home, item } in uses {
        let is_upward = line(user.module).zip(line(home.module)).is_some_and(|(a, b)| b <= a);
        if is_upward && user.module.first() != home.module.first() {
            let top = home.module.first().map_or("crate", String::as_str);
            upward.entry((user.file, top)).or_default().push(item.as_str());
        }
    }
    let upward = upward.into_iter().map(|((file, top), items)| {
        format!("{} uses `{top}`, which is not below it: {}", file.display(), items.join(", "))
    });
    unplaced.chain(upward).collect()
}
