use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use inkwash_linalg::simd::{Arithmetic, Isa};
use inkwash_linalg::{Buffer, Context};
use inkwash_ops::{
    Backend, CompileOptions, DeviceValue, Encoding, Multiply, ParameterSource, Result, Tensor,
    WeightStore,
};

use crate::error::kernel_error;
use crate::narrow::Choice;
use crate::pool::{MOST_THREADS, Pool};
use crate::state::SharedState;
use crate::store::Store;
use crate::values::{self, Stored};
use crate::weights::multiply;

/// The processor, as a [`Backend`]. Clones share its threads and memory, and take turns.
#[derive(Clone)]
pub struct Cpu {
    isa: Isa,
    choice: Choice,
    threads: NonZeroUsize,
    state: SharedState,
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
        Ok(Self { isa, choice: Choice::Exact, threads, state: SharedState::new(context) })
    }

    /// Multiplies in `arithmetic` where that is safe and quicker, if the processor has it.
    ///
    /// Norms, softmax, sums and the values between layers stay `f32`. So do layers with few channels,
    /// those of one vector for each picture, and graphs that ask for full precision.
    #[must_use]
    pub fn arithmetic(self, arithmetic: Arithmetic) -> Self {
        let choice =
            if self.isa.has(arithmetic) { Choice::Always(arithmetic) } else { Choice::Exact };
        Self { choice, ..self }
    }

    /// Multiplies in 8 bits if the processor is quicker that way.
    #[must_use]
    pub fn fastest(self) -> Self {
        self.if_int8_is_quicker(Choice::Always(Arithmetic::Int8))
    }

    /// The same, but only in graphs that are [quantised](CompileOptions::quantised).
    #[must_use]
    pub fn int8_if_quantised(self) -> Self {
        self.if_int8_is_quicker(Choice::Int8IfQuantised)
    }

    fn if_int8_is_quicker(self, choice: Choice) -> Self {
        let choice = if self.isa.accelerates(Arithmetic::Int8) { choice } else { Choice::Exact };
        Self { choice, ..self }
    }

    /// The processor's fastest GEMM, for [`Patches::with_multiply`]: with it, another back
    /// end's patches are merged as quickly as this one's.
    ///
    /// [`Patches::with_multiply`]: inkwash_ops::Patches::with_multiply
    pub fn multiply() -> Result<Arc<Multiply<'static>>> {
        Ok(Arc::new(multiply(Isa::best().map_err(kernel_error)?)))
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
        // A footprint counts the whole arena, so the part that is allocated counts as free.
        let arena = size_of_val(&*self.state.lock().arena) as u64;
        inkwash_ops::host_free_memory().map(|free| free + arena)
    }

    fn uses_host_memory(&self) -> bool {
        true
    }

    fn activations(&self, options: CompileOptions) -> Encoding {
        let rounds = self.choice.arithmetic(options).is_some() && self.isa.has(Arithmetic::Bf16);
        if rounds { Encoding::Bf16 } else { Encoding::F32 }
    }

    fn uses_int8(&self, options: CompileOptions) -> bool {
        self.choice.arithmetic(options) == Some(Arithmetic::Int8)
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
        Ok(Box::new(Store::new(self.isa, self.choice, self.state.clone(), source)))
    }

    fn poison_scratch(&self) -> Result<()> {
        let mut state = self.state.lock();
        state.arena.fill(f32::NAN);
        state.merging.values_mut().for_each(|buffer| buffer.fill(f32::NAN));
        state.context.fill_work_space(f32::NAN);
        Ok(())
    }
}
