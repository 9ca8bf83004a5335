use std::collections::HashMap;

use crate::tensor_type::element_count;
use crate::{Encoding, Error, Result, Tensor};

/// A stored parameter, borrowed from its source. The bytes are row-major, at any address.
///
/// It may have a [scale](Self::with_scale) and a [rotation](Self::with_rotation), and its halves may be
/// [swapped](Self::with_halves_swapped). Every method that decodes applies these.
#[derive(Debug, Clone, Copy)]
pub struct Parameter<'a> {
    values: Array<'a>,
    scale: Option<Array<'a>>,
    order: Order,
}

/// How the stored values are arranged.
#[derive(Debug, Clone, Copy, Default)]
struct Order {
    /// The size of the Hadamard matrix that turned them.
    rotation: Option<usize>,
    is_swapped: bool,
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
        Ok(Self { values: Array { encoding, shape, bytes }, scale: None, order: Order::default() })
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

    /// Says that each run of `group` values in a row was multiplied by a Kronecker power of the
    /// regular 4×4 Hadamard matrix, as in ComfyUI's int8 files. Decoding turns them back.
    ///
    /// Fails unless `group` is a power of 4 that divides the rows' length.
    pub fn with_rotation(self, group: usize) -> Result<Self> {
        let is_power = group.is_power_of_two() && group.trailing_zeros().is_multiple_of(2);
        if !is_power || !self.row_length().is_multiple_of(group) {
            let shape = self.shape();
            return Err(Error::Tensor(format!("{shape:?} cannot be rotated in groups of {group}")));
        }
        Ok(Self { order: Order { rotation: Some(group), ..self.order }, ..self })
    }

    /// Says that the second half of the rows is stored first, and so is its scale.
    ///
    /// Fails unless the rows are even in number, and each half is whole blocks.
    pub fn with_halves_swapped(self) -> Result<Self> {
        let half = self.encoding().bytes_for(element_count(self.shape()) / 2);
        if !self.rows().is_multiple_of(2) || half.is_none() {
            return Err(Error::Tensor(format!("{:?} has no two halves", self.shape())));
        }
        Ok(Self { order: Order { is_swapped: !self.order.is_swapped, ..self.order }, ..self })
    }

    /// Whether the values are other than its [bytes](Self::bytes) say, whatever their order.
    pub fn is_transformed(&self) -> bool {
        self.scale.is_some() || self.order.rotation.is_some()
    }

    /// The scale, if there is one: a number for the whole tensor, or one for each row.
    pub fn scale(&self) -> Option<Parameter<'a>> {
        self.scale.map(|values| Self { values, scale: None, order: Order::default() })
    }

    /// The scale of each row, in the rows' true order, if there is a scale.
    pub fn row_scales(&self) -> Option<Vec<f32>> {
        let mut scales =
            Vec::from_iter(self.scale()?.to_f32().into_iter().cycle().take(self.rows()));
        scales.rotate_left(if self.order.is_swapped { self.rows() / 2 } else { 0 });
        Some(scales)
    }

    /// The size of the groups that it was [rotated](Self::with_rotation) in, if it was.
    pub fn rotation(&self) -> Option<usize> {
        self.order.rotation
    }

    /// The stored bytes as two runs, which together have the rows in their true order. The second
    /// is empty unless the [halves are swapped](Self::with_halves_swapped).
    pub fn ordered_bytes(&self) -> [&'a [u8]; 2] {
        let middle = if self.order.is_swapped { self.bytes().len() / 2 } else { 0 };
        let (second, first) = self.bytes().split_at(middle);
        [first, second]
    }

    /// How the numbers are stored.
    pub fn encoding(&self) -> Encoding {
        self.values.encoding
    }

    /// The length of each axis.
    pub fn shape(&self) -> &'a [usize] {
        self.values.shape
    }

    /// The stored bytes, with no [scale](Self::scale), rotation or swap applied.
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
        if !self.order.is_swapped {
            return self.read_stored_rows(first, values);
        }
        let (half, mut rest) = (self.rows() / 2, values);
        for (start, stored) in [(0, half), (half, 0)] {
            let skipped = first.saturating_sub(start).min(half);
            let length = rest.len().min((half - skipped) * self.row_length());
            let (values, later) = rest.split_at_mut(length);
            self.read_stored_rows(stored + skipped, values);
            rest = later;
        }
    }

    fn read_stored_rows(&self, first: usize, values: &mut [f32]) {
        let (width, Array { encoding, bytes, .. }) = (self.row_length(), self.values);
        let start = first.saturating_mul(width);
        let count = encoding.decode_range(bytes, start, values);
        if let Some(group) = self.order.rotation {
            let (whole, rest) = values[..count].split_at_mut(count - count % group);
            rotate(whole, group);
            if !rest.is_empty() {
                let mut last = vec![0.0; group];
                encoding.decode_range(bytes, start + whole.len(), &mut last);
                rotate(&mut last, group);
                rest.copy_from_slice(&last[..rest.len()]);
            }
        }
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

    /// The same shape over bytes that need nothing applied.
    pub(crate) fn over(self, encoding: Encoding, bytes: &'a [u8]) -> Self {
        let values = Array { encoding, bytes, ..self.values };
        Self { values, scale: None, order: Order::default() }
    }

    /// A copy of the bytes in the rows' true order, if they are stored in another.
    pub(crate) fn reordered_bytes(&self) -> Option<Vec<u8>> {
        self.order.is_swapped.then(|| self.ordered_bytes().concat())
    }
}

/// The 4×4 matrix is a half everywhere but on its antidiagonal, where it is minus a half. It is its
/// own inverse, and its Kronecker power applies it along each base-4 digit of a position.
fn rotate(values: &mut [f32], group: usize) {
    #[inline(always)]
    fn along(values: &mut [f32], stride: usize) {
        for run in values.chunks_exact_mut(4 * stride) {
            let (front, back) = run.split_at_mut(2 * stride);
            let ((a, b), (c, d)) = (front.split_at_mut(stride), back.split_at_mut(stride));
            for ((a, b), (c, d)) in a.iter_mut().zip(b).zip(c.iter_mut().zip(d)) {
                let half = ((*a + *b) + (*c + *d)) * 0.5;
                (*a, *b, *c, *d) = (half - *d, half - *c, half - *b, half - *a);
            }
        }
    }
    for run in values.chunks_exact_mut(group) {
        for stride in (0..group.trailing_zeros()).step_by(2).map(|bits| 1 << bits) {
            // Short strides are only quick as constants.
            match stride {
                1 => along(run, 1),
                4 => along(run, 4),
                _ => along(run, stride),
            }
        }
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
pub struct Parameters(HashMap<String, (OwnedArray, Option<OwnedArray>, Order)>);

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
        let Parameter { values, scale, order } = parameter;
        self.0.insert(name.into(), (OwnedArray::new(values), scale.map(OwnedArray::new), order));
    }
}

impl ParameterSource for Parameters {
    fn parameter(&self, name: &str) -> Result<Parameter<'_>> {
        let missing = || Error::MissingParameter(name.into());
        let (values, scale, order) = self.0.get(name).ok_or_else(missing)?;
        Ok(Parameter {
            values: values.as_array(),
            scale: scale.as_ref().map(OwnedArray::as_array),
            order: *order,
        })
    }
}
