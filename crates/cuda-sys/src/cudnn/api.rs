//! Loads cuDNN, and checks its statuses.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use crate::error::status;
use crate::ffi::cudnn as ffi;
use crate::library::{self, Wanted};
use crate::machine::Machine;
use crate::search::VARIABLE;
use crate::{Device, Error, Result, dylib};

pub(super) const SUMS: ffi::cudnnDataType_t = ffi::cudnnDataType_t::CUDNN_DATA_FLOAT;
pub(super) const PROPAGATE: ffi::cudnnNanPropagation_t =
    ffi::cudnnNanPropagation_t::CUDNN_PROPAGATE_NAN;

/// The factors of a call, which are `f32` on the host for all of our elements.
pub(super) const ONE: *const c_void = std::ptr::from_ref(&1f32).cast();
pub(super) const ZERO: *const c_void = std::ptr::from_ref(&0f32).cast();

pub(super) fn api() -> Result<&'static ffi::Api> {
    static API: OnceLock<Result<ffi::Api>> = OnceLock::new();
    let bind = |library| {
        // SAFETY: the library is cuDNN 9, so its functions are as its header declares them.
        let api = unsafe { ffi::Api::from_library(library) }.map_err(dylib::explain)?;
        // SAFETY: it takes nothing.
        let version = unsafe { api.cudnnGetVersion() };
        Machine::here().check_cudnn(version, release(&api)).map(|()| api)
    };
    API.get_or_init(|| library::load(Wanted::Cudnn, bind)).as_ref().map_err(Clone::clone)
}

/// The CUDA release that the library is built for.
pub(super) fn release(api: &ffi::Api) -> u32 {
    // SAFETY: it takes nothing.
    (unsafe { api.cudnnGetCudartVersion() } / 1000) as u32
}

pub(super) fn check(call: &'static str, code: ffi::cudnnStatus_t) -> Result<()> {
    if code == ffi::cudnnStatus_t::CUDNN_STATUS_SUCCESS {
        return Ok(());
    }
    let (api, mut reason) = (api()?, [0u8; 512]);
    // SAFETY: the library writes no more bytes than we say.
    unsafe { api.cudnnGetLastErrorString(reason.as_mut_ptr().cast(), reason.len() - 1) };
    let reason = CStr::from_bytes_until_nul(&reason).unwrap_or_default().to_string_lossy();
    // SAFETY: the message is a static C string.
    let mut error = unsafe { status(call, code.0, api.cudnnGetErrorString(code)) };
    if let Error::Status { message, .. } = &mut error
        && !reason.is_empty()
    {
        *message += &format!(" ({reason})");
    }
    Err(error)
}

/// The library's version: 91300 for 9.13.0.
pub fn version() -> Result<usize> {
    // SAFETY: it takes nothing.
    Ok(unsafe { api()?.cudnnGetVersion() })
}

/// Fails, with the remedy, if the library is older than 9.7 and the device is Blackwell or newer.
/// It then has no kernels for the device, though the driver may compile some from its PTX.
pub fn require_native(device: &Device) -> Result<()> {
    const BLACKWELL: usize = 100;
    const SINCE_BLACKWELL: usize = 90700;
    if device.architecture() < BLACKWELL || version()? >= SINCE_BLACKWELL {
        return Ok(());
    }
    let (minor, packages) = (version()? / 100 % 100, Machine::here().packages());
    Err(Error::Unavailable {
        problem: format!("cuDNN 9.{minor} has no kernels for the {}", device.name()),
        remedy: format!(
            "install cuDNN 9.7 or newer, or run `pip install --target DIR {packages}` \
             and set {VARIABLE}=DIR"
        ),
    })
}
