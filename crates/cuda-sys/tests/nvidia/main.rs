//! Tests that need NVIDIA's libraries (`descriptors`) or a device too (`device`).
//! `cargo xtask test-all` runs them, the latter on the emulated device.

mod descriptors;
mod device;

use inkwash_cuda_sys::{Element, Error, Result};

const ELEMENTS: [Element; 3] = [Element::F32, Element::F16, Element::Bf16];

/// Asserts that the library itself refused.
#[track_caller]
fn library_refuses<T: std::fmt::Debug>(outcome: Result<T>) {
    assert!(matches!(outcome, Err(Error::Status { .. })), "{outcome:?}");
}

/// Asserts that we refused, in these words.
#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T>, words: &str) {
    assert!(matches!(&outcome, Err(Error::Invalid(why)) if why.contains(words)), "{outcome:?}");
}

#[test]
fn everything_can_move_between_threads() {
    use inkwash_cuda_sys::{Buffer, Device, Event, Graph, Kernel, Stream, cublaslt, cudnn};
    fn shared<T: Send + Sync + std::fmt::Debug>() {}
    fn sent<T: Send + std::fmt::Debug>() {}
    shared::<(Device, Stream, Event, Buffer, inkwash_cuda_sys::HostBuffer, Kernel, Error)>();
    shared::<(cudnn::Cudnn, cudnn::Tensor, cudnn::Convolution, cudnn::Plan)>();
    shared::<(cublaslt::CublasLt, cublaslt::Matmul, cublaslt::Algorithm)>();
    sent::<Graph>();
}
