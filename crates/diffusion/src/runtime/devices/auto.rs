//! `auto`: the first GPU that passes the self-test, or else the CPU.

use std::sync::Arc;

use inkwash_ops::{self as ops, Backend, DeviceValue, ParameterSource, Tensor, WeightStore};

use super::self_test;
use crate::{Device, Error, Result};

/// The back end's description tells of each GPU that was passed over, and why.
pub(super) fn choose(
    gpus: impl IntoIterator<Item = Device>,
    open: impl Fn(Device) -> Result<Arc<dyn Backend>>,
) -> Result<Arc<dyn Backend>> {
    let mut reasons = Vec::new();
    let mut tried = gpus.into_iter().map(|gpu| open(gpu).and_then(|backend| tested(gpu, backend)));
    let sound = tried.find_map(|outcome| outcome.map_err(|why| reasons.push(why.to_string())).ok());
    let backend = sound.map_or_else(|| open(Device::Cpu), Ok)?;
    Ok(if reasons.is_empty() { backend } else { Arc::new(Substitute { backend, reasons }) })
}

pub(super) fn tested(device: Device, backend: Arc<dyn Backend>) -> Result<Arc<dyn Backend>> {
    self_test::run(&*backend).map_err(|why| {
        let name = backend.description();
        let problem = format!("{name} failed its self-test ({why}); update its driver");
        Error::Unavailable { device, problem }
    })?;
    Ok(backend)
}

/// A back end that was chosen after others had failed.
struct Substitute {
    backend: Arc<dyn Backend>,
    reasons: Vec<String>,
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide the back end's own method")]
impl Backend for Substitute {
    fn description(&self) -> String {
        format!("{}, since {}", self.backend.description(), self.reasons.join(", and "))
    }

    fn free_memory(&self) -> Option<u64> {
        self.backend.free_memory()
    }

    fn uses_host_memory(&self) -> bool {
        self.backend.uses_host_memory()
    }

    fn uses_half(&self) -> bool {
        self.backend.uses_half()
    }

    fn activations(&self, options: ops::CompileOptions) -> ops::Encoding {
        self.backend.activations(options)
    }

    fn uses_int8(&self, options: ops::CompileOptions) -> bool {
        self.backend.uses_int8(options)
    }

    fn upload(&self, tensor: &Tensor) -> ops::Result<DeviceValue> {
        self.backend.upload(tensor)
    }

    fn download(&self, value: &DeviceValue) -> ops::Result<Tensor> {
        self.backend.download(value)
    }

    fn select_rows(&self, value: &DeviceValue, rows: &[Option<usize>]) -> ops::Result<DeviceValue> {
        self.backend.select_rows(value, rows)
    }

    fn weight_store(&self, source: Arc<dyn ParameterSource>) -> ops::Result<Box<dyn WeightStore>> {
        self.backend.weight_store(source)
    }

    fn poison_scratch(&self) -> ops::Result<()> {
        self.backend.poison_scratch()
    }
}

#[cfg(test)]
mod tests {
    use inkwash_cpu::Cpu;

    use super::*;

    /// A device that adds this to one value of each result.
    struct Faulty(Cpu, f32);

    impl Backend for Faulty {
        fn description(&self) -> String {
            format!("off by {}", self.1)
        }

        fn upload(&self, tensor: &Tensor) -> ops::Result<DeviceValue> {
            self.0.upload(tensor)
        }

        fn download(&self, value: &DeviceValue) -> ops::Result<Tensor> {
            let mut values = self.0.download(value)?.as_f32()?.to_vec();
            values[7] += self.1;
            Tensor::from_f32(value.shape(), &values)
        }

        fn weight_store(
            &self,
            source: Arc<dyn ParameterSource>,
        ) -> ops::Result<Box<dyn WeightStore>> {
            self.0.weight_store(source)
        }

        fn poison_scratch(&self) -> ops::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn the_first_sound_gpu_is_chosen_and_the_others_are_explained() {
        let open = |device| -> Result<Arc<dyn Backend>> {
            match device {
                Device::Vulkan(index) => {
                    Ok(Arc::new(Faulty(Cpu::new(None)?, [0.01, f32::NAN, 0.0][index])))
                }
                Device::Cpu => Ok(Arc::new(Cpu::new(None)?)),
                device => Err(Error::Unavailable { device, problem: "it is busy".into() }),
            }
        };
        let chosen = |gpus: &[Device]| choose(gpus.to_vec(), open).unwrap().description();
        let [wrong, not_a_number, sound] = [0, 1, 2].map(Device::Vulkan);
        assert_eq!(chosen(&[sound, wrong]), "off by 0");
        assert!(chosen(&[]).starts_with("cpu") && !chosen(&[]).contains("since"));
        assert!(chosen(&[not_a_number, sound]).starts_with("off by 0, since"));
        let last_resort = chosen(&[Device::Cuda(0), wrong]);
        for part in ["cpu", "it is busy", "vulkan:0", "self-test (1 of 3240 values are wrong)"] {
            assert!(last_resort.contains(part), "{last_resort}");
        }
    }
}
