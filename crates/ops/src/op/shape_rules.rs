//! Checks that the ops' shape rules share.

use crate::{DType, TensorType};

pub(super) fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub(super) fn operands<'a, const N: usize>(
    inputs: &[&'a TensorType],
) -> Result<[&'a TensorType; N], String> {
    inputs.try_into().map_err(|_| format!("it takes {N} operand(s)"))
}

/// The shapes of exactly `N` operands, all `F32`.
pub(super) fn real_shapes<'a, const N: usize>(
    inputs: &[&'a TensorType],
) -> Result<[&'a [usize]; N], String> {
    require(inputs.iter().all(|ty| ty.dtype() == DType::F32), "its operands must be f32")?;
    Ok(operands(inputs)?.map(TensorType::shape))
}

/// The shapes of an input and a weight, having checked the bias that may follow them.
pub(super) fn layer_shapes<'a>(inputs: &[&'a TensorType]) -> Result<[&'a [usize]; 2], String> {
    if inputs.len() != 3 {
        return real_shapes(inputs);
    }
    let [input, weight, bias] = real_shapes(inputs)?;
    require(weight.get(..1) == Some(bias), "the bias must have one value per output channel")?;
    Ok([input, weight])
}
