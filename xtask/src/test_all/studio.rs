//! The studio's JavaScript: its tests in a browser, and its linters.

use std::env;

use super::built::Built;
use super::lints::passes;
use super::step::Checked;
use crate::{process, tools};

pub(super) fn browser_tests() -> Checked {
    if env::var_os("CHROMIUM").is_none() && !process::is_on_path("chromium") {
        return Err(tools::needs_root("chromium"));
    }
    let (mut npm, built) = (tools::npm()?, Built::workspace()?);
    npm.env("INKWASH_PROGRAM", built.program("inkwash")?);
    npm.env("INKWASH_SYNTHETIC", built.program("inkwash-synthetic")?);
    let lines = process::show(npm.args(["test", "--silent"]))?;
    let passed = lines.iter().find_map(|line| line.split_once("ℹ pass "));
    Ok(format!("{} tests in Chromium", passed.ok_or("no test has run".to_owned())?.1))
}

/// Runs one of the scripts in `package.json`.
pub(super) fn lint(script: &str) -> Checked {
    passes(tools::npm()?.args(["run", "--silent", script]))
}
