//! What the checks need besides Rust, and can install without root.

pub(crate) mod debian;
mod tool;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::cargo::workspace;
use crate::error::Problem;
use crate::process::{self, is_on_path};
use tool::{Installer, Tool};

/// Puts the version of the oldest Rust between two texts.
macro_rules! oldest {
    ($before:literal, $after:literal) => {
        concat!($before, env!("CARGO_PKG_RUST_VERSION"), $after)
    };
}

/// The checks of our Python, what it imports, and what builds the package.
static PYTHON: Tool = Tool::new(
    VENV,
    "python",
    &[
        "ruff==0.17.8",
        "mypy==2.5.0",
        "pytest==9.2.0",
        "maturin==1.17.3",
        "numpy==2.4.6",
        "pillow",
        "ray==2.61.0",
        "tqdm",
        "types-tqdm",
    ],
);

/// With the versions of `testing/parity/requirements.txt`.
static DIFFUSERS: Tool = Tool::new(
    VENV,
    "diffusers",
    &[
        "accelerate==1.16.0",
        "coremltools==9.0",
        "diffusers==0.43.0",
        "numpy==2.4.6",
        "peft==0.22.0",
        "torch==2.16.0",
        "torchvision",
        "transformers==5.27.1",
        "pytest==9.2.0",
    ],
);

/// The packages by which other programs call a server.
static CLIENTS: Tool =
    Tool::new(VENV, "clients", &["openai==3.76.1", "webuiapi==0.9.17", "pytest==9.2.0"]);

/// Apple's reader of Core ML's files.
static COREMLTOOLS: Tool =
    Tool::new(VENV, "coremltools", &["coremltools==9.0", "numpy==2.4.6", "pytest==9.2.0"]);

/// NVIDIA's libraries and headers. The committed bindings are those of these versions, so run
/// `cargo xtask codegen cuda-bindings` after a change.
pub(crate) static NVIDIA: Tool = Tool::new(
    WHEELS,
    "nvidia-13",
    &[
        "nvidia-cudnn-cu13==9.28.1.4",
        "nvidia-cublas==13.4.3.11",
        "nvidia-cuda-nvrtc==13.2.86",
        "nvidia-cuda-runtime==13.2.86",
        "nvidia-cuda-crt==13.2.86",
        "nvidia-cuda-cccl==13.3.5.0.6",
    ],
);

pub(crate) static NVRTC_12: Tool =
    Tool::new(WHEELS, "nvidia-12", &["nvidia-cuda-nvrtc-cu12==12.1.105"]);

/// The oldest Rust that we support, which also builds for other machines.
pub(crate) static OLDEST_RUST: Tool = Tool::new(
    CONDA,
    oldest!("rust-", ""),
    &[
        oldest!("rust=", ".0"),
        oldest!("rust-std-aarch64-apple-darwin=", ".0"),
        oldest!("rust-std-aarch64-unknown-linux-gnu=", ".0"),
        oldest!("rust-std-x86_64-pc-windows-msvc=", ".0"),
    ],
);

pub(crate) static CARGO_TOOLS: Tool =
    Tool::new(CONDA, "cargo-tools", &["cargo-deny=0.19.0", "cargo-machete=0.9.1"]);

/// A software Vulkan driver with cooperative matrices, the validation layer and the shader compiler.
/// The driver does not bring the loader, and a machine with no desktop has none.
pub(crate) static VULKAN: Tool = Tool::new(
    CONDA,
    "vulkan",
    &[
        "mesa-lavapipe=26.2.3",
        "libvulkan-loader=1.4.341.0",
        "vulkan-validation-layers=1.4.341.0",
        "shaderc=2026.3",
    ],
);

/// The system's own software driver and validation layer.
pub(crate) static SYSTEM_VULKAN: Tool = Tool::new(
    DEBIAN,
    "system-vulkan",
    &["libvulkan1", "mesa-vulkan-drivers", "vulkan-validationlayers"],
);

/// What the GPU bundle carries for a container that has only a driver.
pub(crate) static LOADERS: Tool = Tool::new(DEBIAN, "loaders", &["libvulkan1", "libegl1"]);

/// QEMU, and a linker for Arm.
pub(crate) static EMULATORS: Tool = Tool::new(
    DEBIAN,
    "emulators",
    &["qemu-user", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
);

const VENV: Installer = Installer { name: "venv", install: venv };
const WHEELS: Installer = Installer { name: "wheels", install: wheels };
const CONDA: Installer = Installer { name: "conda", install: conda };
const DEBIAN: Installer = Installer { name: "debian", install: debian::unpack };

/// Installs the large tools, so that their downloads overlap the first builds. A step that needs
/// one reports its failure.
pub(crate) fn install_ahead() {
    [&PYTHON, &CARGO_TOOLS, &OLDEST_RUST, &VULKAN, &NVIDIA]
        .iter()
        .for_each(|tool| _ = tool.folder());
}

/// The interpreter that has our Python packages.
pub(crate) fn python() -> Result<Command, Problem> {
    Ok(Command::new(interpreter(&PYTHON.folder()?)))
}

/// An interpreter that has diffusers and PyTorch.
pub(crate) fn diffusers() -> Result<Command, Problem> {
    Ok(Command::new(interpreter(&DIFFUSERS.folder()?)))
}

/// npm in the checkout, with the packages of its lock file installed there.
pub(crate) fn npm() -> Result<Command, Problem> {
    static INSTALLED: OnceLock<Result<(), String>> = OnceLock::new();
    let npm = || {
        let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
        npm.current_dir(workspace());
        npm
    };
    let arguments = ["ci", "--loglevel=error", "--ignore-scripts", "--no-audit", "--no-fund"];
    let installed = INSTALLED.get_or_init(|| process::show(npm().args(arguments)).map(drop));
    match installed {
        Ok(()) => Ok(npm()),
        Err(why) => Err(Problem::Missing(format!("needs Node.js 20.19 or later, and npm: {why}"))),
    }
}

pub(crate) fn python_with_clients() -> Result<Command, Problem> {
    Ok(Command::new(interpreter(&CLIENTS.folder()?)))
}

pub(crate) fn python_with_coremltools() -> Result<Command, Problem> {
    Ok(Command::new(interpreter(&COREMLTOOLS.folder()?)))
}

/// Every tool but Python is built for this system alone.
pub(crate) fn require_linux() -> Result<(), Problem> {
    match cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        true => Ok(()),
        false => Err(Problem::Missing("needs Linux on x86-64".into())),
    }
}

/// For what only root can install.
pub(crate) fn needs_root(packages: &str) -> Problem {
    Problem::Missing(format!("needs root: run `sudo apt-get install {packages}`"))
}

pub(crate) fn interpreter(venv: &Path) -> PathBuf {
    venv.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" })
}

pub(crate) fn pip(mut python: Command) -> Command {
    python.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
    python
}

fn venv(folder: &Path, packages: &[&str]) -> Result<(), Problem> {
    let is_fit = |name: &&str| {
        // `tomllib` came with Python 3.11.
        process::succeeds(Command::new(name).args(["-c", "import ensurepip, tomllib"]))
    };
    let python = ["python3", "python"].into_iter().find(is_fit);
    let python = python.ok_or_else(|| needs_root("python3-venv"))?;
    process::show(Command::new(python).args(["-m", "venv"]).arg(folder))?;
    Ok(process::show(pip(Command::new(interpreter(folder))).args(packages)).map(drop)?)
}

fn wheels(folder: &Path, packages: &[&str]) -> Result<(), Problem> {
    require_linux()?;
    let mut pip = pip(python()?);
    pip.args(["--no-deps", "--no-cache-dir", "--target"]).arg(folder).args(packages);
    Ok(process::show(&mut pip).map(drop)?)
}

fn conda(folder: &Path, packages: &[&str]) -> Result<(), Problem> {
    require_linux()?;
    let program = ["micromamba", "mamba", "conda"].into_iter().find(|name| is_on_path(name));
    let missing = "needs conda-forge's packages: put micromamba, mamba or conda on the PATH";
    let mut conda = Command::new(program.ok_or(Problem::Missing(missing.into()))?);
    conda.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
    Ok(process::show(conda.arg("--prefix").arg(folder).args(packages)).map(drop)?)
}
