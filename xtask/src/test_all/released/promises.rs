//! What a version's public items let a user's code rely on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::exports::Exports;
use super::item::Item;
use super::signature::{Writer, joined};
use crate::cargo::list;

/// Traits that the compiler implements, and that no stable program can name.
const UNSTABLE: [&str; 4] = ["Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"];

#[derive(Default)]
pub(super) struct Promises {
    /// A subject, and what holds for it. A later version must keep each.
    pub(super) facts: BTreeSet<(String, String)>,
    /// For each trait that a user can implement, the items that have no default.
    pub(super) duties: BTreeMap<String, BTreeSet<String>>,
}

impl Promises {
    /// Types get the names that they have in `released`.
    pub(super) fn of(exports: &Exports, released: &Exports) -> Self {
        let (mut promises, names) = (Self::default(), exports.names(released));
        promises.facts.extend(exports.foreign.iter().cloned());
        for (path, item) in &exports.items {
            promises.item(
                path,
                *item,
                Writer { library: item.library, names: &names, own: "Self" },
            );
        }
        promises
    }

    fn add(&mut self, subject: String, fact: String) {
        self.facts.insert((subject, fact));
    }

    fn item(&mut self, path: &str, item: Item, writer: Writer) {
        let inner = item.inner();
        let keys = ["is_unsafe", "is_mutable", "generics", "bounds", "sig"];
        let mut parts = Vec::from(keys.map(|key| writer.field(key, &inner[key])));
        parts.extend(["is_unsafe", "is_async"].map(|key| writer.field(key, &inner["header"][key])));
        parts.push(writer.write(if item.kind() == "struct_field" {
            inner
        } else {
            &inner["type"]
        }));
        self.add(format!("{} {path}", item.kind()), joined(parts.into_iter(), " "));
        if inner["header"]["is_const"] == true {
            self.add(format!("the `const` of {path}"), String::new());
        }
        for layout in item.attributes().iter().filter_map(|attribute| attribute.get("repr")) {
            self.add(format!("the `repr` of {path}"), writer.write(layout));
        }
        match item.kind() {
            "struct" | "variant" => self.fields(path, item, writer),
            "enum" => self.variants(path, item, writer),
            "trait" => self.trait_items(path, item, writer),
            _ => {}
        }
        for block in item.all(&inner["impls"]).chain(item.all(&inner["implementations"])) {
            self.implementation(path, block, writer);
        }
    }

    /// Without a private field or `non_exhaustive`, a user can write them all out.
    fn fields(&mut self, path: &str, item: Item, writer: Writer) {
        let kind = &item.inner()["kind"];
        let named = kind.get("plain").or(kind.get("struct"));
        let ids = named.map_or(&kind["tuple"], |named| &named["fields"]);
        let mut names = Vec::new();
        for field in item.all(ids) {
            self.item(&format!("{path}.{}", field.name()), field, writer);
            names.push(field.name());
        }
        let has_private = list(ids).contains(&Value::Null)
            || named.is_some_and(|named| named["has_stripped_fields"] == true);
        if item.is_exhaustive() && !has_private {
            names.sort_unstable();
            let form = if kind.is_string() { "unit" } else { "" };
            self.add(format!("the closed list of fields of {path}"), names.join(", ") + form);
        }
    }

    fn variants(&mut self, path: &str, item: Item, writer: Writer) {
        let variants = Vec::from_iter(item.all(&item.inner()["variants"]));
        // Such an enum can be cast to a number.
        let is_plain = variants.iter().all(|variant| variant.inner()["kind"] == "plain");
        let mut number = -1i128;
        for variant in &variants {
            let path = format!("{path}::{}", variant.name());
            self.item(&path, *variant, writer);
            let given = variant.inner()["discriminant"]["value"].as_str();
            number = given.and_then(|text| text.parse().ok()).unwrap_or(number + 1);
            self.facts
                .extend(is_plain.then(|| (format!("the number of {path}"), number.to_string())));
        }
        if item.is_exhaustive() && item.inner()["has_stripped_variants"] != true {
            let names = BTreeSet::from_iter(variants.iter().map(|it| it.name().to_owned()));
            self.add(
                format!("the closed list of variants of {path}"),
                joined(names.into_iter(), ", "),
            );
        }
    }

    fn trait_items(&mut self, path: &str, item: Item, writer: Writer) {
        let (inner, mut required) = (item.inner(), BTreeSet::new());
        for member in item.all(&inner["items"]) {
            self.item(&format!("{path}::{}", member.name()), member, writer);
            let has_default = match member.kind() {
                "function" => member.inner()["has_body"] == true,
                "assoc_const" => !member.inner()["value"].is_null(),
                _ => !member.inner()["type"].is_null(),
            };
            required.extend((!has_default).then(|| member.name().to_owned()));
        }
        if inner["is_dyn_compatible"] == true {
            self.add(format!("dyn {path}"), String::new());
        }
        let mut supertraits = list(&inner["bounds"]).iter().filter_map(|it| it.get("trait_bound"));
        if !supertraits.any(|bound| writer.is_private(&bound["trait"])) {
            self.duties.insert(path.into(), required);
        }
    }

    fn implementation(&mut self, path: &str, block: Item, writer: Writer) {
        let inner = block.inner();
        if inner["is_negative"] == true || !inner["blanket_impl"].is_null() {
            return;
        }
        let own = writer.write(&inner["for"]);
        let writer = Writer { own: &own, ..writer };
        let members = block.all(&inner["items"]);
        if inner["trait"].is_null() {
            return members.for_each(|it| self.item(&format!("{path}::{}", it.name()), it, writer));
        }
        let name = writer.write(&inner["trait"]);
        if !writer.is_private(&inner["trait"]) && !UNSTABLE.iter().any(|it| name.ends_with(it)) {
            let types = members.filter(|member| member.kind() == "assoc_type");
            let types =
                types.map(|it| format!("{} = {}", it.name(), writer.write(&it.inner()["type"])));
            let parts = [writer.write(&inner["generics"])].into_iter().chain(types);
            self.add(format!("impl {name} for {own}"), joined(parts, " "));
        }
    }
}
