//! Compiles each release's examples, and the code of its crates' READMEs, against today's crates.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::commits::releases;
use crate::cargo::{self, list};
use crate::error::{Problem, at};
use crate::process;
use crate::test_all::built::Built;
use crate::test_all::step::{Checked, without};

pub(crate) fn check() -> Checked {
    let (releases, built) = (releases()?, Built::workspace()?);
    let scratch = tempfile::tempdir().map_err(|cause| cause.to_string())?;
    let (mut count, mut faults) = (0, Vec::new());
    for release in releases {
        for package in list(&cargo::metadata_in(&release.folder)?["packages"]) {
            let Some(library) = cargo::published_library(package) else { continue };
            for program in programs(package, library, scratch.path())? {
                // As a user of this one crate would, and without the slow part, code generation.
                let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
                rustc.args(["--edition", package["edition"].as_str().unwrap_or_default()]);
                rustc.args(["--emit", "metadata", "--cap-lints", "allow", "--extern"]);
                rustc.arg(format!("{library}={}", built.library(library)?.display()));
                rustc.arg("-L").arg(cargo::target_folder()?.join("debug/deps"));
                if process::show(rustc.arg("--out-dir").arg(scratch.path()).arg(&program)).is_err()
                {
                    let name = program.file_name().unwrap_or_default().display();
                    faults.push(format!("{name} of {} no longer compiles", release.version));
                }
                count += 1;
            }
        }
    }
    faults.extend((count == 0).then(|| "no release has an example".into()));
    without(&faults, format!("{count} programs compile"))
}

/// A package's examples, and a file in `scratch` for each block of code in its README.
fn programs(
    package: &serde_json::Value,
    library: &str,
    scratch: &Path,
) -> Result<Vec<PathBuf>, Problem> {
    let examples = list(&package["targets"]).iter().filter(|target| target["kind"][0] == "example");
    let mut programs =
        Vec::from_iter(examples.filter_map(|it| Some(it["src_path"].as_str()?.into())));
    let manifest = Path::new(package["manifest_path"].as_str().unwrap_or_default());
    let readme = manifest.with_file_name("README.md");
    let text = fs::read_to_string(&readme).map_err(at(&readme))?;
    for (number, program) in (1..).zip(readme_programs(&text)) {
        let file = scratch.join(format!("{library}_readme_{number}.rs"));
        fs::write(&file, program).map_err(at(&file))?;
        programs.push(file);
    }
    Ok(programs)
}

/// Each block of Rust, completed as rustdoc completes it.
fn readme_programs(readme: &str) -> impl Iterator<Item = String> {
    let blocks = readme.split("\n```").skip(1).step_by(2).filter(|block| block.starts_with("rust"));
    blocks.map(|block| {
        let lines = block.lines().skip(1).map(|line| line.strip_prefix("# ").unwrap_or(line));
        match Vec::from_iter(lines).join("\n") {
            code if code.contains("fn main(") => code,
            code if code.ends_with("(())") => {
                format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{code}\n}}")
            }
            code => format!("fn main() {{\n{code}\n}}"),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_of_rust_become_programs() {
        let readme =
            "# A\n```sh\nls\n```\nrust\n```rust\nf();\n```\n```rust,no_run\n# Ok::<_, E>(())\n```";
        let fallible = "fn main() -> Result<(), impl std::fmt::Debug> {\nOk::<_, E>(())\n}";
        assert_eq!(Vec::from_iter(readme_programs(readme)), ["fn main() {\nf();\n}", fallible]);
    }
}
