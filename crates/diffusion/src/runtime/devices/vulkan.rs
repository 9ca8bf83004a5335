//! Finding and opening Vulkan devices.

use std::env;
use std::sync::Arc;

use inkwash_ops::{Backend, CompileOptions};
use inkwash_vulkan::compute::{self, DeviceKind, Instance};
use inkwash_vulkan::{Options, Vulkan};

use super::found::Found;
use super::self_test;
use crate::{Device, Error, Precision, Result};

/// Set to 1, it runs under the validation layer, whose errors then end the run.
const VALIDATE: &str = "INKWASH_VULKAN_VALIDATE";
/// Set to 1, it avoids cooperative matrices, for a driver that gets them wrong or is slow at them.
const PLAIN: &str = "INKWASH_VULKAN_PLAIN";

pub(super) fn find() -> Vec<Found> {
    let Ok(instance) = instance() else { return Vec::new() };
    let found = |(index, info): (usize, &compute::DeviceInfo)| Found {
        device: Device::Vulkan(index),
        is_software: info.kind == DeviceKind::Software,
        is_integrated: info.kind == DeviceKind::Integrated,
    };
    instance.devices().iter().enumerate().map(found).collect()
}

pub(super) fn open(index: usize, precision: Precision) -> Result<Arc<dyn Backend>> {
    let mut options = match precision {
        Precision::F32 => Options::default().full_precision(),
        Precision::Bf16 => Options::default().wide_range(),
        Precision::Auto | Precision::F16 | Precision::Int8 | Precision::Fastest => {
            Options::default()
        }
    };
    if is_set(PLAIN) {
        options = options.without_matrices();
    }
    let opened = || -> compute::Result<Vulkan> {
        let instance = instance()?;
        let mut vulkan = Vulkan::new(&instance, index, options.clone())?;
        // Drivers for cooperative matrices are young, and the GPU is still of use without them.
        let wide = CompileOptions::default().wide_range();
        if vulkan.has_bf16_matrices() && self_test::run_with(&vulkan, wide).is_err() {
            vulkan = Vulkan::new(&instance, index, options.clone().without_bf16_matrices())?;
        }
        let is_in_doubt =
            vulkan.matrix_shape().is_some() && vulkan.info().kind != DeviceKind::Software;
        if is_in_doubt && self_test::run(&vulkan).is_err() {
            return Vulkan::new(&instance, index, options.without_matrices());
        }
        Ok(vulkan)
    };
    match opened() {
        Ok(vulkan) => Ok(Arc::new(vulkan)),
        Err(why) => {
            Err(Error::Unavailable { device: Device::Vulkan(index), problem: why.to_string() })
        }
    }
}

fn instance() -> compute::Result<Instance> {
    if is_set(VALIDATE) { Instance::validated() } else { Instance::new() }
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| value == "1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs a Vulkan driver"]
    fn a_sound_driver_passes_the_self_test() {
        for precision in [Precision::F16, Precision::Bf16, Precision::F32] {
            self_test::run(&*open(0, precision).unwrap()).unwrap();
        }
    }
}
