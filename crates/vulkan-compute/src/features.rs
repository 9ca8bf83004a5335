//! Finding and enabling what shaders may use.

use std::ffi::{CStr, c_void};

use ash::vk::ComponentTypeKHR as Component;
use ash::{ext, khr, vk};

use crate::error::failed;
use crate::raw::{RawInstance, offers};
use crate::{DeviceInfo, Features, Result, Vendor, matrix2};

const SHADER_BFLOAT16: &CStr = c"VK_KHR_shader_bfloat16";
const COMPONENT_BFLOAT16: Component = Component::from_raw(1_000_141_000);

/// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`, which is newer than ash.
#[repr(C)]
struct Bfloat16Features {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    scalars: vk::Bool32,
    dot_product: vk::Bool32,
    matrices: vk::Bool32,
}

// SAFETY: it has the specification's layout, and extends this structure there.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Bfloat16Features {}

/// The feature structures that we know.
struct Chain {
    core: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    v13: vk::PhysicalDeviceVulkan13Features<'static>,
    matrix: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    matrix2: matrix2::Features,
    bf16: Bfloat16Features,
}

impl Chain {
    fn empty() -> Self {
        Self {
            core: Default::default(),
            v11: Default::default(),
            v12: Default::default(),
            v13: Default::default(),
            matrix: Default::default(),
            matrix2: matrix2::Features::none(),
            bf16: Bfloat16Features {
                s_type: vk::StructureType::from_raw(1_000_141_000),
                p_next: std::ptr::null_mut(),
                scalars: vk::FALSE,
                dot_product: vk::FALSE,
                matrices: vk::FALSE,
            },
        }
    }

    /// Links those that the device knows. Call it once: the links stay in the structures.
    fn linked(&mut self, info: &DeviceInfo) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut all = vk::PhysicalDeviceFeatures2::default().features(self.core);
        all = all.push_next(&mut self.v11).push_next(&mut self.v12);
        if info.version >= [1, 3] {
            all = all.push_next(&mut self.v13);
        }
        if offers(&info.extensions, khr::cooperative_matrix::NAME) {
            all = all.push_next(&mut self.matrix);
        }
        if offers(&info.extensions, matrix2::NAME) {
            all = all.push_next(&mut self.matrix2);
        }
        if offers(&info.extensions, SHADER_BFLOAT16) {
            all = all.push_next(&mut self.bf16);
        }
        all
    }

    /// What the device has of the features that we enable.
    fn wanted(instance: &RawInstance, info: &DeviceInfo) -> Self {
        let (mut has, mut wanted) = (Self::empty(), Self::empty());
        let mut all = has.linked(info);
        // SAFETY: the chain holds only structures that the device knows.
        unsafe { instance.handle.get_physical_device_features2(info.handle, &mut all) };
        has.core = all.features;
        macro_rules! keep {
            ($($part:ident: $($field:ident),+;)+) => { $($(wanted.$part.$field = has.$part.$field;)+)+ };
        }
        keep! {
            core: robust_buffer_access, shader_int16, shader_int64, shader_float64;
            v11: storage_buffer16_bit_access;
            v12: timeline_semaphore, buffer_device_address, shader_float16, shader_int8,
                scalar_block_layout, vulkan_memory_model, vulkan_memory_model_device_scope;
            v13: subgroup_size_control, compute_full_subgroups, maintenance4;
            matrix: cooperative_matrix;
            matrix2: workgroup_scope, flexible_dimensions, conversions, per_element_operations,
                tensor_addressing;
            bf16: scalars, matrices;
        }
        wanted
    }
}

impl Features {
    pub(crate) fn query(
        instance: &RawInstance,
        info: &DeviceInfo,
        v11: &vk::PhysicalDeviceVulkan11Properties<'_>,
        v12: &vk::PhysicalDeviceVulkan12Properties<'_>,
        v13: &vk::PhysicalDeviceVulkan13Properties<'_>,
    ) -> Self {
        let has = Chain::wanted(instance, info);
        // A driver with one size, such as NVK, need not let a shader ask for it.
        let controls = has.v13.subgroup_size_control & has.v13.compute_full_subgroups != 0
            && (v13.min_subgroup_size == v13.max_subgroup_size
                || v13.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE));
        let allowed = v13.min_subgroup_size..=v13.max_subgroup_size;
        let sizes = (0..8).map(|bits| 1 << bits).filter(|size| controls && allowed.contains(size));
        // AMD's own drivers offer matrices on every GPU. The units came with RDNA 3, as did this.
        let emulates = info.vendor == Vendor::Amd
            && v13.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated == vk::FALSE;
        let multiplies =
            has.matrix.cooperative_matrix & has.v12.vulkan_memory_model != 0 && !emulates;
        let multiplies_bf16 = multiplies && has.bf16.scalars & has.bf16.matrices != 0;
        let shapes = |has: bool, factor, sum| match has {
            true => matrix_shapes(instance, info, factor, sum),
            false => Vec::new(),
        };
        let workgroup_shapes = |multiplies: bool, factor| match multiplies && has.matrix2.suffice()
        {
            true => matrix2::workgroup_shapes(instance, info, factor),
            false => Vec::new(),
        };
        let multiplies_int8 = multiplies && has.v12.shader_int8 != 0;
        Self {
            storage_16_bit: has.v11.storage_buffer16_bit_access != 0,
            float16: has.v12.shader_float16 != 0,
            float16_rounding: v12.shader_rounding_mode_rte_float16 != 0,
            float16_subnormals: v12.shader_denorm_preserve_float16 != 0,
            float64: has.core.shader_float64 != 0,
            addresses: has.v12.buffer_device_address != 0,
            subgroup_size: v11.subgroup_size,
            subgroup_sizes: sizes.collect(),
            matrix_shapes: shapes(multiplies, Component::FLOAT16, Component::FLOAT32),
            bf16_matrix_shapes: shapes(multiplies_bf16, COMPONENT_BFLOAT16, Component::FLOAT32),
            int8_matrix_shapes: shapes(multiplies_int8, Component::SINT8, Component::SINT32),
            workgroup_matrix_shapes: workgroup_shapes(multiplies, Component::FLOAT16),
            bf16_workgroup_matrix_shapes: workgroup_shapes(multiplies_bf16, COMPONENT_BFLOAT16),
            flexible_matrices: has.matrix2.flexible_dimensions != 0,
        }
    }
}

fn matrix_shapes(
    instance: &RawInstance,
    info: &DeviceInfo,
    factor: Component,
    sum: Component,
) -> Vec<[u32; 3]> {
    let api = khr::cooperative_matrix::Instance::new(instance.entry, &instance.handle);
    // SAFETY: the device has the extension.
    let all = unsafe { api.get_physical_device_cooperative_matrix_properties(info.handle) };
    let suits = |p: &vk::CooperativeMatrixPropertiesKHR<'_>| {
        [p.a_type, p.b_type, p.c_type, p.result_type] == [factor, factor, sum, sum]
            && p.scope == vk::ScopeKHR::SUBGROUP
            && p.saturating_accumulation == vk::FALSE
    };
    let suitable = all.unwrap_or_default().into_iter().filter(suits);
    suitable.map(|p| [p.m_size, p.n_size, p.k_size]).collect()
}

/// The logical device, with its features and every queue of `info`.
pub(crate) fn create_device(instance: &RawInstance, info: &DeviceInfo) -> Result<ash::Device> {
    let priorities = vec![0.5; info.queues()];
    let queues = Vec::from_iter(info.queue_families.iter().map(|family| {
        vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family.index)
            .queue_priorities(&priorities[..family.queues as usize])
    }));
    let known = [
        khr::cooperative_matrix::NAME,
        matrix2::NAME,
        SHADER_BFLOAT16,
        ext::memory_budget::NAME,
        khr::portability_subset::NAME,
    ];
    let extensions = known.into_iter().filter(|name| offers(&info.extensions, name));
    let extensions: Vec<_> = extensions.map(CStr::as_ptr).collect();
    let mut wanted = Chain::wanted(instance, info);
    let mut features = wanted.linked(info);
    let create = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut features);
    // SAFETY: all that is asked for was reported by this device, and outlives the call.
    unsafe { instance.handle.create_device(info.handle, &create, None) }.map_err(failed)
}
