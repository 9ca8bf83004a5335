//! The values that pass between executables and the host. An upload has 32 bits, and a graph's
//! output stays as narrow as the graph made it: a transformer's keys and values take gigabytes.

use std::ops::Deref;
use std::sync::Arc;

use inkwash_ops::{DType, DeviceValue, Error, Parameter, Result, Tensor, TensorType};

use crate::gpu::Gpu;
use crate::storage::{Kind, Storage};
use crate::sync::lock;

/// What a [`DeviceValue`] of ours holds. Its storage goes back to the pool when it is dropped.
pub(crate) struct Pooled {
    storage: Storage,
    gpu: Arc<Gpu>,
}

impl Pooled {
    pub(crate) fn new(gpu: &Arc<Gpu>, ty: &TensorType, real: Kind) -> Result<Self> {
        let (kind, elements) = (real.or_index(ty.dtype()), ty.elements());
        // Buffers are filled in whole words.
        let elements = elements.next_multiple_of(4 / kind.bytes(1) as usize);
        let idle = lock(&gpu.pool).take(kind.bytes(elements));
        let mut storage = idle.map_or_else(|| Storage::new(&gpu.device, kind, elements), Ok)?;
        // The pool goes by size alone.
        storage.kind = kind;
        Ok(Self { storage, gpu: gpu.clone() })
    }

    /// A value's storage, if it is on this device.
    pub(crate) fn of<'a>(gpu: &Arc<Gpu>, value: &'a DeviceValue) -> Result<&'a Storage> {
        let pooled = value.storage::<Self>()?;
        if Arc::ptr_eq(&pooled.gpu, gpu) { Ok(pooled) } else { Err(Error::ForeignValue) }
    }
}

impl Deref for Pooled {
    type Target = Storage;

    fn deref(&self) -> &Storage {
        &self.storage
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        lock(&self.gpu.pool).put(self.storage.bytes(), self.storage.clone());
    }
}

pub(crate) fn bytes_of(tensor: &Tensor) -> Result<&[u8]> {
    Ok(match tensor.dtype() {
        DType::F32 => bytemuck::cast_slice(tensor.as_f32()?),
        DType::I32 => bytemuck::cast_slice(tensor.as_i32()?),
    })
}

/// A tensor in new storage of its own width.
pub(crate) fn upload(gpu: &Gpu, tensor: &Tensor) -> Result<Storage> {
    let storage =
        Storage::new(&gpu.device, Kind::F32.or_index(tensor.dtype()), tensor.ty().elements())?;
    storage.write(&gpu.device, bytes_of(tensor)?)?;
    Ok(storage)
}

pub(crate) fn download(gpu: &Gpu, storage: &Storage, ty: &TensorType) -> Result<Tensor> {
    match storage.kind {
        Kind::F32 => Tensor::from_f32(ty.shape(), &storage.read(&gpu.device)?[..ty.elements()]),
        Kind::I32 => Tensor::from_i32(ty.shape(), &storage.read(&gpu.device)?),
        Kind::F16 | Kind::Bf16 => {
            let bytes = storage.read(&gpu.device)?;
            let bytes = &bytes[..2 * ty.elements()];
            let narrow = Parameter::new(storage.kind.encoding(), ty.shape(), bytes)?;
            Tensor::from_f32(ty.shape(), &narrow.to_f32())
        }
    }
}
