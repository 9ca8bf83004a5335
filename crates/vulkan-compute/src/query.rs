//! Asks a device to describe itself.

use ash::{amd, nv, vk};

use crate::error::failed;
use crate::raw::{RawInstance, offers};
use crate::{
    DeviceInfo, DeviceKind, Features, Heap, Limits, MemoryType, QueueFamily, Result, Vendor,
};

pub(crate) fn describe(instance: &RawInstance, handle: vk::PhysicalDevice) -> Result<DeviceInfo> {
    let api = &instance.handle;
    // SAFETY: queries of a device that this instance listed.
    let (core, memory, families, extensions) = unsafe {
        (
            api.get_physical_device_properties(handle),
            api.get_physical_device_memory_properties(handle),
            api.get_physical_device_queue_family_properties(handle),
            api.enumerate_device_extension_properties(handle).map_err(failed)?,
        )
    };
    let version =
        [vk::api_version_major(core.api_version), vk::api_version_minor(core.api_version)];
    let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
    let mut v13 = vk::PhysicalDeviceVulkan13Properties::default().max_buffer_size(u64::MAX);
    let mut of_nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut of_amd = vk::PhysicalDeviceShaderCorePropertiesAMD::default();
    if version >= [1, 2] {
        let mut all = vk::PhysicalDeviceProperties2::default();
        all = all.push_next(&mut v11).push_next(&mut v12);
        if version >= [1, 3] {
            all = all.push_next(&mut v13);
        }
        if offers(&extensions, nv::shader_sm_builtins::NAME) {
            all = all.push_next(&mut of_nvidia);
        }
        if offers(&extensions, amd::shader_core_properties::NAME) {
            all = all.push_next(&mut of_amd);
        }
        // SAFETY: the chain holds only structures that the device knows.
        unsafe { api.get_physical_device_properties2(handle, &mut all) };
    }
    let text = |text: Option<&std::ffi::CStr>| text.unwrap_or_default().to_string_lossy().into();
    let driver: [String; 2] =
        [text(v12.driver_name_as_c_str().ok()), text(v12.driver_info_as_c_str().ok())];
    let arrays = of_amd.shader_engine_count * of_amd.shader_arrays_per_engine_count;
    let units = [of_nvidia.shader_sm_count, arrays * of_amd.compute_units_per_shader_array];
    let limits = core.limits;
    let mut info = DeviceInfo {
        name: text(core.device_name_as_c_str().ok()),
        driver: driver.join(" ").trim().into(),
        kind: match core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::CPU => DeviceKind::Software,
            _ => DeviceKind::Other,
        },
        vendor: match core.vendor_id {
            0x1002 => Vendor::Amd,
            0x8086 => Vendor::Intel,
            0x10de => Vendor::Nvidia,
            _ => Vendor::Other,
        },
        compute_units: units.into_iter().find(|&units| units > 0),
        warps_per_unit: Some(of_nvidia.shader_warps_per_sm).filter(|&warps| warps > 0),
        version,
        heaps: memory.memory_heaps_as_slice().iter().map(heap).collect(),
        memory_types: memory.memory_types_as_slice().iter().map(memory_type).collect(),
        queue_families: compute_families(&families),
        limits: Limits {
            buffer_bytes: v11.max_memory_allocation_size.min(v13.max_buffer_size),
            binding_bytes: limits.max_storage_buffer_range.into(),
            binding_alignment: limits.min_storage_buffer_offset_alignment.max(4),
            bindings: limits.max_per_stage_descriptor_storage_buffers,
            groups: limits.max_compute_work_group_count,
            invocations: limits.max_compute_work_group_invocations,
            shared_bytes: limits.max_compute_shared_memory_size,
        },
        features: Features::default(),
        handle,
        extensions,
        cache_name: format!("{:04x}-{:04x}.pipelines", core.vendor_id, core.device_id),
        cache_format: core.pipeline_cache_uuid,
        nanoseconds_per_tick: limits.timestamp_period,
    };
    if version >= [1, 2] {
        info.features = Features::query(instance, &info, &v11, &v12, &v13);
    }
    Ok(info)
}

fn heap(heap: &vk::MemoryHeap) -> Heap {
    Heap { bytes: heap.size, on_device: heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL) }
}

fn memory_type(ty: &vk::MemoryType) -> MemoryType {
    MemoryType {
        heap: ty.heap_index as usize,
        host_visible: ty.property_flags.contains(vk::MemoryPropertyFlags::HOST_VISIBLE),
        host_cached: ty.property_flags.contains(vk::MemoryPropertyFlags::HOST_CACHED),
    }
}

/// Work on a queue that cannot draw keeps the desktop responsive, so those come first.
fn compute_families(all: &[vk::QueueFamilyProperties]) -> Vec<QueueFamily> {
    let computing = (0..).zip(all).filter(|(_, f)| f.queue_flags.contains(vk::QueueFlags::COMPUTE));
    let mut families = Vec::from_iter(computing.map(|(index, family)| QueueFamily {
        index,
        queues: family.queue_count,
        graphics: family.queue_flags.contains(vk::QueueFlags::GRAPHICS),
        timestamp_bits: family.timestamp_valid_bits,
    }));
    families.sort_by_key(|family| family.graphics);
    families
}
