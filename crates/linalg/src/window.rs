//! The geometry of a convolution.

use std::ops::Range;

use crate::error::product;
use crate::{Error, Input, Result};

/// The geometry of a convolution with zero padding. Kernel size and groups are the weights'.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Conv {
    /// Down and across.
    pub stride: [usize; 2],
    /// Down and across.
    pub dilation: [usize; 2],
    /// Top, left, bottom and right.
    pub padding: [usize; 4],
    /// Whether each input pixel is first repeated twice down and across.
    pub upsample: bool,
}

impl Conv {
    /// Stride 1, with the same padding on every side.
    pub fn padded(padding: usize) -> Self {
        Self { stride: [1; 2], dilation: [1; 2], padding: [padding; 4], upsample: false }
    }
}
/// A convolution laid over an input: which pixel each tap reads.
pub(crate) struct Window<'a> {
    pub input: &'a Input<'a>,
    pub conv: Conv,
    pub kernel: [usize; 2],
    /// The output's height and width.
    pub output: [usize; 2],
}

impl<'a> Window<'a> {
    pub(crate) fn new(input: &'a Input<'a>, conv: Conv, kernel: [usize; 2]) -> Result<Self> {
        let length = |axis: usize, pixels: usize| {
            let padding = conv.padding[axis].checked_add(conv.padding[axis + 2])?;
            let padded = (pixels << u8::from(conv.upsample)).checked_add(padding)?;
            let reach = (kernel[axis] - 1).checked_mul(conv.dilation[axis])?.checked_add(1)?;
            Some(padded.checked_sub(reach)?.checked_div(conv.stride[axis])? + 1)
        };
        match (length(0, input.height), length(1, input.width)) {
            (Some(height), Some(width)) => {
                Ok(Self { input, conv, kernel, output: [height, width] })
            }
            _ => Err(Error::Operands(
                "the kernel must fit the padded picture, with a positive stride",
            )),
        }
    }

    /// The input's pixel at a position of the upsampled and padded picture, unless it is padding.
    #[inline(always)]
    pub(crate) fn source(&self, picture: usize, y: usize, x: usize) -> Option<usize> {
        let (input, shift) = (self.input, u8::from(self.conv.upsample));
        let y = y.checked_sub(self.conv.padding[0])? >> shift;
        let x = x.checked_sub(self.conv.padding[1])? >> shift;
        (y < input.height && x < input.width)
            .then(|| (picture * input.height + y) * input.width + x)
    }

    /// What [`Self::source`] gives for each of the output's `pixels` under one tap of the kernel.
    #[inline(always)]
    pub(crate) fn sources_of_tap(
        &self,
        pixels: Range<usize>,
        tap: usize,
    ) -> impl Iterator<Item = Option<usize>> {
        let (Conv { stride, dilation, .. }, [height, width]) = (self.conv, self.output);
        let (top, left) = (tap / self.kernel[1] * dilation[0], tap % self.kernel[1] * dilation[1]);
        let (row, mut x) = (pixels.start / width, pixels.start % width);
        let (mut picture, mut y) = (row / height, row % height);
        pixels.map(move |_| {
            let source = self.source(picture, y * stride[0] + top, x * stride[1] + left);
            x += 1;
            if x == width {
                (x, y) = (0, y + 1);
                if y == height {
                    (y, picture) = (0, picture + 1);
                }
            }
            source
        })
    }

    /// A range of the input's pixels that has all those which the output's `pixels` read.
    pub(crate) fn sources(&self, pixels: Range<usize>) -> Range<usize> {
        if self.is_pointwise() {
            return pixels;
        }
        let (input, conv, [height, width]) = (self.input, self.conv, self.output);
        let row = |pixel: usize, tap_row: usize| {
            let y = pixel / width % height * conv.stride[0] + tap_row * conv.dilation[0];
            let y = y.saturating_sub(conv.padding[0]) >> u8::from(conv.upsample);
            pixel / width / height * input.height + y.min(input.height - 1)
        };
        let (top, bottom) = (row(pixels.start, 0), row(pixels.end - 1, self.kernel[0] - 1));
        top * input.width..(bottom + 1) * input.width
    }

    /// Whether pairs of repeated pixels line up with Winograd's tiles, so that a point drops out.
    pub(crate) fn repeats(&self) -> bool {
        self.conv.upsample && self.conv.padding[..2] == [1, 1]
    }

    /// Whether each output pixel reads just the input pixel of the same number.
    pub(crate) fn is_pointwise(&self) -> bool {
        self.kernel == [1, 1] && self.conv == Conv::padded(0)
    }

    /// The output's pictures, and the pixels of each.
    pub(crate) fn output_pixels(&self) -> [usize; 2] {
        [self.input.pictures, self.pixels_per_picture()]
    }

    pub(crate) fn pixels_per_picture(&self) -> usize {
        product(&self.output)
    }
}
