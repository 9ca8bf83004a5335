use std::collections::HashMap;

use crate::tensor_type::element_count;
use crate::{Encoding, Error, Result, Tensor};

/// A stored parameter, borrowed from its source. The bytes are row-major, at any address.
///
/// It may have a [scale](Self::with_scale), which every method that decodes applies.
#[derive(Debug, Clone, Copy)]
pub struct Parameter<'a> {
    values: Array<'a>,
    scale: Option<Array<'a>>,
}

#[derive(Debug, Clone, Copy)]
struct Array<'a> {
    encoding: Encoding,
    shape: &'a [usize],
    bytes: &'a [u8],
}

impl<'a> Parameter<'a> {
    /// Fails unless `bytes` is exactly as long as the shape needs.
    pub fn new(encoding: Encoding, shape: &'a [usize], bytes: &'a [u8]) -> Result<Self> {
        if encoding.bytes_for(element_count(shape)) != Some(bytes.len()) {
            let length = bytes.len();
            return Err(Error::Tensor(format!("{length} bytes are not {encoding:?}{shape:?}")));
        }
        Ok(Self { values: Array { encoding, shape, bytes }, scale: None })
    }

    /// Multiplies the stored numbers by `scale`, as scaled fp8 files need. That is one number for
    /// the whole tensor, or one for each row with the shape `[rows]` or `[rows, 1, …]`.
    ///
    /// Fails for any other shape, or if either parameter has a scale already.
    pub fn with_scale(self, scale: Parameter<'a>) -> Result<Self> {
        if self.scale.is_some() || scale.scale.is_some() {
            return Err(Error::Tensor("a parameter can have only one scale".into()));
        }
        if scale.row_length() != 1 || ![1, self.rows()].contains(&scale.rows()) {
            return Err(Error::Tensor(format!(
                "a scale of shape {:?} is neither one number nor one for each row of {:?}",
                scale.shape(),
                self.shape()
            )));
        }
        Ok(Self { scale: Some(scale.values), ..self })
    }

    /// The scale, if there is one: a number for the whole tensor, or one for each row.
    pub fn scale(&self) -> Option<Parameter<'a>> {
        self.scale.map(|values| Self { values, scale: None })
    }

    /// How the numbers are stored.
    pub fn encoding(&self) -> Encoding {
        self.values.encoding
    }

    /// The length of each axis.
    pub fn shape(&self) -> &'a [usize] {
        self.values.shape
    }

    /// The stored bytes, to which the [scale](Self::scale) is not applied.
    pub fn bytes(&self) -> &'a [u8] {
        self.values.bytes
    }

    /// The decoded values.
    pub fn to_f32(&self) -> Vec<f32> {
        let mut values = vec![0.0; element_count(self.shape())];
        self.read_rows(0, &mut values);
        values
    }

    /// The length of the first axis, or 1 for a scalar.
    pub fn rows(&self) -> usize {
        self.shape().first().copied().unwrap_or(1)
    }

    /// The elements at one position on the first axis.
    pub fn row_length(&self) -> usize {
        element_count(self.shape().get(1..).unwrap_or_default())
    }

    /// Decodes from the start of row `first`, until `values` is full or the parameter ends.
    /// Rows need not start or end at the edge of an encoding's block.
    pub fn read_rows(&self, first: usize, values: &mut [f32]) {
        let (width, Array { encoding, bytes, .. }) = (self.row_length(), self.values);
        let count = encoding.decode_range(bytes, first.saturating_mul(width), values);
        let Some(scale) = self.scale().filter(|_| count > 0) else { return };
        let (first, width) = if scale.rows() == 1 { (0, count) } else { (first, width) };
        let mut factors = vec![0.0; count.div_ceil(width)];
        scale.read_rows(first, &mut factors);
        for (row, factor) in values[..count].chunks_mut(width).zip(factors) {
            row.iter_mut().for_each(|value| *value *= factor);
        }
    }

    /// [`read_rows`](Self::read_rows), but it fails if the parameter ends before `values` is full.
    pub fn try_read_rows(&self, first: usize, values: &mut [f32]) -> Result<()> {
        let (count, shape) = (values.len(), self.shape());
        if first.saturating_mul(self.row_length()).saturating_add(count) > element_count(shape) {
            return Err(Error::Tensor(format!("{shape:?} has no {count} values from row {first}")));
        }
        self.read_rows(first, values);
        Ok(())
    }

    /// The size of the values and the scale together.
    pub(crate) fn stored_bytes(&self) -> u64 {
        (self.bytes().len() + self.scale.map_or(0, |scale| scale.bytes.len())) as u64
    }

    /// The same shape over its decoded values, which have the scale applied and must fill it.
    pub(crate) fn decoded(self, bytes: &'a [u8]) -> Self {
        Self { values: Array { encoding: Encoding::F32, bytes, ..self.values }, scale: None }
    }
}

/// Where a weight store finds the parameters that graphs name.
pub trait ParameterSource: Send + Sync {
    /// The parameter of this name, or [`Error::MissingParameter`].
    fn parameter(&self, name: &str) -> Result<Parameter<'_>>;

    /// A hint that the parameter was copied, so its bytes need not stay resident.
    /// It may still be asked for again.
    fn release(&self, _name: &str) {}

    /// The parameter, if it has this shape. Trailing axes of length 1 do not count, because
    /// checkpoints store the same layer as a linear one or as a 1×1 convolution.
    fn parameter_of_shape(&self, name: &str, shape: &[usize]) -> Result<Parameter<'_>> {
        fn trimmed(shape: &[usize]) -> &[usize] {
            &shape[..shape.iter().rposition(|&length| length != 1).map_or(0, |axis| axis + 1)]
        }
        let parameter = self.parameter(name)?;
        if trimmed(parameter.shape()) != trimmed(shape) {
            let (expected, found) = (shape.to_vec(), parameter.shape().to_vec());
            return Err(Error::ParameterShape { name: name.into(), expected, found });
        }
        Ok(parameter)
    }
}

/// Parameters held in memory.
#[derive(Debug, Clone, Default)]
pub struct Parameters(HashMap<String, (OwnedArray, Option<OwnedArray>)>);

#[derive(Debug, Clone)]
struct OwnedArray(Encoding, Vec<usize>, Vec<u8>);

impl OwnedArray {
    fn new(Array { encoding, shape, bytes }: Array<'_>) -> Self {
        Self(encoding, shape.to_vec(), bytes.to_vec())
    }

    fn as_array(&self) -> Array<'_> {
        Array { encoding: self.0, shape: &self.1, bytes: &self.2 }
    }
}

impl Parameters {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a parameter, from an `F32` tensor.
    pub fn insert(&mut self, name: &str, tensor: &Tensor) -> Result<()> {
        let bytes: Vec<u8> = tensor.as_f32()?.iter().flat_map(|v| v.to_le_bytes()).collect();
        self.insert_encoded(name, Parameter::new(Encoding::F32, tensor.shape(), &bytes)?);
        Ok(())
    }

    /// Adds or replaces a parameter, keeping its encoding and its scale.
    pub fn insert_encoded(&mut self, name: &str, parameter: Parameter<'_>) {
        let Parameter { values, scale } = parameter;
        self.0.insert(name.into(), (OwnedArray::new(values), scale.map(OwnedArray::new)));
    }
}

impl ParameterSource for Parameters {
    fn parameter(&self, name: &str) -> Result<Parameter<'_>> {
        let missing = || Error::MissingParameter(name.into());
        let (values, scale) = self.0.get(name).ok_or_else(missing)?;
        Ok(Parameter { values: values.as_array(), scale: scale.as_ref().map(OwnedArray::as_array) })
    }
}
