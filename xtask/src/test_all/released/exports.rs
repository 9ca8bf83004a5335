//! Every path by which a user can name an item, through re-exports within and between our crates.

use std::collections::BTreeMap;

use serde_json::Value;

use super::item::{Item, definition};

#[derive(Default)]
pub(super) struct Exports<'a> {
    pub(super) items: Vec<(String, Item<'a>)>,
    /// Whole crates and other people's items, with their definitions.
    pub(super) foreign: Vec<(String, String)>,
    by_definition: BTreeMap<String, Item<'a>>,
}

impl<'a> Exports<'a> {
    pub(super) fn of(libraries: &'a [Value]) -> Self {
        let mut exports = Self::default();
        for library in libraries {
            let items = library["index"].as_object().into_iter().flat_map(|index| index.values());
            let items =
                items.filter(|json| json["crate_id"] == 0).map(|json| Item { library, json });
            exports.by_definition.extend(items.filter_map(|item| Some((item.definition()?, item))));
        }
        for root in libraries.iter().filter_map(|library| Item::of(library, &library["root"])) {
            exports.children(root.name(), root, &[]);
        }
        exports
    }

    /// `outer` are the modules that we are inside, since one may export another of them.
    fn children(&mut self, path: &str, parent: Item<'a>, outer: &[&'a Value]) {
        if outer.iter().any(|&module| std::ptr::eq(module, parent.json)) {
            return;
        }
        let outer = [outer, &[parent.json]].concat();
        let ids = &parent.inner()[if parent.kind() == "enum" { "variants" } else { "items" }];
        for child in parent.all(ids).filter(|child| child.inner()["is_stripped"] != true) {
            match child.kind() {
                "use" => self.import(path, child, &outer),
                _ => self.add(format!("{path}::{}", child.name()), child, &outer),
            }
        }
    }

    fn import(&mut self, module: &str, import: Item<'a>, outer: &[&'a Value]) {
        let (inner, library) = (import.inner(), import.library);
        let defined = definition(library, &inner["id"]);
        let local = Item::of(library, &inner["id"]).filter(|item| item.json["crate_id"] == 0);
        let ours = local.or_else(|| self.by_definition.get(defined.as_ref()?).copied());
        let path = format!("{module}::{}", inner["name"].as_str().unwrap_or_default());
        match ours {
            Some(item) if inner["is_glob"] == true => self.children(module, item, outer),
            Some(item) if item.inner()["is_crate"] != true => self.add(path, item, outer),
            _ => self.foreign.push((path, defined.unwrap_or_else(|| inner["source"].to_string()))),
        }
    }

    fn add(&mut self, path: String, item: Item<'a>, outer: &[&'a Value]) {
        if item.kind() == "module" {
            self.children(&path, item, outer);
        }
        self.items.push((path, item));
    }

    /// One public path for each definition, so that a type keeps its name when its file moves.
    /// A path that `released` has too goes before a new one.
    pub(super) fn names(&self, released: &Exports) -> BTreeMap<String, String> {
        let is_new = |path: &String| released.items.iter().all(|item| item.0 != *path);
        let mut items = Vec::from_iter(&self.items);
        items.sort_by_cached_key(|(path, _)| (is_new(path), path.len(), path.clone()));
        let named =
            items.iter().rev().filter_map(|(path, item)| Some((item.definition()?, path.clone())));
        named.collect()
    }
}
