//! Turns a graph into a [`Program`]. It needs no device, and allocates nothing.

mod attention;
mod context;
mod gemm;
mod layout;
mod norm;
mod simple;

pub(crate) use context::Target;
use context::{Lowering, Single, check_count};
use inkwash_ops::fusion::{self, Fusion, StepKind};
use inkwash_ops::op::Operation;
use inkwash_ops::{CompileOptions, Graph, Value};

use crate::error::Result;
use crate::program::{Program, Stage, Work};

pub(crate) fn lower<'a>(
    graph: &'a Graph,
    options: CompileOptions,
    target: Target<'a>,
) -> Result<Program> {
    for node in graph.nodes() {
        check_count(node.ty().elements()).map_err(|error| node.error(error.0))?;
    }
    // The libraries read plain tensors, so nothing can be fused in front of a GEMM.
    let fusions = {
        use Fusion::*;
        [NormSilu, PictureBias, Residual, Activation, Geglu, Qkv]
    };
    let mut lowering = Lowering::new(graph, target);
    for step in fusion::fuse(graph, if options.fuses() { &fusions } else { &[] }) {
        match &step.kind {
            StepKind::Product(gemm) => lowering.gemm(gemm)?,
            StepKind::GroupNorm { source, output } => lowering.group_norm(source, *output),
            StepKind::Single(value) => lowering.single(*value)?,
        }
        let work = std::mem::take(&mut lowering.work);
        lowering.program.stages.push(Stage { launch: step.launch(graph), work });
    }
    lowering.finish()
}

impl Lowering<'_> {
    fn single(&mut self, value: Value) -> Result<()> {
        let node = &self.graph[value];
        let Some(operation) = node.operation() else { return Ok(()) };
        let values = node.operands().iter().chain([&value]);
        let regions: Vec<_> = values.map(|&value| self.region(value)).collect();
        let single = Single { value, operands: node.operands(), regions: &regions };
        #[deny(clippy::wildcard_enum_match_arm, reason = "a new op must be answered here")]
        match operation {
            Operation::Attention(op) => self.attention(single, op),
            Operation::Binary(op) => self.binary(single, simple::arithmetic(*op))?,
            Operation::Cast(_) => self.cast(single)?,
            Operation::Compare(op) => self.binary(single, simple::comparison(*op))?,
            Operation::Concat(op) => self.concat(single, op.axis)?,
            Operation::DistanceTransform(op) => self.distance(single, op),
            Operation::Gather(_) => self.gather(single),
            Operation::GaussianBlur(op) => self.blur(single, op),
            Operation::LayerNorm(op) => self.layer_norm(single, op),
            Operation::MatMul(_) => self.matmul(single),
            Operation::Permute(op) => self.permute(single, op)?,
            Operation::Pool(op) => self.pool(single, op),
            Operation::Reduce(op) => self.reduce(single, op),
            Operation::Resize(_) => self.resize(single),
            Operation::Slice(op) => self.slice(single, op)?,
            Operation::Softmax(_) => self.softmax(single),
            Operation::Unary(function) => self.unary(single, *function),
            Operation::Custom(_)
            | Operation::GroupedAttention(_)
            | Operation::RmsNorm(_)
            | Operation::Rotary(_) => self.work.push(Work::Host(value, regions.clone())),
            Operation::Conv(_)
            | Operation::GroupNorm(_)
            | Operation::Linear(_)
            | Operation::Reshape(_) => {
                return Err(node.error("this op is never a step by itself").into());
            }
            _ => self.work.push(Work::Host(value, regions.clone())),
        }
        Ok(())
    }
}
