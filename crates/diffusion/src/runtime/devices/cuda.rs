//! Finding and opening CUDA devices.

use std::sync::Arc;

use inkwash_cuda::Cuda;
use inkwash_ops::Backend;

use super::found::Found;
use crate::{Device, Error, Precision, Result};

pub(super) fn find() -> Vec<Found> {
    let found =
        |index| Found { device: Device::Cuda(index), is_software: false, is_integrated: false };
    (0..Cuda::count().unwrap_or(0)).map(found).collect()
}

pub(super) fn open(index: usize, precision: Precision) -> Result<Arc<dyn Backend>> {
    match Cuda::new(index) {
        Ok(cuda) if precision == Precision::F32 => Ok(Arc::new(cuda.full_precision())),
        Ok(cuda) if precision == Precision::Bf16 => Ok(Arc::new(cuda.wide_range())),
        Ok(cuda) => Ok(Arc::new(cuda)),
        Err(why) => {
            Err(Error::Unavailable { device: Device::Cuda(index), problem: why.to_string() })
        }
    }
}
