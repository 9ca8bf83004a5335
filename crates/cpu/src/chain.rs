//! Runs a chain of small ops one token at a time, so that only its ends touch memory. It uses the
//! kernels of the single ops, and gives their bits.

use std::sync::OnceLock;

use inkwash_linalg::elementwise::{self, Kernel};
use inkwash_linalg::{self as linalg, Context, Error, Result};
use inkwash_ops::fusion::{Chain, View};
use inkwash_ops::op::{Operation, Pairing, Unary};

use crate::frame::Frame;
use crate::unary::kernel;

pub(crate) fn run(
    context: &mut Context,
    frame: &Frame<'_>,
    chain: &Chain,
    output: &mut [f32],
) -> Result<()> {
    let (isa, ty) = (context.isa(), frame.graph[chain.output].ty());
    let (channels, pictures) =
        (ty.channels(), if ty.shape().len() > 1 { ty.shape()[0] } else { 1 });
    let tokens = output.len() / channels / pictures;
    let rows = |view: View| Rows { values: frame.read(view.value), strides: view.strides, tokens };
    let norm = chain.norm.map(|norm| &frame.graph[norm]);
    let operands = norm.map_or(&[][..], |norm| &norm.operands()[1..]);
    let links = Links {
        chain,
        source: rows(chain.source),
        norm: norm.and_then(|norm| norm.operation()),
        affine: operands.iter().map(|&value| frame.read(value)).collect(),
        function: chain.function.map(|function| kernel(function, isa)),
        factor: chain.factor.map(rows),
        addend: chain.addend.map(rows),
    };
    let failure = OnceLock::new();
    context.for_rows(output, channels, |first, targets| {
        let (mut alone, mut normed) = (Context::new(isa, ()), vec![0.0; channels]);
        let mut targets = (first..).zip(targets.chunks_exact_mut(channels));
        let done =
            targets.try_for_each(|(row, target)| links.token(&mut alone, row, &mut normed, target));
        done.unwrap_or_else(|error| _ = failure.set(error));
    })?;
    failure.into_inner().map_or(Ok(()), Err)
}

#[derive(Clone, Copy)]
struct Rows<'a> {
    values: &'a [f32],
    strides: [usize; 3],
    /// Of one picture.
    tokens: usize,
}

impl<'a> Rows<'a> {
    fn get(self, row: usize, length: usize) -> &'a [f32] {
        let [start, picture, token] = self.strides;
        &self.values[start + row / self.tokens * picture + row % self.tokens * token..][..length]
    }
}

struct Links<'a> {
    chain: &'a Chain,
    source: Rows<'a>,
    norm: Option<&'a Operation>,
    affine: Vec<&'a [f32]>,
    function: Option<Box<dyn Kernel<f32>>>,
    factor: Option<Rows<'a>>,
    addend: Option<Rows<'a>>,
}

impl Links<'_> {
    fn token(
        &self,
        context: &mut Context,
        row: usize,
        normed: &mut [f32],
        target: &mut [f32],
    ) -> Result<()> {
        let (Chain { pairing, increment, width, .. }, channels) = (*self.chain, target.len());
        let source = self.source.get(row, channels);
        if let (Some(pairing), Some(cos), Some(sin)) = (pairing, self.factor, self.addend) {
            self.normalise(context, source, normed)?;
            let tables = [cos, sin].map(|table| table.get(row, width / 2));
            return context.rotary(
                kernel_pairing(pairing)?,
                [channels / width, width],
                normed,
                tables,
                target,
            );
        }
        // Adding -0 changes no number, not even a zero's sign.
        let increment = if increment == 0.0 { -0.0 } else { increment };
        // PReLU's rows are so short that a pass for each link would cost more than the arithmetic.
        if let (None, Some(Unary::Relu), Some(factor), Some(addend)) =
            (self.norm, self.chain.function, self.factor, self.addend)
        {
            let terms = factor.get(row, channels).iter().zip(addend.get(row, channels));
            for ((value, &x), (factor, addend)) in target.iter_mut().zip(source).zip(terms) {
                *value = if x < 0.0 { 0.0 } else { x } * (factor + increment) + addend;
            }
            return Ok(());
        }
        self.normalise(context, source, target)?;
        if let Some(function) = &self.function {
            elementwise::apply(&**function, target)?;
        }
        if let Some(factor) = self.factor {
            let pairs = target.iter_mut().zip(factor.get(row, channels));
            pairs.for_each(|(value, factor)| *value *= factor + increment);
        }
        if let Some(addend) = self.addend {
            target
                .iter_mut()
                .zip(addend.get(row, channels))
                .for_each(|(value, addend)| *value += addend);
        }
        Ok(())
    }

    fn normalise(&self, context: &mut Context, source: &[f32], target: &mut [f32]) -> Result<()> {
        match (self.norm, &self.affine[..]) {
            (Some(Operation::LayerNorm(op)), &[gain, shift]) => {
                context.layer_norm(source, op.epsilon, [gain, shift], target)
            }
            (Some(Operation::RmsNorm(op)), &[gain]) => {
                context.rms_norm(source, op.epsilon, gain, target)
            }
            _ => {
                target.copy_from_slice(source);
                Ok(())
            }
        }
    }
}

pub(crate) fn kernel_pairing(pairing: Pairing) -> Result<linalg::Pairing> {
    match pairing {
        Pairing::Interleaved => Ok(linalg::Pairing::Interleaved),
        Pairing::SplitHalves => Ok(linalg::Pairing::SplitHalves),
        _ => Err(Error::Operands("no kernel rotates with this pairing")),
    }
}
