//! An integrated GPU's heaps are the host's memory, which other programs use too.

use crate::compute::{DeviceInfo, DeviceKind};

/// The most that the device can still allocate, whatever its driver's budget says.
pub(crate) fn limit(info: &DeviceInfo, held: u64, host_free: impl FnOnce() -> Option<u64>) -> u64 {
    if info.kind != DeviceKind::Integrated {
        return u64::MAX;
    }
    // Beside a heap of the host's, its own may be memory that the firmware has set aside. The host
    // does not count that, and no driver says whether it is so.
    let own = info.heaps.iter().filter(|heap| heap.on_device).map(|heap| heap.bytes);
    let set_aside = if info.heaps.iter().all(|heap| heap.on_device) { 0 } else { own.sum() };
    host_free().unwrap_or(u64::MAX).max(u64::saturating_sub(set_aside, held))
}
