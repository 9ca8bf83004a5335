//! A driver under another device's description, since the software drivers have only one heap.

use ash::ext;

use crate::{Device, DeviceKind, Error, Heap, Instance, MemoryType, Options, Result};

const OWN_BYTES: u64 = 256 << 20;
const SHARED_BYTES: u64 = 8 << 30;

/// The driver's memory types are in the host's heap. The device's own heap can take no buffer,
/// since the driver does not know its type.
fn with_two_heaps(kind: DeviceKind) -> Result<Device> {
    let instance = Instance::validated()?;
    let mut info = instance.devices()[0].clone();
    info.kind = kind;
    info.heaps = vec![
        Heap { bytes: SHARED_BYTES, on_device: false },
        Heap { bytes: OWN_BYTES, on_device: true },
    ];
    info.memory_types.iter_mut().for_each(|ty| ty.heap = 0);
    info.memory_types.push(MemoryType { heap: 1, host_visible: false, host_cached: false });
    info.extensions.retain(|offer| offer.extension_name_as_c_str() != Ok(ext::memory_budget::NAME));
    Device::open(instance.raw.clone(), info, &Options::default())
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn an_integrated_gpu_counts_and_uses_the_hosts_heap_after_its_own() -> Result<()> {
    let device = with_two_heaps(DeviceKind::Integrated)?;
    let own_type = 1 << (device.info().memory_types.len() - 1);
    let order = Vec::from_iter(crate::heaps::usable(device.info()).iter().map(|heap| heap.types));
    assert_eq!(order, [own_type, own_type - 1]);
    let buffer = device.buffer(1024)?;
    assert_eq!(device.free_memory(), OWN_BYTES + SHARED_BYTES - 1024);
    device.write(&buffer, &[7u32; 256])?;
    assert_eq!(device.read::<u32>(&buffer)?, [7; 256]);
    Ok(())
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_discrete_gpu_keeps_to_its_own_heap() -> Result<()> {
    let device = with_two_heaps(DeviceKind::Discrete)?;
    assert_eq!(device.free_memory(), OWN_BYTES);
    assert!(matches!(device.buffer(1024), Err(Error::OutOfMemory { bytes: 1024 })));
    device.host_buffer(1024).map(drop)
}
