use inkwash_ops::Error;

use crate::compute;

pub(crate) fn device_error(error: compute::Error) -> Error {
    match error {
        compute::Error::OutOfMemory { bytes, .. } => Error::OutOfMemory { bytes },
        compute::Error::DeviceLost => Error::DeviceLost,
        other => Error::Device(other.to_string()),
    }
}
