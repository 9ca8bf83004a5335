//! What a bug report needs to know of the installation.

use std::fmt::Debug;

use inkwash_cuda_sys::{self as sys, Device, cublaslt, cudnn, nvrtc};

/// The compute capability of the GPU with this index, and the versions of the driver and the libraries.
pub fn versions(index: usize) -> String {
    fn shown(version: sys::Result<impl Debug>) -> String {
        version.map_or("missing".into(), |version| format!("{version:?}"))
    }
    format!(
        "sm_{}, a driver for CUDA {}, cuDNN {}, cuBLASLt {}, NVRTC {}",
        shown(Device::new(index).map(|device| device.architecture())),
        shown(Device::driver_release()),
        shown(cudnn::version()),
        shown(cublaslt::version()),
        shown(nvrtc::version()),
    )
}
