//! Runs the small part of the GPU bundle on the software devices.

use std::fs;

use super::built::Built;
use super::step::Checked;
use super::{cuda, vulkan};
use crate::cargo::{self, workspace};
use crate::error::at;
use crate::{gpu_bundle, process, tools};

pub(super) fn small() -> Checked {
    process::show(tools::python()?.arg("-B").arg(workspace().join("benches/gpu/test_tasks.py")))?;
    let (mut built, folder) =
        (Built::workspace()?.program("inkwash")?, cargo::target_folder()?.join("small-bundle"));
    built.pop();
    gpu_bundle::assemble(&built, &folder)?;

    let mut run = tools::python()?;
    run.args("-B run.py --part small --seconds 1500 --device cuda --device vulkan".split(' '));
    let ran = process::show(run.current_dir(&folder).envs(cuda::emulated()?).envs(vulkan::any()?));
    let report = fs::read_to_string(folder.join("report.md")).map_err(at(&folder))?;
    ran.inspect_err(|_| println!("{report}"))?;
    match report.contains("| not run") {
        true => Err(format!("some tasks did not run:\n{report}").into()),
        false => Ok(format!("{} tasks", report.matches("| passed |").count())),
    }
}
