//! A back end that records what is packed, compiled and dropped, and has only so much memory.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use inkwash_diffusion::ops::{
    Backend, CompileOptions, DeviceValue, Executable, Footprint, Graph, Parameter, ParameterSource,
    Patches, Result, Tensor, WeightStore,
};

type Log = Arc<Mutex<Vec<String>>>;

pub(crate) struct Watched {
    inner: Arc<dyn Backend>,
    free: Option<u64>,
    true_footprints: bool,
    log: Log,
    packed: Log,
}

impl Watched {
    pub(crate) fn new(free: Option<u64>) -> Arc<Self> {
        Self::with(free, false)
    }

    /// With the CPU's own footprints.
    pub(crate) fn counting() -> Arc<Self> {
        Self::with(None, true)
    }

    fn with(free: Option<u64>, true_footprints: bool) -> Arc<Self> {
        let (log, packed) = Default::default();
        Arc::new(Self { inner: crate::backend(), free, true_footprints, log, packed })
    }

    /// The names of the weights that were packed since the last call.
    pub(crate) fn take_packed(&self) -> Vec<String> {
        std::mem::take(&mut self.packed.lock().unwrap())
    }

    /// Since the last call: a compiled graph's first input with its rows, or `drop`.
    pub(crate) fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

impl Backend for Watched {
    fn description(&self) -> String {
        self.inner.description()
    }

    fn free_memory(&self) -> Option<u64> {
        self.free
    }

    fn upload(&self, tensor: &Tensor) -> Result<DeviceValue> {
        self.inner.upload(tensor)
    }

    fn download(&self, value: &DeviceValue) -> Result<Tensor> {
        self.inner.download(value)
    }

    fn weight_store(&self, source: Arc<dyn ParameterSource>) -> Result<Box<dyn WeightStore>> {
        Ok(Box::new(Store {
            inner: self
                .inner
                .weight_store(Arc::new(Source { inner: source, packed: self.packed.clone() }))?,
            true_footprints: self.true_footprints,
            log: self.log.clone(),
            is_used: false.into(),
        }))
    }

    fn poison_scratch(&self) -> Result<()> {
        self.inner.poison_scratch()
    }
}

struct Source {
    inner: Arc<dyn ParameterSource>,
    packed: Log,
}

impl ParameterSource for Source {
    fn parameter(&self, name: &str) -> Result<Parameter<'_>> {
        self.inner.parameter(name)
    }

    /// A store says this once it has its own copy.
    fn release(&self, name: &str) {
        self.packed.lock().unwrap().push(name.into());
        self.inner.release(name);
    }
}

struct Store {
    true_footprints: bool,
    inner: Box<dyn WeightStore>,
    is_used: AtomicBool,
    log: Log,
}

/// What a graph of the watched back end needs for each row.
pub(crate) const ROW_BYTES: u64 = 1 << 30;

impl WeightStore for Store {
    fn footprint(&self, graph: &Graph, options: CompileOptions) -> Result<Footprint> {
        if self.true_footprints {
            return self.inner.footprint(graph, options);
        }
        Ok(Footprint { weights: 0, scratch: ROW_BYTES * graph.inputs()[0].ty().shape()[0] as u64 })
    }

    fn compile(&self, graph: &Graph, options: CompileOptions) -> Result<Box<dyn Executable>> {
        self.is_used.store(true, Ordering::Relaxed);
        let input = &graph.inputs()[0];
        let precision = match (options.allows_half(), options.allows_bf16()) {
            (true, _) => "",
            (false, true) => " beyond f16",
            (false, false) => " in f32",
        };
        self.log.lock().unwrap().push(format!(
            "{} {}{precision}",
            input.name(),
            input.ty().shape()[0]
        ));
        self.inner.compile(graph, options)
    }

    fn set_patches(&self, patches: &Patches) -> Result<()> {
        self.inner.set_patches(patches)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.log.lock().unwrap().extend(self.is_used.get_mut().then(|| "drop".into()));
    }
}
