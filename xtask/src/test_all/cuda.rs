//! The CUDA tests that plain `cargo test` ignores.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use super::harness::{self, Run};
use super::step::{Checked, Scope};
use crate::cargo::{self, workspace};
use crate::error::Problem;
use crate::process::{self, Environment};
use crate::tools;

fn libraries(folder: PathBuf) -> Environment {
    vec![("INKWASH_CUDA_PATH", folder.into())]
}

/// Descriptors and kernels, against NVIDIA's own libraries.
pub(super) fn nvidia_libraries() -> Checked {
    let filters = "--ignored descriptors:: shapes:: kernel::tests:: --skip cuda_12";
    harness::run(
        &[Run::new(&["lib", "nvidia", "cuda"], filters)],
        &libraries(tools::NVIDIA.folder()?),
    )
}

/// The kernels, under an NVRTC of the older release.
pub(super) fn nvrtc_12() -> Checked {
    let wheel = tools::NVRTC_12.folder()?.join("nvidia/cuda_nvrtc");
    harness::run(&[Run::new(&["lib", "cuda"], "--ignored cuda_12")], &libraries(wheel))
}

/// All that needs a device.
pub(super) fn emulated_device(scope: Scope) -> Checked {
    const PERCENT: u32 = 20;
    let filters = "--ignored --skip descriptors:: --skip shapes::";
    let run = Run::new(&["nvidia", "cuda", "emulated"], filters).percent(scope.pick(PERCENT, 100));
    let note = harness::run(&[run], &emulated()?)?;
    Ok(scope.note(note, &format!("{PERCENT}% of the conformance cases")))
}

/// Builds the stand-in libraries, and gives the variables that make a program load them.
pub(super) fn emulated() -> Result<Environment, Problem> {
    static BUILT: OnceLock<Result<Environment, Problem>> = OnceLock::new();
    BUILT.get_or_init(build_emulated).clone()
}

fn build_emulated() -> Result<Environment, Problem> {
    tools::require_linux()?;
    #[cfg(target_arch = "x86_64")]
    if !std::arch::is_x86_feature_detected!("avx2") {
        return Err(Problem::Missing("needs a processor with AVX2".into()));
    }
    if !process::is_on_path("g++") {
        return Err(tools::needs_root("g++"));
    }
    let folder = cargo::target_folder()?.join("emulated-cuda");
    let mut build = Command::new("bash");
    build.arg(workspace().join("testing/emulated-cuda/build.sh"));
    process::show(build.arg(tools::NVIDIA.folder()?).arg(&folder))?;
    Ok([vec![("INKWASH_CUDA_CACHE", folder.join("cache").into())], libraries(folder)].concat())
}
