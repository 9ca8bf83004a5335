//! Which layers multiply in a narrow arithmetic, on a device that has one.

use inkwash_linalg::{Arithmetic, WeightShape};
use inkwash_ops::Graph;
use inkwash_ops::fusion::Product;

/// A network's first and last layers have few channels on one side. They are quick anyway, and their
/// errors would reach the picture undiluted.
const FEWEST_TERMS: usize = 129;
const FEWEST_CHANNELS: usize = 96;
/// Winograd's method in `f32` is about as quick as a direct 3×3 convolution in 8 bits, and quicker
/// than one in bf16. Layers this wide have small pictures, on which it gains least.
const FEWEST_DIRECT_CHANNELS: usize = 640;

/// Whether the weight of `gemm` with this `shape` is worth rounding.
///
/// It must not depend on the picture's size, or a new size would pack the weights again.
pub(crate) fn suits(
    arithmetic: Arithmetic,
    graph: &Graph,
    gemm: &Product,
    shape: WeightShape,
) -> bool {
    // A vector for each picture is the timestep's, and scales every token of its layer.
    let input = graph[gemm.source.parts[0]].ty();
    let is_modulation =
        input.shape().len() < 4 && input.elements() == input.shape()[0] * input.channels();
    let (channels, taps) = (shape.inputs.min(shape.outputs), shape.kernel[0] * shape.kernel[1]);
    let is_inner = channels >= FEWEST_CHANNELS && channels * taps >= FEWEST_TERMS;
    let is_grouped = gemm.conv.is_some_and(|conv| conv.groups > 1);
    let is_winograd_quicker = shape.kernel == [3, 3]
        && gemm.conv.is_some_and(|conv| conv.stride == [1; 2])
        && (arithmetic == Arithmetic::Bf16 || channels < FEWEST_DIRECT_CHANNELS);
    is_inner && !is_modulation && !is_grouped && !is_winograd_quicker
}
