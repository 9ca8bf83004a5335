//! What a cargo command has built. Steps run these files themselves, so they share one build of the
//! workspace, and do not wait for cargo's lock.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use super::step::Checked;
use crate::cargo::{cargo, list};
use crate::error::Problem;
use crate::process;

/// Cargo's message for each target.
pub(super) struct Built(Vec<Value>);

pub(super) struct TestBinary<'a> {
    pub(super) path: &'a str,
    /// The folder of its package, in which it expects to run.
    pub(super) folder: &'a Path,
}

pub(super) fn check() -> Checked {
    Ok(format!("{} test binaries", Built::workspace()?.tests(&["lib", "bin", "test"]).len()))
}

impl Built {
    pub(super) fn by(command: &mut Command) -> Result<Self, Problem> {
        let output =
            process::capture(command.args(["--message-format", "json-render-diagnostics"]))?;
        let messages = serde_json::Deserializer::from_slice(&output).into_iter::<Value>();
        let is_artifact = |message: &Value| message["reason"] == "compiler-artifact";
        Ok(Self(messages.map_while(Result::ok).filter(is_artifact).collect()))
    }

    /// The tests, the examples and the programs that steps run, with the features of `cargo test`.
    pub(super) fn workspace() -> Result<&'static Self, Problem> {
        static BUILT: OnceLock<Result<Built, Problem>> = OnceLock::new();
        let targets =
            "--lib --tests --examples --bin inkwash --bin inkwash-synthetic --bin gpu-check";
        let build = || Self::by(&mut cargo(&format!("build --locked --workspace {targets}")));
        BUILT.get_or_init(build).as_ref().map_err(Problem::clone)
    }

    /// The test binaries whose targets have one of these names or kinds.
    pub(super) fn tests(&self, targets: &[&str]) -> Vec<TestBinary<'_>> {
        let is_wanted = |target: &Value| {
            targets.iter().any(|&wanted| target["name"] == wanted || target["kind"][0] == wanted)
        };
        let tests =
            self.0.iter().filter(|it| it["profile"]["test"] == true && is_wanted(&it["target"]));
        let binaries = tests.filter_map(|artifact| {
            let folder = Path::new(artifact["manifest_path"].as_str()?).parent()?;
            Some(TestBinary { path: artifact["executable"].as_str()?, folder })
        });
        let mut binaries = Vec::from_iter(binaries);
        binaries.sort_by_key(|binary| (binary.folder, binary.path));
        binaries
    }

    /// A program or an example.
    pub(super) fn program(&self, name: &str) -> Result<PathBuf, Problem> {
        self.file(name, |artifact| artifact["executable"].as_str())
    }

    pub(super) fn library(&self, name: &str) -> Result<PathBuf, Problem> {
        self.file(name, |artifact| {
            let mut files = list(&artifact["filenames"]).iter().filter_map(Value::as_str);
            files.find(|file| file.ends_with(".rlib"))
        })
    }

    fn file(&self, name: &str, of: fn(&Value) -> Option<&str>) -> Result<PathBuf, Problem> {
        let is_it = |it: &&Value| it["target"]["name"] == name && it["profile"]["test"] == false;
        let file = self.0.iter().filter(is_it).find_map(of);
        Ok(file.ok_or_else(|| format!("cargo built no `{name}`"))?.into())
    }
}
