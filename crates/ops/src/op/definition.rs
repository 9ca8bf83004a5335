//! The trait that defines an op.

use std::fmt::Debug;
use std::ops::{Add, AddAssign};

use crate::TensorType;

/// An operation with one result. This is the only place that says what it means.
///
/// `flops` and `evaluate` are only called with operands that `output_type` accepted.
pub trait Op: Debug + dyn_clone::DynClone + Send + Sync {
    /// A short name for errors and profiles.
    fn name(&self) -> &str;

    /// The shape rule: the result's type, or why these operands do not suit.
    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String>;

    /// Floating-point operations by the plain definition, whatever shortcut a back end takes.
    fn flops(&self, _inputs: &[&TensorType], output: &TensorType) -> u64 {
        output.elements() as u64
    }

    /// The arithmetic, and the traffic of touching each operand and the result once in f32.
    fn cost(&self, inputs: &[&TensorType], output: &TensorType) -> Cost {
        let elements: u64 = inputs.iter().chain([&output]).map(|ty| ty.elements() as u64).sum();
        Cost { flops: self.flops(inputs, output), bytes: 4 * elements }
    }

    /// The row-major result, of shape `output`, computed plainly.
    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String>;
}

dyn_clone::clone_trait_object!(Op);

/// An operand of [`Op::evaluate`].
#[derive(Debug, Clone, Copy)]
pub struct Operand<'a> {
    /// The length of each axis.
    pub shape: &'a [usize],
    /// The row-major values; indices are whole numbers.
    pub values: &'a [f64],
}

impl Operand<'_> {
    /// The length of the last axis; 1 for a scalar.
    pub fn channels(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }
}

/// What an op or a launch costs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cost {
    /// Floating-point operations; a multiply-add is two.
    pub flops: u64,
    /// Bytes read and written.
    pub bytes: u64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            flops: self.flops.saturating_add(other.flops),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// The FLOPs of a result whose every element takes `each` multiply-adds.
pub(super) fn multiply_adds(output: &TensorType, each: usize) -> u64 {
    (2 * output.elements() as u64).saturating_mul(each as u64)
}
