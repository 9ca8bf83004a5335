//! `VK_NV_cooperative_matrix2`, which is newer than ash.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use ash::vk;

use crate::DeviceInfo;
use crate::raw::{RawInstance, offers};

pub(crate) const NAME: &CStr = c"VK_NV_cooperative_matrix2";

/// `VkPhysicalDeviceCooperativeMatrix2FeaturesNV`.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Features {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    pub workgroup_scope: vk::Bool32,
    pub flexible_dimensions: vk::Bool32,
    reductions: vk::Bool32,
    pub conversions: vk::Bool32,
    pub per_element_operations: vk::Bool32,
    pub tensor_addressing: vk::Bool32,
    block_loads: vk::Bool32,
}

// SAFETY: it has the specification's layout, and extends this structure there.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Features {}

impl Features {
    pub(crate) fn none() -> Self {
        Self { s_type: vk::StructureType::from_raw(1_000_593_000), ..Self::default() }
    }

    /// Whether a workgroup can load, finish and store a GEMM's whole tile.
    pub(crate) fn suffice(&self) -> bool {
        let matrices = self.workgroup_scope & self.flexible_dimensions;
        matrices & self.conversions & self.per_element_operations & self.tensor_addressing != 0
    }
}

/// `VkCooperativeMatrixFlexibleDimensionsPropertiesNV`.
#[repr(C)]
#[derive(Clone, Default)]
pub(crate) struct Dimensions {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    pub granularity: [u32; 3],
    /// Of A, B, C and the result.
    types: [vk::ComponentTypeKHR; 4],
    saturates: vk::Bool32,
    scope: vk::ScopeKHR,
    invocations: u32,
}

/// The workgroup's size and the granularity of each kind of matrix that has these factors, f32
/// sums and a workgroup's scope.
pub(crate) fn workgroup_shapes(
    instance: &RawInstance,
    info: &DeviceInfo,
    factor: vk::ComponentTypeKHR,
) -> Vec<(u32, [u32; 3])> {
    let all = dimensions(instance, info, factor, vk::ScopeKHR::WORKGROUP);
    all.iter().map(|one| (one.invocations, one.granularity)).collect()
}

/// Those with these factors, f32 sums and this scope. There are none without the extension.
pub(crate) fn dimensions(
    instance: &RawInstance,
    info: &DeviceInfo,
    factor: vk::ComponentTypeKHR,
    scope: vk::ScopeKHR,
) -> Vec<Dimensions> {
    type List = unsafe extern "system" fn(vk::PhysicalDevice, *mut u32, *mut Dimensions) -> i32;
    let name = c"vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV";
    // SAFETY: the instance is alive, and the specification gives the function this type.
    let list: Option<List> = unsafe {
        let handle = instance.handle.handle();
        std::mem::transmute(instance.entry.get_instance_proc_addr(handle, name.as_ptr()))
    };
    let Some(list) = list.filter(|_| offers(&info.extensions, NAME)) else { return Vec::new() };
    let s_type = vk::StructureType::from_raw(1_000_593_001);
    let mut count = 0;
    // SAFETY: the device has the extension, and the list has room for `count`. What a failure leaves
    // unwritten has no scope, and so is left out below.
    let mut all = unsafe {
        list(info.handle, &raw mut count, null_mut());
        let mut all = vec![Dimensions { s_type, ..Dimensions::default() }; count as usize];
        list(info.handle, &raw mut count, all.as_mut_ptr());
        all
    };
    let sum = vk::ComponentTypeKHR::FLOAT32;
    all.retain(|one| {
        one.types == [factor, factor, sum, sum] && one.scope == scope && one.saturates == vk::FALSE
    });
    all
}
