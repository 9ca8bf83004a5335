//! Opening a device. This is the only module that names a back end.

mod auto;
#[cfg(feature = "cuda")]
mod cuda;
mod found;
mod self_test;
#[cfg(feature = "vulkan")]
mod vulkan;

use std::num::NonZeroUsize;
use std::sync::Arc;

use inkwash_ops::{Backend, Patches};

use crate::request::limits::{MOST_THREADS, require_range};
use crate::{Device, Error, Precision, Result};
use found::Found;

/// Lists a back end's devices, best first.
type Find = fn() -> Vec<Found>;

/// Each GPU back end's first device and its list, in the order that `auto` tries them.
const GPU_BACK_ENDS: [(Device, Find); 2] =
    [(Device::Cuda(0), cuda::find), (Device::Vulkan(0), vulkan::find)];

impl Device {
    /// Every device, with its description or the reason that it cannot be used. GPUs are given
    /// their self-test. A back end with no device has one entry, which says why.
    pub fn survey() -> Vec<(Device, Result<String>)> {
        let describe = |device: Self, is_tested: bool| {
            let backend = device.open(Precision::Auto, None);
            let backend =
                if is_tested { backend.and_then(|gpu| auto::tested(device, gpu)) } else { backend };
            (device, backend.map(|backend| backend.description()))
        };
        let mut all = vec![describe(Self::Cpu, false)];
        for (first, find) in GPU_BACK_ENDS {
            match &find()[..] {
                [] => all.push(describe(first, false)),
                found => {
                    all.extend(found.iter().map(|found| describe(found.device, !found.is_software)))
                }
            }
        }
        all
    }

    /// The device as a back end, for graphs of your own or for line art. `threads` is for the CPU,
    /// which otherwise uses all cores.
    pub fn open(
        self,
        precision: Precision,
        threads: Option<NonZeroUsize>,
    ) -> Result<Arc<dyn Backend>> {
        require_range("threads", threads.map_or(1, NonZeroUsize::get), [1, MOST_THREADS])?;
        match self {
            Self::Auto => {
                let found = GPU_BACK_ENDS.into_iter().flat_map(|(_, find)| find());
                let gpus = found.filter(|found| !found.is_software).map(|found| found.device);
                auto::choose(gpus, |device| device.open(precision, threads))
            }
            Self::Cpu if precision == Precision::F16 => Err(Error::setting(
                "precision",
                "the CPU does not compute in f16; use bf16, int8, or f32, under which f16 weights stay f16",
            )),
            Self::Cpu => open_cpu(precision, threads),
            Self::Vulkan(index) => vulkan::open(index, precision),
            Self::Cuda(index) => cuda::open(index, precision),
        }
    }

    #[cfg(not(all(feature = "cpu", feature = "cuda", feature = "vulkan")))]
    fn not_built(self, kind: &str) -> Error {
        let problem = format!("this build has no {kind} back end; choose another device");
        Error::Unavailable { device: self, problem }
    }
}

#[cfg(feature = "cpu")]
fn open_cpu(precision: Precision, threads: Option<NonZeroUsize>) -> Result<Arc<dyn Backend>> {
    use inkwash_cpu::{Arithmetic, Cpu};

    let cpu = Cpu::new(threads)?;
    Ok(Arc::new(match precision {
        Precision::Bf16 => cpu.arithmetic(Arithmetic::Bf16),
        Precision::Fastest => cpu.fastest(),
        Precision::Int8 => cpu.arithmetic(Arithmetic::Int8),
        Precision::Auto => cpu.int8_if_quantised(),
        Precision::F32 | Precision::F16 => cpu,
    }))
}

#[cfg(not(feature = "cpu"))]
fn open_cpu(_: Precision, _threads: Option<NonZeroUsize>) -> Result<Arc<dyn Backend>> {
    Err(Device::Cpu.not_built("CPU"))
}

/// Stands in for the module of a GPU back end whose feature is off.
macro_rules! unless_built {
    ($module:ident, $feature:literal, $variant:ident, $kind:literal) => {
        #[cfg(not(feature = $feature))]
        mod $module {
            use super::{Arc, Backend, Device, Found, Precision, Result};

            pub(super) fn find() -> Vec<Found> {
                Vec::new()
            }

            pub(super) fn open(index: usize, _: Precision) -> Result<Arc<dyn Backend>> {
                Err(Device::$variant(index).not_built($kind))
            }
        }
    };
}

unless_built!(cuda, "cuda", Cuda, "CUDA");
unless_built!(vulkan, "vulkan", Vulkan, "Vulkan");

/// Lets any back end's weights be merged on the processor's kernels, where those are built.
pub(crate) fn with_best_multiply(patches: Patches) -> Patches {
    #[cfg(feature = "cpu")]
    if let Ok(multiply) = inkwash_cpu::Cpu::multiply() {
        return patches.with_multiply(multiply);
    }
    patches
}
