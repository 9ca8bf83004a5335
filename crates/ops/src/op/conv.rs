use super::definition::multiply_adds;
use super::loops::{dot, indices};
use super::shape_rules::{layer_shapes, require};
use super::{Op, Operand};
use crate::TensorType;

/// Two-dimensional convolution with zero padding.
///
/// Operands: a picture `[n, h, w, c]`, a weight `[k, c / groups, kh, kw]` as checkpoints store
/// it, and optionally a bias `[k]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Conv {
    /// Down and across.
    pub stride: [usize; 2],
    /// Down and across.
    pub dilation: [usize; 2],
    /// Top, left, bottom and right.
    pub padding: [usize; 4],
    /// Each group of output channels reads its own group of input channels.
    pub groups: usize,
}

impl Conv {
    /// Stride 1, with the same padding on every side.
    pub fn padded(padding: usize) -> Self {
        Self { stride: [1; 2], dilation: [1; 2], padding: [padding; 4], groups: 1 }
    }

    fn output_length(&self, axis: usize, input: usize, taps: usize) -> Option<usize> {
        let padded = input.checked_add(self.padding[axis])?.checked_add(self.padding[axis + 2])?;
        let reach = (taps - 1).checked_mul(self.dilation[axis])?.checked_add(1)?;
        Some(padded.checked_sub(reach)? / self.stride[axis] + 1)
    }

    /// The input position that a tap reads, unless it is padding.
    fn source(&self, axis: usize, output: usize, tap: usize, length: usize) -> Option<usize> {
        let padded = output * self.stride[axis] + tap * self.dilation[axis];
        padded.checked_sub(self.padding[axis]).filter(|&position| position < length)
    }
}

impl Default for Conv {
    fn default() -> Self {
        Self::padded(0)
    }
}

impl Op for Conv {
    fn name(&self) -> &str {
        "conv"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [&[n, h, w, c], &[k, group_inputs, kh, kw]] = layer_shapes(inputs)? else {
            return Err("the picture and the weight must have four axes".into());
        };
        let positive = !self.stride.contains(&0) && !self.dilation.contains(&0) && self.groups > 0;
        require(positive, "stride, dilation and groups must be positive")?;
        let fits = group_inputs.checked_mul(self.groups) == Some(c) && k % self.groups == 0;
        require(fits, "the weight's channels do not match the picture's and the groups")?;
        let size = self.output_length(0, h, kh).zip(self.output_length(1, w, kw));
        let (height, width) = size.ok_or("the kernel is larger than the padded picture")?;
        Ok(TensorType::f32([n, height, width, k]))
    }

    fn flops(&self, inputs: &[&TensorType], output: &TensorType) -> u64 {
        multiply_adds(output, inputs[1].elements() / output.channels())
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        let (picture, weight, bias) = (inputs[0], inputs[1], inputs.get(2));
        let (&[_, h, w, c], &[k, group_inputs, kh, kw]) = (picture.shape, weight.shape) else {
            return Err("the picture and the weight must have four axes".into());
        };
        let mut result = Vec::new();
        let mut patch = vec![0.0; c * kh * kw];
        let filter_length = group_inputs * kh * kw;
        for [n, y, x] in indices([output[0], output[1], output[2]]) {
            for [i, j] in indices([kh, kw]) {
                let source = self.source(0, y, i, h).zip(self.source(1, x, j, w));
                let pixel = source.map(|(y, x)| &picture.values[((n * h + y) * w + x) * c..]);
                for channel in 0..c {
                    patch[(channel * kh + i) * kw + j] = pixel.map_or(0.0, |pixel| pixel[channel]);
                }
            }
            for (channel, filter) in weight.values.chunks(filter_length).enumerate() {
                let group = channel / (k / self.groups);
                let sum = dot(filter, &patch[group * filter_length..]);
                result.push(sum + bias.map_or(0.0, |bias| bias.values[channel]));
            }
        }
        Ok(result)
    }
}
