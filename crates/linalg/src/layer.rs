use std::ops::Range;

use crate::buffer::Shared;
use crate::elementwise::{self, Kernel};
use crate::error::{product, require};
use crate::simd::{Isa, Simd, load_first, prefetch, store_first};
use crate::{PackedWeights, Result};

/// One GEMM's weights, bias, epilogue and output.
#[derive(Debug)]
#[must_use]
pub struct Layer<'a> {
    pub(crate) weights: &'a PackedWeights,
    bias: Option<&'a [f32]>,
    epilogue: Epilogue<'a>,
    output: &'a mut [f32],
}

impl<'a> Layer<'a> {
    /// The GEMM with no bias or epilogue, written channels-last to `output`.
    pub fn new(weights: &'a PackedWeights, output: &'a mut [f32]) -> Self {
        let epilogue = Epilogue::Add { picture_bias: None, residual: None };
        Self { weights, bias: None, epilogue, output }
    }

    /// Adds one value for each of the weights' output channels.
    pub fn bias(self, bias: Option<&'a [f32]>) -> Self {
        Self { bias, ..self }
    }

    /// Sets what follows the bias.
    pub fn epilogue(self, epilogue: Epilogue<'a>) -> Self {
        Self { epilogue, ..self }
    }
}

/// What follows a GEMM and its bias, while the values are still in registers or in the cache.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Epilogue<'a> {
    /// Up to two additions.
    Add {
        /// One value for each picture and output channel.
        picture_bias: Option<&'a [f32]>,
        /// One value for each of the output's.
        residual: Option<&'a [f32]>,
    },
    /// A function of each element.
    Map(&'a dyn Kernel<f32>),
    /// The first half of the channels times the exact GELU of the second half. Only for linear
    /// layers whose weights were packed as two groups.
    Geglu,
}

/// A [`Layer`] whose lengths have been checked, for threads to write to.
pub(crate) struct Sink<'a> {
    pub weights: &'a PackedWeights,
    /// Channels of the output.
    pub width: usize,
    pub geglu: bool,
    bias: Option<&'a [f32]>,
    picture_bias: Option<&'a [f32]>,
    residual: Option<&'a [f32]>,
    map: Option<&'a dyn Kernel<f32>>,
    output: Shared<'a>,
}

impl<'a> Sink<'a> {
    /// For an output of `pictures` of `pixels` each.
    pub(crate) fn new(layer: Layer<'a>, isa: Isa, [pictures, pixels]: [usize; 2]) -> Result<Self> {
        let Layer { weights, bias, epilogue, output } = layer;
        let (picture_bias, residual, map) = match epilogue {
            Epilogue::Add { picture_bias, residual } => (picture_bias, residual, None),
            Epilogue::Map(kernel) => (None, None, Some(kernel)),
            Epilogue::Geglu => (None, None, None),
        };
        let (geglu, outputs) = (matches!(epilogue, Epilogue::Geglu), weights.shape.outputs);
        let width = if geglu { outputs / 2 } else { outputs };
        let has =
            |values: Option<&[f32]>, length| values.is_none_or(|values| values.len() == length);
        require(weights.isa == isa, "the weights were packed for another instruction set")?;
        require(!geglu || weights.shape.groups == 2, "GEGLU needs weights packed as two groups")?;
        require(
            output.len() == product(&[pictures, pixels, width]),
            "the output has the wrong length",
        )?;
        require(has(bias, outputs), "the bias has the wrong length")?;
        require(has(picture_bias, pictures * width), "the picture bias has the wrong length")?;
        require(has(residual, output.len()), "the residual has the wrong length")?;
        map.map(elementwise::declaration).transpose()?;
        let output = Shared::new(output);
        Ok(Self { weights, width, geglu, bias, picture_bias, residual, map, output })
    }

    pub(crate) fn has_picture_bias(&self) -> bool {
        self.picture_bias.is_some()
    }

    /// The biases of `count` channels, at most a vector's, from `channel` on.
    ///
    /// # Safety
    /// The picture and the weights' channels must exist.
    #[inline(always)]
    pub(crate) unsafe fn bias<S: Simd>(
        &self,
        s: S,
        picture: usize,
        channel: usize,
        count: usize,
    ) -> S::F32 {
        let mut sum = s.splat(0.0);
        // SAFETY: `new` checked the lengths, and the caller vouches for the position.
        unsafe {
            if let Some(bias) = self.bias {
                sum = load_first(s, bias.as_ptr().add(channel), count);
            }
            if let Some(bias) = self.picture_bias {
                sum = sum + load_first(s, bias.as_ptr().add(picture * self.width + channel), count);
            }
        }
        sum
    }

    /// The position of a pixel's channel.
    #[inline(always)]
    pub(crate) fn cursor(&self, pixel: usize, channel: usize) -> Cursor {
        let offset = pixel * self.width + channel;
        let residual = self.residual.map(|residual| residual.as_ptr().wrapping_add(offset));
        Cursor { output: self.output.at(offset), residual, width: self.width }
    }

    /// Applies the element-wise function, if there is one, to what has been stored.
    ///
    /// # Safety
    /// No other thread may use these channels of these pixels.
    #[inline(always)]
    pub(crate) unsafe fn finish(&self, pixels: Range<usize>, channels: Range<usize>) {
        let Some(kernel) = self.map else { return };
        // Whole pixels lie side by side, so one call serves them all.
        let (pixels, channels) = match channels.len() == self.width {
            true => (pixels.start..pixels.end.min(pixels.start + 1), 0..pixels.len() * self.width),
            false => (pixels, channels),
        };
        for start in pixels.map(|pixel| pixel * self.width) {
            // SAFETY: the caller vouches for exclusive use.
            let values = unsafe { self.output.part(start + channels.start..start + channels.end) };
            // `new` checked the kernel's declaration, which is all that can fail.
            _ = elementwise::apply(kernel, values);
        }
    }
}

/// A position in a sink's output and residual, held by value so that it stays in registers.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    output: *mut f32,
    residual: Option<*const f32>,
    width: usize,
}

impl Cursor {
    /// The same position, from which only every so many pixels count.
    #[inline(always)]
    pub(crate) fn every(self, pixels: usize) -> Self {
        Self { width: self.width * pixels, ..self }
    }

    /// Adds the residual and stores `count` lanes, so many pixels and channels further on.
    ///
    /// # Safety
    /// Those values must be within the output, and no other thread may use them.
    #[inline(always)]
    pub(crate) unsafe fn store<S: Simd>(
        self,
        s: S,
        [pixel, channel]: [usize; 2],
        count: usize,
        mut value: S::F32,
    ) {
        let offset = pixel * self.width + channel;
        // SAFETY: the caller vouches for the output, and the residual is as long.
        unsafe {
            if let Some(residual) = self.residual {
                value = value + load_first(s, residual.add(offset), count);
            }
            store_first(s, self.output.add(offset), count, value);
        }
    }

    /// Starts fetching the lines that a [`store`](Self::store) there will touch.
    #[inline(always)]
    pub(crate) fn prefetch(self, [pixel, channel]: [usize; 2]) {
        let offset = pixel * self.width + channel;
        prefetch(self.output.wrapping_add(offset));
        if let Some(residual) = self.residual {
            prefetch(residual.wrapping_add(offset));
        }
    }
}
