//! Writes a type, a bound or a signature as text that changes only when its meaning does.

use std::collections::BTreeMap;

use serde_json::Value;

use super::item::definition;
use crate::cargo::list;

/// Keys that only wrap another value.
const WRAPPERS: [&str; 11] = [
    "angle_bracketed",
    "args",
    "generic",
    "kind",
    "lifetime",
    "params",
    "primitive",
    "resolved_path",
    "trait",
    "trait_bound",
    "type",
];

#[derive(Clone, Copy)]
pub(super) struct Writer<'a> {
    pub(super) library: &'a Value,
    /// The public path of each of our definitions.
    pub(super) names: &'a BTreeMap<String, String>,
    /// What `Self` stands for.
    pub(super) own: &'a str,
}

impl Writer<'_> {
    /// It writes all that it finds, so a part of the format that it does not know still counts.
    pub(super) fn write(self, value: &Value) -> String {
        match value {
            Value::Null | Value::Bool(false) => String::new(),
            Value::String(text) if text == "Self" => self.own.into(),
            Value::String(text) if text == "none" => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(values) => joined(values.iter().map(|value| self.write(value)), ", "),
            // The parameter behind an `impl Trait` repeats the argument's type, as it was spelled.
            _ if value["kind"]["type"]["is_synthetic"] == true => String::new(),
            Value::Object(fields) if fields.contains_key("id") => self.path(value),
            Value::Object(fields) => joined(fields.iter().map(|(k, v)| self.field(k, v)), " "),
            other => other.to_string(),
        }
    }

    pub(super) fn field(self, key: &str, value: &Value) -> String {
        let text = match key {
            // The name of an argument is no part of a signature, but for `self`.
            "inputs" => {
                let input = |input: &Value| match list(input) {
                    [name, ty] if name == "self" => format!("self: {}", self.write(ty)),
                    [_, ty] => self.write(ty),
                    _ => self.write(input),
                };
                joined(list(value).iter().map(input), ", ")
            }
            _ => self.write(value),
        };
        match key {
            "tuple" => format!("({text})"),
            _ if text.is_empty() || WRAPPERS.contains(&key) => text,
            _ if value == true => key.into(),
            "borrowed_ref" => format!("&{text}"),
            "slice" => format!("[{text}]"),
            _ => format!("{key}({text})"),
        }
    }

    /// Whether a path leads to an item of this crate that no user can name, as a seal is.
    pub(super) fn is_private(self, path: &Value) -> bool {
        let is_public = |defined: String| self.names.contains_key(&defined);
        let entry = &self.library["paths"][path["id"].to_string()];
        let is_ours = entry.is_null() || entry["crate_id"] == 0;
        is_ours && !definition(self.library, &path["id"]).is_some_and(is_public)
    }

    fn path(self, path: &Value) -> String {
        let defined = definition(self.library, &path["id"]).unwrap_or_default();
        let name = match self.names.get(&defined) {
            Some(public) => public,
            None if self.is_private(path) => "private",
            None => defined.rsplit(' ').next().unwrap_or_default(),
        };
        match self.write(&path["args"]) {
            arguments if arguments.is_empty() => name.into(),
            arguments => format!("{name}<{arguments}>"),
        }
    }
}

pub(super) fn joined(parts: impl Iterator<Item = String>, between: &str) -> String {
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join(between)
}
