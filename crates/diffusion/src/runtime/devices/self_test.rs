//! A few layers whose result is known, which a GPU must get right before `auto` trusts its driver.

use std::sync::Arc;

use inkwash_ops::op::{Conv, GroupNorm, Unary};
use inkwash_ops::{
    Backend, CompileOptions, Encoding, Error, Graph, GraphBuilder, Parameters, Result, Tensor,
    TensorType,
};

const SIDE: usize = 9;
const WIDTH: usize = 40;

pub(super) fn run(backend: &dyn Backend) -> Result<()> {
    run_with(backend, CompileOptions::default())
}

pub(super) fn run_with(backend: &dyn Backend, options: CompileOptions) -> Result<()> {
    let graph = layers()?;
    let mut parameters = Parameters::new();
    for (name, shape) in graph.parameters() {
        parameters.insert(name, &pattern(shape)?)?;
    }
    let input = pattern(graph.inputs()[0].ty().shape())?;
    let outputs = graph.run_once(backend, options, Arc::new(parameters), &[&input])?;
    let (found, wanted) = (outputs[0].to_f64(), evaluate(&graph)?);

    let largest = wanted.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let share = match backend.activations(options) {
        Encoding::F16 => 2e-2,
        Encoding::Bf16 => 8e-2,
        _ => 1e-4,
    };
    let bound = largest * share;
    let right =
        found.iter().zip(&wanted).filter(|&(found, wanted)| (found - wanted).abs() <= bound);
    match wanted.len() - right.count() {
        0 => Ok(()),
        wrong => Err(Error::Device(format!("{wrong} of {} values are wrong", wanted.len()))),
    }
}

/// The kernels that take most of a step, at a size that leaves their tiles partly empty.
fn layers() -> Result<Graph> {
    let mut g = GraphBuilder::new();
    let x = g.input("x", TensorType::f32([1, SIDE, SIDE, WIDTH]));
    let (vector, matrix) = (g.parameter("vector", &[WIDTH]), g.parameter("matrix", &[WIDTH; 2]));
    let kernel = g.parameter("kernel", &[WIDTH, WIDTH, 3, 3]);
    let h = g.group_norm(x, vector, vector, GroupNorm { groups: 4, epsilon: 1e-5 });
    let h = g.unary(h, Unary::Silu);
    let h = g.conv(h, kernel, Some(vector), Conv::padded(1));
    let h = g.layer_norm(h, vector, vector, 1e-5);
    let query = g.linear(x, matrix, None);
    let mixed = g.attention([query, x, h], 1, false);
    let y = g.add(mixed, h);
    g.output("y", y);
    g.finish()
}

/// Values that look random, scaled so that a GEMM's output is as large as its input.
fn pattern(shape: &[usize]) -> Result<Tensor> {
    let terms = if shape[0] == WIDTH { shape[1..].iter().product::<usize>() } else { 1 };
    let value = |i: usize| ((i * i % 1009) as f32 / 288.0 - 1.75) / (terms as f32).sqrt();
    Tensor::from_f32(shape, &Vec::from_iter((0..shape.iter().product()).map(value)))
}

/// The last node, by the ops' own definitions.
fn evaluate(graph: &Graph) -> Result<Vec<f64>> {
    let mut values: Vec<Tensor> = Vec::new();
    for node in graph.nodes() {
        let operands = node.operands().iter().map(|operand| values[operand.index()].clone());
        values.push(match node.operation() {
            Some(_) => node.evaluate(&Vec::from_iter(operands))?,
            None => pattern(node.ty().shape())?,
        });
    }
    Ok(values.last().map(Tensor::to_f64).unwrap_or_default())
}
