//! `cargo xtask gpu-bundle`: a folder that checks and times every back end on a Linux GPU machine
//! with no Rust and no network.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cargo::{self, cargo, workspace};
use crate::error::Error;
use crate::process;

const MAX_BYTES: u64 = 50 << 20;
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
    bundle().map_err(Error::Failed)
}

fn bundle() -> Result<(), String> {
    // In one build, so that both have the same back ends.
    process::show(&mut cargo(
        "build --locked --release --package inkwash --package inkwash-gpu-check \
         --package inkwash-synthetic",
    ))?;
    let target = cargo::target_folder()?;
    let folder = target.join("gpu-bundle");
    let failed = |path: &Path, cause| format!("{}: {cause}", path.display());
    if folder.exists() {
        fs::remove_dir_all(&folder).map_err(|cause| failed(&folder, cause))?;
    }
    let mut bytes = 0;
    for (source, name) in contents(&target) {
        bytes += copy(&source, &folder.join(name)).map_err(|cause| failed(&source, cause))?;
    }
    let size = format!("{} holds {:.1} MiB", folder.display(), bytes as f64 / f64::from(1 << 20));
    if bytes >= MAX_BYTES {
        return Err(format!("{size}, and must stay under {}", MAX_BYTES >> 20));
    }
    println!("{size}; copy it to the GPU machine, and run its run.py");
    Ok(())
}

/// Each file or folder, and its name in the bundle.
fn contents(target: &Path) -> Vec<(PathBuf, String)> {
    let built = ["inkwash", "gpu-check", "inkwash-synthetic"]
        .map(|name| (target.join("release").join(name), name));
    let scripts =
        ["run.py", "torch_times.py"].map(|name| (workspace().join("benches/gpu").join(name), name));
    let mut all =
        Vec::from_iter(built.into_iter().chain(scripts).map(|(path, name)| (path, name.into())));
    all.push((workspace().join("testing/parity"), "parity".into()));
    let mut optional = vec![(workspace().join(KIT), "reference".to_owned())];
    for (library, package) in LOADERS {
        let folder = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        optional.push((Path::new(&folder).join(library), format!("lib/{library}")));
        optional.push((
            format!("/usr/share/doc/{package}/copyright").into(),
            format!("lib/{package}.txt"),
        ));
    }
    for (path, name) in optional {
        match path.exists() {
            true => all.push((path, name)),
            false => println!("SKIPPED {name}: there is no {}", path.display()),
        }
    }
    all
}

/// Copies a file or a whole folder, and gives its size.
fn copy(source: &Path, target: &Path) -> io::Result<u64> {
    if source.is_file() {
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        return fs::copy(source, target);
    }
    let names = fs::read_dir(source)?.map(|entry| Ok(entry?.file_name()));
    names
        .map(|name: io::Result<_>| {
            name.and_then(|name| copy(&source.join(&name), &target.join(name)))
        })
        .sum()
}
