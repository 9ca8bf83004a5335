use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use inkwash_ops::{
    CompileOptions, Conversion, Executable, Footprint, Graph, ParameterSource, Patches, Result,
    WeightStore,
};

use crate::executable::Compiled;
use crate::gpu::Gpu;
use crate::lower::lower;
use crate::program::{Action, Program};
use crate::scratch::Scratch;
use crate::sync::lock;
use crate::weights::{Cache, Key, pack};

pub(crate) struct Store {
    gpu: Arc<Gpu>,
    scratch: Arc<Mutex<Scratch>>,
    cache: Arc<Mutex<Cache>>,
}

impl Store {
    pub(crate) fn new(
        gpu: Arc<Gpu>,
        scratch: Arc<Mutex<Scratch>>,
        source: Arc<dyn ParameterSource>,
    ) -> Self {
        Self { gpu, scratch, cache: Arc::new(Mutex::new(Cache::new(source))) }
    }

    /// The graph's program, and the keys of its [`Program::parameters`].
    fn lower(&self, graph: &Graph, options: CompileOptions) -> Result<(Program, Vec<Key>)> {
        graph.check_parameters(lock(&self.cache).source())?;
        let program = lower(&self.gpu, graph, options)?;
        let keys = program.parameters().map(|(_, key)| key.clone()).collect();
        Ok((program, keys))
    }
}

impl WeightStore for Store {
    fn footprint(&self, graph: &Graph, options: CompileOptions) -> Result<Footprint> {
        let (program, keys) = self.lower(graph, options)?;
        let weights = lock(&self.cache).estimate(&keys)?.new_bytes();
        let outputs = program.outputs.iter().map(|id| &program.slots[id.0]);
        let outputs = outputs.map(|slot| slot.kind.bytes(slot.elements));
        Ok(Footprint { weights, scratch: program.chunks.iter().copied().chain(outputs).sum() })
    }

    fn compile(&self, graph: &Graph, options: CompileOptions) -> Result<Box<dyn Executable>> {
        let (program, keys) = self.lower(graph, options)?;
        let on_host = program.steps.iter().filter(|step| matches!(step.action, Action::Host(..)));
        self.gpu.host_ops.fetch_add(on_host.count() as u64, Relaxed);
        let handles = lock(&self.cache).load(&keys, |weight| pack(&self.gpu, weight))?;
        let handles = program.parameters().map(|(id, _)| id).zip(handles).collect();
        let (gpu, scratch, cache) = (self.gpu.clone(), self.scratch.clone(), self.cache.clone());
        let executable = Compiled::new(gpu, scratch, cache, graph.clone(), program, handles)?;
        // A cache that cannot be written only makes the next start slower.
        _ = self.gpu.device.save_cache();
        Ok(Box::new(executable))
    }

    fn set_patches(&self, patches: &Patches) -> Result<()> {
        let (mut scratch, mut cache) = (lock(&self.scratch), lock(&self.cache));
        if cache.set_patches(patches)? {
            // Recordings keep the old weights alive, and would go on using them.
            scratch.replays.invalidate();
        }
        cache.repack(|weight| pack(&self.gpu, weight))
    }

    fn conversions(&self, graph: &Graph, options: CompileOptions) -> Result<Vec<Conversion>> {
        let (_, keys) = self.lower(graph, options)?;
        lock(&self.cache).conversions(&keys)
    }

    fn resident_bytes(&self) -> Option<u64> {
        Some(lock(&self.cache).bytes())
    }

    fn evict_unused(&self) {
        lock(&self.cache).evict_unused();
    }
}
