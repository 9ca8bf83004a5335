use inkwash_ops::Error;

pub(crate) fn kernel_error(error: inkwash_linalg::Error) -> Error {
    match error {
        inkwash_linalg::Error::OutOfMemory { bytes } => Error::OutOfMemory { bytes: bytes as u64 },
        other => Error::Device(other.to_string()),
    }
}
