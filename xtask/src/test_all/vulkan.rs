//! The tests that need a Vulkan driver, on Mesa's software drivers and under validation.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::harness::{self, Run};
use super::step::{Checked, Scope};
use crate::error::{Problem, at};
use crate::process::Environment;
use crate::tools::{self, debian};

const EXECUTOR: Run = Run::new(&["vulkan"], "--ignored --skip slow_");

/// Mesa 26.2, the one with cooperative matrices. The layer looks for missing barriers.
pub(super) fn new_driver(scope: Scope) -> Checked {
    let checks = ["VK_LAYER_VALIDATE_SYNC", "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC"];
    let environment = [new()?, checks.map(|check| (check, "1".into())).into()].concat();
    let divided = "--ignored driver_tests:: vulkan:: --skip slow_ --skip undivided";
    let undivided = Run::new(&["lib"], "--ignored driver_tests::undivided");
    let back_end = |arguments| Run::new(&["lib", "diffusion"], arguments);
    let fewer = format!("{divided} --skip small_f32 --skip f16_plain");
    let runs = scope.pick(
        vec![EXECUTOR, back_end(&fewer).percent(3)],
        vec![EXECUTOR, back_end(divided).percent(10), undivided],
    );
    let sample = "3% of the conformance cases, in five of eight configurations";
    Ok(scope.note(harness::run(&runs, &environment)?, sample))
}

/// The system's own, which on Debian 12 is Mesa 22.3.
pub(super) fn old_driver(scope: Scope) -> Checked {
    let all = "--ignored driver_tests:: --skip slow_ --skip matrices";
    let fewer = format!("{all} --skip small_ --skip f32_plain --skip packed_");
    let back_end = |arguments| Run::new(&["lib"], arguments);
    let runs = [EXECUTOR, scope.pick(back_end(&fewer).percent(1), back_end(all).percent(5))];
    let sample = "1% of the conformance cases, in one of four configurations";
    Ok(scope.note(harness::run(&runs, &old()?)?, sample))
}

/// The variables that choose the newer driver, or the older where there is no other.
pub(super) fn any() -> Result<Environment, Problem> {
    new().or_else(|_| old())
}

fn new() -> Result<Environment, Problem> {
    let prefix = tools::VULKAN.folder()?;
    let driver = lavapipe(&prefix).ok_or(format!("{} has no driver", prefix.display()))?;
    Ok(with_conda_layer(driver, &prefix))
}

fn old() -> Result<Environment, Problem> {
    if let (Some(driver), Ok(prefix)) = (lavapipe(Path::new("/usr")), tools::VULKAN.folder()) {
        return Ok(with_conda_layer(driver, &prefix));
    }
    let folder = tools::SYSTEM_VULKAN.folder()?;
    // The package's own manifest names the place where root would have put the library.
    let driver = folder.join("lavapipe.json");
    let manifest = r#"{"file_format_version": "1.0.0",
        "ICD": {"library_path": "libvulkan_lvp.so", "api_version": "1.3.0"}}"#;
    if !driver.exists() {
        fs::write(&driver, manifest).map_err(at(&driver))?;
    }
    let layers = "/usr/share/vulkan/explicit_layer.d";
    let layers = format!("{}{layers}:{layers}", folder.display());
    Ok([choosing(driver, layers.into()), debian::environment(&folder)].concat())
}

fn lavapipe(prefix: &Path) -> Option<PathBuf> {
    let names = [format!("lvp_icd.{}.json", std::env::consts::ARCH), "lvp_icd.json".into()];
    let folder = prefix.join("share/vulkan/icd.d");
    names.into_iter().map(|name| folder.join(name)).find(|path| path.exists())
}

fn with_conda_layer(driver: PathBuf, prefix: &Path) -> Environment {
    let mut environment = choosing(driver, prefix.join("share/vulkan/explicit_layer.d").into());
    environment.push(("LD_LIBRARY_PATH", prefix.join("lib").into()));
    environment
}

fn choosing(driver: PathBuf, layers: OsString) -> Environment {
    let drivers = ["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, driver.clone().into()));
    [drivers.into(), vec![("VK_LAYER_PATH", layers)]].concat()
}
