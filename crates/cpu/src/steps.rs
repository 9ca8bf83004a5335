//! Runs a step on the kernels.

use std::sync::Arc;

use inkwash_linalg::simd::Arithmetic;
use inkwash_linalg::{self as linalg, ChannelNorm, Context, Input, PackedWeights, WeightShape};
use inkwash_ops::fusion::{Epilogue, Layer, Product, Source, Step, StepKind};
use inkwash_ops::op::Operation;
use inkwash_ops::{Node, Result, Value};

use crate::error::kernel_error;
use crate::frame::Frame;
use crate::program::{stored_table, weight_shape};
use crate::unary::kernel;
use crate::{attention, chain, plain, values};

/// `outputs` are the step's writes, in their order. `arithmetic` is for attention.
pub(crate) fn run(
    context: &mut Context,
    frame: &Frame<'_>,
    step: &Step,
    mut outputs: Vec<&mut [f32]>,
    arithmetic: Option<Arithmetic>,
) -> Result<()> {
    if let Some(chain) = step.chain.filter(|_| step.nodes.len() > 1) {
        return chain::run(context, frame, &chain, outputs[0]).map_err(kernel_error);
    }
    match &step.kind {
        StepKind::Product(gemm) => run_gemm(context, frame, gemm, outputs).map_err(kernel_error),
        StepKind::GroupNorm { source, .. } => {
            let mut norm = None;
            let input = read_source(context, frame, source, &mut norm);
            input.and_then(|input| context.store(&input, outputs[0])).map_err(kernel_error)
        }
        StepKind::Single(value) => run_single(context, frame, *value, outputs[0], arithmetic),
    }
}

/// Takes the statistics of the source's norm, if it has one, and keeps them in `statistics`.
fn read_source<'a>(
    context: &mut Context,
    frame: &Frame<'a>,
    source: &Source,
    statistics: &'a mut Option<ChannelNorm>,
) -> linalg::Result<Input<'a>> {
    let size = match *frame.shape(source.parts[0]) {
        [pictures, height, width, _] => [pictures, height, width],
        [pictures, ref pixels @ .., _] => [pictures, 1, pixels.iter().product()],
        _ => [1, 1, 1],
    };
    let parts: Vec<_> = source.parts.iter().map(|&part| frame.read(part)).collect();
    let input = Input::new(size, &parts)?;
    if let Some(norm) = source.pixel_norm {
        let found = context.pixel_norm(&input, norm.op.epsilon, frame.read(norm.gain))?;
        return input.normalised(statistics.insert(found), norm.silu);
    }
    let Some(norm) = source.norm else { return Ok(input) };
    let affine = [frame.read(norm.gain), frame.read(norm.shift)];
    let found = context.group_norm(&input, norm.op.groups, norm.op.epsilon, affine)?;
    input.normalised(statistics.insert(found), norm.silu)
}

fn run_gemm(
    context: &mut Context,
    frame: &Frame<'_>,
    gemm: &Product,
    outputs: Vec<&mut [f32]>,
) -> linalg::Result<()> {
    let mut operands = Vec::new();
    for layer in &gemm.layers {
        let shape = weight_shape(frame.graph, gemm, layer);
        let weights = match frame.packed(layer.weight, shape) {
            Some(weights) => weights,
            None => {
                Arc::new(pack_values(context, shape, frame.read(layer.weight).iter().copied())?)
            }
        };
        let activation = match layer.epilogue {
            Epilogue::Activation(function) => Some(kernel(function, context.isa())),
            Epilogue::Add { .. } | Epilogue::Geglu => None,
        };
        operands.push((weights, activation));
    }
    let read = |value: Option<Value>| value.map(|value| frame.read(value));
    let layers = gemm.layers.iter().zip(&operands).zip(outputs);
    let mut layers =
        layers.map(|((&Layer { bias, epilogue, .. }, (weights, activation)), output)| {
            let epilogue = match (epilogue, activation) {
                (_, Some(kernel)) => linalg::Epilogue::Map(&**kernel),
                (Epilogue::Add { picture_bias, residual }, _) => linalg::Epilogue::Add {
                    picture_bias: read(picture_bias),
                    residual: read(residual),
                },
                _ => linalg::Epilogue::Geglu,
            };
            linalg::Layer::new(weights, output).bias(read(bias)).epilogue(epilogue)
        });
    let mut norm = None;
    let input = read_source(context, frame, &gemm.source, &mut norm)?;
    let Some(conv) = gemm.conv else { return context.linear(&input, layers) };
    let upsample = gemm.source.upsample;
    let conv = linalg::Conv {
        stride: conv.stride,
        dilation: conv.dilation,
        padding: conv.padding,
        upsample,
    };
    layers.try_for_each(|layer| context.conv(&input, conv, layer))
}

/// Packs weights that are only known at run time.
fn pack_values(
    context: &mut Context,
    shape: WeightShape,
    values: impl Iterator<Item = f32>,
) -> linalg::Result<PackedWeights> {
    let bytes: Vec<_> = values.map(f32::to_le_bytes).collect();
    context.pack(shape, linalg::Encoding::F32, bytes.as_flattened())
}

fn run_single(
    context: &mut Context,
    frame: &Frame<'_>,
    value: Value,
    output: &mut [f32],
    arithmetic: Option<Arithmetic>,
) -> Result<()> {
    let node = &frame.graph[value];
    let Some(operation) = node.operation() else { return Ok(()) };
    let shape = node.ty().shape();
    let operand = |index: usize| {
        let value = node.operands()[index];
        plain::Operand { shape: frame.shape(value), values: frame.read(value) }
    };
    let read = |index: usize| operand(index).values;
    #[deny(clippy::wildcard_enum_match_arm, reason = "a new op must be answered here")]
    let done = match operation {
        Operation::Attention(_) | Operation::GroupedAttention(_) => {
            attention::run(context, frame, node, output, arithmetic)
        }
        Operation::RmsNorm(op) => context.rms_norm(read(0), op.epsilon, read(1), output),
        Operation::Rotary(op) => {
            let pairing = chain::kernel_pairing(op.pairing).map_err(kernel_error)?;
            let head_size = 2 * frame.graph[node.operands()[1]].ty().channels();
            let heads = [shape[2] / head_size, head_size];
            context.rotary(pairing, heads, read(0), [read(1), read(2)], output)
        }
        Operation::LayerNorm(op) => {
            context.layer_norm(read(0), op.epsilon, [read(1), read(2)], output)
        }
        Operation::Softmax(_) => context.softmax(read(0), node.ty().channels(), output),
        Operation::Unary(function) => {
            context.map(&*kernel(*function, context.isa()), read(0), output)
        }
        Operation::MatMul(_) => matmul(context, operand(0), operand(1), output),
        Operation::Binary(op) => {
            plain::binary(context, *op, [operand(0), operand(1)], shape, output)
        }
        Operation::Compare(op) => {
            plain::compare(context, *op, [operand(0), operand(1)], shape, output)
        }
        Operation::Cast(op) => plain::cast(
            context,
            frame.graph[node.operands()[0]].ty().dtype(),
            op.0,
            read(0),
            output,
        ),
        Operation::Concat(op) => {
            let parts: Vec<_> = (0..node.operands().len()).map(read).collect();
            plain::concat(context, &parts, shape[..op.axis].iter().product(), output)
        }
        Operation::Slice(op) => plain::slice(context, *op, operand(0), output),
        Operation::Permute(op) => plain::permute(context, op, operand(0), shape, output),
        Operation::Reduce(op) => plain::reduce(context, *op, operand(0), output),
        Operation::Pool(op) => plain::pool(context, *op, operand(0), shape, output),
        Operation::Resize(op) => plain::resize(context, *op, operand(0), output),
        Operation::GaussianBlur(op) => {
            let taps: Vec<_> = op.taps().into_iter().map(|tap| tap as f32).collect();
            context.blur([shape[0], shape[1], shape[2]], &taps, read(0), output)
        }
        Operation::DistanceTransform(op) => {
            let size = [shape[0], shape[1], shape[2]];
            context.distance_transform(size, op.threshold, read(0), output)
        }
        Operation::Gather(_) => return gather(frame, value, output),
        Operation::Custom(_) => return evaluate(frame, node, output),
        Operation::Conv(_)
        | Operation::Linear(_)
        | Operation::GroupNorm(_)
        | Operation::Reshape(_) => {
            return Err(node.error("this op is never a step by itself"));
        }
        _ => return evaluate(frame, node, output),
    };
    done.map_err(kernel_error)
}

fn matmul(
    context: &mut Context,
    a: plain::Operand<'_>,
    b: plain::Operand<'_>,
    output: &mut [f32],
) -> linalg::Result<()> {
    let (m, k, n) =
        (a.shape[a.shape.len() - 2], a.shape[a.shape.len() - 1], b.shape[b.shape.len() - 1]);
    for ((a, b), output) in
        a.values.chunks(m * k).zip(b.values.chunks(k * n)).zip(output.chunks_mut(m * n))
    {
        let transposed = (0..n).flat_map(|column| b[column..].iter().step_by(n).copied());
        let weights = pack_values(context, WeightShape::linear(n, k), transposed)?;
        context.linear(&Input::matrix(m, a)?, [linalg::Layer::new(&weights, output)])?;
    }
    Ok(())
}

fn gather(frame: &Frame<'_>, value: Value, output: &mut [f32]) -> Result<()> {
    let node = &frame.graph[value];
    let (table, indices) = (node.operands()[0], frame.read(node.operands()[1]));
    let (rows, width) = (frame.shape(table)[0], output.len() / indices.len());
    let stored = stored_table(frame.graph, value).map(|name| frame.table(table, name));
    let stored = stored.transpose()?;
    for (&index, target) in indices.iter().zip(output.chunks_mut(width)) {
        let row = inkwash_ops::op::Gather::row(values::index(index), rows)
            .map_err(|reason| node.error(reason))?;
        match stored {
            Some(stored) => stored.try_read_rows(row, target)?,
            None => target.copy_from_slice(&frame.read(table)[row * width..][..width]),
        }
    }
    Ok(())
}

/// Runs an op through its definition.
fn evaluate(frame: &Frame<'_>, node: &Node, output: &mut [f32]) -> Result<()> {
    let tensor = |&value: &Value| values::to_tensor(frame.graph[value].ty(), frame.read(value));
    let operands = node.operands().iter().map(tensor).collect::<Result<Vec<_>>>()?;
    output.copy_from_slice(&values::from_tensor(&node.evaluate(&operands)?)?);
    Ok(())
}
