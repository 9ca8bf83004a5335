//! Lowers a graph: its steps, where each value lives, and the form in which each is read.

use std::collections::HashMap;
use std::ops::Range;

use inkwash_linalg::simd::Isa;
use inkwash_linalg::{Arithmetic, Rounding, WeightShape};
use inkwash_ops::fusion::{self, Epilogue, Fusion, Layer, Product, Step, StepKind};
use inkwash_ops::op::Operation;
use inkwash_ops::plan::{self, Buffer, Limits, MemoryPlan, storage_of};
use inkwash_ops::{CompileOptions, Graph, NodeKind, Result, Value};

use crate::narrow;

const VALUE_BYTES: u64 = size_of::<f32>() as u64;

const FUSIONS: &[Fusion] = {
    use Fusion::*;
    &[
        NormSilu,
        NormProduct,
        Concat,
        Upsample,
        PictureBias,
        Residual,
        Activation,
        Geglu,
        Qkv,
        PixelNorm,
    ]
};

/// How a step reads a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// As `f32` values.
    Plain,
    /// As the weights of a GEMM.
    Packed(WeightShape),
    /// As a table, of which a gather decodes a few rows.
    Table,
}

pub(crate) struct Program {
    pub steps: Vec<Step>,
    /// The place in the arena of each value that a step writes.
    pub places: HashMap<Value, Range<usize>>,
    pub arena_length: usize,
    /// `None` is `f32` throughout.
    pub arithmetic: Option<Arithmetic>,
    /// The weights that are rounded to it.
    pub narrow: HashMap<(Value, Form), Rounding>,
}

impl Program {
    pub(crate) fn new(
        graph: &Graph,
        options: CompileOptions,
        arithmetic: Option<Arithmetic>,
        isa: Isa,
    ) -> Result<Self> {
        let steps = fusion::fuse(graph, if options.fuses() { FUSIONS } else { &[] });
        let steps = if options.fuses() { fusion::join_chains(graph, steps, true) } else { steps };
        let lifetimes = plan::lifetimes(graph, &steps);
        let buffers = lifetimes.iter().map(|(value, alive)| Buffer {
            bytes: graph[*value].ty().elements() as u64 * VALUE_BYTES,
            alive: alive.clone(),
        });
        // One chunk: with no lower limit, a plan that needs a second could not be allocated.
        let limits = Limits { alignment: 64, max_chunk: isize::MAX as u64 };
        let plan = MemoryPlan::new(&buffers.collect::<Vec<_>>(), limits)?;
        if plan.chunks.len() > 1 {
            return Err(inkwash_ops::Error::OutOfMemory { bytes: limits.max_chunk });
        }
        let in_values = |bytes: u64| (bytes / VALUE_BYTES) as usize;
        let places = lifetimes.iter().zip(&plan.placements).map(|((value, _), placement)| {
            (*value, in_values(placement.range.start)..in_values(placement.range.end))
        });
        let arena_length = in_values(plan.chunks.iter().sum());
        let mut narrow = HashMap::new();
        for step in &steps {
            let (StepKind::Product(gemm), Some(arithmetic)) = (&step.kind, arithmetic) else {
                continue;
            };
            narrow.extend(Self::weights(graph, step).filter_map(|(value, _, shape)| {
                Some((
                    (value, Form::Packed(shape)),
                    narrow::rounding(arithmetic, isa, graph, gemm, step.nodes[0], shape)?,
                ))
            }));
        }
        Ok(Self { steps, places: places.collect(), arena_length, arithmetic, narrow })
    }

    /// Each parameter that the store must prepare, in each form. There may be repeats.
    pub(crate) fn parameters<'a>(&self, graph: &'a Graph) -> Vec<(Value, &'a str, Form)> {
        let mut uses: Vec<_> =
            graph.outputs().iter().map(|slot| (slot.value(), Form::Plain)).collect();
        for step in &self.steps {
            let mut plain = step.reads(graph);
            let mut exclude =
                |value| plain.iter().position(|&read| read == value).map(|at| plain.remove(at));
            match &step.kind {
                StepKind::Product(gemm) => uses.extend(gemm.layers.iter().map(|layer| {
                    exclude(layer.weight);
                    (layer.weight, Form::Packed(weight_shape(graph, gemm, layer)))
                })),
                StepKind::Single(value) if stored_table(graph, *value).is_some() => {
                    exclude(graph[*value].operands()[0]);
                    uses.push((graph[*value].operands()[0], Form::Table));
                }
                StepKind::Single(_) | StepKind::GroupNorm { .. } => {}
            }
            uses.extend(plain.into_iter().map(|value| (value, Form::Plain)));
        }
        let named = |(value, form)| {
            let value = storage_of(graph, value);
            parameter_name(graph, value).map(|name| (value, name, form))
        };
        uses.into_iter().filter_map(named).collect()
    }

    /// The parameters that a step reads as the weights of a GEMM.
    pub(crate) fn weights<'a>(
        graph: &'a Graph,
        step: &'a Step,
    ) -> impl Iterator<Item = (Value, &'a str, WeightShape)> {
        let gemm = match &step.kind {
            StepKind::Product(gemm) => Some(gemm),
            _ => None,
        };
        gemm.into_iter().flat_map(move |gemm| {
            gemm.layers.iter().filter_map(move |layer| {
                let value = storage_of(graph, layer.weight);
                Some((value, parameter_name(graph, value)?, weight_shape(graph, gemm, layer)))
            })
        })
    }
}

fn parameter_name(graph: &Graph, value: Value) -> Option<&str> {
    match graph[value].kind() {
        NodeKind::Parameter(name) => Some(name),
        _ => None,
    }
}

/// The parameter that a gather reads. Its few rows are decoded from the source at each run, which
/// spares a copy of a whole vocabulary.
pub(crate) fn stored_table(graph: &Graph, value: Value) -> Option<&str> {
    let node = &graph[value];
    matches!(node.operation(), Some(Operation::Gather(_)))
        .then(|| parameter_name(graph, node.operands()[0]))?
}

pub(crate) fn weight_shape(graph: &Graph, gemm: &Product, layer: &Layer) -> WeightShape {
    let shape = graph[layer.weight].ty().shape();
    match gemm.conv {
        Some(conv) => WeightShape {
            outputs: shape[0],
            inputs: shape[1],
            kernel: [shape[2], shape[3]],
            groups: conv.groups,
        },
        None if layer.epilogue == Epilogue::Geglu => {
            WeightShape { groups: 2, ..WeightShape::linear(shape[0], shape[1]) }
        }
        None => WeightShape::linear(shape[0], shape[1]),
    }
}
