//! The text encoders and their tokenizers on two small trained models, which come from the hub.

use super::cases::Device;
use super::harness::{self, Run};
use super::step::Checked;
use super::{cuda, vulkan};

pub(super) fn text(device: Device) -> Checked {
    let (name, environment) = match device {
        Device::Cpu => ("cpu", Vec::new()),
        Device::Cuda => ("cuda", cuda::emulated()?),
        Device::Vulkan => ("vulkan", vulkan::any()?),
    };
    let arguments = format!("--ignored --show-output text::trained::{name}_");
    harness::run(&[Run::new(&["inkwash_diffusion"], &arguments)], &environment)
}
