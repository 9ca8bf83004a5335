//! Which layers multiply in a narrow arithmetic, on a device that has one.

use inkwash_linalg::simd::Isa;
use inkwash_linalg::{Arithmetic, Rounding, WeightShape};
use inkwash_ops::fusion::Product;
use inkwash_ops::op::{Binary, Operation};
use inkwash_ops::{CompileOptions, Graph, Node, Value};

/// A network's first and last layers have few channels on one side. They are quick anyway, and their
/// errors would reach the picture undiluted.
const FEWEST_TERMS: usize = 129;
const FEWEST_CHANNELS: usize = 96;

/// A wider head is an autoencoder's only one, whose logits are large and reach every pixel.
const WIDEST_INT8_HEAD: usize = 160;

/// How a device chooses the arithmetic of each graph.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Choice {
    Exact,
    Always(Arithmetic),
    Int8IfQuantised,
}

impl Choice {
    pub(crate) fn arithmetic(self, options: CompileOptions) -> Option<Arithmetic> {
        match self {
            _ if !options.allows_bf16() => None,
            Self::Exact => None,
            Self::Always(arithmetic) => Some(arithmetic),
            Self::Int8IfQuantised => options.is_quantised().then_some(Arithmetic::Int8),
        }
    }
}

/// How the weight of `gemm` with this `shape` is rounded, if that is worth it. `node` is its main one.
///
/// It must not depend on the picture's size, or a new size would pack the weights again.
pub(crate) fn rounding(
    arithmetic: Arithmetic,
    isa: Isa,
    graph: &Graph,
    gemm: &Product,
    node: Value,
    shape: WeightShape,
) -> Option<Rounding> {
    // A vector for each picture is the timestep's, and scales every token of its layer.
    let input = graph[gemm.source.parts[0]].ty();
    let is_modulation =
        input.shape().len() < 4 && input.elements() == input.shape()[0] * input.channels();
    let (channels, taps) = (shape.inputs.min(shape.outputs), shape.kernel[0] * shape.kernel[1]);
    let is_inner = channels >= FEWEST_CHANNELS && channels * taps >= FEWEST_TERMS;
    if !is_inner || is_modulation || gemm.conv.is_some_and(|conv| conv.groups > 1) {
        return None;
    }
    if arithmetic == Arithmetic::Int8 && carries_residual_stream(graph, gemm, node) {
        return None;
    }
    let is_dense = gemm.conv.is_some_and(|conv| conv.stride == [1; 2] && conv.dilation == [1; 2]);
    if is_dense && shape.kernel == [3, 3] {
        // Winograd's method in `f32` is quicker than any convolution in bf16, or in AVX2's 8 bits.
        return (arithmetic == Arithmetic::Int8 && isa.has_int8_dot())
            .then_some(Rounding::Winograd);
    }
    Some(Rounding::Direct(arithmetic))
}

/// A ResNet's shortcut, or a change of resolution. Other layers only add to the stream, but all of
/// it passes through these. In 8 bits they make half of a UNet's squared error.
fn carries_residual_stream(graph: &Graph, gemm: &Product, node: Value) -> bool {
    let is_conv = |&value: &Value| matches!(graph[value].operation(), Some(Operation::Conv(_)));
    let adds_it_to_a_conv = |sum: &Node| {
        matches!(sum.operation(), Some(Operation::Binary(Binary::Add)))
            && sum.operands().contains(&node)
            && sum.operands().iter().any(is_conv)
    };
    match gemm.conv {
        Some(conv) => conv.stride != [1; 2] || gemm.source.upsample,
        None => graph.nodes().iter().any(adds_it_to_a_conv),
    }
}

/// The arithmetic of an attention in a graph that has `arithmetic`.
pub(crate) fn attention(
    arithmetic: Option<Arithmetic>,
    isa: Isa,
    head_size: usize,
) -> Option<Arithmetic> {
    let arithmetic = if head_size > WIDEST_INT8_HEAD {
        arithmetic.and(Some(Arithmetic::Bf16))
    } else {
        arithmetic
    };
    arithmetic.filter(|&arithmetic| isa.accelerates(arithmetic))
}
