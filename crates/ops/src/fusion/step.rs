//! The steps that fusion gives a back end, and the patterns that it can accept.

use crate::op::{Conv, Cost, GroupNorm, Pairing, RmsNorm, Unary};
use crate::{Graph, Launch, Value};

/// A pattern that a back end can run as one launch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fusion {
    /// SiLU after a group norm.
    NormSilu,
    /// A group norm, applied as a GEMM reads its input.
    #[doc(alias = "NormGemm")]
    NormProduct,
    /// A concatenation of channels that is read from its parts.
    Concat,
    /// Doubling a picture's size, as a convolution reads it.
    Upsample,
    /// A vector per picture, added to a GEMM's result.
    PictureBias,
    /// A value of the same shape, added to a GEMM's result.
    Residual,
    /// A function of each element of a GEMM's result.
    Activation,
    /// GEGLU of a linear layer.
    Geglu,
    /// The projections that feed one attention from one input.
    Qkv,
    /// An RMS norm over all channels and any SiLU after it, applied as a convolution reads its input.
    PixelNorm,
}

/// One launch.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Step {
    /// What to compute.
    pub kind: StepKind,
    /// The nodes that it stands for, the main one first.
    pub nodes: Vec<Value>,
    /// How a [`StepKind::Single`] is computed, if [`join_chains`](super::join_chains) made it a chain's end.
    pub chain: Option<Chain>,
}

/// A norm, a function, a product and a sum of each token's channels, in the order of the fields.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Chain {
    /// The input.
    pub source: View,
    /// The node of a layer norm or an RMS norm.
    pub norm: Option<Value>,
    /// It ends in a rotary embedding, whose cosines and sines are the factor and the addend.
    pub pairing: Option<Pairing>,
    /// A function of each element.
    pub function: Option<Unary>,
    /// What it is multiplied by.
    pub factor: Option<View>,
    /// A number that is first added to the factor.
    pub increment: f32,
    /// What is added last.
    pub addend: Option<View>,
    /// The result.
    pub output: Value,
    /// The channels that are normalised or rotated together. It divides a token's.
    pub width: usize,
}

/// An operand of a [`Chain`], read as `[pictures, tokens, channels]` with contiguous channels.
#[derive(Debug, Clone, Copy)]
pub struct View {
    /// What it is a part of.
    pub value: Value,
    /// The first element, and then the steps to the next picture and to the next token.
    pub strides: [usize; 3],
    /// The node that it stands for, if that is a slice of `value`.
    pub(super) slice: Option<Value>,
}

/// What a step computes.
#[derive(Debug, Clone)]
pub enum StepKind {
    /// A convolution or linear layer. They always come in this form, fused or not.
    #[doc(alias = "Gemm")]
    Product(Product),
    /// A group norm, which always comes in this form unless it is fused into a GEMM.
    GroupNorm {
        /// The input, with its norm.
        source: Source,
        /// The result.
        output: Value,
    },
    /// Any other node, by itself. Reshapes get no step: see [`storage_of`](crate::plan::storage_of).
    Single(Value),
}

/// An input, and what is done to it as it is read, in the order of the fields.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Source {
    /// Values to be joined along the last axis.
    pub parts: Vec<Value>,
    /// A group norm.
    pub norm: Option<Norm>,
    /// An RMS norm, if there is no group norm.
    pub pixel_norm: Option<PixelNorm>,
    /// Whether each pixel is repeated twice down and across.
    pub upsample: bool,
}

/// A group norm with its operands.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Norm {
    /// The op.
    pub op: GroupNorm,
    /// The gain of each channel.
    pub gain: Value,
    /// The shift of each channel.
    pub shift: Value,
    /// Whether SiLU follows.
    pub silu: bool,
}

/// An RMS norm over each pixel's channels, with its operand.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PixelNorm {
    /// The op.
    pub op: RmsNorm,
    /// The gain of each channel.
    pub gain: Value,
    /// Whether SiLU follows.
    pub silu: bool,
}

/// A GEMM: one convolution, or one or more linear layers that read the same input.
#[derive(Debug, Clone)]
#[doc(alias = "Gemm")]
#[non_exhaustive]
pub struct Product {
    /// The input.
    pub source: Source,
    /// The convolution, or `None` for linear layers.
    pub conv: Option<Conv>,
    /// The layers. There are several only under [`Fusion::Qkv`].
    pub layers: Vec<Layer>,
}

/// A weight, and what is done to its GEMM's result.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Layer {
    /// The weight.
    pub weight: Value,
    /// The op's own bias.
    pub bias: Option<Value>,
    /// What follows the bias.
    pub epilogue: Epilogue,
    /// The result.
    pub output: Value,
}

/// What follows a GEMM and its bias.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Epilogue {
    /// Up to two additions, in the order of the fields.
    Add {
        /// A vector per position on the first axis.
        picture_bias: Option<Value>,
        /// A value of the result's shape.
        residual: Option<Value>,
    },
    /// A function of each element.
    Activation(Unary),
    /// The first half of the channels times the exact GELU of the second half.
    Geglu,
}

impl Source {
    fn reads(&self) -> impl Iterator<Item = Value> {
        let affine = self.norm.iter().flat_map(|norm| [norm.gain, norm.shift]);
        self.parts.iter().copied().chain(affine).chain(self.pixel_norm.map(|norm| norm.gain))
    }
}

impl Layer {
    fn reads(&self) -> impl Iterator<Item = Value> {
        let added = match self.epilogue {
            Epilogue::Add { picture_bias, residual } => [picture_bias, residual],
            Epilogue::Activation(_) | Epilogue::Geglu => [None; 2],
        };
        [Some(self.weight), self.bias].into_iter().chain(added).flatten()
    }
}

impl Step {
    /// The values that the step reads.
    pub fn reads(&self, graph: &Graph) -> Vec<Value> {
        if let Some(Chain { source, norm, factor, addend, .. }) = self.chain {
            let views = [Some(source), factor, addend].into_iter().flatten().map(|view| view.value);
            let affine = norm.iter().flat_map(|&norm| &graph[norm].operands()[1..]);
            return views.chain(affine.copied()).collect();
        }
        match &self.kind {
            StepKind::Product(Product { source, layers, .. }) => {
                source.reads().chain(layers.iter().flat_map(Layer::reads)).collect()
            }
            StepKind::GroupNorm { source, .. } => source.reads().collect(),
            StepKind::Single(value) => graph[*value].operands().to_vec(),
        }
    }

    /// The values that the step writes.
    pub fn writes(&self) -> Vec<Value> {
        match &self.kind {
            StepKind::Product(gemm) => gemm.layers.iter().map(|layer| layer.output).collect(),
            StepKind::GroupNorm { output, .. } | StepKind::Single(output) => vec![*output],
        }
    }

    /// The step's entry in a profile.
    pub fn launch(&self, graph: &Graph) -> Launch {
        let Launch { mut op, scope, mut cost } = Launch::of(graph, &graph[self.nodes[0]]);
        if let StepKind::Product(Product { conv: Some(_), layers, .. }) = &self.kind
            && let [.., height, width] = graph[layers[0].weight].ty().shape()
        {
            op = format!("{op} {height}x{width}");
        }
        if self.nodes.len() > 1 {
            let touched = self.reads(graph).into_iter().chain(self.writes());
            cost = self.nodes.iter().fold(Cost::default(), |sum, &v| sum + graph.cost(&graph[v]));
            cost.bytes = touched.map(|value| 4 * graph[value].ty().elements() as u64).sum();
        }
        Launch { op, scope, cost }
    }
}
