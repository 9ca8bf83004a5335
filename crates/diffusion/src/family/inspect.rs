//! Says what a file or a folder is, from its headers and configs.

use std::path::Path;

use inkwash_weights::{Kind, Model, excerpt};

use super::index::Index;
use super::list::recognise;
use crate::Result;
use crate::error::setting_for;

/// Facts about a checkpoint, a part of one or an adapter, for people: each a label and a text. The
/// one labelled `setting` names the setting that takes the file, if any does.
///
/// It loads no weights and never uses the network. Text from the file has no control codes.
pub fn inspect(path: impl AsRef<Path>) -> Result<Vec<(String, String)>> {
    let model = Model::from_path(path)?;
    let (mut facts, kind) = (model.facts()?, model.kind()?);
    let mut more = Vec::from_iter(kind.and_then(setting_for).map(|name| ("setting", name.into())));
    if kind == Some(Kind::Checkpoint) {
        let index = Index::read(&model, None)?;
        match recognise(&index)? {
            Some(family) => more.extend(family.facts(&index)?),
            None => {
                let class = index.config.raw("_class_name").and_then(|class| class.as_str());
                more.push(("family", class.map_or("unknown".into(), excerpt)));
            }
        }
    }
    // The kind stays first.
    facts.splice(1..1, more.into_iter().map(|(label, text)| (label.into(), text)));
    Ok(facts)
}
