use std::fmt;
use std::sync::Arc;

use tract_data::prelude::{Datum, DatumType};

use crate::{DType, Error, Result, TensorType};

/// A dense value in host memory. It is never empty and never changes, so clones share its memory.
#[derive(Clone)]
pub struct Tensor(Storage);

#[derive(Clone)]
enum Storage {
    Copied(Arc<tract_data::prelude::Tensor>),
    Adopted { shape: Vec<usize>, values: Arc<dyn AsRef<[f32]> + Send + Sync> },
}

impl Tensor {
    /// Copies row-major real values.
    pub fn from_f32(shape: &[usize], values: &[f32]) -> Result<Self> {
        Self::from_values(TensorType::f32(shape), values)
    }

    /// Takes over row-major real values, such as a `Vec` or a back end's memory, without a copy.
    pub fn adopt(
        shape: &[usize],
        values: impl AsRef<[f32]> + Send + Sync + 'static,
    ) -> Result<Self> {
        check_fills(&TensorType::f32(shape), values.as_ref().len())?;
        Ok(Self(Storage::Adopted { shape: shape.into(), values: Arc::new(values) }))
    }

    /// Copies row-major indices.
    pub fn from_i32(shape: &[usize], values: &[i32]) -> Result<Self> {
        Self::from_values(TensorType::new(DType::I32, shape), values)
    }

    /// Rounds row-major values to the given type.
    pub fn from_f64(ty: &TensorType, values: &[f64]) -> Result<Self> {
        let values = values.iter();
        match ty.dtype() {
            DType::F32 => {
                Self::from_f32(ty.shape(), &values.map(|&v| v as f32).collect::<Vec<_>>())
            }
            DType::I32 => {
                Self::from_i32(ty.shape(), &values.map(|&v| v as i32).collect::<Vec<_>>())
            }
        }
    }

    fn from_values<T: Datum + Copy>(ty: TensorType, values: &[T]) -> Result<Self> {
        check_fills(&ty, values.len())?;
        let tensor = tract_data::prelude::Tensor::from_shape(ty.shape(), values);
        let tensor = tensor.map_err(|error| Error::Tensor(error.to_string()))?;
        Ok(Self(Storage::Copied(Arc::new(tensor))))
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        match &self.0 {
            Storage::Copied(tensor) => tensor.shape(),
            Storage::Adopted { shape, .. } => shape,
        }
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        match &self.0 {
            Storage::Copied(tensor) if tensor.datum_type() == DatumType::I32 => DType::I32,
            _ => DType::F32,
        }
    }

    /// The element type and the shape.
    pub fn ty(&self) -> TensorType {
        TensorType::new(self.dtype(), self.shape())
    }

    /// The values of an `F32` tensor.
    pub fn as_f32(&self) -> Result<&[f32]> {
        match &self.0 {
            Storage::Copied(_) => self.as_slice("f32"),
            Storage::Adopted { values, .. } => Ok((**values).as_ref()),
        }
    }

    /// The values of an `I32` tensor.
    pub fn as_i32(&self) -> Result<&[i32]> {
        self.as_slice("i32")
    }

    fn as_slice<T: Datum>(&self, wanted: &str) -> Result<&[T]> {
        let values = match &self.0 {
            Storage::Copied(tensor) => tensor.as_plain_ram().and_then(|view| view.as_slice().ok()),
            Storage::Adopted { .. } => None,
        };
        values.ok_or_else(|| Error::Tensor(format!("{} was read as {wanted}", self.ty())))
    }

    /// Unlike `==`, it tells -0 from 0 and finds a NaN equal to itself.
    pub(crate) fn has_same_bits(&self, other: &Self) -> bool {
        let [a, b] = [self, other].map(|tensor| tensor.as_f32().unwrap_or_default().iter());
        self.ty() == other.ty()
            && a.map(|value| value.to_bits()).eq(b.map(|value| value.to_bits()))
            && self.as_i32().ok() == other.as_i32().ok()
    }

    /// The values of either type, exactly.
    pub fn to_f64(&self) -> Vec<f64> {
        match self.dtype() {
            DType::F32 => self.as_f32().into_iter().flatten().map(|&v| v.into()).collect(),
            DType::I32 => self.as_i32().into_iter().flatten().map(|&v| v.into()).collect(),
        }
    }
}

fn check_fills(ty: &TensorType, count: usize) -> Result<()> {
    ty.check_size().map_err(Error::Tensor)?;
    let fills = ty.elements() == count;
    fills.then_some(()).ok_or_else(|| Error::Tensor(format!("{count} values do not fill {ty}")))
}

impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape()
            && self.as_f32().ok() == other.as_f32().ok()
            && self.as_i32().ok() == other.as_i32().ok()
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 12;
        let values = self.to_f64();
        let rest = if values.len() > SHOWN { "…" } else { "" };
        write!(f, "Tensor({} {:?}{rest})", self.ty(), &values[..SHOWN.min(values.len())])
    }
}
