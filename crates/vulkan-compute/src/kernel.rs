//! Compiling SPIR-V for a device.

use std::fmt;
use std::sync::Arc;

use ash::vk;

use crate::error::{failed, require};
use crate::reflect::{Interface, interface};
use crate::shared::Core;
use crate::{Device, Error, Result};

/// The push constants that every device allows.
pub(crate) const CONSTANT_BYTES: usize = 128;

/// A compute shader whose entry point is `main` and whose bindings are storage buffers in set 0.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Shader<'a> {
    spirv: &'a [u8],
    specialisation: &'a [u32],
    subgroup_size: Option<u32>,
}

impl<'a> Shader<'a> {
    /// From the bytes of a `.spv` file, at any address.
    pub fn new(spirv: &'a [u8]) -> Self {
        Self { spirv, specialisation: &[], subgroup_size: None }
    }

    /// Sets the 32-bit specialisation constants with ids 0, 1 and so on.
    pub fn specialise(self, values: &'a [u32]) -> Self {
        Self { specialisation: values, ..self }
    }

    /// Asks for full subgroups of one of the [sizes] that the device can be required to use.
    ///
    /// [sizes]: crate::Features::subgroup_sizes
    pub fn subgroup_size(self, size: u32) -> Self {
        Self { subgroup_size: Some(size), ..self }
    }
}

/// A compiled shader. Clones share it.
#[derive(Clone)]
pub struct Kernel(pub(crate) Arc<Pipeline>);

pub(crate) struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set_layout: vk::DescriptorSetLayout,
    pub interface: Interface,
    pub core: Arc<Core>,
}

impl Kernel {
    /// The invocations of one workgroup, along each axis.
    pub fn workgroup(&self) -> [u32; 3] {
        self.0.interface.workgroup
    }
}

impl Device {
    /// Compiles a shader.
    ///
    /// # Safety
    ///
    /// The module is valid for Vulkan on this device as specialised, is what [`Shader`] describes,
    /// and uses at most 128 bytes of push constants. Wherever it is dispatched, it writes to no
    /// input and reaches by address only what the dispatch declares. Accesses past a binding's end
    /// are contained by the device, unless it is one that only emulates Vulkan, as MoltenVK does.
    pub unsafe fn kernel(&self, shader: &Shader<'_>) -> Result<Kernel> {
        let (words, stray) = shader.spirv.as_chunks();
        let words: Vec<u32> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let interface =
            interface(if stray.is_empty() { &words } else { &[] }, shader.specialisation)
                .map_err(|why| Error::Invalid(format!("the shader cannot be used: {why}")))?;
        self.check_limits(&interface, shader.subgroup_size)?;
        let mut pipeline = Pipeline {
            handle: vk::Pipeline::null(),
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            interface,
            core: self.core.clone(),
        };
        pipeline.lay_out()?;
        // SAFETY: the caller vouches for the module.
        unsafe { pipeline.compile(&words, shader) }?;
        self.core.count(|statistics| statistics.kernels += 1);
        self.core.raw.instance.check()?;
        Ok(Kernel(Arc::new(pipeline)))
    }

    fn check_limits(&self, interface: &Interface, subgroup_size: Option<u32>) -> Result<()> {
        let (Interface { bindings, workgroup }, limits) = (*interface, self.info().limits);
        let invocations = workgroup.into_iter().fold(1, u32::saturating_mul);
        require(bindings <= limits.bindings && invocations <= limits.invocations, || {
            format!(
                "the shader has {bindings} bindings and {invocations} invocations a workgroup; \
                 the device allows {} and {}",
                limits.bindings, limits.invocations
            )
        })?;
        let sizes = &self.info().features.subgroup_sizes;
        let suits = |size| sizes.contains(&size) && workgroup[0].is_multiple_of(size);
        require(subgroup_size.is_none_or(suits), || {
            format!("a subgroup's size must be one of {sizes:?}, and divide the workgroup's width")
        })
    }
}

impl Pipeline {
    fn lay_out(&mut self) -> Result<()> {
        let bindings = Vec::from_iter((0..self.interface.bindings).map(|binding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        }));
        let (api, info) = (self.core.api(), vk::DescriptorSetLayoutCreateInfo::default());
        // SAFETY: the number of bindings is within the device's limit.
        let set = unsafe { api.create_descriptor_set_layout(&info.bindings(&bindings), None) };
        self.set_layout = set.map_err(failed)?;
        let sets = [self.set_layout];
        let constants = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(CONSTANT_BYTES as u32)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets[..usize::from(!bindings.is_empty())])
            .push_constant_ranges(&constants);
        // SAFETY: every device allows one set and this many constants.
        self.layout = unsafe { api.create_pipeline_layout(&info, None) }.map_err(failed)?;
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Device::kernel`].
    unsafe fn compile(&mut self, words: &[u32], shader: &Shader<'_>) -> Result<()> {
        let (api, info) = (self.core.api(), vk::ShaderModuleCreateInfo::default().code(words));
        // SAFETY: the caller vouches for the module.
        let module = unsafe { api.create_shader_module(&info, None) }.map_err(failed)?;
        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 };
        let entries: Vec<_> = (0..shader.specialisation.len() as u32).map(entry).collect();
        let specialisation = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(bytemuck::cast_slice(shader.specialisation));
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main")
            .specialization_info(&specialisation);
        let mut subgroups = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = shader.subgroup_size {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            if self.core.info.features.subgroup_sizes != [size] {
                subgroups.required_subgroup_size = size;
                stage = stage.push_next(&mut subgroups);
            }
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        // SAFETY: the layout matches the module, which the finished pipeline does not need.
        let pipelines = unsafe {
            let pipelines = api.create_compute_pipelines(self.core.cache.handle, &[info], None);
            api.destroy_shader_module(module, None);
            pipelines
        };
        self.handle = pipelines.map_err(|(_, status)| failed(status))?[0];
        Ok(())
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let api = self.core.api();
        // SAFETY: a recording holds its kernels until its last run has ended. Null is allowed.
        unsafe {
            api.destroy_pipeline(self.handle, None);
            api.destroy_pipeline_layout(self.layout, None);
            api.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({:?})", self.0.interface)
    }
}
