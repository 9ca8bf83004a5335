//! What storing values in 16 bits adds to the bounds. The README gives the reasons.

use ::half::{bf16, f16};
use inkwash_ops::op::{Operand, Operation};
use inkwash_ops::{DType, Encoding, Node};

/// A type of 16 bits.
pub(crate) struct Format {
    /// Four roundings, because a conversion may truncate and a GEMM's bound treats its operands'
    /// bounds as standard deviations.
    relative: f64,
    /// What tiny numbers may lose: two steps between subnormals in f16, and all of one in bf16.
    absolute: f64,
    largest: f64,
    round: fn(f64) -> f64,
}

impl Format {
    /// `None` for `f32`.
    pub(crate) fn of(activations: Encoding) -> Option<Self> {
        match activations {
            Encoding::F16 => Some(Self {
                relative: 4.0 / 2048.0,
                absolute: 2.0 / f64::from(1 << 24),
                largest: f16::MAX.to_f64(),
                round: |value| f16::from_f64(value).to_f64(),
            }),
            Encoding::Bf16 => Some(Self {
                relative: 4.0 / 256.0,
                absolute: f32::MIN_POSITIVE.into(),
                largest: bf16::MAX.to_f64(),
                round: |value| bf16::from_f64(value).to_f64(),
            }),
            _ => None,
        }
    }
}

/// Widens a node's bounds for its being stored in 16 bits. False if they might overflow there.
pub(crate) fn widen(
    &Format { relative, absolute, largest, round }: &Format,
    node: &Node,
    operands: &[Operand<'_>],
    values: &[f64],
    bounds: &mut [f64],
) -> bool {
    if node.ty().dtype() != DType::F32 {
        return true;
    }
    // Attention's weights are rounded too, before the second GEMM.
    let weights = match node.operation() {
        Some(Operation::Attention(_) | Operation::GroupedAttention(_)) => {
            relative / 4.0 * operands[2].values.iter().fold(0.0, |most, v| v.abs().max(most))
        }
        _ => 0.0,
    };
    let mut fits = true;
    for (&value, bound) in values.iter().zip(bounds).filter(|(value, _)| value.is_finite()) {
        *bound += weights;
        if *bound != 0.0 || round(value) != value {
            *bound += relative * (value.abs() + *bound) + absolute;
        }
        fits &= value.abs() * (1.0 + relative) < largest;
    }
    fits
}
