//! Loads a library that suits the machine, or says what to install.

use std::path::{Path, PathBuf};

use libloading::Library;

use crate::dylib::open;
use crate::machine::Machine;
use crate::search::{self, VARIABLE};
use crate::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Wanted {
    Cudnn,
    CublasLt,
    Nvrtc,
}

impl Wanted {
    fn title(self) -> &'static str {
        match self {
            Self::Cudnn => "cuDNN 9",
            Self::CublasLt => "cuBLASLt",
            Self::Nvrtc => "NVRTC",
        }
    }

    fn file_name(self, release: u32, windows: bool) -> String {
        match (self, windows) {
            (Self::Cudnn, false) => "libcudnn.so.9".into(),
            (Self::Cudnn, true) => "cudnn64_9.dll".into(),
            (Self::CublasLt, false) => format!("libcublasLt.so.{release}"),
            (Self::CublasLt, true) => format!("cublasLt64_{release}.dll"),
            (Self::Nvrtc, false) => format!("libnvrtc.so.{release}"),
            (Self::Nvrtc, true) => format!("nvrtc64_{release}0_0.dll"),
        }
    }

    /// The sub-libraries that the library forwards our calls to, in the order of their dependencies.
    /// cuDNN aborts the process in the first call whose part it cannot load.
    fn parts(self, windows: bool) -> Vec<String> {
        let name = |part| match windows {
            true => format!("cudnn_{part}64_9.dll"),
            false => format!("libcudnn_{part}.so.9"),
        };
        match self {
            Self::Cudnn => ["graph", "ops", "cnn"].map(name).into(),
            Self::CublasLt | Self::Nvrtc => Vec::new(),
        }
    }

    /// Name prefixes of the files beside the library that it later loads by name.
    /// Outside the system's path, it only gets them if they are loaded already.
    fn companions(self) -> Option<&'static str> {
        match (self, cfg!(windows)) {
            (Self::Nvrtc, false) => Some("libnvrtc-builtins.so."),
            (Self::Nvrtc, true) => Some("nvrtc-builtins64_"),
            (Self::Cudnn, true) => Some("cudnn_"),
            (Self::Cudnn, false) | (Self::CublasLt, _) => None,
        }
    }

    fn unavailable(self, machine: Machine, refusals: &[String]) -> Error {
        let problem = match refusals.first() {
            Some(refusal) => format!("{} cannot be used ({refusal})", self.title()),
            None => format!("{} was not found", self.title()),
        };
        let (release, packages) = (machine.release(), machine.packages());
        let remedy = format!(
            "install CUDA {release} and cuDNN 9, or run `pip install --target DIR {packages}` \
             and set {VARIABLE}=DIR"
        );
        Error::Unavailable { problem, remedy }
    }
}

/// The first library that `bind` accepts: in the named folders, on the system's path, then in the
/// usual folders.
pub(crate) fn load<Api>(
    wanted: Wanted,
    bind: impl Fn(Library) -> Result<Api, String>,
) -> Result<Api> {
    load_of(&Machine::here().releases(), wanted, bind)
}

/// Loads a library of this release for good, so that another can ask the system for it by name.
pub(crate) fn keep_loaded(release: u32, wanted: Wanted) -> Result<()> {
    load_of(&[release], wanted, Ok).map(std::mem::forget)
}

fn load_of<Api>(
    releases: &[u32],
    wanted: Wanted,
    bind: impl Fn(Library) -> Result<Api, String>,
) -> Result<Api> {
    let environment = |name: &str| std::env::var_os(name);
    let mut names: Vec<_> = releases.iter().map(|&r| wanted.file_name(r, cfg!(windows))).collect();
    names.dedup();
    let within = |folders: Vec<PathBuf>| -> Vec<PathBuf> {
        let paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        paths.filter(|path| path.is_file()).collect()
    };
    let named = within(search::named_folders(&environment));
    let usual = std::iter::once_with(|| within(search::usual_folders(&environment))).flatten();
    let mut refusals = Vec::new();
    for path in named.into_iter().chain(names.iter().map(PathBuf::from)).chain(usual) {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        match open(&path).map(|library| open_parts(wanted, &path).and_then(|()| bind(library))) {
            Ok(Ok(api)) => {
                if let Some((folder, prefix)) = folder.zip(wanted.companions()) {
                    preload(search::entries(folder, prefix));
                }
                return Ok(api);
            }
            Err(_) if folder.is_none() => {}
            Err(reason) | Ok(Err(reason)) => refusals.push(format!("{}: {reason}", path.display())),
        }
    }
    Err(wanted.unavailable(Machine::here(), &refusals))
}

/// A part cannot be unloaded, and would then serve the next copy of the library too. So none is
/// loaded from a folder that lacks one.
fn open_parts(wanted: Wanted, library: &Path) -> Result<(), String> {
    let names = wanted.parts(cfg!(windows));
    let lacks = |name: &&String| library.is_absolute() && !library.with_file_name(name).is_file();
    if let Some(name) = names.iter().find(lacks) {
        return Err(format!("{name} is missing beside it"));
    }
    names.iter().try_for_each(|name| open(&library.with_file_name(name)).map(std::mem::forget))
}

/// Retries until no more of them load, because they depend on each other.
fn preload(mut paths: Vec<PathBuf>) {
    let mut before = usize::MAX;
    while paths.len() < before {
        before = paths.len();
        paths.retain(|path| open(path).map(std::mem::forget).is_err());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_follow_the_system_and_the_release() {
        assert_eq!(Wanted::Nvrtc.file_name(12, true), "nvrtc64_120_0.dll");
        assert_eq!(Wanted::Nvrtc.file_name(13, false), "libnvrtc.so.13");
        assert_eq!(Wanted::CublasLt.file_name(13, true), "cublasLt64_13.dll");
        assert_eq!(Wanted::Cudnn.file_name(12, false), Wanted::Cudnn.file_name(13, false));
        assert_eq!(Wanted::Cudnn.parts(true)[0], "cudnn_graph64_9.dll");
    }

    #[test]
    fn a_cudnn_that_lacks_a_part_is_refused_before_any_is_loaded() {
        let (folder, parts) = (tempfile::tempdir().unwrap(), Wanted::Cudnn.parts(cfg!(windows)));
        parts[..2].iter().for_each(|part| std::fs::write(folder.path().join(part), "").unwrap());
        let refusal = open_parts(Wanted::Cudnn, &folder.path().join("cudnn"));
        assert_eq!(refusal, Err(format!("{} is missing beside it", parts[2])));
    }

    #[test]
    fn a_missing_library_names_the_packages_that_suit_the_driver() {
        let driver = |release| Machine::new(Some(release), Some(90));
        let message = Wanted::CublasLt.unavailable(driver(12), &[]).to_string();
        assert!(message.starts_with("cuBLASLt was not found; install CUDA 12"), "{message}");
        assert!(message.contains("nvidia-cublas-cu12") && message.contains(VARIABLE));
        let refusals = ["x.so: too short".into()];
        let message = Wanted::Cudnn.unavailable(driver(13), &refusals).to_string();
        assert!(message.contains("x.so: too short") && message.contains("nvidia-cudnn-cu13"));
    }
}
