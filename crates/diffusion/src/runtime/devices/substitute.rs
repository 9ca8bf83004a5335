//! A back end whose description says why a better one is not used.

use std::sync::Arc;

use inkwash_ops::{self as ops, Backend, DeviceValue, ParameterSource, Tensor, WeightStore};

pub(super) fn explained(backend: Arc<dyn Backend>, reasons: Vec<String>) -> Arc<dyn Backend> {
    if reasons.is_empty() { backend } else { Arc::new(Substitute { backend, reasons }) }
}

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
