//! The crates that are published, from cargo's metadata.

use serde_json::Value;

use crate::cargo::{self, list};

/// What the registry shows of a crate.
const DESCRIPTION: [&str; 7] =
    ["description", "license", "readme", "documentation", "rust_version", "keywords", "categories"];

pub(super) struct Crate {
    pub name: String,
    pub version: String,
    pub is_library: bool,
}

impl Crate {
    /// The name of its archive, and of the folder in that.
    pub(super) fn stem(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }
}

/// Each after all that it depends on, for its tests too.
pub(super) fn published() -> Result<Vec<Crate>, String> {
    in_order(&cargo::metadata()?)
}

fn in_order(metadata: &Value) -> Result<Vec<Crate>, String> {
    let mut waiting = Vec::from_iter(list(&metadata["packages"]));
    waiting.retain(|package| cargo::is_published(package));
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let waits = |used: &Value| waiting.iter().any(|package| package["name"] == used["name"]);
        let next = waiting.iter().position(|next| !list(&next["dependencies"]).iter().any(waits));
        ordered
            .push(read(waiting.remove(next.ok_or("the crates depend on each other in a ring")?))?);
    }
    Ok(ordered)
}

fn read(package: &Value) -> Result<Crate, String> {
    let text = |key: &str| package[key].as_str().unwrap_or_default().to_owned();
    let lacks = |key: &&str| text(key).is_empty() && list(&package[*key]).is_empty();
    if let Some(key) = DESCRIPTION.into_iter().find(lacks) {
        return Err(format!("the manifest of {} has no `{key}`", text("name")));
    }
    let is_library = list(&package["targets"]).iter().any(|target| target["kind"][0] == "lib");
    Ok(Crate { name: text("name"), version: text("version"), is_library })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn package(name: &str, uses: &[&str]) -> Value {
        let uses = Vec::from_iter(uses.iter().map(|name| json!({"name": name})));
        let mut package = json!({"name": name, "dependencies": uses});
        DESCRIPTION.into_iter().for_each(|key| package[key] = "given".into());
        package
    }

    fn names(packages: &[Value]) -> Result<Vec<String>, String> {
        Ok(in_order(&json!({"packages": packages}))?.into_iter().map(|one| one.name).collect())
    }

    #[test]
    fn a_crate_follows_those_that_it_uses() {
        let aid = json!({"name": "aid", "publish": []});
        let packages =
            [package("a", &["b", "aid"]), package("b", &["c", "half"]), package("c", &[]), aid];
        assert_eq!(names(&packages).unwrap(), ["c", "b", "a"]);
        assert!(names(&[package("a", &["b"]), package("b", &["a"])]).is_err());
    }

    #[test]
    fn missing_metadata_is_named() {
        let mut bare = package("a", &[]);
        bare["keywords"] = json!([]);
        assert_eq!(names(&[bare]).unwrap_err(), "the manifest of a has no `keywords`");
    }
}
