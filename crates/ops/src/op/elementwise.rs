use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use super::loops::{dense_strides, strided_offsets};
use super::shape_rules::{operands, real_shapes, require};
use super::{Op, Operand};
use crate::{DType, TensorType};

/// A function of each element. NaN stays NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unary {
    /// `|x|`
    Abs,
    /// `√x`
    Sqrt,
    /// `eˣ`
    Exp,
    /// `1 / (1 + e⁻ˣ)`
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// `x · sigmoid(x)`
    Silu,
    /// The exact GELU, `x · Φ(x)`.
    GeluErf,
    /// GELU by its tanh approximation.
    GeluTanh,
    /// `x · sigmoid(1.702 x)`, as in CLIP.
    GeluQuick,
    /// `max(x, 0)`
    Relu,
    /// `x`, times this slope where it is negative.
    LeakyRelu(f32),
    /// `x` times this factor.
    Scale(f32),
}

impl Unary {
    /// The function's value.
    pub fn apply(self, x: f64) -> f64 {
        let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
        match self {
            Self::Abs => x.abs(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => x.exp(),
            Self::Sigmoid => sigmoid(x),
            Self::Tanh => x.tanh(),
            Self::Silu => x * sigmoid(x),
            Self::GeluErf => 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2),
            Self::GeluTanh => x * sigmoid(2.0 * FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))),
            Self::GeluQuick => x * sigmoid(1.702 * x),
            Self::Relu if x < 0.0 => 0.0,
            Self::LeakyRelu(slope) if x < 0.0 => x * f64::from(slope),
            Self::Relu | Self::LeakyRelu(_) => x,
            Self::Scale(factor) => x * f64::from(factor),
        }
    }
}

impl Op for Unary {
    fn name(&self) -> &str {
        match self {
            Self::Abs => "abs",
            Self::Sqrt => "sqrt",
            Self::Exp => "exp",
            Self::Sigmoid => "sigmoid",
            Self::Tanh => "tanh",
            Self::Silu => "silu",
            Self::GeluErf => "gelu_erf",
            Self::GeluTanh => "gelu_tanh",
            Self::GeluQuick => "gelu_quick",
            Self::Relu => "relu",
            Self::LeakyRelu(_) => "leaky_relu",
            Self::Scale(_) => "scale",
        }
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [input] = real_shapes(inputs)?;
        Ok(TensorType::f32(input))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        Ok(inputs[0].values.iter().map(|&x| self.apply(x)).collect())
    }
}

/// Arithmetic on two operands, broadcast as in NumPy. NaN stays NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    /// `a + b`
    Add,
    /// `a − b`
    Sub,
    /// `a · b`
    Mul,
    /// `a / b`
    Div,
    /// The smaller.
    Min,
    /// The larger.
    Max,
}

impl Binary {
    /// The function's value.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Min if a < b || a.is_nan() => a,
            Self::Max if a > b || a.is_nan() => a,
            Self::Min | Self::Max => b,
        }
    }
}

impl Op for Binary {
    fn name(&self) -> &str {
        match self {
            Self::Add => "add",
            Self::Sub => "sub",
            Self::Mul => "mul",
            Self::Div => "div",
            Self::Min => "min",
            Self::Max => "max",
        }
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        broadcast_type(inputs)
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        Ok(zip_broadcast(inputs, output, |a, b| self.apply(a, b)))
    }
}

/// A comparison of two operands, broadcast as in NumPy: 1 where it holds and 0 elsewhere.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compare {
    /// `a = b`
    Equal,
    /// `a > b`
    Greater,
    /// `a ≥ b`
    GreaterOrEqual,
}

impl Compare {
    /// The function's value.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        f64::from(match self {
            Self::Equal => a == b,
            Self::Greater => a > b,
            Self::GreaterOrEqual => a >= b,
        })
    }
}

impl Op for Compare {
    fn name(&self) -> &str {
        "compare"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        broadcast_type(inputs)
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        Ok(zip_broadcast(inputs, output, |a, b| self.apply(a, b)))
    }
}

fn with_rank(shape: &[usize], rank: usize) -> Vec<usize> {
    [&vec![1; rank - shape.len()], shape].concat()
}

fn broadcast_type(inputs: &[&TensorType]) -> Result<TensorType, String> {
    let [a, b] = real_shapes(inputs)?;
    let [a, b] = [a, b].map(|shape| with_rank(shape, a.len().max(b.len())));
    let fits = a.iter().zip(&b).all(|(&a, &b)| a == b || a == 1 || b == 1);
    require(fits, "the shapes do not broadcast")?;
    Ok(TensorType::f32(a.iter().zip(&b).map(|(&a, &b)| a.max(b)).collect::<Vec<_>>()))
}

/// The strides by which a dense value of `shape` is read when broadcast to `rank` axes.
pub fn broadcast_strides(shape: &[usize], rank: usize) -> Vec<usize> {
    let shape = with_rank(shape, rank.max(shape.len()));
    let strides = dense_strides(&shape).into_iter().zip(shape);
    strides.map(|(stride, length)| if length == 1 { 0 } else { stride }).collect()
}

fn zip_broadcast(inputs: &[Operand<'_>], shape: &[usize], f: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let [a, b] = [inputs[0], inputs[1]].map(|operand| {
        let offsets = strided_offsets(shape, broadcast_strides(operand.shape, shape.len()));
        offsets.map(move |offset| operand.values[offset])
    });
    a.zip(b).map(|(a, b)| f(a, b)).collect()
}

/// Converts to a type. Reals become indices as by `as i32`: towards zero, saturating, NaN to 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cast(pub DType);

impl Op for Cast {
    fn name(&self) -> &str {
        "cast"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [input] = operands(inputs)?;
        Ok(TensorType::new(self.0, input.shape()))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        let convert = |&x: &f64| if self.0 == DType::I32 { f64::from(x as i32) } else { x };
        Ok(inputs[0].values.iter().map(convert).collect())
    }
}
