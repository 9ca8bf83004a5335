//! An open device.

use std::fmt;
use std::sync::{Arc, Mutex};

use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};

use crate::cache::PipelineCache;
use crate::error::allocation_error;
use crate::features::create_device;
use crate::queue::Queues;
use crate::raw::{RawDevice, RawInstance};
use crate::shared::{BLOCK_BYTES, Core};
use crate::staging::Staging;
use crate::sync::lock;
use crate::{Buffer, DeviceInfo, Error, Options, Result, Statistics, heaps};

/// An open device. Clones share it, and may be used from any thread.
#[derive(Clone)]
pub struct Device {
    pub(crate) core: Arc<Core>,
    /// Every buffer holds the core, so keeping this there would be a reference cycle.
    pub(crate) staging: Arc<Mutex<Option<Staging>>>,
}

impl Device {
    pub(crate) fn open(
        instance: Arc<RawInstance>,
        mut info: DeviceInfo,
        options: &Options,
    ) -> Result<Self> {
        if info.version < [1, 2] || info.queue_families.is_empty() {
            let (name, [major, minor]) = (&info.name, info.version);
            return Err(Error::Unavailable(format!(
                "{name} has Vulkan {major}.{minor}, and 1.2 with a compute queue is needed; \
                 update its driver"
            )));
        }
        options.restrict(&mut info);
        let raw = Arc::new(RawDevice { handle: create_device(&instance, &info)?, instance });
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: raw.instance.handle.clone(),
            device: raw.handle.clone(),
            physical_device: info.handle,
            debug_settings: Default::default(),
            buffer_device_address: info.features.addresses,
            allocation_sizes: AllocationSizes::new(BLOCK_BYTES, BLOCK_BYTES),
        });
        let core = Core {
            allocator: Mutex::new(allocator.map_err(|error| allocation_error(error, 0))?),
            cache: PipelineCache::open(raw.clone(), &info, options.cache_folder.as_deref())?,
            queues: Queues::new(raw.clone(), &info.queue_families, options.timeout)?,
            statistics: Mutex::default(),
            info,
            options: options.clone(),
            raw,
        };
        Ok(Self { core: Arc::new(core), staging: Arc::default() })
    }

    /// The description, with the limits and the queues that are in force.
    pub fn info(&self) -> &DeviceInfo {
        &self.core.info
    }

    /// A buffer in device memory, which for an integrated GPU is any of its heaps. What it holds
    /// at first is arbitrary.
    pub fn buffer(&self, bytes: u64) -> Result<Buffer> {
        let new = || Buffer::new(&self.core, bytes, MemoryLocation::GpuOnly);
        match new() {
            // A write that was started keeps its buffer alive.
            Err(Error::OutOfMemory { .. }) => self.finish_writes().and_then(|()| new()),
            outcome => outcome,
        }
    }

    /// Waits for the writes that were [started](Self::start_write), and lets go of their buffers.
    pub fn finish_writes(&self) -> Result<()> {
        lock(&self.staging).as_mut().map_or(Ok(()), Staging::finish)
    }

    /// A buffer in the host's memory, for copies to and from the device.
    pub(crate) fn host_buffer(&self, bytes: u64) -> Result<Buffer> {
        Buffer::new(&self.core, bytes, MemoryLocation::GpuToCpu)
    }

    /// What the device has done so far.
    pub fn statistics(&self) -> Statistics {
        Statistics { waits: self.core.queues.waits(), ..*lock(&self.core.statistics) }
    }

    /// The bytes of device memory that could still be allocated. Where the driver gives no
    /// budget, other programs' use is not counted.
    pub fn free_memory(&self) -> u64 {
        // A failure shows at the next use of the device.
        _ = self.finish_writes();
        let Core { info, options, raw, .. } = &*self.core;
        let held = self.statistics().bytes_held;
        heaps::free_bytes(&raw.instance, info, held).min(options.max_memory.saturating_sub(held))
    }

    /// Writes the compiled kernels to [`Options::cache_folder`], if there is one and any is new.
    pub fn save_cache(&self) -> std::io::Result<()> {
        self.core.cache.save()
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.info().name)
    }
}
