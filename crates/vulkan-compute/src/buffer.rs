//! Buffers, and the host's direct access to those that it can map.

use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};

use crate::error::{allocation_error, failed, require};
use crate::queue::LastUse;
use crate::shared::{BLOCK_BYTES, Core};
use crate::sync::lock;
use crate::{Error, Result, heaps};

/// A range of bytes on a device. Clones and slices share the memory, and keep it alive.
#[derive(Clone)]
pub struct Buffer {
    pub(crate) memory: Arc<Memory>,
    pub(crate) range: Range<u64>,
}

pub(crate) struct Memory {
    pub handle: vk::Buffer,
    pub last_use: LastUse,
    pub core: Arc<Core>,
    allocation: Option<Allocation>,
    address: Option<u64>,
    /// What it adds to [`Statistics::bytes_held`](crate::Statistics::bytes_held).
    device_bytes: u64,
}

impl Buffer {
    pub(crate) fn new(core: &Arc<Core>, bytes: u64, location: MemoryLocation) -> Result<Self> {
        let (api, most) = (core.api(), core.info.limits.buffer_bytes);
        require((1..=most).contains(&bytes), || {
            format!("a buffer of {bytes} bytes was asked for; the device allows 1 to {most}")
        })?;
        let addresses = core.info.features.addresses;
        let mut usage = vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST;
        if addresses {
            usage |= vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        }
        let families = Vec::from_iter(core.info.queue_families.iter().map(|family| family.index));
        let mut info = vk::BufferCreateInfo::default().size(bytes).usage(usage);
        if families.len() > 1 {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&families);
        }
        // SAFETY: the size is within the device's limit, and the usage within its features.
        let handle = unsafe { api.create_buffer(&info, None) }.map_err(failed)?;
        let (last_use, core) = (LastUse::default(), core.clone());
        let mut memory =
            Memory { handle, last_use, core, allocation: None, address: None, device_bytes: 0 };
        memory.allocate(bytes, location)?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(handle);
        // SAFETY: the buffer is bound, and was made with this usage.
        memory.address = addresses.then(|| unsafe { api.get_buffer_device_address(&info) });
        Ok(Self { memory: Arc::new(memory), range: 0..bytes })
    }

    /// The length in bytes, which is never 0.
    pub fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Some of its bytes.
    pub fn slice(&self, range: Range<u64>) -> Result<Self> {
        require(range.start < range.end && range.end <= self.bytes(), || {
            format!("the bytes {range:?} are not a part of a buffer of {}", self.bytes())
        })?;
        let start = self.range.start;
        Ok(Self { memory: self.memory.clone(), range: start + range.start..start + range.end })
    }

    /// Where a shader finds the first byte, if the device has [addresses]. A dispatch must
    /// [declare] what it reaches that way.
    ///
    /// [addresses]: crate::Features::addresses
    /// [declare]: crate::Dispatch::reads
    pub fn address(&self) -> Option<u64> {
        self.memory.address.map(|address| address + self.range.start)
    }

    /// The first byte, if the host can map it with these properties.
    pub(crate) fn mapping(&self, wanted: vk::MemoryPropertyFlags) -> Option<NonNull<u8>> {
        let allocation = self.memory.allocation.as_ref()?;
        let wanted = wanted | vk::MemoryPropertyFlags::HOST_COHERENT;
        let base =
            allocation.mapped_ptr().filter(|_| allocation.memory_properties().contains(wanted));
        // SAFETY: the range lies within the allocation, all of which is mapped.
        base.map(|base| unsafe { base.cast::<u8>().add(self.range.start as usize) })
    }

    /// Lends out the mapped bytes, once the device has finished with them.
    pub(crate) fn with_mapped<T>(&self, access: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        let last_use = lock(&self.memory.last_use);
        last_use.map_or(Ok(()), |ticket| self.memory.core.queues.wait(ticket))?;
        // SAFETY: the last submission that used this memory has ended, and the lock keeps out new
        // ones and other threads.
        unsafe { self.with_mapped_now(access) }
    }

    /// The same with no wait, while the device may be using the rest of the memory.
    ///
    /// # Safety
    ///
    /// Neither the device nor another thread uses these bytes during the call.
    pub(crate) unsafe fn with_mapped_now<T>(
        &self,
        access: impl FnOnce(&mut [u8]) -> T,
    ) -> Result<T> {
        let unmapped = || Error::Driver("host memory is not mapped".into());
        let start = self.mapping(vk::MemoryPropertyFlags::empty()).ok_or_else(unmapped)?;
        // SAFETY: the caller has the bytes alone. The memory is coherent, and any bytes are valid.
        Ok(access(unsafe { std::slice::from_raw_parts_mut(start.as_ptr(), self.bytes() as usize) }))
    }
}

impl Memory {
    fn allocate(&mut self, bytes: u64, location: MemoryLocation) -> Result<()> {
        let core = self.core.clone();
        // Taken first, so that two threads cannot both take the last of `max_memory`.
        let mut allocator = lock(&core.allocator);
        let device_bytes = if location == MemoryLocation::GpuOnly { bytes } else { 0 };
        if lock(&core.statistics).bytes_held.saturating_add(device_bytes) > core.options.max_memory
        {
            return Err(Error::OutOfMemory { bytes });
        }
        // SAFETY: the buffer is alive.
        let mut requirements = unsafe { core.api().get_buffer_memory_requirements(self.handle) };
        requirements.alignment = requirements.alignment.max(256);
        // Large buffers would leave large gaps in shared blocks.
        let allocation_scheme = match bytes >= BLOCK_BYTES / 4 {
            true => AllocationScheme::DedicatedBuffer(self.handle),
            false => AllocationScheme::GpuAllocatorManaged,
        };
        let mut allocate = |location, types: u32| {
            let requirements = requirements.memory_type_bits(requirements.memory_type_bits & types);
            let wanted = AllocationCreateDesc {
                name: "",
                requirements,
                location,
                linear: true,
                allocation_scheme,
            };
            allocator.allocate(&wanted).map_err(|error| allocation_error(error, bytes))
        };
        let allocation = match location {
            // The allocator tries only the first type that suits, so it gets one heap at a time.
            MemoryLocation::GpuOnly => heaps::usable(&core.info)
                .into_iter()
                .map(|heap| allocate(MemoryLocation::Unknown, heap.types))
                .find(|outcome| !matches!(outcome, Err(Error::OutOfMemory { .. })))
                .unwrap_or(Err(Error::OutOfMemory { bytes })),
            _ => allocate(location, u32::MAX),
        };
        let allocation = self.allocation.insert(allocation?);
        self.device_bytes = device_bytes;
        core.count(|statistics| {
            statistics.allocations += 1;
            statistics.bytes_held += device_bytes;
            statistics.peak_bytes_held = statistics.peak_bytes_held.max(statistics.bytes_held);
        });
        // SAFETY: the allocation was made for this buffer, and `drop` frees it after the buffer.
        let bound = unsafe {
            core.api().bind_buffer_memory(self.handle, allocation.memory(), allocation.offset())
        };
        bound.map_err(failed)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: a recording holds the memory that it uses until its last run has ended.
        unsafe { self.core.api().destroy_buffer(self.handle, None) };
        if let Some(allocation) = self.allocation.take() {
            _ = lock(&self.core.allocator).free(allocation);
        }
        self.core.count(|statistics| statistics.bytes_held -= self.device_bytes);
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes)", self.bytes())
    }
}
