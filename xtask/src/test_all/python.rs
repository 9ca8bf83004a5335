//! The tests of the Python package.

use std::process::Command;

use super::built::Built;
use super::step::Checked;
use crate::{process, python, tools};

/// The `arguments` choose the tests, by paths under `python/`.
pub(super) fn pytest(arguments: &[&str]) -> Checked {
    pytest_with(tools::python()?, arguments)
}

/// diffusers' own pipelines drive our denoiser.
pub(super) fn in_diffusers() -> Checked {
    pytest_with(tools::diffusers()?, &["tests/test_diffusers.py"])
}

fn pytest_with(interpreter: Command, arguments: &[&str]) -> Checked {
    Built::workspace()?;
    let mut pytest = python::with_package(interpreter)?;
    let mut lines = process::show(pytest.args(["-m", "pytest", "--quiet"]).args(arguments))?;
    Ok(lines.pop().unwrap_or_default())
}
