//! Runs the Python package from the checkout, with the native module of the debug build.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::cargo::{self, cargo, workspace};
use crate::error::{Problem, at};
use crate::{process, tools};

pub(crate) fn folder() -> PathBuf {
    workspace().join("python")
}

/// Builds these targets. With an example among them, the features are those of the tests' build.
pub(crate) fn build(targets: &str) -> Result<(), String> {
    let arguments = format!("build --quiet --locked --workspace --example list {targets}");
    process::show(&mut cargo(&arguments)).map(drop)
}

/// Where the debug build's programs and libraries are.
pub(crate) fn programs() -> Result<PathBuf, String> {
    Ok(cargo::target_folder()?.join("debug"))
}

/// An interpreter in the package's folder. Build the workspace's libraries first.
pub(crate) fn interpreter() -> Result<Command, Problem> {
    with_package(tools::python()?)
}

/// As [`interpreter`], for another environment's.
pub(crate) fn with_package(mut python: Command) -> Result<Command, Problem> {
    static PLACED: OnceLock<Result<(), Problem>> = OnceLock::new();
    PLACED.get_or_init(place_native_module).clone()?;
    python.current_dir(folder()).env("INKWASH_PROGRAMS", programs()?);
    Ok(python)
}

fn place_native_module() -> Result<(), Problem> {
    let built = programs()?.join(format!("{DLL_PREFIX}_native{DLL_SUFFIX}"));
    let name = if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" };
    let module = folder().join("inkwash").join(name);
    // The old one may be a link, or be loaded by a running Python.
    _ = fs::remove_file(&module);
    Ok(fs::copy(&built, &module).map(drop).map_err(at(&built))?)
}
