//! Our licences, and those of the crates that are built into the command and the wheel.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::cargo::{cargo, list, workspace};
use crate::error::at;
use crate::process;

pub(super) const OURS: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// Git on Windows may write a link's target in place of the link.
pub(super) fn require_in(folder: &Path) -> Result<(), String> {
    let read = |folder: &Path, name| fs::read(folder.join(name)).map_err(at(Path::new(name)));
    for name in OURS {
        if read(folder, name)? != read(&workspace(), name)? {
            return Err(format!("{name} is not the licence; check out with symbolic links"));
        }
    }
    Ok(())
}

/// The notices of other people's crates in this system's build of `ours`.
pub(super) fn third_party(ours: &str) -> Result<String, String> {
    let tree = format!("tree --locked --package {ours} --edges normal,no-proc-macro --prefix none");
    let tree = String::from_utf8_lossy(&process::capture(&mut cargo(&tree))?).into_owned();
    let used = BTreeSet::from_iter(tree.lines().map(|line| line.trim_end_matches(" (*)")));
    let metadata = "metadata --locked --format-version 1 --filter-platform host-tuple";
    let metadata: Value = serde_json::from_slice(&process::capture(&mut cargo(metadata))?)
        .map_err(|cause| format!("cargo's metadata: {cause}"))?;
    // Our own crates have their paths in the tree, and so match none of these titles.
    notices(list(&metadata["packages"]).iter().filter(|package| used.contains(&*title(package))))
}

fn text<'a>(package: &'a Value, key: &str) -> &'a str {
    package[key].as_str().unwrap_or_default()
}

fn title(package: &Value) -> String {
    format!("{} v{}", text(package, "name"), text(package, "version"))
}

/// A list of the packages, and then each text once, under the packages that carry it.
fn notices<'a>(packages: impl Iterator<Item = &'a Value>) -> Result<String, String> {
    let mut page = String::from("inkwash is built from these crates, under these licences.\n\n");
    let mut texts = BTreeMap::<_, Vec<_>>::new();
    for package in packages {
        let (licence, source) = (text(package, "license"), text(package, "repository"));
        _ = writeln!(page, "{}: {licence} {source}", title(package));
        let folder = Path::new(text(package, "manifest_path")).with_file_name("");
        for entry in fs::read_dir(&folder).map_err(at(&folder))?.flatten() {
            let (name, path) = (entry.file_name().to_string_lossy().to_uppercase(), entry.path());
            let is_notice = ["LICEN", "COPY", "NOTICE"].iter().any(|start| name.starts_with(start));
            if is_notice && path.is_file() {
                let text = fs::read(&path).map_err(at(&path))?;
                texts.entry(text).or_default().push(title(package));
            }
        }
    }
    for (text, titles) in texts {
        _ = write!(page, "\n==== {}\n\n{}", titles.join(", "), String::from_utf8_lossy(&text));
    }
    Ok(page)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_crate_is_listed_and_a_shared_text_comes_once() {
        let root = tempfile::tempdir().unwrap();
        let packages = [("a", "LICENSE-MIT"), ("b", "license.txt"), ("c", "README.md")];
        let packages = packages.map(|(name, file)| {
            let folder = root.path().join(name);
            fs::create_dir(&folder).and_then(|()| fs::write(folder.join(file), "Terms")).unwrap();
            let manifest = folder.join("Cargo.toml");
            json!({"name": name, "version": "1", "license": "MIT", "manifest_path": manifest})
        });
        let page = notices(packages.iter()).unwrap();
        assert!(page.ends_with("c v1: MIT \n\n==== a v1, b v1\n\nTerms"), "{page}");
    }

    #[test]
    fn a_link_that_became_a_file_is_no_licence() {
        let folder = tempfile::tempdir().unwrap();
        for name in OURS {
            fs::write(folder.path().join(name), format!("../{name}")).unwrap();
        }
        assert!(require_in(folder.path()).unwrap_err().contains("symbolic links"));
    }
}
