//! The names of devices. `runtime` opens them.

use std::fmt;

/// Where to compute. It parses from `auto`, `cpu`, `vulkan[:N]` and `cuda[:N]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The first GPU that passes a short self-test, or else the processor. An integrated GPU must
    /// also be quicker than the processor.
    #[default]
    Auto,
    /// The processor.
    Cpu,
    /// The Vulkan device with this index.
    Vulkan(usize),
    /// The CUDA device with this index.
    Cuda(usize),
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Auto => "auto".into(),
            Self::Cpu => "cpu".into(),
            Self::Vulkan(index) => format!("vulkan:{index}"),
            Self::Cuda(index) => format!("cuda:{index}"),
        })
    }
}
