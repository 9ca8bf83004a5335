//! Values in host memory. All are slices of `f32`; an index is stored as its bits.

use std::borrow::Cow;
use std::sync::Arc;

use inkwash_linalg::{Buffer, Context};
use inkwash_ops::{DType, DeviceValue, Result, Tensor, TensorType};

use crate::error::kernel_error;

/// What a `DeviceValue` of this back end holds. Real values are shared with the host's tensors,
/// since copying a large one to fresh pages takes longer than most ops on it.
#[derive(Clone)]
pub(crate) enum Stored {
    Uploaded(Tensor),
    Computed(Arc<Buffer>),
}

impl AsRef<[f32]> for Stored {
    fn as_ref(&self) -> &[f32] {
        match self {
            Self::Uploaded(tensor) => tensor.as_f32().unwrap_or_default(),
            Self::Computed(buffer) => buffer,
        }
    }
}

pub(crate) fn upload(tensor: &Tensor) -> Result<DeviceValue> {
    let reals = match tensor.dtype() {
        DType::F32 => tensor.clone(),
        DType::I32 => Tensor::from_f32(tensor.shape(), &from_tensor(tensor)?)?,
    };
    Ok(DeviceValue::new(tensor.ty(), Stored::Uploaded(reals)))
}

pub(crate) fn download(value: &DeviceValue) -> Result<Tensor> {
    let stored = value.storage::<Stored>()?;
    match value.ty().dtype() {
        DType::F32 => Tensor::adopt(value.shape(), stored.clone()),
        DType::I32 => to_tensor(value.ty(), stored.as_ref()),
    }
}

/// A copy of `values`, which must fill `ty`. The threads share the cost of its fresh pages.
pub(crate) fn device_value(
    context: &mut Context,
    ty: &TensorType,
    values: &[f32],
) -> Result<DeviceValue> {
    let mut buffer = Buffer::zeroed(ty.elements()).map_err(kernel_error)?;
    let copy =
        |start: usize, part: &mut [f32]| part.copy_from_slice(&values[start..][..part.len()]);
    context.for_rows(&mut buffer, 1, copy).map_err(kernel_error)?;
    Ok(DeviceValue::new(ty.clone(), Stored::Computed(buffer.into())))
}

pub(crate) fn index(stored: f32) -> i32 {
    stored.to_bits().cast_signed()
}

pub(crate) fn stored_index(index: i32) -> f32 {
    f32::from_bits(index.cast_unsigned())
}

pub(crate) fn from_tensor(tensor: &Tensor) -> Result<Cow<'_, [f32]>> {
    Ok(match tensor.dtype() {
        DType::F32 => tensor.as_f32()?.into(),
        DType::I32 => tensor.as_i32()?.iter().copied().map(stored_index).collect(),
    })
}

pub(crate) fn to_tensor(ty: &TensorType, values: &[f32]) -> Result<Tensor> {
    match ty.dtype() {
        DType::F32 => Tensor::from_f32(ty.shape(), values),
        DType::I32 => {
            Tensor::from_i32(ty.shape(), &values.iter().copied().map(index).collect::<Vec<_>>())
        }
    }
}
