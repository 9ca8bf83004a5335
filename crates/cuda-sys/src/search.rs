//! The folders in which NVIDIA's libraries may lie.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Folders to search first, separated as in `PATH`.
pub(crate) const VARIABLE: &str = "INKWASH_CUDA_PATH";

/// Where a toolkit, a wheel or a conda environment keeps libraries, below its root.
const LIBRARY_FOLDERS: [&str; 8] =
    ["", "lib", "lib64", "bin", "bin/x64", "bin/x86_64", "Library/bin", "Library/bin/x64"];

/// Reads an environment variable.
pub(crate) type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

fn listed(environment: Environment<'_>, variable: &str) -> Vec<PathBuf> {
    let value = environment(variable).unwrap_or_default();
    std::env::split_paths(&value).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// The folders under the roots that the user names.
pub(crate) fn named_folders(environment: Environment<'_>) -> Vec<PathBuf> {
    // Windows does not define how it loads a library by a relative path.
    let roots = listed(environment, VARIABLE).into_iter().flat_map(std::path::absolute);
    roots.flat_map(|root| folders_under(&root)).collect()
}

/// The folders of toolkits, and of the Python environments that are active or on the `PATH`.
pub(crate) fn usual_folders(environment: Environment<'_>) -> Vec<PathBuf> {
    let variables = ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"];
    let mut roots: Vec<_> = variables.iter().flat_map(|name| listed(environment, name)).collect();
    for programs in listed(environment, "PATH") {
        let has = |python: &&str| programs.join(python).is_file();
        if ["python3", "python.exe"].iter().any(has) {
            roots.extend(programs.ancestors().take(2).map(PathBuf::from));
        }
    }
    roots.extend(environment("HOME").map(|home| Path::new(&home).join(".local")));
    roots.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    // A relative root would load code from whatever folder we were started in.
    roots.iter().filter(|root| root.is_absolute()).flat_map(|root| folders_under(root)).collect()
}

/// `root` is a folder of libraries, a toolkit, a Python environment or its `site-packages`.
fn folders_under(root: &Path) -> Vec<PathBuf> {
    let mut sites = vec![root.to_owned(), root.join("Lib/site-packages")];
    for python in entries(&root.join("lib"), "python") {
        sites.extend(["site-packages", "dist-packages"].map(|site| python.join(site)));
    }
    let mut packages = vec![root.to_owned()];
    for site in sites {
        packages.extend(entries(&site.join("nvidia"), ""));
        // On Windows, PyTorch's own wheel holds them.
        packages.push(site.join("torch"));
    }
    let folders = packages.iter().flat_map(|package| LIBRARY_FOLDERS.map(|sub| package.join(sub)));
    folders.filter(|folder| folder.is_dir()).collect()
}

/// A folder's entries whose names start with `prefix`, sorted.
pub(crate) fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<_> = wanted.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toolkits_and_wheels_of_both_systems_are_found() {
        for folder in [
            "lib64",
            "bin/x64",
            "nvidia/cudnn/lib",
            "lib/python3.12/site-packages/nvidia/cu13/lib",
            "lib/python3.9/dist-packages/nvidia/cuda_nvrtc/lib",
            "Lib/site-packages/nvidia/cu13/bin/x86_64",
            "Lib/site-packages/torch/lib",
        ] {
            let root = tempfile::tempdir().unwrap();
            let wanted = root.path().join(folder);
            std::fs::create_dir_all(&wanted).unwrap();
            let only = |set: &'static str| {
                let root = root.path();
                move |name: &str| (name == set).then(|| root.into())
            };
            assert!(named_folders(&only(VARIABLE)).contains(&wanted), "{folder}");
            assert!(usual_folders(&only("VIRTUAL_ENV")).contains(&wanted), "{folder}");
            assert!(named_folders(&only("VIRTUAL_ENV")).is_empty());
        }
    }

    #[test]
    fn a_python_on_the_path_leads_to_its_wheels() {
        let root = tempfile::tempdir().unwrap();
        let wheel = root.path().join("lib/python3.11/site-packages/nvidia/cublas/lib");
        let programs = root.path().join("bin");
        [&wheel, &programs].iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
        let environment = |name: &str| (name == "PATH").then(|| programs.clone().into());
        assert!(!usual_folders(&environment).contains(&wheel));
        std::fs::write(programs.join("python3"), "").unwrap();
        assert!(usual_folders(&environment).contains(&wheel));
    }

    #[test]
    fn the_working_folder_is_not_searched_unasked() {
        let folders = usual_folders(&|_| Some(".".into()));
        assert!(folders.iter().all(|folder| folder.is_absolute()), "{folders:?}");
    }
}
