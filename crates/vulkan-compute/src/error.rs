use std::time::Duration;

use ash::vk;
use gpu_allocator::AllocationError;

/// What can go wrong on a Vulkan device.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no loader, driver, layer or device to do this; the text says which.
    #[error("{0}")]
    Unavailable(String),
    /// The device or the host has no room.
    #[error("the device is out of memory; close other programs that use it, or ask for less")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the buffer that was wanted, or 0 if the driver's own memory ran out.
        bytes: u64,
    },
    /// The driver has reset or lost the device.
    #[error("the device was lost, as after a driver reset; open it again")]
    DeviceLost,
    /// Work did not end in time. It may still be running.
    #[error("the device did not finish within {0:?}")]
    Timeout(Duration),
    /// A request breaks a rule or a limit; the text says which.
    #[error("{0}")]
    Invalid(String),
    /// The validation layer has reported this error.
    #[error("Vulkan validation: {0}")]
    Validation(String),
    /// The driver failed in another way.
    #[error("the Vulkan driver failed: {0}")]
    Driver(String),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Not a `From`, which would put ash's type into the public API.
pub(crate) fn failed(status: vk::Result) -> Error {
    match status {
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
            Error::OutOfMemory { bytes: 0 }
        }
        vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
        other => Error::Driver(format!("{other:?}")),
    }
}

pub(crate) fn allocation_error(error: AllocationError, bytes: u64) -> Error {
    match error {
        // A heap with no type that suits a buffer has no room for it either.
        AllocationError::OutOfMemory | AllocationError::NoCompatibleMemoryTypeFound => {
            Error::OutOfMemory { bytes }
        }
        // The allocator passes every other status on as text.
        AllocationError::Internal(text) if text.contains("OUT_OF_HOST_MEMORY") => {
            Error::OutOfMemory { bytes }
        }
        AllocationError::Internal(text) if text.contains("DEVICE_LOST") => Error::DeviceLost,
        other => Error::Driver(other.to_string()),
    }
}

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statuses_that_a_caller_can_act_on_have_their_own_variants() {
        assert_eq!(failed(vk::Result::ERROR_DEVICE_LOST), Error::DeviceLost);
        assert_eq!(failed(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY), Error::OutOfMemory { bytes: 0 });
        assert_eq!(failed(vk::Result::ERROR_UNKNOWN), Error::Driver("ERROR_UNKNOWN".into()));
    }
}
