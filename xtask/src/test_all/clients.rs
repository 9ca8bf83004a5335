//! The server, as other programs' own packages use it.

use super::built::Built;
use super::step::Checked;
use crate::cargo::workspace;
use crate::{process, tools};

pub(super) fn run() -> Checked {
    let (mut python, built) = (tools::python_with_clients()?, Built::workspace()?);
    python.env("INKWASH_PROGRAM", built.program("inkwash")?);
    python.env("INKWASH_SYNTHETIC", built.program("inkwash-synthetic")?);
    python.args(["-B", "-m", "pytest", "--quiet", "-p", "no:cacheprovider", "testing/clients"]);
    Ok(process::show(python.current_dir(workspace()))?.pop().unwrap_or_default())
}
