//! `cargo xtask gpu-bundle`: a folder that checks and times every back end on a Linux GPU machine
//! with no Rust and no network.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::cargo::{self, cargo, git, workspace};
use crate::error::{Error, Problem, at};
use crate::{process, tools};

const PROGRAMS: [&str; 3] = ["inkwash", "gpu-check", "inkwash-synthetic"];
/// For the bundle and the checkout, which are sent to a GPU machine together.
const MAX_MEBIBYTES: f64 = 64.0;
const KIT: &str = "../shared/reference";
/// For containers that have a GPU's driver but no loader: Vulkan's, and the one for EGL that
/// NVIDIA's driver asks for. Each comes with its Debian package's licence.
const LOADERS: [(&str, &str); 3] = [
    ("libvulkan.so.1", "libvulkan1"),
    ("libEGL.so.1", "libegl1"),
    ("libGLdispatch.so.0", "libglvnd0"),
];

pub(crate) fn run(arguments: &[String]) -> Result<(), Error> {
    if !arguments.is_empty() {
        return Err(Error::Usage("gpu-bundle takes no arguments".into()));
    }
    if !cfg!(target_os = "linux") {
        return Err(Error::Failed("the bundle is for Linux, and must be made there".into()));
    }
    Ok(bundle()?)
}

fn bundle() -> Result<(), Problem> {
    // In one build, so that both have the same back ends.
    process::show(&mut cargo(
        "build --locked --release --package inkwash --package inkwash-gpu-check \
         --package inkwash-synthetic",
    ))?;
    let target = cargo::target_folder()?;
    let folder = target.join("gpu-bundle");
    let [bundle, checkout] = [assemble(&target.join("release"), &folder)?, checkout_bytes()?]
        .map(|bytes| bytes as f64 / f64::from(1 << 20));
    let size =
        format!("{} holds {bundle:.1} MiB, and the checkout {checkout:.1}", folder.display());
    if bundle + checkout >= MAX_MEBIBYTES {
        return Err(format!("{size}; together they must stay under {MAX_MEBIBYTES}").into());
    }
    println!("{size}; copy the bundle to the GPU machine, and run its run.py");
    Ok(())
}

/// The size of the files that git does not ignore.
fn checkout_bytes() -> Result<u64, Problem> {
    let mut list = git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    let names = process::capture(&mut list)?;
    Ok(String::from_utf8_lossy(&names)
        .split_terminator('\0')
        .filter_map(|name| workspace().join(name).symlink_metadata().ok())
        .map(|file| file.len())
        .sum())
}

/// Fills `folder`, with the programs that are in `built`, and gives its size.
pub(crate) fn assemble(built: &Path, folder: &Path) -> Result<u64, Problem> {
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(at(folder))?;
    }
    let mut bytes = 0;
    for (source, name) in contents()? {
        bytes += copy(&source, &folder.join(name)).map_err(at(&source))?;
    }
    for name in PROGRAMS {
        let stripped = folder.join(name);
        process::show(Command::new("strip").arg("-o").arg(&stripped).arg(built.join(name)))?;
        bytes += stripped.metadata().map_err(at(&stripped))?.len();
    }
    Ok(bytes + pack_kit(&folder.join("reference.tar.gz"))?)
}

/// Gives the archive's size. The kit is mostly text, and would not fit unpacked.
fn pack_kit(archive: &Path) -> Result<u64, Problem> {
    let kit = workspace().join(KIT);
    if !kit.exists() {
        println!("SKIPPED the reference kit: there is no {}", kit.display());
        return Ok(0);
    }
    let mut tar = Command::new("tar");
    tar.args(["--exclude=__pycache__", "-czhf"]).arg(archive).arg(".");
    process::show(tar.current_dir(kit))?;
    Ok(archive.metadata().map_err(at(archive))?.len())
}

/// Each file or folder, and its name in the bundle.
fn contents() -> Result<Vec<(PathBuf, String)>, Problem> {
    let scripts = ["run", "plans", "tasks", "report", "torch_times", "torch_models"];
    let scripts = scripts.map(|name| format!("{name}.py"));
    let mut all =
        Vec::from(scripts.map(|name| (workspace().join("benches/gpu").join(&name), name)));
    all.push((workspace().join("testing/parity"), "parity".into()));
    for (library, package) in LOADERS {
        let folder = format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        all.push((installed(&format!("{folder}/{library}"))?, format!("lib/{library}")));
        let licence = installed(&format!("usr/share/doc/{package}/copyright"))?;
        all.push((licence, format!("lib/{package}.txt")));
    }
    Ok(all)
}

/// The system's file, or else the one in its package.
fn installed(file: &str) -> Result<PathBuf, Problem> {
    let own = Path::new("/").join(file);
    Ok(if own.exists() { own } else { tools::LOADERS.folder()?.join(file) })
}

/// Copies a file or a whole folder, and gives its size.
fn copy(source: &Path, target: &Path) -> io::Result<u64> {
    if source.is_file() {
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        return fs::copy(source, target);
    }
    let names = fs::read_dir(source)?.map(|entry| entry.map(|entry| entry.file_name()));
    names
        .filter(|name| !name.as_ref().is_ok_and(|name| name == "__pycache__"))
        .map(|name: io::Result<_>| {
            name.and_then(|name| copy(&source.join(&name), &target.join(name)))
        })
        .sum()
}
