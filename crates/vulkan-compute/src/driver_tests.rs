//! What GPUs have and the software drivers lack: staging, several heaps, and larger matrices.

use ash::{ext, vk};

use crate::{Device, DeviceKind, Error, Heap, Instance, MemoryType, Options, Result, matrix2};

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
fn started_writes_wait_once_for_each_half_of_the_ring() -> Result<()> {
    let instance = Instance::validated()?;
    let options = Options::default().force_staging().max_buffer_bytes(16 << 10);
    let device = instance.open(0, &options.max_memory(64 * 1500))?;
    let words = |seed: u32| Vec::from_iter((0..375).map(|i| i * 64 + seed));
    let write = |seed| {
        let buffer = device.buffer(1500)?;
        device.start_write(0, &buffer, &words(seed)).map(|()| buffer)
    };
    let buffers = (0..64).map(write).collect::<Result<Vec<_>>>()?;
    // They fill six halves, and the first two were free.
    assert_eq!(device.statistics().waits, 4);
    for (seed, buffer) in (0..).zip(&buffers) {
        assert_eq!(device.read::<u32>(buffer)?, words(seed));
    }
    // A buffer that only its write keeps alive makes way for a new one.
    let _others = Vec::from_iter(buffers.into_iter().skip(1));
    (0..3).try_for_each(|seed| write(seed).map(drop))?;
    assert_eq!(device.free_memory(), 1500);
    instance.check()
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_discrete_gpu_keeps_to_its_own_heap() -> Result<()> {
    let device = with_two_heaps(DeviceKind::Discrete)?;
    assert_eq!(device.free_memory(), OWN_BYTES);
    assert!(matches!(device.buffer(1024), Err(Error::OutOfMemory { bytes: 1024 })));
    device.host_buffer(1024).map(drop)
}

/// No software driver has a workgroup's matrices, but the same list holds a subgroup's.
#[test]
#[ignore = "needs a Vulkan driver"]
fn flexible_matrices_are_listed_with_their_granularity() -> Result<()> {
    let instance = Instance::validated()?;
    let (info, half) = (&instance.devices()[0], vk::ComponentTypeKHR::FLOAT16);
    let listed = matrix2::dimensions(&instance.raw, info, half, vk::ScopeKHR::SUBGROUP);
    assert_eq!(!listed.is_empty(), info.features.flexible_matrices);
    assert!(listed.iter().flat_map(|one| one.granularity).all(u32::is_power_of_two));
    instance.check()
}
