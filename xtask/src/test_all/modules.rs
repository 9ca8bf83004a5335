//! Checks that no files form a circle, and that `diffusion` keeps the order of its modules.
//!
//! A file uses another when it imports or writes a path to one of that file's items. Method calls
//! are not followed, because that takes the types.

mod circles;
mod families;
mod order;
mod parse;
mod paths;
mod resolve;
#[cfg(test)]
mod tests;
mod tree;

use std::fs;
use std::path::Path;

use super::step::Checked;
use crate::{cargo, output};

/// The crate whose modules have an order.
const ORDERED: &str = "inkwash_diffusion";

pub(super) fn check() -> Checked {
    let metadata = cargo::metadata()?;
    let workspace = Path::new(metadata["workspace_root"].as_str().unwrap_or_default());
    let read = |file: &Path| fs::read_to_string(workspace.join(file)).ok();
    let packages = cargo::list(&metadata["packages"]).iter();
    let targets = packages.flat_map(|package| cargo::list(&package["targets"]));
    let (mut faults, mut modules) = (Vec::new(), 0);
    for target in targets.filter(|target| target["kind"][0] != "test") {
        let root = Path::new(target["src_path"].as_str().unwrap_or_default());
        let tree = parse::tree(root.strip_prefix(workspace).unwrap_or(root), &read)?;
        let uses = resolve::uses(&tree);
        faults.extend(circles::faults(&uses));
        if target["name"] == ORDERED {
            faults.extend(order::faults(&tree, &uses));
            faults.extend(families::faults(&tree, &uses));
        }
        modules += tree.len();
    }
    faults.iter().for_each(|fault| output::say(fault));
    match faults.len() {
        0 => Ok(format!("{modules} modules")),
        count => Err(format!("{count} faults, listed above; the rules are in {}", file!()).into()),
    }
}
