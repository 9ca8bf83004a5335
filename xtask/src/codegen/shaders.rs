//! Compiles each `crates/*/shaders/NAME.comp` to `crates/*/spirv/NAME.spv`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::file::File;
use crate::cargo::workspace;
use crate::error::{Problem, at};
use crate::process::capture;
use crate::tools;

/// Another version would write other bytes.
const SHADERC: &str = "2026.3";

pub(super) fn generate() -> Result<Vec<File>, Problem> {
    let glslc = compiler()?;
    let mut files = Vec::new();
    for package in entries(Path::new("crates")) {
        let sources = entries(&package.join("shaders"));
        for source in sources.iter().filter(|path| path.extension() == Some("comp".as_ref())) {
            let mut command = Command::new(&glslc);
            command.args(["-O", "-Werror", target(source)?, "-o", "-"]).arg(source);
            let spirv = capture(command.current_dir(workspace()))
                .map_err(|why| Problem::Failed(format!("{}: {why}", source.display())))?;
            let name = source.file_name().unwrap_or_default();
            files.push((package.join("spirv").join(name).with_extension("spv"), spirv));
        }
    }
    let mut committed = entries(Path::new("crates"))
        .into_iter()
        .flat_map(|package| entries(&package.join("spirv")));
    match committed.find(|path| files.iter().all(|file| file.0 != *path)) {
        Some(path) => Err(Problem::Failed(format!("{} has no source; delete it", path.display()))),
        None => Ok(files),
    }
}

/// Vulkan 1.2, unless a line of the shader says otherwise.
fn target(source: &Path) -> Result<&'static str, Problem> {
    let text = fs::read_to_string(workspace().join(source)).map_err(at(source))?;
    let is_newer = text.lines().any(|line| line == "// Needs Vulkan 1.3.");
    Ok(if is_newer { "--target-env=vulkan1.3" } else { "--target-env=vulkan1.2" })
}

/// The one on the path if it has the right version, or else the one that we install.
fn compiler() -> Result<PathBuf, Problem> {
    let version = capture(Command::new("glslc").arg("--version")).unwrap_or_default();
    match String::from_utf8_lossy(&version).lines().next() {
        Some(line) if line.contains(SHADERC) => Ok("glslc".into()),
        _ => Ok(tools::VULKAN.folder()?.join("bin/glslc")),
    }
}

/// What a folder of the workspace holds, in order.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(workspace().join(folder)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| folder.join(entry.file_name())).collect();
    paths.sort();
    paths
}
