//! The tests of the Python package.

use super::built::Built;
use super::step::Checked;
use crate::{process, python};

/// The `arguments` choose the tests, by paths under `python/`.
pub(super) fn pytest(arguments: &[&str]) -> Checked {
    Built::workspace()?;
    let mut pytest = python::interpreter()?;
    let mut lines = process::show(pytest.args(["-m", "pytest", "--quiet"]).args(arguments))?;
    Ok(lines.pop().unwrap_or_default())
}
