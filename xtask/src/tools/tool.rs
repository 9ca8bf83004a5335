//! A folder of packages under `~/.cache/inkwash-ci`, which is filled when it is first needed.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::error::{Problem, at};

pub(super) struct Installer {
    pub(super) name: &'static str,
    /// Makes the folder, and puts the packages in it.
    pub(super) install: fn(&Path, &[&str]) -> Result<(), Problem>,
}

pub(crate) struct Tool {
    installer: Installer,
    name: &'static str,
    packages: &'static [&'static str],
    folder: OnceLock<Result<PathBuf, Problem>>,
}

impl Tool {
    pub(super) const fn new(
        installer: Installer,
        name: &'static str,
        packages: &'static [&'static str],
    ) -> Self {
        Self { installer, name, packages, folder: OnceLock::new() }
    }

    /// Installs the tool unless it is there. A failure to install is no fault of the code under
    /// test, so it is [`Problem::Missing`].
    pub(crate) fn folder(&self) -> Result<PathBuf, Problem> {
        let install = || {
            self.install_in(&cache()?).map_err(|problem| match problem {
                Problem::Failed(why) => {
                    Problem::Missing(format!("installing {} failed: {why}", self.name))
                }
                missing => missing,
            })
        };
        self.folder.get_or_init(install).clone()
    }

    fn install_in(&self, cache: &Path) -> Result<PathBuf, Problem> {
        fs::create_dir_all(cache).map_err(at(cache))?;
        // Another checkout may be installing it too.
        let lock = cache.join(format!("{}.lock", self.name));
        let _held = File::create(&lock).and_then(|it| it.lock().map(|()| it)).map_err(at(&lock))?;
        let folder = cache.join(self.name);
        // It is written last, so an installation that was cut short starts again.
        let stamp = folder.join("installed");
        let wanted = format!("{} {} {}\n", self.installer.name, self.name, self.packages.join(" "));
        if fs::read_to_string(&stamp).is_ok_and(|found| found == wanted) {
            return Ok(folder);
        }
        if folder.exists() {
            fs::remove_dir_all(&folder).map_err(at(&folder))?;
        }
        println!("-- setting up {} in {}", self.packages.join(" "), folder.display());
        let installed = (self.installer.install)(&folder, self.packages);
        installed.inspect_err(|_| println!("-- could not set up {}", self.name))?;
        fs::write(&stamp, wanted).map_err(at(&stamp))?;
        Ok(folder)
    }
}

fn cache() -> Result<PathBuf, Problem> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = named.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(cache
        .ok_or(Problem::Missing("there is no home; set XDG_CACHE_HOME".into()))?
        .join("inkwash-ci"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_filled_once_and_again_for_other_packages() {
        let cache = tempfile::tempdir().unwrap();
        let install = |packages| {
            let install = |folder: &Path, packages: &[&str]| {
                fs::create_dir(folder)
                    .and_then(|()| File::create(folder.join(packages[0])))
                    .unwrap();
                if packages[0] == "broken" { Err(String::new().into()) } else { Ok(()) }
            };
            Tool::new(Installer { name: "test", install }, "tool", packages)
                .install_in(cache.path())
        };
        let first = install(&["first"]).unwrap().join("first");
        fs::write(&first, "kept").unwrap();
        install(&["first"]).unwrap();
        assert_eq!(fs::read_to_string(&first).unwrap(), "kept");
        assert!(install(&["second"]).unwrap().join("second").exists() && !first.exists());
        assert!(install(&["broken"]).is_err() && install(&["broken"]).is_err());
    }
}
