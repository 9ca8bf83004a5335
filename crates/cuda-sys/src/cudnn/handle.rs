use std::ffi::c_void;
use std::sync::Arc;

use super::Tensor;
use super::api::{api, check, release};
use crate::driver::{Turn, keep_with_graph, outside_capture, refuse_in_capture};
use crate::ffi::cudnn as ffi;
use crate::library::{self, Wanted};
use crate::{Buffer, Result, Stream};

/// What tensor cores need of an address.
pub(super) const ALIGNMENT: usize = 16;

/// A tensor's description and its memory, which must be aligned to 16 bytes.
pub type Operand<'a> = (&'a Tensor, &'a Buffer);

/// The library on one stream. Its calls queue work, and check each buffer against its descriptor.
#[derive(Debug)]
pub struct Cudnn(Arc<Handle>);

#[derive(Debug)]
struct Handle {
    raw: ffi::cudnnHandle_t,
    stream: Stream,
}

// SAFETY: a handle may move between threads.
unsafe impl Send for Handle {}
// SAFETY: graphs only keep it alive. Calls take `&mut Cudnn`, so they come one at a time.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        let (raw, stream) = (self.raw, self.stream.clone());
        outside_capture(move || {
            _ = stream.synchronize();
            // SAFETY: no call or graph uses the handle, and the stream is done with it.
            _ = api().map(|api| unsafe { api.cudnnDestroy(raw) });
        });
    }
}

impl Cudnn {
    /// Starts the library on the stream's device.
    pub fn new(stream: &Stream) -> Result<Self> {
        refuse_in_capture("starting cuDNN")?;
        // cuDNN asks the system by name for these, of its own release, which need not be the one
        // that we take for ourselves. Only some of its engines need the second.
        let release = release(api()?);
        library::keep_loaded(release, Wanted::CublasLt)?;
        _ = library::keep_loaded(release, Wanted::Nvrtc);
        let (queue, mut raw) = (stream.enter()?.raw, std::ptr::null_mut());
        // SAFETY: the library writes one pointer.
        unsafe { call!(cudnnCreate(&mut raw)) }?;
        let handle = Handle { raw, stream: stream.clone() };
        // SAFETY: the driver's streams are the runtime's, and the handle keeps this one alive.
        unsafe { call!(cudnnSetStream(raw, queue.cast())) }?;
        Ok(Self(Arc::new(handle)))
    }

    pub(super) fn enter(&mut self) -> Result<(ffi::cudnnHandle_t, Turn<'_>)> {
        keep_with_graph(&self.0);
        Ok((self.0.raw, self.0.stream.enter()?))
    }

    /// What keeps the handle alive, and its stream.
    pub(super) fn share(&self) -> (Arc<dyn Send + Sync>, Stream) {
        (self.0.clone(), self.0.stream.clone())
    }

    pub(super) fn memory(&self, role: &str, buffer: &Buffer, bytes: usize) -> Result<*mut c_void> {
        buffer.lend(role, &self.0.stream, bytes, ALIGNMENT)
    }

    pub(super) fn operand(&self, role: &str, (tensor, buffer): Operand<'_>) -> Result<*mut c_void> {
        self.memory(role, buffer, tensor.span()?)
    }
}

/// An element-wise call may work in place, if both descriptors say the same of the memory.
pub(super) fn require_apart_or_in_place(input: Operand<'_>, output: Operand<'_>) -> Result<()> {
    output.1.require_apart_or_in_place(input.1, input.0.read()? == output.0.read()?)
}
