//! Steps for machines that this one is not: other processors, under emulators, and the oldest Rust
//! that we support. `ci/install.sh` installs what they need.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::report::Outcome;
use super::{passes, summarise};
use crate::cargo::{self, cargo, workspace};

const OLDEST_RUST: &str = concat!("rust-", env!("CARGO_PKG_RUST_VERSION"));

/// A test binary, named as its target is, and its arguments.
type Run = (&'static str, &'static str);

const UNIT_TESTS: Run = ("inkwash_linalg", "");
const KERNELS: Run = ("kernels", "--skip slow");
const NETWORK: Run = ("cpu", "threads::");
const QUICK_GROUPS: Run = (
    "cpu",
    "best::elementwise best::layout best::reductions best::convolution best::norms \
     best::attention best::harsh_values best::custom_ops best::contracts",
);

/// For Windows, so that one check also finds what assumes Linux.
pub(super) fn oldest_rust() -> Outcome {
    const TARGET: &str = "x86_64-pc-windows-msvc";
    or_skipped(|| {
        let mut check =
            oldest_cargo("check --locked --package inkwash --package inkwash-conformance")?;
        // This replaces ring's build script, which would need that system's C compiler.
        let no_script = format!("target.{TARGET}.ring_core_0_17_14_.rustc-link-lib = []");
        check.args(["--target", TARGET, "--config", &no_script]);
        Ok(passes(check.env("RUSTFLAGS", "--deny warnings")))
    })
}

pub(super) fn no_avx2() -> Outcome {
    or_skipped(|| {
        require_programs(&["qemu-x86_64"])?;
        // The binaries of the `tests` step, so nothing is built again.
        let build = cargo("test --locked --workspace --tests");
        let emulator = ["qemu-x86_64", "-cpu", "Nehalem"];
        Ok(emulate("portable", build, &emulator, &[KERNELS, NETWORK]))
    })
}

pub(super) fn neon() -> Outcome {
    or_skipped(|| {
        require_programs(&["qemu-aarch64", "aarch64-linux-gnu-gcc"])?;
        let mut build = oldest_cargo("test --locked --tests --target aarch64-unknown-linux-gnu")?;
        build.args(["--package", "inkwash-linalg", "--package", "inkwash-cpu"]);
        build.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");
        // A processor with nothing beyond the first 64-bit Arm architecture.
        let emulator = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu"];
        Ok(emulate("neon", build, &emulator, &[UNIT_TESTS, KERNELS, NETWORK, QUICK_GROUPS]))
    })
}

pub(super) fn avx512() -> Outcome {
    or_skipped(|| {
        const BOOT: &str = "../shared/tools/run-avx512";
        if !workspace().join(BOOT).exists() {
            return Err(format!("there is no {BOOT}, which boots a test binary in Bochs"));
        }
        require_programs(&["bochs-bin", "genisoimage", "cpio"])?;
        let mut build = cargo("test --locked --tests --target x86_64-unknown-linux-gnu");
        build.args(["--package", "inkwash-linalg"]);
        build.env("RUSTFLAGS", "-C target-feature=+crt-static");
        Ok(emulate("avx512", build, &["bash", BOOT], &[UNIT_TESTS, KERNELS]))
    })
}

/// A step whose error says what this machine lacks.
fn or_skipped(step: impl FnOnce() -> Result<Outcome, String>) -> Outcome {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Outcome::Skipped("needs Linux on x86-64".into());
    }
    step().unwrap_or_else(Outcome::Skipped)
}

fn not_installed(what: &str) -> String {
    format!("{what} is not installed; run ci/install.sh")
}

fn require_programs(names: &[&str]) -> Result<(), String> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = |name: &str| env::split_paths(&path).any(|folder| folder.join(name).is_file());
    names.iter().find(|name| !found(name)).map_or(Ok(()), |name| Err(not_installed(name)))
}

/// It builds in a folder of its own, so that the two compilers do not undo each other's work.
fn oldest_cargo(arguments: &str) -> Result<Command, String> {
    let rustc = cargo::installed(Path::new(OLDEST_RUST).join("bin/rustc"));
    let rustc = rustc.ok_or_else(|| not_installed(OLDEST_RUST))?;
    let target = cargo::target_folder()?;
    let mut command = cargo::cargo_at(rustc.with_file_name("cargo"), arguments);
    command.env("RUSTC", rustc).env("CARGO_TARGET_DIR", target.join(OLDEST_RUST));
    command.env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc");
    Ok(command)
}

/// Builds test binaries, and runs some on an emulator whose widest instruction set must be `isa`.
fn emulate(isa: &str, mut build: Command, emulator: &[&str], runs: &[Run]) -> Outcome {
    build.args(["--no-run", "--message-format", "json-render-diagnostics"]);
    let output = cargo::capture(&mut build).and_then(|messages| {
        let run = |&(name, arguments): &Run| {
            let mut command = Command::new(emulator[0]);
            command.args(&emulator[1..]).arg(test_binary(&messages, name)?);
            command.args(arguments.split_whitespace()).args(["--show-output", "--color=never"]);
            command.current_dir(workspace()).env_remove("INKWASH_MAX_ISA").stdin(Stdio::null());
            cargo::show(&mut command)
        };
        runs.iter().map(run).collect::<Result<Vec<_>, _>>()
    });
    output.map_or_else(Outcome::Failed, |output| judge(isa, &output))
}

/// Finds a target's test binary in cargo's messages.
fn test_binary(messages: &[u8], name: &str) -> Result<String, String> {
    let messages = serde_json::Deserializer::from_slice(messages).into_iter::<Value>();
    let mut artifacts = messages.map_while(Result::ok).filter(|message| {
        let of_the_cpu = |path: &str| {
            ["linalg", "cpu"].iter().any(|name| path.ends_with(&format!("/{name}/Cargo.toml")))
        };
        message["target"]["name"] == name
            && message["manifest_path"].as_str().is_some_and(of_the_cpu)
    });
    let binary = artifacts.find_map(|artifact| Some(artifact["executable"].as_str()?.to_owned()));
    binary.ok_or_else(|| format!("cargo built no test binary `{name}`"))
}

/// Every run must have tested something, and the tests must have seen the intended processor.
fn judge(isa: &str, runs: &[Vec<String>]) -> Outcome {
    if let Some(empty) =
        runs.iter().map(|run| summarise(run)).find(|run| matches!(run, Outcome::Failed(_)))
    {
        return empty;
    }
    let lines = runs.concat();
    let seen = lines.iter().filter_map(|line| line.strip_prefix("widest instruction set: "));
    let seen: Vec<_> = seen.collect();
    if seen.is_empty() || seen.iter().any(|&name| name != isa) {
        return Outcome::Failed(format!("the tests should have run on {isa}, but saw {seen:?}"));
    }
    match summarise(&lines) {
        Outcome::Passed(note) => Outcome::Passed(format!("{note} on {isa}, emulated")),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_needs_tests_in_every_run_and_the_intended_instruction_set() {
        let run = |passed: usize, isa: Option<&str>| -> Vec<String> {
            let seen = isa.map(|isa| format!("widest instruction set: {isa}"));
            seen.into_iter().chain([format!("test result: ok. {passed} passed")]).collect()
        };
        let good = judge("neon", &[run(2, None), run(3, Some("neon"))]);
        assert_eq!(good, Outcome::Passed("5 tests on neon, emulated".into()));
        let bad = [
            [run(2, None), run(3, None)],
            [run(2, Some("portable")), run(3, Some("neon"))],
            [run(0, None), run(3, Some("neon"))],
        ];
        for runs in bad {
            assert!(matches!(judge("neon", &runs), Outcome::Failed(_)), "{runs:?}");
        }
    }
}
