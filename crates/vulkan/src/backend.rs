use std::fmt;
use std::sync::{Arc, Mutex};

use inkwash_ops::{Backend, DeviceValue, ParameterSource, Result, Tensor, WeightStore};

use crate::Options;
use crate::compute::{self, DeviceInfo, DeviceKind, Instance, Statistics};
use crate::error::device_error;
use crate::gpu::Gpu;
use crate::scratch::Scratch;
use crate::store::Store;
use crate::sync::lock;
use crate::values::{self, Pooled};
use crate::walk::Walk;

/// Room for what footprints leave out: a weight that is being packed, and gaps between allocations.
const RESERVE_BYTES: u64 = 256 << 20;

/// A Vulkan device, as a [`Backend`]. Clones share its kernels and memory, and take turns.
#[derive(Clone)]
pub struct Vulkan {
    gpu: Arc<Gpu>,
    scratch: Arc<Mutex<Scratch>>,
}

impl Vulkan {
    /// Opens the device at this position of [`Instance::devices`].
    pub fn new(instance: &Instance, index: usize, options: Options) -> compute::Result<Self> {
        let info = instance.devices().get(index);
        let executor = info.map(|info| options.executor_options(info)).unwrap_or_default();
        let gpu = Gpu::new(instance.open(index, &executor)?, &options)?;
        Ok(Self { gpu: Arc::new(gpu), scratch: Arc::default() })
    }

    /// What the device is.
    pub fn info(&self) -> &DeviceInfo {
        self.gpu.device.info()
    }

    /// The shape `[m, n, k]` of the cooperative matrices that it multiplies on, if it does.
    pub fn matrix_shape(&self) -> Option<[u32; 3]> {
        self.gpu.tiler.matrix_shape()
    }

    /// What has been allocated, moved, compiled and recorded so far.
    pub fn statistics(&self) -> Statistics {
        self.gpu.device.statistics()
    }
}

impl fmt::Debug for Vulkan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description())
    }
}

impl Backend for Vulkan {
    fn description(&self) -> String {
        let software = if self.info().kind == DeviceKind::Software { ", software" } else { "" };
        let arithmetic = match (self.gpu.uses_half, self.matrix_shape()) {
            (false, _) => "f32".into(),
            (true, None) if self.info().features.matrix_shapes.is_empty() => "f16".into(),
            (true, None) => "f16, matrices unused".into(),
            (true, Some([m, n, k])) => format!("f16, {m}x{n}x{k} matrices"),
        };
        format!("vulkan ({}{software}, {arithmetic})", self.info().name)
    }

    fn free_memory(&self) -> Option<u64> {
        // A footprint counts all scratch memory, so the part that is allocated counts as free.
        let free = self.gpu.device.free_memory() + lock(&self.scratch).bytes();
        Some(free - RESERVE_BYTES.min(free / 8))
    }

    fn uses_half(&self) -> bool {
        self.gpu.uses_half
    }

    fn upload(&self, tensor: &Tensor) -> Result<DeviceValue> {
        let pooled = Pooled::new(&self.gpu, &tensor.ty())?;
        pooled.write(&self.gpu.device, values::bytes_of(tensor)?)?;
        Ok(DeviceValue::new(tensor.ty(), pooled))
    }

    fn download(&self, value: &DeviceValue) -> Result<Tensor> {
        values::download(&self.gpu, Pooled::of(&self.gpu, value)?, value.ty())
    }

    fn select_rows(&self, value: &DeviceValue, rows: &[Option<usize>]) -> Result<DeviceValue> {
        let (ty, source) = (value.selected_type(rows)?, Pooled::of(&self.gpu, value)?);
        let (target, width) = (Pooled::new(&self.gpu, &ty)?, ty.elements() / rows.len());
        self.gpu.run_now(|recorder| {
            rows.iter().enumerate().try_for_each(|(position, row)| {
                let walk = Walk::dense(width).at([row.unwrap_or(0) * width, position * width]);
                self.gpu.record_copy(recorder, &walk, row.map(|_| source), &target)
            })
        })?;
        Ok(DeviceValue::new(ty, target))
    }

    fn weight_store(&self, source: Arc<dyn ParameterSource>) -> Result<Box<dyn WeightStore>> {
        Ok(Box::new(Store::new(self.gpu.clone(), self.scratch.clone(), source)))
    }

    fn poison_scratch(&self) -> Result<()> {
        // All ones are NaN in f16 and in f32.
        let (scratch, pool) = (lock(&self.scratch), lock(&self.gpu.pool));
        let mut buffers = scratch.chunks.iter().chain(pool.iter().flat_map(|idle| &idle.pages));
        self.gpu.run_now(|recorder| {
            buffers.try_for_each(|buffer| recorder.fill(buffer, u32::MAX)).map_err(device_error)
        })
    }
}
