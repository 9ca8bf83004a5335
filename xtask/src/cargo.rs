//! Runs cargo and git in the workspace.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::error::at;
use crate::process;

pub(crate) fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub(crate) fn git(arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(workspace());
    command
}

/// The checkout as git and pip take it.
pub(crate) fn checkout_url() -> Result<String, String> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().ok_or("xtask has no parent")?;
    Ok(format!("file:///{}", checkout.to_string_lossy().trim_start_matches('/')))
}

/// The `[profile]` tables, which end the root manifest.
pub(crate) fn profiles() -> Result<String, String> {
    let path = workspace().join("Cargo.toml");
    let mut manifest = std::fs::read_to_string(&path).map_err(at(&path))?;
    Ok(manifest.split_off(manifest.find("\n[profile.").unwrap_or(manifest.len())))
}

/// What cargo knows of the workspace's members.
pub(crate) fn metadata() -> Result<Value, String> {
    metadata_in(&workspace())
}

pub(crate) fn metadata_in(folder: &Path) -> Result<Value, String> {
    let metadata =
        process::capture(cargo("metadata --no-deps --format-version 1").current_dir(folder))?;
    serde_json::from_slice(&metadata).map_err(|cause| format!("cargo's metadata: {cause}"))
}

/// The elements of an array in JSON, or none.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether a package of the metadata goes to a registry.
pub(crate) fn is_published(package: &Value) -> bool {
    package["publish"].as_array().is_none_or(|registries| !registries.is_empty())
}

/// The name of a package's library, if it has one and is published.
pub(crate) fn published_library(package: &Value) -> Option<&str> {
    let library = list(&package["targets"]).iter().find(|target| target["kind"][0] == "lib")?;
    library["name"].as_str().filter(|_| is_published(package))
}

/// Where cargo builds, however that was set.
pub(crate) fn target_folder() -> Result<PathBuf, String> {
    let folder = metadata()?["target_directory"].as_str().map(PathBuf::from);
    folder.ok_or("cargo did not name its target folder".into())
}

/// The cargo that started us, with these space-separated arguments.
pub(crate) fn cargo(arguments: &str) -> Command {
    cargo_at(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()), arguments)
}

pub(crate) fn cargo_at(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).stdin(Stdio::null());
    command.current_dir(workspace());
    // `cargo run` describes this package to us. Build scripts that watch these variables would
    // see them change between our builds and the user's own, and rebuild every time.
    for (name, _) in std::env::vars_os() {
        let prefixes = ["CARGO_PKG_", "CARGO_MANIFEST_"];
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

/// Whether `cargo SUBCOMMAND` is installed.
pub(crate) fn has(subcommand: &str) -> bool {
    process::succeeds(cargo(subcommand).arg("--version"))
}
