//! The bindings of `cuda-sys`. bindgen is in a package of its own, which only this builds.

use super::file::File;
use crate::cargo::{self, cargo};
use crate::error::Problem;
use crate::{process, tools};

pub(super) fn generate() -> Result<Vec<File>, Problem> {
    let wheels = tools::NVIDIA.folder()?;
    if std::env::var_os("LIBCLANG_PATH").is_none() && !has_libclang() {
        return Err(tools::needs_root("libclang-dev"));
    }
    let target = cargo::target_folder()?;
    let file = |library: &str| {
        let mut command = cargo("run --quiet --locked --manifest-path xtask/bindings/Cargo.toml");
        command.env("CARGO_TARGET_DIR", target.join("bindings")).arg(library);
        command.args(["nvidia/cu13/include", "nvidia/cudnn/include"].map(|path| wheels.join(path)));
        let text = process::capture(&mut command)?;
        Ok((format!("crates/cuda-sys/src/ffi/{library}.rs").into(), text))
    };
    ["cublaslt", "cudnn", "nvrtc"].into_iter().map(file).collect()
}

fn has_libclang() -> bool {
    let listed = std::process::Command::new("/sbin/ldconfig").arg("-p").output();
    let libraries = listed.map(|output| output.stdout).unwrap_or_default();
    let is_it = |line: &str| line.contains("libclang") && !line.contains("libclang-cpp");
    String::from_utf8_lossy(&libraries).lines().any(is_it)
}
