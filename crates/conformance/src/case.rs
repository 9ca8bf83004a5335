//! Builds one graph together with its inputs and parameters.

use std::cell::RefCell;
use std::sync::Arc;

use inkwash_ops::op::{Conv, GroupNorm, LayerNorm, Linear, Operation, RmsNorm};
use inkwash_ops::{Encoding, Graph, GraphBuilder, Result, Tensor, Value};

use crate::draw::Draw;
use crate::parameters::{ENCODINGS, Misaligned};

/// A finished case.
pub(crate) struct Problem {
    pub(crate) graph: Graph,
    pub(crate) inputs: Vec<Tensor>,
    pub(crate) parameters: Arc<Misaligned>,
}

/// Its methods take `&self`, so that calls can nest as the graph does.
#[derive(Default)]
pub(crate) struct Case {
    draw: Draw,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    builder: GraphBuilder,
    inputs: Vec<Tensor>,
    parameters: Misaligned,
    outputs: usize,
}

impl std::ops::Deref for Case {
    type Target = Draw;

    fn deref(&self) -> &Draw {
        &self.draw
    }
}

impl Case {
    pub(crate) fn new(draw: Draw) -> Self {
        Self { draw, state: RefCell::default() }
    }

    /// Ends the graph with `result` as its last output.
    pub(crate) fn finish(self, result: Value) -> Result<Problem> {
        self.output(result);
        let State { builder, inputs, parameters, .. } = self.state.into_inner();
        Ok(Problem { graph: builder.finish()?, inputs, parameters: Arc::new(parameters) })
    }

    pub(crate) fn build<T>(&self, build: impl FnOnce(&mut GraphBuilder) -> T) -> T {
        build(&mut self.state.borrow_mut().builder)
    }

    pub(crate) fn apply(&self, operation: impl Into<Operation>, operands: &[Value]) -> Value {
        self.build(|builder| builder.apply(operation, operands))
    }

    pub(crate) fn output(&self, value: Value) {
        let state = &mut *self.state.borrow_mut();
        state.builder.output(&format!("y{}", state.outputs), value);
        state.outputs += 1;
    }

    pub(crate) fn shape_of(&self, value: Value) -> Vec<usize> {
        self.build(|builder| builder.shape(value).to_vec())
    }

    pub(crate) fn channels(&self, value: Value) -> usize {
        self.build(|builder| builder.channels(value))
    }

    /// An input of noise.
    pub(crate) fn input(&self, shape: &[usize]) -> Value {
        self.input_with(shape, |_| self.noise())
    }

    /// An input whose elements are `element` of their row-major positions.
    pub(crate) fn input_with(&self, shape: &[usize], element: impl Fn(usize) -> f32) -> Value {
        self.declare(Tensor::from_f32(shape, &fill(shape, element)))
    }

    /// An `I32` input with elements in `0..count`.
    pub(crate) fn indices(&self, shape: &[usize], count: usize) -> Value {
        let index = |_| (f64::from(self.uniform()) * count as f64) as i32;
        self.integers(shape, index)
    }

    /// An `I32` input whose elements are `element` of their row-major positions.
    pub(crate) fn integers(&self, shape: &[usize], element: impl Fn(usize) -> i32) -> Value {
        self.declare(Tensor::from_i32(shape, &fill(shape, element)))
    }

    fn declare(&self, tensor: Result<Tensor>) -> Value {
        let tensor = tensor.expect("the suite's shapes are not empty");
        let state = &mut *self.state.borrow_mut();
        let value = state.builder.input(&format!("x{}", state.inputs.len()), tensor.ty());
        state.inputs.push(tensor);
        value
    }

    /// A parameter of noise with this deviation.
    pub(crate) fn parameter(&self, shape: &[usize], deviation: f32, encoding: Encoding) -> Value {
        let state = &mut *self.state.borrow_mut();
        let name = format!("p{}", state.parameters.len());
        state.parameters.insert(&name, encoding, shape, &fill(shape, |_| deviation * self.noise()));
        state.builder.parameter(&name, shape)
    }

    /// A parameter in any encoding, the usual ones more often.
    pub(crate) fn stored(&self, shape: &[usize], deviation: f32) -> Value {
        let choices = if self.one_in(3) { &ENCODINGS[..] } else { &ENCODINGS[..3] };
        self.parameter(shape, deviation, self.pick(choices))
    }

    /// Noise as an input, a parameter or a constant.
    pub(crate) fn operand(&self, shape: &[usize]) -> Value {
        match self.below(4) {
            0 | 1 => self.input(shape),
            2 => self.stored(shape, 1.0),
            _ => self.constant(shape, 1.0),
        }
    }

    fn constant(&self, shape: &[usize], deviation: f32) -> Value {
        let tensor = Tensor::from_f32(shape, &fill(shape, |_| deviation * self.noise()));
        self.build(|builder| builder.constant(tensor.expect("the suite's shapes are not empty")))
    }

    /// A layer's weight or vector: nearly always a parameter, but any value may be one.
    fn coefficients(&self, shape: &[usize]) -> Value {
        let deviation = (shape[1..].iter().product::<usize>() as f32).sqrt().recip();
        match self.below(16) {
            14 => self.constant(shape, deviation),
            15 => self.input_with(shape, |_| deviation * self.noise()),
            _ => self.stored(shape, deviation),
        }
    }

    /// A GEMM that keeps its input's deviation, with or without a bias.
    fn layer(&self, operation: impl Into<Operation>, x: Value, weight: &[usize]) -> Value {
        let mut operands = vec![x, self.coefficients(weight)];
        operands.extend((!self.one_in(4)).then(|| self.coefficients(&weight[..1])));
        self.apply(operation, &operands)
    }

    pub(crate) fn linear(&self, x: Value, outputs: usize) -> Value {
        self.layer(Linear, x, &[outputs, self.channels(x)])
    }

    pub(crate) fn conv(&self, x: Value, outputs: usize, [h, w]: [usize; 2], conv: Conv) -> Value {
        self.layer(conv, x, &[outputs, self.channels(x) / conv.groups, h, w])
    }

    /// A square convolution of odd size that keeps the picture's size.
    pub(crate) fn same_conv(&self, x: Value, outputs: usize, taps: usize) -> Value {
        self.conv(x, outputs, [taps; 2], Conv::padded(taps / 2))
    }

    pub(crate) fn group_norm(&self, x: Value, groups: usize) -> Value {
        self.norm(GroupNorm { groups, epsilon: self.pick(&EPSILONS) }, x)
    }

    /// A group norm with any number of groups that suits `x`.
    pub(crate) fn any_group_norm(&self, x: Value) -> Value {
        self.group_norm(x, self.divisor(self.channels(x)))
    }

    pub(crate) fn layer_norm(&self, x: Value) -> Value {
        self.norm(LayerNorm { epsilon: self.pick(&EPSILONS) }, x)
    }

    /// An RMS norm over runs of `size` channels.
    pub(crate) fn rms_norm(&self, x: Value, size: usize) -> Value {
        self.apply(RmsNorm::new(self.pick(&EPSILONS)), &[x, self.coefficients(&[size])])
    }

    fn norm(&self, operation: impl Into<Operation>, x: Value) -> Value {
        let channels = [self.channels(x)];
        self.apply(operation, &[x, self.coefficients(&channels), self.coefficients(&channels)])
    }

    /// Attention with the usual scale and any number of heads that suits the operands.
    pub(crate) fn attention(&self, qkv: [Value; 3]) -> Value {
        let (heads, causal) = (self.divisor(self.channels(qkv[0])), self.one_in(4));
        self.build(|builder| builder.attention(qkv, heads, causal))
    }

    /// One of the divisors of `number`, up to 32.
    pub(crate) fn divisor(&self, number: usize) -> usize {
        self.pick(&(1..=32).filter(|&d| number.is_multiple_of(d)).collect::<Vec<_>>())
    }
}

/// The two that models use, and one so large that ignoring it shows.
const EPSILONS: [f32; 3] = [1e-5, 1e-6, 0.1];

fn fill<T>(shape: &[usize], element: impl Fn(usize) -> T) -> Vec<T> {
    (0..shape.iter().product()).map(element).collect()
}
