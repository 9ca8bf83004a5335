use std::ffi::{CString, c_void};
use std::sync::Arc;

use cudarc::driver::{result, sys};

use super::loader::failed;
use super::{Buffer, Stream, keep_with_graph, outside_capture, refuse_in_capture};
use crate::error::ints;
use crate::{Error, Result};

/// One parameter of a kernel.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Argument {
    /// A pointer to a buffer.
    Buffer(Buffer),
    /// A number or a struct, as its 32-bit words. A null pointer is two zeros.
    Words(Vec<u32>),
}

/// A function that is loaded on a device. Clones share it.
#[derive(Debug, Clone)]
pub struct Kernel(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    stream: Stream,
    module: sys::CUmodule,
    function: sys::CUfunction,
    shared_bytes: u32,
}

// SAFETY: the driver lets any threads use a module and its functions at once.
unsafe impl Send for Loaded {}
// SAFETY: as above.
unsafe impl Sync for Loaded {}

impl Drop for Loaded {
    fn drop(&mut self) {
        let (stream, module) = (self.stream.clone(), self.module);
        outside_capture(move || {
            _ = stream.synchronize();
            // SAFETY: no kernel or graph uses the module, and the stream is done with it.
            _ = unsafe { result::module::unload(module) };
        });
    }
}

impl Kernel {
    /// Loads the `extern "C"` function `name`, whose blocks get so much dynamic shared memory.
    ///
    /// # Safety
    ///
    /// `code` is a whole cubin, or PTX that ends in a NUL, as [`compile`](crate::nvrtc::compile)
    /// gives them: the driver is not told its length.
    pub unsafe fn load(
        stream: &Stream,
        code: &[u8],
        name: &str,
        shared_bytes: usize,
    ) -> Result<Self> {
        let name = CString::new(name).map_err(|error| Error::Invalid(error.to_string()))?;
        let [shared] = ints([shared_bytes])?;
        refuse_in_capture("loading a kernel")?;
        stream.enter()?;
        // SAFETY: the caller's promise.
        let module = unsafe { result::module::load_data(code.as_ptr().cast()) }
            .map_err(failed("cuModuleLoadData"))?;
        let (stream, function) = (stream.clone(), std::ptr::null_mut());
        let mut loaded = Loaded { stream, module, function, shared_bytes: shared.unsigned_abs() };
        // SAFETY: the module is loaded.
        loaded.function = unsafe { result::module::get_function(module, name) }
            .map_err(failed("cuModuleGetFunction"))?;
        if shared > 0 {
            let most = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            unsafe { result::function::set_function_attribute(loaded.function, most, shared) }
                .map_err(failed("cuFuncSetAttribute"))?;
        }
        Ok(Self(Arc::new(loaded)))
    }

    /// Queues a row of blocks, each a row of threads.
    ///
    /// # Safety
    ///
    /// The arguments match the function's parameters, and with them it stays inside its buffers.
    pub unsafe fn launch(
        &self,
        blocks: usize,
        threads: usize,
        arguments: &[Argument],
    ) -> Result<()> {
        let Loaded { stream, function, shared_bytes, .. } = &*self.0;
        let [grid, block] = ints([blocks, threads])?.map(|count| (count.unsigned_abs(), 1, 1));
        let mut pointers = vec![std::ptr::null_mut::<c_void>(); arguments.len()];
        let mut parameters = Vec::with_capacity(arguments.len());
        for (argument, pointer) in arguments.iter().zip(&mut pointers) {
            parameters.push(match argument {
                Argument::Buffer(buffer) => {
                    *pointer = buffer.lend("a kernel's buffer", stream, 0, 1)?;
                    std::ptr::from_mut(pointer).cast()
                }
                Argument::Words(words) => words.as_ptr().cast_mut().cast(),
            });
        }
        keep_with_graph(&self.0);
        let turn = stream.enter()?;
        // SAFETY: the caller's promise. The driver copies the parameters before it returns.
        unsafe {
            result::launch_kernel(*function, grid, block, *shared_bytes, turn.raw, &mut parameters)
        }
        .map_err(failed("cuLaunchKernel"))
    }
}
