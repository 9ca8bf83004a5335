//! The three kinds of layer that take most of a step, with made-up operands.

use std::sync::Arc;

use inkwash_ops::op::{Conv, GroupNorm, Unary};
use inkwash_ops::{
    Backend, CompileOptions, DeviceValue, Executable, Graph, GraphBuilder, Parameters, Result,
    Tensor, TensorType,
};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// After a group norm, with so many outputs.
    Convolution(usize),
    /// After a layer norm, with so many outputs.
    Linear(usize),
    /// With so many heads.
    Attention(usize),
}

/// A layer on square pictures that are all the same.
#[derive(Clone, Copy)]
pub(super) struct Layer {
    pub kind: Kind,
    pub pictures: usize,
    pub side: usize,
    pub channels: usize,
}

impl Layer {
    pub(super) fn name(self) -> &'static str {
        match self.kind {
            Kind::Convolution(_) => "convolution",
            Kind::Linear(_) => "linear layer",
            Kind::Attention(_) => "attention",
        }
    }

    pub(super) fn graph(self) -> Result<Graph> {
        let (Self { pictures, side, channels, .. }, mut g) = (self, GraphBuilder::new());
        let x = g.input("x", TensorType::f32([pictures, side, side, channels]));
        let gain = g.parameter("gain", &[channels]);
        let y = match self.kind {
            Kind::Convolution(outputs) => {
                let kernel = g.parameter("kernel", &[outputs, channels, 3, 3]);
                let bias = g.parameter("bias", &[outputs]);
                let h = g.group_norm(x, gain, gain, GroupNorm { groups: 4, epsilon: 1e-5 });
                let h = g.unary(h, Unary::Silu);
                g.conv(h, kernel, Some(bias), Conv::padded(1))
            }
            Kind::Linear(outputs) => {
                let matrix = g.parameter("matrix", &[outputs, channels]);
                let bias = g.parameter("bias", &[outputs]);
                let h = g.layer_norm(x, gain, gain, 1e-5);
                g.linear(h, matrix, Some(bias))
            }
            Kind::Attention(heads) => {
                let keys = g.mul(x, gain);
                let values = g.add(x, gain);
                g.attention([x, keys, values], heads, false)
            }
        };
        g.output("y", y);
        g.finish()
    }

    /// Its executable and its input.
    pub(super) fn compile(
        self,
        backend: &dyn Backend,
        options: CompileOptions,
    ) -> Result<(Box<dyn Executable>, DeviceValue)> {
        let (graph, mut parameters) = (self.graph()?, Parameters::new());
        for (name, shape) in graph.parameters() {
            parameters.insert(name, &weight(shape)?)?;
        }
        let executable = backend.weight_store(Arc::new(parameters))?.compile(&graph, options)?;
        Ok((executable, backend.upload(&self.input()?)?))
    }

    /// One picture's result, by the ops' own definitions.
    pub(super) fn expected(self) -> Result<Vec<f64>> {
        let (one, mut values) = (Self { pictures: 1, ..self }, Vec::<Tensor>::new());
        for node in one.graph()?.nodes() {
            let operands = node.operands().iter().map(|operand| values[operand.index()].clone());
            values.push(match node.operation() {
                Some(_) => node.evaluate(&Vec::from_iter(operands))?,
                None if values.is_empty() => one.input()?,
                None => weight(node.ty().shape())?,
            });
        }
        Ok(values.last().map(Tensor::to_f64).unwrap_or_default())
    }

    fn input(self) -> Result<Tensor> {
        let Self { pictures, side, channels, .. } = self;
        let picture = Vec::from_iter((0..side * side * channels).map(noise));
        Tensor::from_f32(&[pictures, side, side, channels], &picture.repeat(pictures))
    }
}

/// Scaled so that a product's output is as large as its input.
fn weight(shape: &[usize]) -> Result<Tensor> {
    let scale = (shape[1..].iter().product::<usize>() as f32).sqrt().recip();
    let values = (0..shape.iter().product()).map(|i: usize| scale * noise(!i));
    Tensor::from_f32(shape, &Vec::from_iter(values))
}

/// Uniform, with a deviation of 1.
fn noise(index: usize) -> f32 {
    let mixed = (index as u32).wrapping_mul(0x9e37_79b9);
    f32::from(((mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 16) as i16) / 18_919.0
}
