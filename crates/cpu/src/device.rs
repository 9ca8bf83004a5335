use std::collections::HashMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inkwash_linalg::simd::Isa;
use inkwash_linalg::{Buffer, Context};
use inkwash_ops::{
    Backend, DeviceValue, Error, Multiply, ParameterSource, Result, Tensor, WeightStore,
};

use crate::pool::{MOST_THREADS, Pool};
use crate::store::Store;
use crate::values::{self, Stored};

/// The processor, as a [`Backend`]. Clones share its threads and memory, and take turns.
#[derive(Clone)]
pub struct Cpu {
    pub(crate) isa: Isa,
    threads: NonZeroUsize,
    state: Arc<Mutex<State>>,
}

/// What a run needs to itself.
pub(crate) struct State {
    pub context: Context,
    /// Every intermediate value of the running executable.
    pub arena: Buffer,
    /// What a step's weights are merged into, by their position in it, unless they stay merged.
    pub merging: HashMap<usize, Buffer>,
}

impl Cpu {
    /// The best instruction set, on so many threads, up to 1,024, or else on all cores.
    pub fn new(threads: Option<NonZeroUsize>) -> Result<Self> {
        Self::with_isa(Isa::best().map_err(kernel_error)?, threads)
    }

    /// A given instruction set, on so many threads or else on all cores.
    pub fn with_isa(isa: Isa, threads: Option<NonZeroUsize>) -> Result<Self> {
        let all_cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let threads = threads.unwrap_or_else(|| all_cores().min(MOST_THREADS));
        let context = Context::new(isa, Pool::new(threads)?);
        let state = State { context, arena: Buffer::default(), merging: HashMap::new() };
        Ok(Self { isa, threads, state: Arc::new(Mutex::new(state)) })
    }

    /// The processor's fastest product, for [`Patches::with_multiply`]: with it, another back
    /// end's patches are merged as quickly as this one's.
    ///
    /// [`Patches::with_multiply`]: inkwash_ops::Patches::with_multiply
    pub fn multiply() -> Result<Arc<Multiply<'static>>> {
        Ok(Arc::new(multiply(Isa::best().map_err(kernel_error)?)))
    }

    /// The state is only scratch memory, so a panic in a user's op leaves nothing to distrust.
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description())
    }
}

impl Backend for Cpu {
    fn description(&self) -> String {
        let plural = if self.threads.get() == 1 { "" } else { "s" };
        format!("cpu ({}, {} thread{plural})", self.isa.name(), self.threads)
    }

    fn free_memory(&self) -> Option<u64> {
        // A footprint counts the whole arena, so what is already held of it counts as free.
        let arena = size_of_val(&*self.lock().arena) as u64;
        inkwash_ops::host_free_memory().map(|free| free + arena)
    }

    fn uses_host_memory(&self) -> bool {
        true
    }

    fn upload(&self, tensor: &Tensor) -> Result<DeviceValue> {
        values::upload(tensor)
    }

    fn download(&self, value: &DeviceValue) -> Result<Tensor> {
        values::download(value)
    }

    fn select_rows(&self, value: &DeviceValue, rows: &[Option<usize>]) -> Result<DeviceValue> {
        let (ty, source) = (value.selected_type(rows)?, value.storage::<Stored>()?.as_ref());
        let width = ty.elements() / rows.len();
        let mut selected = Buffer::zeroed(ty.elements()).map_err(kernel_error)?;
        for (target, row) in selected.chunks_mut(width).zip(rows) {
            if let Some(row) = row {
                target.copy_from_slice(&source[row * width..][..width]);
            }
        }
        Ok(DeviceValue::new(ty, Stored::Computed(selected.into())))
    }

    fn weight_store(&self, source: Arc<dyn ParameterSource>) -> Result<Box<dyn WeightStore>> {
        Ok(Box::new(Store::new(self.clone(), source)))
    }

    fn poison_scratch(&self) -> Result<()> {
        let mut state = self.lock();
        state.arena.fill(f32::NAN);
        state.merging.values_mut().for_each(|buffer| buffer.fill(f32::NAN));
        state.context.fill_work_space(f32::NAN);
        Ok(())
    }
}

/// Factors that do not fit the sum are a fault in a patch, which no file can cause.
pub(crate) fn multiply(isa: Isa) -> impl Fn(&mut [f32], &[f32], &[f32], usize) + Send + Sync {
    move |sum, up, down, rank| {
        isa.add_product(sum, up, down, rank).expect("a patch's factors fit its parameter");
    }
}

pub(crate) fn kernel_error(error: inkwash_linalg::Error) -> Error {
    match error {
        inkwash_linalg::Error::OutOfMemory { bytes } => Error::OutOfMemory { bytes: bytes as u64 },
        other => Error::Device(other.to_string()),
    }
}
