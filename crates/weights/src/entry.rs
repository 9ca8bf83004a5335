//! Where one tensor's values are in a file.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};
use std::sync::OnceLock;

use inkwash_ops::Encoding;

/// The most tensors in one file.
pub(crate) const MAX_TENSORS: usize = 100_000;
pub(crate) const MAX_NAME_BYTES: usize = 512;
pub(crate) const MAX_AXES: usize = 16;

/// The dtype is kept as safetensors spells it, and is checked against the shape only on use, so
/// that an unused tensor cannot fail a load.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) dtype: String,
    pub(crate) shape: Vec<usize>,
    /// Which of a set of shards holds it.
    pub(crate) file: usize,
    /// Offsets from the start of the file, already checked against its length.
    pub(crate) bytes: Range<usize>,
    pub(crate) scaling: Option<Box<Scaling>>,
    /// Whether the file has the halves of its rows in the other order.
    pub(crate) is_swapped: bool,
    /// Counted in elements. `None` if the values are in row-major order.
    strides: Option<Vec<usize>>,
    /// A row-major copy of a strided tensor, made on first use.
    gathered: OnceLock<Option<Vec<u8>>>,
}

/// What gives 8-bit values their meaning.
#[derive(Debug, Clone)]
pub(crate) enum Scaling {
    Known {
        /// One number, or one for each row.
        scale: Entry,
        /// The size of the Hadamard matrix that turned the rows.
        rotation: Option<usize>,
    },
    /// With why it cannot be read.
    Unknown(String),
}

impl Entry {
    pub(crate) fn new(dtype: String, shape: Vec<usize>, bytes: Range<usize>) -> Self {
        let gathered = OnceLock::new();
        Self {
            dtype,
            shape,
            file: 0,
            bytes,
            scaling: None,
            is_swapped: false,
            strides: None,
            gathered,
        }
    }

    /// One stride for each axis. Those of row-major order are dropped, so that nothing is copied.
    pub(crate) fn with_strides(self, strides: Vec<usize>) -> Self {
        let axes = self.shape.iter().zip(&strides).zip(dense_strides(&self.shape));
        let dense =
            axes.into_iter().all(|((&length, &stride), dense)| length < 2 || stride == dense);
        Self { strides: (!dense).then_some(strides), gathered: OnceLock::new(), ..self }
    }

    pub(crate) fn elements(&self) -> usize {
        self.shape.iter().fold(1, |count, &length| count.saturating_mul(length))
    }

    pub(crate) fn encoding(&self) -> Option<Encoding> {
        Some(match self.dtype.as_str() {
            "F64" => Encoding::F64,
            "F32" => Encoding::F32,
            "F16" => Encoding::F16,
            "BF16" => Encoding::Bf16,
            "F8_E4M3" => Encoding::F8E4M3,
            "F8_E5M2" => Encoding::F8E5M2,
            "I8" if self.scaling.is_some() => Encoding::I8,
            "Q4_0" => Encoding::Q4_0,
            "Q4_1" => Encoding::Q4_1,
            "Q5_0" => Encoding::Q5_0,
            "Q5_1" => Encoding::Q5_1,
            "Q8_0" => Encoding::Q8_0,
            "Q2_K" => Encoding::Q2K,
            "Q3_K" => Encoding::Q3K,
            "Q4_K" => Encoding::Q4K,
            "Q5_K" => Encoding::Q5K,
            "Q6_K" => Encoding::Q6K,
            "IQ4_NL" => Encoding::Iq4Nl,
            "IQ4_XS" => Encoding::Iq4Xs,
            _ => return None,
        })
    }

    /// The bytes that so many of its elements take, if they are whole blocks of a known type.
    pub(crate) fn bytes_for(&self, elements: usize) -> Option<usize> {
        match self.encoding() {
            Some(encoding) => encoding.bytes_for(elements),
            None => elements.checked_mul(element_bytes(&self.dtype)?),
        }
    }

    /// The values in row-major order, unless the strides reach outside the tensor's bytes.
    pub(crate) fn read<'a>(&'a self, file: &'a [u8]) -> Option<&'a [u8]> {
        let stored = file.get(self.bytes.clone())?;
        let Some(strides) = &self.strides else { return Some(stored) };
        self.gathered.get_or_init(|| self.gather(stored, strides)).as_deref()
    }

    /// The bytes that reading it would copy. `None` if it is read in place, or cannot be read.
    pub(crate) fn copied_bytes(&self) -> Option<usize> {
        /// A stride of 0 lets a few bytes claim any size.
        const MOST_REPEATED_BYTES: usize = 1 << 20;
        let length = self.elements().checked_mul(element_bytes(&self.dtype)?)?;
        let is_sane = length <= self.bytes.len().max(MOST_REPEATED_BYTES);
        (self.strides.is_some() && is_sane).then_some(length)
    }

    fn gather(&self, stored: &[u8], strides: &[usize]) -> Option<Vec<u8>> {
        let (size, length) = (element_bytes(&self.dtype)?, self.copied_bytes()?);
        let (mut gathered, mut position) = (Vec::with_capacity(length), vec![0; strides.len()]);
        let mut offset = 0usize;
        while gathered.len() < length {
            gathered.extend_from_slice(stored.get(offset.checked_mul(size)?..)?.get(..size)?);
            for axis in (0..strides.len()).rev() {
                if position[axis] + 1 < self.shape[axis] {
                    position[axis] += 1;
                    offset = offset.checked_add(strides[axis])?;
                    break;
                }
                offset -= std::mem::take(&mut position[axis]) * strides[axis];
            }
        }
        Some(gathered)
    }

    fn strides(&self) -> Vec<usize> {
        self.strides.clone().unwrap_or_else(|| dense_strides(&self.shape))
    }

    /// The same values with the axes reversed.
    pub(crate) fn transposed(&self) -> Self {
        let reversed = |axes: &[usize]| axes.iter().rev().copied().collect();
        Self { shape: reversed(&self.shape), ..self.clone() }
            .with_strides(reversed(&self.strides()))
    }

    /// The last frame of a kernel `[outputs, inputs, frames, height, width]`, if it is one.
    pub(crate) fn last_frame(&self) -> Option<Self> {
        const FRAMES: usize = 2;
        let mut frame = Some(self).filter(|kernel| kernel.shape.len() == 5)?.clone();
        let mut strides = self.strides();
        let before =
            frame.shape.remove(FRAMES).checked_sub(1)?.checked_mul(strides.remove(FRAMES))?;
        let start =
            self.bytes.start.checked_add(before.checked_mul(element_bytes(&self.dtype)?)?)?;
        frame.bytes.start = Some(start).filter(|&start| start <= self.bytes.end)?;
        Some(frame.with_strides(strides))
    }

    /// One of `count` equal parts of the first axis, if it has such parts.
    pub(crate) fn part(&self, index: usize, count: usize) -> Option<Self> {
        let rows = self.shape.first().filter(|rows| rows.is_multiple_of(count))? / count;
        self.rows(index * rows..(index + 1) * rows)
    }

    /// These positions on the first axis, if it has them.
    pub(crate) fn rows(&self, rows: Range<usize>) -> Option<Self> {
        let mut part = Self { gathered: OnceLock::new(), ..self.clone() };
        *part.shape.first_mut().filter(|all| rows.start <= rows.end && rows.end <= **all)? =
            rows.len();
        if let Some(Scaling::Known { scale, .. }) = part.scaling.as_deref_mut()
            && scale.elements() > 1
        {
            *scale =
                scale.rows(rows.clone()).filter(|_| scale.shape.first() == self.shape.first())?;
        }
        let row = self.bytes_for(self.strides()[0])?;
        part.bytes.start = self.bytes.start.checked_add(row.checked_mul(rows.start)?)?;
        if self.strides.is_none() {
            part.bytes.end = part.bytes.start.checked_add(row.checked_mul(rows.len())?)?;
        }
        (part.bytes.start <= part.bytes.end && part.bytes.end <= self.bytes.end).then_some(part)
    }

    /// The same values as a matrix of so many rows.
    pub(crate) fn in_rows(&self, rows: usize) -> Option<Self> {
        let fits = self.strides.is_none() && self.elements().is_multiple_of(rows);
        fits.then(|| Self { shape: vec![rows, self.elements() / rows], ..self.clone() })
    }

    /// The second half of the rows, and then the first.
    pub(crate) fn with_halves_swapped(&self) -> Self {
        Self { is_swapped: true, ..self.clone() }
    }
}

/// The entries whose names start with `prefix`, without it.
pub(crate) fn under<'a>(
    entries: &'a BTreeMap<String, Entry>,
    prefix: &'a str,
) -> impl Iterator<Item = (&'a str, &'a Entry)> {
    let from = entries.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
    from.map_while(move |(name, entry)| Some((name.strip_prefix(prefix)?, entry)))
}

fn dense_strides(shape: &[usize]) -> Vec<usize> {
    let mut strides = vec![1usize; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(shape[axis]);
    }
    strides
}

pub(crate) fn element_bytes(dtype: &str) -> Option<usize> {
    Some(match dtype {
        "C128" => 16,
        "F64" | "I64" | "C64" => 8,
        "F32" | "I32" => 4,
        "F16" | "BF16" | "I16" => 2,
        "F8_E4M3" | "F8_E5M2" | "I8" | "U8" | "BOOL" => 1,
        _ => return None,
    })
}
