use std::sync::Arc;

use super::api::{api, check};
use crate::driver::{Turn, keep_with_graph, outside_capture, refuse_in_capture};
use crate::ffi::cublaslt as ffi;
use crate::{Result, Stream};

/// The library on one stream. Its calls queue work, and check each buffer against its layout.
#[derive(Debug)]
pub struct CublasLt(Arc<Handle>);

#[derive(Debug)]
struct Handle(ffi::cublasLtHandle_t, Stream);

// SAFETY: the library lets any threads share a handle.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        let (raw, stream) = (self.0, self.1.clone());
        outside_capture(move || {
            _ = stream.enter();
            // SAFETY: no call or graph uses the handle, and destroying it waits for the device.
            _ = api().map(|api| unsafe { api.cublasLtDestroy(raw) });
        });
    }
}

impl CublasLt {
    /// Starts the library on the stream's device.
    pub fn new(stream: &Stream) -> Result<Self> {
        refuse_in_capture("starting cuBLASLt")?;
        stream.enter()?;
        let mut raw = std::ptr::null_mut();
        // SAFETY: the library writes one pointer.
        unsafe { call!(cublasLtCreate(&mut raw)) }?;
        Ok(Self(Arc::new(Handle(raw, stream.clone()))))
    }

    pub(super) fn stream(&self) -> &Stream {
        &self.0.1
    }

    pub(super) fn enter(&self) -> Result<(ffi::cublasLtHandle_t, Turn<'_>)> {
        keep_with_graph(&self.0);
        Ok((self.0.0, self.stream().enter()?))
    }
}
