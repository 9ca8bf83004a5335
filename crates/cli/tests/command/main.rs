//! The command, run as a user runs it, on tiny checkpoints that the tests write.

mod bad_input;
mod batch;
#[cfg(unix)]
mod changed_files;
mod coreml_run;
mod devices;
mod editing;
mod export_coreml;
mod files;
mod foreign;
#[cfg(unix)]
mod guide;
mod habits;
mod inspect;
mod lineart;
mod manuals;
mod outputs;
mod recall;
mod released;
#[cfg(target_os = "linux")]
mod stress;
#[cfg(unix)]
mod unix;
mod upscale;
mod vary;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use inkwash_synthetic::Checkpoint;
use tempfile::TempDir;

/// A model, and an empty folder in which the command runs.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(desk.path("")).unwrap();
        desk
    }

    fn with(checkpoint: Checkpoint) -> Self {
        let desk = Self::new();
        checkpoint.write(&desk.model()).unwrap();
        desk
    }

    fn model(&self) -> PathBuf {
        self.0.path().join("model")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    /// The command with `line` split at spaces. It is offline, with an empty cache and no defaults.
    fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_inkwash"));
        command.args(line.split_whitespace());
        command
    }

    /// Any program, in the command's folder and environment.
    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path(""));
        command.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", self.0.path().join("cache"));
        command.env("HF_HOME", self.0.path()).env_remove("HF_TOKEN").env_remove("HF_TOKEN_PATH");
        command.env("INKWASH_CONFIG", "");
        // With no GPU in sight, `auto` is the same on every machine.
        command.envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, "absent.json")));
        command.env("CUDA_VISIBLE_DEVICES", "-1").env_remove("INKWASH_CUDA_PATH");
        command
    }

    fn generate(&self, flags: &str) -> Command {
        self.command(&format!("generate --model ../model {flags}"))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        self.files_in("")
    }

    fn files_in(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// Standard output and standard error.
fn texts(output: Output) -> [String; 2] {
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

fn succeed(mut command: Command) -> [String; 2] {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    texts(output)
}

/// Decodes the whole file, and gives its size and its settings.
fn read_png(path: &Path) -> ((u32, u32), String) {
    let file = std::io::Cursor::new(std::fs::read(path).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    reader.next_frame(&mut vec![0; reader.output_buffer_size().unwrap()]).unwrap();
    let chunk = &reader.info().uncompressed_latin1_text[0];
    assert_eq!(chunk.keyword, "parameters");
    (reader.info().size(), chunk.text.clone())
}
