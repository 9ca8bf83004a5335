//! An item in rustdoc's JSON.

use serde_json::Value;

use crate::cargo::list;

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    /// The description of its whole crate.
    pub(super) library: &'a Value,
    pub(super) json: &'a Value,
}

/// The kind of the item that a crate knows by `id`, and the path of its definition. That path may
/// be private, and is the same in every crate that uses the item.
pub(super) fn definition(library: &Value, id: &Value) -> Option<String> {
    let entry = library["paths"].get(id.to_string())?;
    let path = Vec::from_iter(list(&entry["path"]).iter().filter_map(Value::as_str));
    Some(format!("{} {}", entry["kind"].as_str()?, path.join("::")))
}

impl<'a> Item<'a> {
    pub(super) fn of(library: &'a Value, id: &Value) -> Option<Self> {
        Some(Self { library, json: library["index"].get(id.to_string())? })
    }

    /// The items with these ids, less those that are private or hidden.
    pub(super) fn all(self, ids: &'a Value) -> impl Iterator<Item = Self> {
        list(ids).iter().filter_map(move |id| Self::of(self.library, id))
    }

    pub(super) fn name(self) -> &'a str {
        self.json["name"].as_str().unwrap_or_default()
    }

    pub(super) fn kind(self) -> &'a str {
        self.json["inner"].as_object().and_then(|inner| inner.keys().next()).map_or("", |kind| kind)
    }

    /// What is particular to its kind.
    pub(super) fn inner(self) -> &'a Value {
        &self.json["inner"][self.kind()]
    }

    pub(super) fn definition(self) -> Option<String> {
        definition(self.library, &self.json["id"])
    }

    pub(super) fn attributes(self) -> &'a [Value] {
        list(&self.json["attrs"])
    }

    pub(super) fn is_exhaustive(self) -> bool {
        self.attributes().iter().all(|attribute| attribute != "non_exhaustive")
    }
}
