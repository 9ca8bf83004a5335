//! `cargo xtask package`: packs every published crate, and builds each from that form as its user
//! would. It uploads nothing.

mod crates;
mod outside;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::cargo::{self, cargo, workspace};
use crate::error::Error;
use crate::process;
use crates::Crate;
use outside::Outside;

/// The registry's limit.
const MAX_BYTES: u64 = 10 << 20;
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

pub(crate) fn run(arguments: &[String]) -> Result<(), Error> {
    let installs = match arguments {
        [] => false,
        [flag] if flag == "--install" => true,
        _ => return Err(Error::Usage("package takes `--install` or nothing".into())),
    };
    build(installs).map_err(Error::Failed)
}

/// Packs the crates and checks what they hold, without building them. Gives their number.
pub(crate) fn check_contents() -> Result<usize, String> {
    pack().map(|(crates, _)| crates.len())
}

fn build(installs: bool) -> Result<(), String> {
    let (crates, outside) = pack()?;
    for one in &crates {
        println!("\n== {}", one.name);
        outside.build(one)?;
    }
    if installs {
        let checkout = std::path::absolute(workspace()).map_err(|cause| cause.to_string())?;
        let url = format!("file:///{}", checkout.to_string_lossy().trim_start_matches('/'));
        install(&outside, &["--git", &url, "--locked", "inkwash"])?;
        // With the newest dependencies, as `cargo install inkwash` has them.
        install(&outside, &["--path", "inkwash"])?;
    }
    println!("\n| built, in the order of publishing | KiB |\n|---|--:|");
    crates.iter().try_for_each(|one| {
        println!("| {} | {} |", one.stem(), size(&archive(one)?)?.div_ceil(1024));
        Ok(())
    })
}

fn pack() -> Result<(Vec<Crate>, Outside), String> {
    let crates = crates::published()?;
    let mut command = cargo("package --quiet --locked --no-verify --allow-dirty");
    crates.iter().for_each(|one| _ = command.args(["--package", &one.name]));
    process::show(&mut command)?;
    let outside = Outside::new(&crates)?;
    for one in &crates {
        let archive = archive(one)?;
        if size(&archive)? >= MAX_BYTES {
            return Err(format!("{} must stay under {} MiB", archive.display(), MAX_BYTES >> 20));
        }
        check_texts(&outside.unpack(one, &archive)?)
            .map_err(|problem| format!("{}: {problem}", one.name))?;
    }
    Ok((crates, outside))
}

fn archive(one: &Crate) -> Result<PathBuf, String> {
    Ok(cargo::target_folder()?.join("package").join(format!("{}.crate", one.stem())))
}

fn size(file: &Path) -> Result<u64, String> {
    Ok(fs::metadata(file).map_err(|cause| format!("{}: {cause}", file.display()))?.len())
}

fn check_texts(folder: &Path) -> Result<(), String> {
    let read = |folder: &Path, name| {
        fs::read_to_string(folder.join(name)).map_err(|cause| format!("{name}: {cause}"))
    };
    for name in LICENCES {
        if read(folder, name)? != read(&workspace(), name)? {
            return Err(format!("{name} is not the licence; check out with symbolic links"));
        }
    }
    if read(folder, "README.md")?.contains("](../") {
        return Err("README.md links to a file that the package does not hold".into());
    }
    Ok(())
}

/// Installs the command from a source, and has it make a picture with the default model.
fn install(outside: &Outside, source: &[&str]) -> Result<(), String> {
    println!("\n== cargo install {}", source.join(" "));
    let root = tempfile::tempdir().map_err(|cause| cause.to_string())?;
    process::show(outside.cargo("install --quiet")?.args(source).arg("--root").arg(root.path()))?;
    let binary = root.path().join("bin").join(format!("inkwash{}", env::consts::EXE_SUFFIX));
    let flags = ["generate", "--seed", "1", "--output", "picture.png"];
    process::show(Command::new(binary).args(flags).current_dir(root.path()))?;
    size(&root.path().join("picture.png")).map(drop)
}
