use super::loops::dot;
use super::shape_rules::{real_shapes, require};
use super::{Op, Operand};
use crate::TensorType;

/// Normalises each group of channels over a whole picture, then scales and shifts each channel.
///
/// Operands: `[batch, …, c]`, a gain `[c]` and a shift `[c]`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GroupNorm {
    /// The number of groups of neighbouring channels.
    pub groups: usize,
    /// Added to the variance.
    pub epsilon: f32,
}

impl Op for GroupNorm {
    fn name(&self) -> &str {
        "group_norm"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let ty = normalised_type(inputs)?;
        require(ty.shape().len() >= 2, "the input needs at least two axes")?;
        require(ty.channels().is_multiple_of(self.groups), "the groups must divide the channels")?;
        Ok(ty)
    }

    fn flops(&self, _: &[&TensorType], output: &TensorType) -> u64 {
        NORM_FLOPS * output.elements() as u64
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        Ok(normalise(inputs, inputs[0].values.len() / output[0], self.groups, self.epsilon))
    }
}

/// Normalises the last axis, then scales and shifts each channel.
///
/// Operands: `[…, c]`, a gain `[c]` and a shift `[c]`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LayerNorm {
    /// Added to the variance.
    pub epsilon: f32,
}

impl Op for LayerNorm {
    fn name(&self) -> &str {
        "layer_norm"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        normalised_type(inputs)
    }

    fn flops(&self, _: &[&TensorType], output: &TensorType) -> u64 {
        NORM_FLOPS * output.elements() as u64
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        Ok(normalise(inputs, inputs[0].channels(), 1, self.epsilon))
    }
}

const NORM_FLOPS: u64 = 8;

fn normalised_type(inputs: &[&TensorType]) -> Result<TensorType, String> {
    let [input, gain, shift] = real_shapes(inputs)?;
    let fits = gain.len() == 1 && input.ends_with(gain) && gain == shift;
    require(fits, "gain and shift must have one value per channel")?;
    Ok(TensorType::f32(input))
}

/// Takes statistics over each group of channels within each run of `span` values.
fn normalise(inputs: &[Operand<'_>], span: usize, groups: usize, epsilon: f32) -> Vec<f64> {
    let (gain, shift) = (inputs[1].values, inputs[2].values);
    let (channels, width) = (gain.len(), gain.len() / groups);
    let mut result = Vec::new();
    for values in inputs[0].values.chunks(span) {
        let statistics = |group| {
            let members = || values.chunks(width).skip(group).step_by(groups).flatten();
            let count = (span / groups) as f64;
            let mean = members().sum::<f64>() / count;
            let variance = members().map(|x| (x - mean).powi(2)).sum::<f64>() / count;
            (mean, (variance + f64::from(epsilon)).sqrt())
        };
        let statistics: Vec<_> = (0..groups).map(statistics).collect();
        result.extend(values.iter().zip((0..channels).cycle()).map(|(x, channel)| {
            let (mean, deviation) = statistics[channel / width];
            (x - mean) / deviation * gain[channel] + shift[channel]
        }));
    }
    result
}

/// Divides each run of values by its root mean square, then scales each channel of the run.
///
/// Operands: `[…, c]` and a gain `[size]`, where `size` divides `c` and is the length of a run. So a
/// gain as long as one head normalises each head of queries or keys with no reshaping.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct RmsNorm {
    /// Added to the mean square.
    pub epsilon: f32,
}

impl RmsNorm {
    /// The norm with this epsilon.
    pub fn new(epsilon: f32) -> Self {
        Self { epsilon }
    }
}

impl Op for RmsNorm {
    fn name(&self) -> &str {
        "rms_norm"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [input @ [.., channels], [size]] = real_shapes(inputs)? else {
            return Err("the input needs an axis, and the gain exactly one".into());
        };
        require(channels.is_multiple_of(*size), "the gain's length must divide the channels")?;
        Ok(TensorType::f32(input))
    }

    fn flops(&self, _: &[&TensorType], output: &TensorType) -> u64 {
        4 * output.elements() as u64
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        let gain = inputs[1].values;
        let mut result = Vec::new();
        for run in inputs[0].values.chunks(gain.len()) {
            let rms = (dot(run, run) / run.len() as f64 + f64::from(self.epsilon)).sqrt();
            result.extend(run.iter().zip(gain).map(|(x, gain)| x / rms * gain));
        }
        Ok(result)
    }
}

/// Softmax over the last axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Softmax;

impl Op for Softmax {
    fn name(&self) -> &str {
        "softmax"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [input] = real_shapes(inputs)?;
        Ok(TensorType::f32(input))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        Ok(inputs[0].values.chunks(inputs[0].channels()).flat_map(softmax).collect())
    }
}

pub(super) fn softmax(logits: &[f64]) -> Vec<f64> {
    let largest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let powers: Vec<f64> = logits.iter().map(|logit| (logit - largest).exp()).collect();
    let total: f64 = powers.iter().sum();
    powers.into_iter().map(|power| power / total).collect()
}
