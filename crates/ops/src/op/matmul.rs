use super::definition::multiply_adds;
use super::loops::{dot, indices};
use super::shape_rules::{layer_shapes, real_shapes, require};
use super::{Op, Operand};
use crate::TensorType;

/// A linear layer over the last axis: `x · Wᵀ + b`.
///
/// Operands: `[…, c]`, a weight `[k, c]` and optionally a bias `[k]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Linear;

impl Op for Linear {
    fn name(&self) -> &str {
        "linear"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [[rows @ .., c], [k, weight_c]] = layer_shapes(inputs)? else {
            return Err("the input needs an axis, and the weight exactly two".into());
        };
        require(c == weight_c, "the weight's second axis must match the input's last")?;
        Ok(TensorType::f32([rows, &[*k]].concat()))
    }

    fn flops(&self, inputs: &[&TensorType], output: &TensorType) -> u64 {
        multiply_adds(output, inputs[0].channels())
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        let (input, weight, bias) = (inputs[0], inputs[1], inputs.get(2));
        let mut result = Vec::new();
        for row in input.values.chunks(input.channels()) {
            for (k, filter) in weight.values.chunks(input.channels()).enumerate() {
                result.push(dot(row, filter) + bias.map_or(0.0, |bias| bias.values[k]));
            }
        }
        Ok(result)
    }
}

/// Matrix products `[…, m, k] · […, k, n]`, with equal leading axes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MatMul;

impl Op for MatMul {
    fn name(&self) -> &str {
        "matmul"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [[batch @ .., m, k], [other_batch @ .., other_k, n]] = real_shapes(inputs)? else {
            return Err("each operand needs at least two axes".into());
        };
        require(batch == other_batch, "the leading axes must be equal")?;
        require(k == other_k, "the inner axes must be equal")?;
        Ok(TensorType::f32([batch, &[*m, *n]].concat()))
    }

    fn flops(&self, inputs: &[&TensorType], output: &TensorType) -> u64 {
        multiply_adds(output, inputs[0].channels())
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        let (a, b) = (inputs[0], inputs[1]);
        let (m, k, n) = (output[output.len() - 2], a.channels(), b.channels());
        let element = |[batch, row, column]: [usize; 3]| {
            let (a, b) = (&a.values[(batch * m + row) * k..], &b.values[batch * k * n + column..]);
            (0..k).map(|i| a[i] * b[i * n]).sum()
        };
        Ok(indices([a.values.len() / (m * k), m, n]).map(element).collect())
    }
}
