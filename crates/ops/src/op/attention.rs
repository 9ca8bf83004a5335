use super::definition::multiply_adds;
use super::loops::{dot, indices};
use super::norm::softmax;
use super::shape_rules::{real_shapes, require};
use super::{Op, Operand};
use crate::TensorType;

/// Multi-head attention: `softmax(scale · Q·Kᵀ) · V`.
///
/// Operands: queries, keys and values, each `[batch, …, heads · head size]`. All the axes between
/// the first and the last count as tokens, so a picture needs no reshaping.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Attention {
    /// The number of heads.
    pub heads: usize,
    /// The factor of the logits, usually one over the root of the head size.
    pub scale: f32,
    /// Whether query `i` sees only the keys up to `i`.
    pub causal: bool,
}

impl Op for Attention {
    fn name(&self) -> &str {
        "attention"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [q, k, v] = real_shapes(inputs)?;
        require(q.len() >= 3 && k.len() >= 3, "each operand needs at least three axes")?;
        require(k == v, "keys and values must have one shape")?;
        require(q[0] == k[0] && q.last() == k.last(), "batch and width must match the keys'")?;
        require(q[q.len() - 1].is_multiple_of(self.heads), "the heads must divide the width")?;
        Ok(TensorType::f32(q))
    }

    fn flops(&self, inputs: &[&TensorType], output: &TensorType) -> u64 {
        multiply_adds(output, 2 * inputs[1].elements() / (output.shape()[0] * output.channels()))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        let (q, k, v) = (inputs[0], inputs[1], inputs[2]);
        let (batch, width) = (output[0], q.channels());
        let size = width / self.heads;
        let [queries, keys] = [q, k].map(|operand| operand.values.len() / (batch * width));
        let mut result = vec![0.0; q.values.len()];
        for [n, query, head] in indices([batch, queries, self.heads]) {
            let span =
                |token: usize| token * width + head * size..token * width + (head + 1) * size;
            let seen = if self.causal { keys.min(query + 1) } else { keys };
            let row = &q.values[span(n * queries + query)];
            let logit = |key| f64::from(self.scale) * dot(row, &k.values[span(n * keys + key)]);
            let logits: Vec<f64> = (0..seen).map(logit).collect();
            let sums = &mut result[span(n * queries + query)];
            for (key, share) in softmax(&logits).into_iter().enumerate() {
                for (sum, value) in sums.iter_mut().zip(&v.values[span(n * keys + key)]) {
                    *sum += share * value;
                }
            }
        }
        Ok(result)
    }
}
