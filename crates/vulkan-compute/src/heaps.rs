//! Which heaps hold a device's buffers, and how much room they have.

use ash::{ext, vk};

use crate::raw::{RawInstance, offers};
use crate::{DeviceInfo, DeviceKind};

/// A heap that buffers may go to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct UsableHeap {
    /// Its position in [`DeviceInfo::heaps`].
    index: usize,
    /// A bit for each of its memory types.
    pub types: u32,
}

/// In the order in which to try them.
pub(crate) fn usable(info: &DeviceInfo) -> Vec<UsableHeap> {
    let mut heaps: Vec<UsableHeap> = Vec::new();
    // A driver lists its faster types first.
    for (bit, ty) in info.memory_types.iter().enumerate() {
        match heaps.iter_mut().find(|heap| heap.index == ty.heap) {
            Some(heap) => heap.types |= 1 << bit,
            None => heaps.push(UsableHeap { index: ty.heap, types: 1 << bit }),
        }
    }
    heaps.sort_by_key(|heap| !info.heaps[heap.index].on_device);
    // All of an integrated GPU's heaps are the same RAM, and its own may be as small as 256 MiB.
    // A card's other heaps are across the bus, or a window onto the first.
    if info.kind != DeviceKind::Integrated {
        heaps.truncate(1);
    }
    heaps
}

/// The room in the usable heaps. `held` stands in for their use where the driver gives no budget.
pub(crate) fn free_bytes(instance: &RawInstance, info: &DeviceInfo, held: u64) -> u64 {
    let heaps = usable(info).into_iter().map(|heap| heap.index);
    if !offers(&info.extensions, ext::memory_budget::NAME) {
        let sizes = heaps.map(|heap| info.heaps[heap].bytes);
        return sizes.fold(0, u64::saturating_add).saturating_sub(held);
    }
    let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    let mut all = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
    // SAFETY: the device has the extension.
    unsafe { instance.handle.get_physical_device_memory_properties2(info.handle, &mut all) };
    // A driver may let one heap overflow into another, so the use is summed before it is taken off.
    let sum = |bytes: &[u64]| heaps.clone().map(|heap| bytes[heap]).fold(0, u64::saturating_add);
    sum(&budget.heap_budget).saturating_sub(sum(&budget.heap_usage))
}
