//! Unpacks the system's packages into a folder, which needs no root.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::error::{Problem, at};
use crate::process::{self, Environment};

/// Takes those of the packages, and of their dependencies, that the system lacks.
pub(super) fn unpack(folder: &Path, packages: &[&str]) -> Result<(), Problem> {
    if !(cfg!(target_arch = "x86_64") && process::is_on_path("apt-get")) {
        let packages = packages.join(", ");
        return Err(Problem::Missing(format!("needs Debian or Ubuntu on x86-64, for {packages}")));
    }
    let apt = folder.join("apt");
    for name in ["lists/partial", "archives/partial"] {
        fs::create_dir_all(apt.join(name)).map_err(at(&apt))?;
    }
    // Only root may write the system's own lists, or run the hooks that follow an update.
    let (file, place) = (apt.join("settings"), apt.display());
    let settings = format!(
        "Dir::State::Lists \"{place}/lists\";\nDir::Cache \"{place}\";\nDebug::NoLocking true;\n\
         #clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
    );
    fs::write(&file, settings).map_err(at(&file))?;
    let apt_get = |arguments: &[&str]| {
        process::show(Command::new("apt-get").args(["-qq", "-c"]).arg(&file).args(arguments))
    };
    apt_get(&["update"])?;
    apt_get(&[&["install", "--download-only", "--no-install-recommends"], packages].concat())?;
    for entry in fs::read_dir(apt.join("archives")).map_err(at(&apt))?.flatten() {
        if entry.path().extension().is_some_and(|extension| extension == "deb") {
            process::show(Command::new("dpkg-deb").arg("--extract").arg(entry.path()).arg(folder))?;
        }
    }
    Ok(fs::remove_dir_all(&apt).map_err(at(&apt))?)
}

/// Puts the programs and libraries of such a folder before the system's.
pub(crate) fn environment(folder: &Path) -> Environment {
    let before = |variable, folders: &[&str]| {
        let mut all = Vec::from_iter(folders.iter().map(|name| folder.join(name)));
        all.extend(env::var_os(variable).iter().flat_map(env::split_paths));
        (variable, env::join_paths(all).unwrap_or_default())
    };
    let libraries = ["usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu"];
    vec![before("PATH", &["usr/bin"]), before("LD_LIBRARY_PATH", &libraries)]
}
