use std::fmt;

/// The most elements that one value may have, which keeps all size arithmetic far from overflow.
const MAX_ELEMENTS: u64 = 1 << 40;

/// The type of a value's elements. A back end may store `F32` values more narrowly.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DType {
    /// Real numbers.
    F32,
    /// Indices, such as token ids.
    I32,
}

/// A value's element type and its static, row-major shape.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TensorType {
    dtype: DType,
    shape: Vec<usize>,
}

impl TensorType {
    /// Describes a value.
    pub fn new(dtype: DType, shape: impl Into<Vec<usize>>) -> Self {
        Self { dtype, shape: shape.into() }
    }

    /// Describes an `F32` value.
    pub fn f32(shape: impl Into<Vec<usize>>) -> Self {
        Self::new(DType::F32, shape)
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        element_count(&self.shape)
    }

    /// The length of the last axis; 1 for a scalar.
    pub fn channels(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    pub(crate) fn check_size(&self) -> Result<(), String> {
        match self.elements() {
            0 => Err(format!("{self} is empty")),
            count if count == usize::MAX || count as u64 > MAX_ELEMENTS => {
                Err(format!("{self} has more than {MAX_ELEMENTS} elements"))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dtype = match self.dtype {
            DType::F32 => "f32",
            DType::I32 => "i32",
        };
        write!(f, "{dtype}{:?}", self.shape)
    }
}

/// Saturates, so that an absurd shape fails a size check instead of wrapping.
pub(crate) fn element_count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &length| count.saturating_mul(length))
}
