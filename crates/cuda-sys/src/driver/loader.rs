//! Loads the driver, and turns its statuses into errors.

use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{DriverError, result};

use crate::{Error, Result, dylib, search};

const OLDEST_RELEASE: u32 = 12;

/// Every function that cudarc calls for us. It would panic on a missing one.
const FUNCTIONS: &str = "cuInit cuDriverGetVersion cuGetErrorString cuDeviceGet cuDeviceGetCount \
    cuDeviceGetName cuDeviceGetAttribute cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 \
    cuCtxGetCurrent cuCtxSetCurrent cuStreamCreate cuStreamDestroy_v2 cuStreamSynchronize \
    cuMemGetInfo_v2 cuMemAlloc_v2 cuMemFree_v2 cuMemsetD8Async cuMemcpyHtoDAsync_v2 \
    cuMemcpyDtoHAsync_v2 cuMemcpyDtoDAsync_v2 cuModuleLoadData cuModuleUnload cuModuleGetFunction \
    cuFuncSetAttribute cuLaunchKernel cuEventCreate cuEventDestroy_v2 cuEventRecord \
    cuEventSynchronize cuEventElapsedTime cuStreamBeginCapture_v2 cuStreamEndCapture \
    cuGraphInstantiateWithFlags cuGraphLaunch cuGraphDestroy cuGraphExecDestroy \
    cuStreamWaitEvent cuEventQuery cuMemHostAlloc cuMemFreeHost";

fn unavailable(problem: impl Into<String>) -> Error {
    let remedy = "install NVIDIA's driver, version 525 or newer, and check it with `nvidia-smi`";
    Error::Unavailable { problem: problem.into(), remedy: remedy.into() }
}

/// The newest CUDA release that the driver can run. Nothing may call cudarc before this succeeds.
pub(crate) fn release() -> Result<u32> {
    static RELEASE: OnceLock<Result<u32>> = OnceLock::new();
    RELEASE.get_or_init(load).clone()
}

fn load() -> Result<u32> {
    // cudarc asks the system by name, and gets a library that is loaded already.
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    let folders = search::named_folders(&|name| std::env::var_os(name));
    if let Some(path) = folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file()) {
        let refused = |reason| unavailable(format!("{} cannot be used ({reason})", path.display()));
        std::mem::forget(dylib::open(&path).map_err(refused)?);
    }
    // SAFETY: as in `dylib::open`.
    let driver = unsafe { sys::is_culib_present().then(|| sys::culib()) };
    let driver = driver.ok_or_else(|| unavailable("NVIDIA's driver was not found"))?;
    // SAFETY: the symbols are only looked up.
    let lacks = |name: &&str| unsafe { driver.get::<*const ()>(name.as_bytes()) }.is_err();
    if let Some(name) = FUNCTIONS.split_whitespace().find(lacks) {
        return Err(unavailable(format!("NVIDIA's driver is too old to have {name}")));
    }
    match result::init() {
        Ok(()) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {}
        Err(error) => return Err(unavailable(failed("cuInit")(error).to_string())),
    }
    let mut version = 0;
    // SAFETY: the driver writes one number.
    let status = unsafe { sys::cuDriverGetVersion(&mut version) };
    status.result().map_err(failed("cuDriverGetVersion"))?;
    match version.unsigned_abs() / 1000 {
        release @ OLDEST_RELEASE.. => Ok(release),
        release => Err(unavailable(format!("NVIDIA's driver only runs CUDA {release}"))),
    }
}

pub(super) fn failed(call: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| {
        let message = error.error_string().map_or(std::ptr::null(), |message| message.as_ptr());
        // SAFETY: the driver's messages are static C strings.
        unsafe { crate::error::status(call, error.0 as u32, message) }
    }
}
