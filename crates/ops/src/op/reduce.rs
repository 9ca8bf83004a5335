use super::loops::{around_axis, indices};
use super::shape_rules::{real_shapes, require};
use super::{Binary, Op, Operand};
use crate::TensorType;

/// How many values become one. NaN stays NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
    /// The smallest.
    Min,
    /// The largest.
    Max,
}

impl Reduction {
    /// Reduces the values; NaN if there are none.
    pub fn apply(self, values: impl Iterator<Item = f64>) -> f64 {
        let combine = match self {
            Self::Sum | Self::Mean => Binary::Add,
            Self::Min => Binary::Min,
            Self::Max => Binary::Max,
        };
        let mut count = 0usize;
        let total = values.inspect(|_| count += 1).reduce(|a, b| combine.apply(a, b));
        total.unwrap_or(f64::NAN) / if self == Self::Mean { count as f64 } else { 1.0 }
    }
}

/// Reduces one axis to length 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reduce {
    /// How values are combined.
    pub reduction: Reduction,
    /// The axis.
    pub axis: usize,
}

impl Op for Reduce {
    fn name(&self) -> &str {
        "reduce"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [input] = real_shapes(inputs)?;
        require(self.axis < input.len(), "there is no such axis")?;
        let mut shape = input.to_vec();
        shape[self.axis] = 1;
        Ok(TensorType::f32(shape))
    }

    fn flops(&self, inputs: &[&TensorType], _: &TensorType) -> u64 {
        inputs[0].elements() as u64
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        let [outer, length, inner] = around_axis(inputs[0].shape, self.axis);
        let element = |[o, i]: [usize; 2]| {
            self.reduction
                .apply((0..length).map(|j| inputs[0].values[(o * length + j) * inner + i]))
        };
        Ok(indices([outer, inner]).map(element).collect())
    }
}
