//! `cargo xtask comfyui`: runs `testing/comfyui/against_stock.py` with the Python that runs ComfyUI.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::Command;

use crate::cargo::{self, cargo, workspace};
use crate::error::Error;
use crate::process;

pub(crate) fn run(arguments: &[String]) -> Result<(), Error> {
    let (mut arguments, mut python) = (arguments.to_vec(), "python".to_owned());
    if let Some(at) = arguments.iter().position(|word| word == "--python") {
        let program =
            arguments.get(at + 1).ok_or(Error::Usage("--python takes a program".into()))?;
        python.clone_from(program);
        arguments.drain(at..at + 2);
    }
    if arguments.is_empty() {
        return Err(Error::Usage("name ComfyUI's folder".into()));
    }
    if !process::succeeds(Command::new(&python).args(["-c", "import torch, torchsde"])) {
        let problem = format!("{python} lacks ComfyUI's packages; name its Python with --python");
        return Err(Error::Failed(problem));
    }
    check(&python, &arguments).map_err(Error::Failed)
}

fn check(python: &str, arguments: &[String]) -> Result<(), String> {
    if !arguments.iter().any(|word| word.starts_with("--native")) {
        let mut build = cargo("build --locked --release --package inkwash-python");
        process::show(build.env("PYO3_PYTHON", python))?;
    }
    let (target, mut script) = (cargo::target_folder()?, Command::new(python));
    script.arg(workspace().join("testing/comfyui/against_stock.py"));
    script.arg("--native").arg(target.join(format!("release/{DLL_PREFIX}_native{DLL_SUFFIX}")));
    // The user's own come later, and win.
    process::show(script.arg("--work").arg(target.join("comfyui")).args(arguments)).map(drop)
}
