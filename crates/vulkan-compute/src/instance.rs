//! Loading Vulkan, and listing its devices.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::query::describe;
use crate::raw::{RawInstance, no_driver};
use crate::{Device, DeviceInfo, Error, Options, Result};

/// macOS has no loader of its own, and does not search where Homebrew and LunarG's SDK put theirs.
const OTHER_LOADERS: &[&str] = if cfg!(target_os = "macos") {
    &["/opt/homebrew/lib/libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib"]
} else {
    &[]
};
const LOADER_REMEDY: &str = if cfg!(target_os = "macos") {
    "install it with MoltenVK"
} else if cfg!(windows) {
    "install your GPU's driver"
} else {
    "install it (libvulkan1 or vulkan-loader) and your GPU's driver"
};

/// The Vulkan library and its devices.
#[derive(Clone)]
pub struct Instance {
    pub(crate) raw: Arc<RawInstance>,
    devices: Vec<DeviceInfo>,
}

impl Instance {
    /// Loads Vulkan. Fails, with the reason, unless there is at least one device.
    pub fn new() -> Result<Self> {
        Self::create(false)
    }

    /// The same under the Khronos validation layer, which must be installed. Its errors are
    /// printed, and from the first one on every wait fails with [`Error::Validation`].
    pub fn validated() -> Result<Self> {
        Self::create(true)
    }

    /// The devices: discrete GPUs first and software drivers last, and else in the loader's order.
    pub fn devices(&self) -> &[DeviceInfo] {
        &self.devices
    }

    /// Opens the device at this position of [`devices`](Self::devices).
    pub fn open(&self, index: usize, options: &Options) -> Result<Device> {
        let info = self.devices.get(index).ok_or_else(|| {
            let last = self.devices.len() - 1;
            Error::Unavailable(format!("there is no Vulkan device {index}; the last is {last}"))
        })?;
        Device::open(self.raw.clone(), info.clone(), options)
    }

    /// Fails if the validation layer has reported an error, which may have come from a `Drop`.
    pub fn check(&self) -> Result<()> {
        self.raw.check()
    }

    fn create(validates: bool) -> Result<Self> {
        let mut raw = RawInstance::new(loader()?, validates)?;
        if validates {
            raw.listen()?;
        }
        // SAFETY: the instance is alive.
        let handles = unsafe { raw.handle.enumerate_physical_devices() }.unwrap_or_default();
        // One broken driver must not hide the devices of the others.
        let (mut devices, mut problem) = (Vec::new(), no_driver());
        for handle in handles {
            match describe(&raw, handle) {
                Ok(device) => devices.push(device),
                Err(error) => problem = error,
            }
        }
        if devices.is_empty() {
            return Err(problem);
        }
        devices.sort_by_key(|device| device.kind);
        Ok(Self { raw: Arc::new(raw), devices })
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.devices.iter().map(|device| &device.name)).finish()
    }
}

/// It is never unloaded: drivers leave threads and exit handlers behind.
fn loader() -> Result<&'static ash::Entry> {
    static LOADER: OnceLock<Result<ash::Entry, String>> = OnceLock::new();
    // SAFETY: this runs the initialisers of the system's Vulkan loader, which we have to trust.
    let loader = LOADER.get_or_init(|| unsafe {
        let elsewhere = || OTHER_LOADERS.iter().find_map(|path| ash::Entry::load_from(path).ok());
        ash::Entry::load().or_else(|error| elsewhere().ok_or(error.to_string()))
    });
    let missing = |cause| format!("there is no Vulkan loader ({cause}); {LOADER_REMEDY}");
    loader.as_ref().map_err(|cause| Error::Unavailable(missing(cause)))
}
