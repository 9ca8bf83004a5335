//! What all resources of a device share.

use std::sync::{Arc, Mutex};

use gpu_allocator::vulkan::Allocator;

use crate::cache::PipelineCache;
use crate::error::require;
use crate::queue::Queues;
use crate::raw::RawDevice;
use crate::sync::lock;
use crate::{DeviceInfo, Options, Result};

/// Small buffers share allocations of this size, since drivers may allow only 4,096 in all.
pub(crate) const BLOCK_BYTES: u64 = 64 << 20;

/// What a device has done since it was opened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The buffers that were made, staging buffers included.
    pub allocations: u64,
    /// The bytes in those that are alive in device memory.
    pub bytes_held: u64,
    /// The most that those have ever been.
    pub peak_bytes_held: u64,
    /// The bytes moved from the host to the device.
    pub bytes_written: u64,
    /// The bytes moved from the device to the host.
    pub bytes_read: u64,
    /// The kernels that were compiled.
    pub kernels: u64,
    /// The dispatches that were recorded; a replay records none.
    pub dispatches_recorded: u64,
    /// The recordings that were submitted.
    pub submissions: u64,
    /// The dispatches, copies and fills in those.
    pub launches: u64,
    /// The times that the host waited for a submission that it did not yet know to have ended.
    pub waits: u64,
}

/// The fields drop in this order, the logical device last.
pub(crate) struct Core {
    pub allocator: Mutex<Allocator>,
    pub cache: PipelineCache,
    pub queues: Queues,
    pub statistics: Mutex<Statistics>,
    pub info: DeviceInfo,
    pub options: Options,
    pub raw: Arc<RawDevice>,
}

impl Core {
    pub(crate) fn api(&self) -> &ash::Device {
        &self.raw.handle
    }

    pub(crate) fn count(&self, change: impl FnOnce(&mut Statistics)) {
        change(&mut lock(&self.statistics));
    }

    pub(crate) fn check_owns(self: &Arc<Self>, owner: &Arc<Self>) -> Result<()> {
        let foreign = || "a buffer or a kernel belongs to another device".into();
        require(Arc::ptr_eq(self, owner), foreign)
    }
}
