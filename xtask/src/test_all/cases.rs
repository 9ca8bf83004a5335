//! Compares the command's pictures with diffusers', on the cases of `ci/cases.txt`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::built::Built;
use super::step::{Checked, Scope, without};
use super::{cuda, vulkan};
use crate::cargo::{cargo, workspace};
use crate::error::{Problem, at};
use crate::process::{self, Environment};
use crate::tools;

const TABLE: &str = "ci/cases.txt";

/// Whose cases, and whose `check.py`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Checker {
    Parity,
    /// An outside check, which a checkout may lack.
    Kit,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Device {
    Cpu,
    Cuda,
    Vulkan,
}

#[derive(Debug, PartialEq)]
struct Cases<'a> {
    precision: &'a str,
    pattern: &'a str,
    only_in_full: bool,
}

pub(super) fn run(checker: Checker, device: Device, scope: Scope) -> Checked {
    let (name, script, mark) = match checker {
        Checker::Parity => ("parity", "testing/parity/check.py", "pass "),
        Checker::Kit => ("kit", "../shared/reference/check.py", "ok "),
    };
    if checker == Checker::Kit && !workspace().join(script).exists() {
        return Err(Problem::Missing(format!("there is no {script}; `parity` needs no kit")));
    }
    let binary = binary(scope)?;
    let (device, environment) = prepare(device, &binary)?;
    let table = fs::read_to_string(workspace().join(TABLE)).map_err(at(Path::new(TABLE)))?;
    let (chosen, left): (Vec<_>, Vec<_>) = (read(&table, name, device)?.into_iter())
        .partition(|cases| scope == Scope::Full || !cases.only_in_full);

    let (mut passed, mut failed) = (0, Vec::new());
    // One run a pattern, because one that matches nothing is noticed only when it is alone.
    for Cases { precision, pattern, .. } in chosen {
        let mut check = tools::python()?;
        check.args(["-B", script]).arg(&binary).arg(pattern).current_dir(workspace());
        check.args(["--device", device, "--precision", precision]).envs(environment.clone());
        if checker == Checker::Parity {
            check.arg("--synthetic").arg(Built::workspace()?.program("inkwash-synthetic")?);
        }
        match process::show(&mut check) {
            Ok(lines) => passed += lines.iter().filter(|line| line.starts_with(mark)).count(),
            Err(why) => failed.push(format!("{pattern} in {precision}: {why}")),
        }
    }
    failed.extend((passed == 0 && failed.is_empty()).then(|| "no case ran".into()));
    let note = without(&failed, format!("cases: {passed}"))?;
    let left =
        Vec::from_iter(left.iter().map(|cases| format!("{} {}", cases.precision, cases.pattern)));
    Ok(if left.is_empty() {
        note
    } else {
        scope.note(note, &format!("without {}", left.join(", ")))
    })
}

/// The kit's inputs of the kinds that people have, each of which must give a clean input's picture.
pub(super) fn files(scope: Scope) -> Checked {
    const SCRIPT: &str = "../shared/cases/files.py";
    if !workspace().join(SCRIPT).exists() {
        return Err(Problem::Missing(format!("there is no {SCRIPT}; `tests` needs no kit")));
    }
    let mut check = tools::python()?;
    check.args(["-B", SCRIPT]).arg(binary(scope)?).current_dir(workspace());
    let lines = process::show(check.env("INKWASH_CONFIG", ""))?;
    Ok(format!("cases: {}", lines.iter().filter(|line| line.starts_with("ok ")).count()))
}

/// The full run checks the build that users get. Others save that build, and take the tests'.
fn binary(scope: Scope) -> Result<PathBuf, Problem> {
    match scope {
        Scope::Full => {
            Built::by(&mut cargo("build --locked --release --package inkwash"))?.program("inkwash")
        }
        Scope::Quick | Scope::Change => Built::workspace()?.program("inkwash"),
    }
}

/// The device's name, and the variables under which the command finds it.
fn prepare(device: Device, binary: &Path) -> Result<(&'static str, Environment), Problem> {
    match device {
        Device::Cpu => Ok(("cpu", Vec::new())),
        Device::Vulkan => {
            Ok(("vulkan", [vulkan::any()?, vec![("INKWASH_VULKAN_VALIDATE", "1".into())]].concat()))
        }
        Device::Cuda => {
            let environment = cuda::emulated()?;
            // `auto` falls back to another device, so the self-test needs a check of its own.
            let devices =
                process::show(Command::new(binary).arg("devices").envs(environment.clone()))?;
            let works = |line: &String| {
                line.starts_with("cuda:0 ") && line.ends_with(" cuda (Emulated sm_90, f16 or bf16)")
            };
            match devices.iter().any(works) {
                true => Ok(("cuda", environment)),
                false => Err(Problem::Failed("the emulated device fails the self-test".into())),
            }
        }
    }
}

/// The lines of one checker and one device.
fn read<'a>(table: &'a str, checker: &str, device: &str) -> Result<Vec<Cases<'a>>, String> {
    let mut found = Vec::new();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let words = Vec::from_iter(line.split_whitespace());
        let [
            run @ ("change" | "full"),
            "parity" | "kit",
            "cpu" | "cuda" | "vulkan",
            precision,
            patterns @ ..,
        ] = &words[..]
        else {
            return Err(format!("{TABLE} has a wrong line: {line}"));
        };
        if words[1..3] == [checker, device] {
            let only_in_full = *run == "full";
            found.extend(patterns.iter().map(|pattern| Cases { precision, pattern, only_in_full }));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_read_by_checker_and_device_and_a_slip_is_refused() {
        let table =
            "# A note.\n\nchange kit cpu f32 a/* b\nfull kit cpu f16 c\nfull kit cuda f16 d";
        let found = read(table, "kit", "cpu").unwrap();
        assert_eq!(found.len(), 3);
        assert_eq!(found[2], Cases { precision: "f16", pattern: "c", only_in_full: true });
        assert!(read("change kit cpus f32 a", "kit", "cpu").is_err());
    }
}
