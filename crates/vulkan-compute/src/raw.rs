//! The owners of the instance and the logical device, and the validation layer's callback.

use std::ffi::{CStr, c_void};
use std::io::Write;
use std::sync::{Arc, OnceLock};

use ash::{ext, khr, vk};

use crate::error::failed;
use crate::{Error, Result};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

pub(crate) struct RawInstance {
    pub entry: &'static ash::Entry,
    pub handle: ash::Instance,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// The layer's callback holds its address.
    first_error: Arc<OnceLock<String>>,
}

pub(crate) fn no_driver() -> Error {
    Error::Unavailable("no Vulkan driver found a device; install your GPU's driver".into())
}

impl RawInstance {
    pub(crate) fn new(entry: &'static ash::Entry, validates: bool) -> Result<Self> {
        // SAFETY: a query with no handles.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) };
        let (mut extensions, mut layers) = (Vec::new(), Vec::new());
        let mut flags = vk::InstanceCreateFlags::empty();
        // Without it, MoltenVK's devices are hidden.
        if offers(&offered.map_err(failed)?, khr::portability_enumeration::NAME) {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        if validates {
            extensions.push(ext::debug_utils::NAME.as_ptr());
            layers.push(VALIDATION_LAYER.as_ptr());
        }
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .flags(flags)
            .enabled_extension_names(&extensions)
            .enabled_layer_names(&layers);
        // SAFETY: `info` and all that it points to outlive the call.
        let handle = unsafe { entry.create_instance(&info, None) }.map_err(|e| match e {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => no_driver(),
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::Unavailable(
                "Vulkan's validation layer was not found; install it, or set VK_LAYER_PATH".into(),
            ),
            other => failed(other),
        })?;
        Ok(Self { entry, handle, messenger: None, first_error: Arc::default() })
    }

    pub(crate) fn listen(&mut self) -> Result<()> {
        let utils = ext::debug_utils::Instance::new(self.entry, &self.handle);
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(on_error))
            .user_data(Arc::as_ptr(&self.first_error).cast_mut().cast());
        // SAFETY: the extension is enabled, and `drop` destroys the messenger before its data.
        let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) };
        self.messenger = Some((utils, messenger.map_err(failed)?));
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.first_error.get().map_or(Ok(()), |message| Err(Error::Validation(message.clone())))
    }
}

pub(crate) fn offers(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

unsafe extern "system" fn on_error(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    first_error: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes its message, and the pointer that `listen` gave it.
    let (message, first_error) =
        unsafe { ((*data).message_as_c_str(), &*first_error.cast::<OnceLock<String>>()) };
    let message = message.unwrap_or_default().to_string_lossy();
    _ = writeln!(std::io::stderr(), "{message}");
    first_error.get_or_init(|| message.into_owned());
    vk::FALSE
}

impl Drop for RawInstance {
    fn drop(&mut self) {
        // SAFETY: every device holds this instance, so none is left.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.handle.destroy_instance(None);
        }
    }
}

pub(crate) struct RawDevice {
    pub handle: ash::Device,
    pub instance: Arc<RawInstance>,
}

impl Drop for RawDevice {
    fn drop(&mut self) {
        // SAFETY: every child object holds this, and a recording is not dropped while it runs.
        unsafe { self.handle.destroy_device(None) };
    }
}
