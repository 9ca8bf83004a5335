//! Formatters, linters and the documentation's build.

use std::process::Command;

use super::step::Checked;
use crate::cargo::{self, cargo, workspace};
use crate::error::Problem;
use crate::{process, tools};

/// A step that passes if its command does.
pub(super) fn passes(command: &mut Command) -> Checked {
    Ok(process::show(command).map(|_| String::new())?)
}

pub(super) fn rustfmt() -> Checked {
    with_component("fmt", "rustfmt", "--all --check")
}

pub(super) fn clippy_all() -> Checked {
    clippy("--workspace --all-targets --features inkwash-fuzz/targets")
}

pub(super) fn clippy_bare() -> Checked {
    clippy("--package inkwash-diffusion --no-default-features")
}

/// The generator of the bindings is a workspace of its own.
pub(super) fn bindings() -> Checked {
    const MANIFEST: &str = "--manifest-path xtask/bindings/Cargo.toml";
    with_component("fmt", "rustfmt", &format!("{MANIFEST} --check"))?;
    clippy(&format!("{MANIFEST} --target-dir target/bindings"))
}

pub(super) fn docs() -> Checked {
    passes(cargo("doc --locked --workspace --no-deps").env("RUSTDOCFLAGS", "--deny warnings"))
}

/// Runs a Python module with its arguments. `ruff.toml` and `mypy.ini` name the files.
pub(super) fn python(arguments: &str) -> Checked {
    passes(tools::python()?.arg("-m").args(arguments.split_whitespace()).current_dir(workspace()))
}

fn clippy(targets: &str) -> Checked {
    with_component("clippy", "clippy", &format!("--locked {targets} -- --deny warnings"))
}

/// Runs a subcommand that a minimal toolchain lacks.
fn with_component(subcommand: &str, component: &str, arguments: &str) -> Checked {
    if !cargo::has(subcommand) {
        return Err(Problem::Missing(format!("run `rustup component add {component}`")));
    }
    passes(&mut cargo(&format!("{subcommand} {arguments}")))
}
