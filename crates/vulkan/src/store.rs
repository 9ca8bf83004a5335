use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use inkwash_ops::{
    CompileOptions, Conversion, Executable, Footprint, Graph, ParameterSource, Patches, Result,
    WeightStore,
};

use crate::executable::Compiled;
use crate::gpu::Gpu;
use crate::loader::{Loader, waiting_bytes};
use crate::lower::lower;
use crate::program::{Origin, Slot};
use crate::scratch::Scratch;
use crate::sync::lock;
use crate::weights::Weights;

pub(crate) struct Store {
    gpu: Arc<Gpu>,
    scratch: Arc<Mutex<Scratch>>,
    weights: Arc<Mutex<Weights>>,
}

impl Store {
    pub(crate) fn new(
        gpu: Arc<Gpu>,
        scratch: Arc<Mutex<Scratch>>,
        source: Arc<dyn ParameterSource>,
    ) -> Self {
        Self { gpu, scratch, weights: Arc::new(Mutex::new(Weights::new(source))) }
    }
}

impl WeightStore for Store {
    fn footprint(&self, graph: &Graph, options: CompileOptions) -> Result<Footprint> {
        let weights = lock(&self.weights);
        let program = lower(&self.gpu, &weights, graph, options)?;
        let outputs: u64 = program.outputs.iter().map(|id| program.slots[id.0].bytes()).sum();
        let constants = program.slots.iter().filter(|s| matches!(s.origin, Origin::Constant(_)));
        let constants: u64 = constants.map(Slot::bytes).sum();
        let waiting = waiting_bytes(&weights, &program)?;
        let weights = weights.cache.estimate(&program.parameters().1)?.new_bytes();
        Ok(Footprint { weights, scratch: program.scratch_bytes() + outputs + constants + waiting })
    }

    fn compile(&self, graph: &Graph, options: CompileOptions) -> Result<Box<dyn Executable>> {
        // No footprint counts the idle values of the graphs that ran before.
        self.gpu.empty_pool();
        let (gpu, scratch) = (self.gpu.clone(), self.scratch.clone());
        let executable = Compiled::new(gpu, scratch, self.weights.clone(), graph.clone(), options)?;
        self.gpu.host_ops.fetch_add(executable.host_ops() as u64, Relaxed);
        // A cache that cannot be written only makes the next start slower.
        _ = self.gpu.device.save_cache();
        Ok(Box::new(executable))
    }

    fn set_patches(&self, patches: &Patches) -> Result<()> {
        let (mut scratch, mut weights) = (lock(&self.scratch), lock(&self.weights));
        if weights.cache.set_patches(patches)? {
            // Recordings keep the old weights alive.
            scratch.replays.invalidate();
            weights.revision += 1;
        }
        weights.patches = patches.clone();
        Loader::run(&self.gpu, |loader| weights.cache.repack(|weight| loader.pack(weight)))
    }

    fn set_streamed(&self, names: &[String]) {
        lock(&self.weights).cache.set_streamed(names);
    }

    fn conversions(&self, graph: &Graph, options: CompileOptions) -> Result<Vec<Conversion>> {
        let weights = lock(&self.weights);
        weights.cache.conversions(&lower(&self.gpu, &weights, graph, options)?.parameters().1)
    }

    fn resident_bytes(&self) -> Option<u64> {
        Some(lock(&self.weights).cache.bytes())
    }

    fn evict_unused(&self) {
        lock(&self.weights).cache.evict_unused();
    }
}
