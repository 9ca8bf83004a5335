//! The CUDA tests that plain `cargo test` ignores. They run the binaries of the `tests` step.

use std::path::Path;
use std::process::Command;

use super::report::Outcome;
use super::tests;
use crate::cargo::{self, cargo, workspace};
use crate::codegen::cuda_bindings::wheels;

fn ignored_tests(targets: &str, filters: &str, libraries: &Path) -> Command {
    let mut command = cargo(&format!(
        "test --locked --workspace --no-fail-fast {targets} -- --ignored {filters}"
    ));
    command.env("INKWASH_CUDA_PATH", libraries);
    command
}

/// Descriptors and kernels, against NVIDIA's own libraries.
pub(super) fn nvidia_libraries() -> Outcome {
    let filters = "descriptors:: shapes:: kernel::tests:: --skip cuda_12";
    wheels().map_or_else(Outcome::Skipped, |wheels| {
        tests(&mut ignored_tests("--lib --test nvidia --test cuda", filters, &wheels))
    })
}

/// The kernels, under an NVRTC of the older release.
pub(super) fn nvrtc_12() -> Outcome {
    match cargo::installed("nvidia-12/nvidia/cuda_nvrtc") {
        Some(wheel) => tests(&mut ignored_tests("--lib --test cuda", "cuda_12", &wheel)),
        None => Outcome::Skipped("NVRTC 12 is not installed; run ci/install.sh".into()),
    }
}

/// Builds the stand-in libraries, and runs all that needs a device on them.
pub(super) fn emulated_device() -> Outcome {
    #[cfg(target_arch = "x86_64")]
    let has_avx2 = std::arch::is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    let has_avx2 = false;
    let has_compiler = Command::new("g++").arg("--version").output().is_ok();
    if !(cfg!(target_os = "linux") && has_avx2 && has_compiler) {
        return Outcome::Skipped("needs g++, and Linux on x86-64 with AVX2".into());
    }
    wheels().map_or_else(Outcome::Skipped, |wheels| {
        let folder = match cargo::target_folder() {
            Ok(target) => target.join("emulated-cuda"),
            Err(reason) => return Outcome::Failed(reason),
        };
        let mut build = Command::new("bash");
        build.arg(workspace().join("testing/emulated-cuda/build.sh")).args([&wheels, &folder]);
        if let Err(reason) = cargo::show(&mut build) {
            return Outcome::Failed(reason);
        }
        let targets = "--test nvidia --test cuda --test emulated";
        let mut command = ignored_tests(targets, "--skip descriptors:: --skip shapes::", &folder);
        tests(command.env("INKWASH_CUDA_CACHE", folder.join("cache")))
    })
}
