//! Compiles kernels as they come to be needed, and keeps them on the device and on disk.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use inkwash_cuda_sys::{self as sys, Argument, Stream, nvrtc};

use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::kernel::{HEADERS, Kernel, TURING};

pub(crate) struct Modules {
    stream: Stream,
    architecture: usize,
    cache: Cache,
    loaded: HashMap<Kernel, sys::Kernel>,
}

/// A kernel with all that it is launched with.
pub(crate) struct Bound {
    function: sys::Kernel,
    blocks: usize,
    threads: usize,
    arguments: Vec<Argument>,
}

impl Bound {
    #[allow(unsafe_code)]
    pub(crate) fn launch(&self) -> Result<()> {
        // SAFETY: this crate writes each kernel's arguments, and sizes its buffers, from the same
        // shapes. The conformance suite checks that on a device whose memory is guarded.
        Ok(unsafe { self.function.launch(self.blocks, self.threads, &self.arguments) }?)
    }
}

impl Modules {
    pub(crate) fn new(stream: &Stream, architecture: usize, cache: Cache) -> Self {
        Self { stream: stream.clone(), architecture, cache, loaded: HashMap::new() }
    }

    /// Loads those that are not loaded, compiling on all cores.
    #[allow(unsafe_code)]
    pub(crate) fn load(&mut self, kernels: impl IntoIterator<Item = Kernel>) -> Result<()> {
        let missing = kernels.into_iter().filter(|kernel| !self.loaded.contains_key(kernel));
        let missing = Vec::from_iter(missing.collect::<HashSet<_>>());
        for (&kernel, code) in missing.iter().zip(in_parallel(&missing, |&k| self.code(k))) {
            let (name, shared) = (kernel.name.function(), kernel.shared_bytes());
            // SAFETY: it is NVRTC's output, and the cache has checked that it is intact.
            let function = unsafe { sys::Kernel::load(&self.stream, &code?, name, shared) }?;
            self.loaded.insert(kernel, function);
        }
        Ok(())
    }

    pub(crate) fn bind(
        &mut self,
        kernel: Kernel,
        blocks: usize,
        arguments: Vec<Argument>,
    ) -> Result<Bound> {
        self.load([kernel])?;
        let function = self.loaded[&kernel].clone();
        Ok(Bound { function, blocks, threads: kernel.threads(), arguments })
    }

    fn code(&self, kernel: Kernel) -> Result<Vec<u8>> {
        let (name, options) = (kernel.name.function(), kernel.options());
        let key = (kernel.name.source(), HEADERS, &options, self.architecture, nvrtc::version()?);
        if let Some(code) = self.cache.read(name, key) {
            return Ok(code);
        }
        let explain = |error| match self.architecture {
            ..TURING => Error::device(format!("{error}\ncards before Turing need CUDA 12")),
            _ => Error::from(error),
        };
        let code = kernel.compile(self.architecture, &[]).map_err(explain)?.code;
        self.cache.write(name, key, &code);
        Ok(code)
    }
}

/// Maps the jobs on all cores, and keeps their order.
pub(crate) fn in_parallel<J: Sync, R: Send>(jobs: &[J], run: impl Fn(&J) -> R + Sync) -> Vec<R> {
    if jobs.len() < 2 {
        return jobs.iter().map(run).collect();
    }
    let mut results: Vec<_> = jobs.iter().map(|_| None).collect();
    let queue = Mutex::new(jobs.iter().zip(&mut results));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || std::iter::from_fn(next).for_each(|(job, result)| *result = Some(run(job)));
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(jobs.len());
    std::thread::scope(|scope| {
        // A compiler recurses deeply. If a thread cannot start, the others do its work.
        let builder = || std::thread::Builder::new().stack_size(16 << 20);
        (1..threads).for_each(|_| _ = builder().spawn_scoped(scope, work));
        work();
    });
    results.into_iter().flatten().collect()
}
