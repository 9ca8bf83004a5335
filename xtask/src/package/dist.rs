//! `cargo xtask dist`: this system's archive of the command and its wheel, for a release.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{licences, python};
use crate::cargo::{self, cargo, workspace};
use crate::error::{Error, Problem, at};
use crate::{process, tools};

const VERSION: &str = env!("CARGO_PKG_VERSION");

const NOTICES: &str = "THIRD-PARTY.txt";

/// Each file that the command prints, under the name that its reader looks for.
const PRINTED: [(&str, &str); 6] = [
    ("man/inkwash.1", "man"),
    ("completions/inkwash.bash", "completions bash"),
    ("completions/inkwash.elv", "completions elvish"),
    ("completions/inkwash.fish", "completions fish"),
    ("completions/_inkwash.ps1", "completions powershell"),
    ("completions/_inkwash", "completions zsh"),
];

pub(crate) fn run(arguments: &[String]) -> Result<(), Error> {
    let mut profile = "release";
    for pair in arguments.chunks(2) {
        match pair {
            [flag, name] if flag == "--profile" => profile = name,
            [flag, tag] if flag == "--tag" => check_tag(tag).map_err(Error::Failed)?,
            _ => return Err(Error::Usage(format!("dist cannot take `{}` here", pair[0]))),
        }
    }
    Ok(make(profile)?)
}

fn check_tag(tag: &str) -> Result<(), String> {
    match tag.strip_prefix('v') {
        Some(VERSION) => Ok(()),
        _ => Err(format!("the tag is {tag}, and Cargo.toml's version needs v{VERSION}")),
    }
}

fn make(profile: &str) -> Result<(), Problem> {
    licences::require_in(&crate::python::folder())?;
    let target = cargo::target_folder()?;
    let out = target.join("dist");
    if out.exists() {
        fs::remove_dir_all(&out).map_err(at(&out))?;
    }
    let packages = "--package inkwash --package inkwash-synthetic";
    process::show(&mut cargo(&format!("build --locked --profile {profile} {packages}")))?;
    let built = target.join(if profile == "dev" { "debug" } else { profile });
    let scratch = tempfile::tempdir().map_err(|cause| cause.to_string())?;

    // The two are tried as their users get them, and reach `out` only if both work.
    let (archive, command) = archive(&built, scratch.path())?;
    python::make_reference(scratch.path(), &built.join("inkwash-synthetic"), &command)?;
    let wheel = wheel(profile, scratch.path())?;
    fs::create_dir(&out).map_err(at(&out))?;
    for file in [archive, wheel] {
        let kept = out.join(file.file_name().unwrap_or_default());
        fs::copy(&file, &kept).map_err(at(&kept))?;
        println!("{}", kept.display());
    }
    Ok(())
}

/// Packs it, and unpacks it again. Gives its path, and that of the unpacked command.
fn archive(built: &Path, scratch: &Path) -> Result<(PathBuf, PathBuf), String> {
    let (stem, program) =
        (format!("inkwash-{VERSION}-{OS}-{ARCH}"), format!("inkwash{EXE_SUFFIX}"));
    let folder = scratch.join(&stem);
    fill(&folder, &built.join(&program))?;
    let name = format!("{stem}.{}", if cfg!(windows) { "zip" } else { "tar.gz" });
    let tar = |arguments: &[&str]| {
        // The variable keeps macOS from adding a hidden file for each one's attributes.
        let mut tar = Command::new("tar");
        process::show(tar.args(arguments).env("COPYFILE_DISABLE", "1").current_dir(scratch))
    };
    tar(&["-caf", &name, &stem])?;
    fs::remove_dir_all(&folder).map_err(at(&folder))?;
    tar(&["-xf", &name])?;
    Ok((scratch.join(name), folder.join(program)))
}

fn fill(folder: &Path, command: &Path) -> Result<(), String> {
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(name);
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::write(&path, bytes)).map_err(at(&path))
    };
    write(NOTICES, licences::third_party("inkwash")?.as_bytes())?;
    for (name, arguments) in PRINTED {
        write(name, &process::capture(Command::new(command).args(arguments.split(' ')))?)?;
    }
    let texts = ["README.md", "CHANGELOG.md"].into_iter().chain(licences::OURS);
    for file in texts.map(|name| workspace().join(name)).chain([command.to_owned()]) {
        fs::copy(&file, folder.join(file.file_name().unwrap_or_default())).map_err(at(&file))?;
    }
    Ok(())
}

/// Builds it, and has it make the command's picture, which is in `scratch`.
fn wheel(profile: &str, scratch: &Path) -> Result<PathBuf, Problem> {
    // maturin packs what lies beside the modules.
    let notices = crate::python::folder().join("inkwash").join(NOTICES);
    fs::write(&notices, licences::third_party("inkwash-python")?).map_err(at(&notices))?;
    let wheel = python::maturin("build", &["--locked", "--profile", profile]);
    fs::remove_file(&notices).map_err(at(&notices))?;
    let wheel = wheel?;
    let name = wheel.file_name().unwrap_or_default().to_string_lossy();
    if !is_portable(&name) {
        return Err(format!("{name} suits only this machine; it must be abi3 and manylinux").into());
    }
    let run = |command: &mut Command| {
        process::show(command.current_dir(scratch).env("INKWASH_CONFIG", ""))
    };
    run(tools::python()?.args(["-m", "venv", "venv"]))?;
    let interpreter = || Command::new(tools::interpreter(&scratch.join("venv")));
    run(tools::pip(interpreter()).arg(&wheel))?;
    run(interpreter().args(["-c", python::CHECK]))?;
    let has_notices = format!("import pkgutil; assert pkgutil.get_data('inkwash', '{NOTICES}')");
    run(interpreter().args(["-c", &has_notices]))?;
    Ok(wheel)
}

/// Where no manylinux policy fits, maturin only warns, and writes the tag `linux`.
fn is_portable(wheel: &str) -> bool {
    wheel.contains("-abi3-") && !wheel.contains("-linux_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_must_be_the_version() {
        assert_eq!(check_tag(&format!("v{VERSION}")), Ok(()));
        for tag in [VERSION, "v", "", &format!("v{VERSION}-rc1")] {
            assert!(matches!(run(&["--tag".into(), tag.into()]), Err(Error::Failed(_))), "{tag}");
        }
    }

    #[test]
    fn a_wheel_must_suit_other_pythons_and_other_systems() {
        let is_portable = |tags| is_portable(&format!("inkwash-1.0.0-{tags}.whl"));
        assert!(is_portable("cp311-abi3-manylinux_2_28_x86_64"));
        assert!(is_portable("cp311-abi3-win_amd64"));
        assert!(!is_portable("cp311-abi3-linux_x86_64") && !is_portable("cp311-cp311-win_amd64"));
    }
}
