use super::shape_rules::{real_shapes, require};
use super::{Op, Operand};
use crate::TensorType;

/// Which two channels of a head a [`Rotary`] embedding rotates together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pairing {
    /// Channels `2i` and `2i + 1`, as in Z-Image and FLUX.
    Interleaved,
    /// Channels `i` and `i + head size / 2`, as in Qwen and Llama.
    SplitHalves,
}

/// Rotary position embedding: each pair `(a, b)` becomes `(a·cos − b·sin, b·cos + a·sin)`.
///
/// Operands: `[batch, tokens, heads · head size]`, then the cosines and the sines, each
/// `[tokens, head size / 2]` or `[batch or 1, tokens, head size / 2]`. All heads use the same
/// tables. For positions with several axes, give each axis some of the tables' columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "RoPE")]
pub struct Rotary {
    /// Which channels form a pair.
    pub pairing: Pairing,
}

impl Rotary {
    /// The embedding with this pairing.
    pub fn new(pairing: Pairing) -> Self {
        Self { pairing }
    }
}

impl Op for Rotary {
    fn name(&self) -> &str {
        "rotary"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [input @ &[batch, tokens, channels], cos, sin] = real_shapes(inputs)? else {
            return Err("the input must have three axes".into());
        };
        require(cos == sin, "the cosines and the sines must have one shape")?;
        let (tables, rows, pairs) = match *cos {
            [rows, pairs] => (1, rows, pairs),
            [tables, rows, pairs] => (tables, rows, pairs),
            _ => return Err("the tables must have two or three axes".into()),
        };
        require(tables == 1 || tables == batch, "the tables' batch must be 1 or the input's")?;
        require(rows == tokens, "the tables must have one row per token")?;
        let whole_heads = channels.is_multiple_of(pairs.saturating_mul(2));
        require(whole_heads, "twice the tables' width must divide the channels")?;
        Ok(TensorType::f32(input))
    }

    fn flops(&self, _: &[&TensorType], output: &TensorType) -> u64 {
        3 * output.elements() as u64
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        let (x, pairs) = (inputs[0], inputs[1].channels());
        let angles = inputs[1].values.chunks(pairs).zip(inputs[2].values.chunks(pairs)).cycle();
        let mut result = x.values.to_vec();
        for (token, (cos, sin)) in result.chunks_mut(x.channels()).zip(angles) {
            for head in token.chunks_mut(2 * pairs) {
                for pair in 0..pairs {
                    let (i, j) = match self.pairing {
                        Pairing::Interleaved => (2 * pair, 2 * pair + 1),
                        Pairing::SplitHalves => (pair, pair + pairs),
                    };
                    let (a, b) = (head[i], head[j]);
                    head[i] = a * cos[pair] - b * sin[pair];
                    head[j] = b * cos[pair] + a * sin[pair];
                }
            }
        }
        Ok(result)
    }
}
