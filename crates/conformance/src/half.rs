//! What storing values in half precision adds to the bounds. The README gives the reasons.

use ::half::f16;
use inkwash_ops::op::{Operand, Operation};
use inkwash_ops::{DType, Node};

/// Four roundings to f16, because a conversion may truncate and a GEMM's bound treats its operands'
/// bounds as standard deviations.
const RELATIVE: f64 = 4.0 / 2048.0;
/// Two steps between subnormal numbers.
const ABSOLUTE: f64 = 2.0 / (1 << 24) as f64;

/// Widens a node's bounds for its being stored in f16. False if f16 might overflow there.
pub(crate) fn widen(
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
            RELATIVE / 4.0 * operands[2].values.iter().fold(0.0, |most, v| v.abs().max(most))
        }
        _ => 0.0,
    };
    let mut fits = true;
    for (&value, bound) in values.iter().zip(bounds).filter(|(value, _)| value.is_finite()) {
        *bound += weights;
        if *bound != 0.0 || f16::from_f64(value).to_f64() != value {
            *bound += RELATIVE * (value.abs() + *bound) + ABSOLUTE;
        }
        fits &= value.abs() * (1.0 + RELATIVE) < f16::MAX.to_f64();
    }
    fits
}
