use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::graph::label;
use crate::op::{
    Attention, Binary, Concat, Conv, Gather, GroupNorm, GroupedAttention, LayerNorm, Linear,
    Operation, Pairing, Permute, Reshape, Resize, RmsNorm, Rotary, Slice, Unary,
};
use crate::{Error, Graph, Node, NodeKind, Result, Slot, Tensor, TensorType, Value};

/// What a failed call returns, so that model code can go on without checking.
const FAILED: Value = Value(usize::MAX);

/// Builds a [`Graph`], checking shapes as it goes.
///
/// No call fails: the builder keeps its first error, and [`finish`](Self::finish) returns it.
#[derive(Debug, Default)]
pub struct GraphBuilder {
    graph: Graph,
    parameters: HashMap<String, Value>,
    scope: Arc<str>,
    error: Option<Error>,
}

impl GraphBuilder {
    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// The graph, or the first error.
    pub fn finish(self) -> Result<Graph> {
        self.error.map_or(Ok(self.graph), Err)
    }

    /// Runs `build` with `name` added to the scope that nodes carry for errors and profiles.
    /// Parameter names are not affected.
    pub fn scoped<T>(&mut self, name: &str, build: impl FnOnce(&mut Self) -> T) -> T {
        let inner = if self.scope.is_empty() { name } else { &format!("{}.{name}", self.scope) };
        let inner = inner.into();
        let outer = std::mem::replace(&mut self.scope, inner);
        let result = build(self);
        self.scope = outer;
        result
    }

    /// A value's shape; empty if the value failed.
    pub fn shape(&self, value: Value) -> &[usize] {
        self.graph.nodes.get(value.0).map_or(&[], |node| node.ty.shape())
    }

    /// The length of a value's last axis; 1 if the value failed.
    pub fn channels(&self, value: Value) -> usize {
        self.shape(value).last().copied().unwrap_or(1)
    }

    /// The shape of a value that must have `N` axes. Otherwise it records an error and gives ones.
    pub fn dims<const N: usize>(&mut self, value: Value) -> [usize; N] {
        let shape = self.shape(value).to_vec();
        shape.try_into().unwrap_or_else(|shape| {
            self.fail("value", format!("{shape:?} should have {N} axes"));
            [1; N]
        })
    }

    /// Declares an input.
    pub fn input(&mut self, name: &str, ty: TensorType) -> Value {
        if self.graph.inputs.iter().any(|slot| slot.name == name) {
            return self.fail(name, "two inputs have this name".into());
        }
        let value = self.push(name, NodeKind::Input(self.graph.inputs.len()), &[], ty.clone());
        self.graph.inputs.push(Slot { name: name.into(), ty, value });
        value
    }

    /// Declares an output.
    pub fn output(&mut self, name: &str, value: Value) {
        let taken = self.graph.outputs.iter().any(|slot| slot.name == name);
        match self.graph.nodes.get(value.0) {
            Some(node) if !taken => {
                self.graph.outputs.push(Slot { name: name.into(), ty: node.ty.clone(), value });
            }
            Some(_) => _ = self.fail(name, "two outputs have this name".into()),
            None => _ = self.fail(name, "the value is from another graph".into()),
        }
    }

    /// Names a parameter of the weight store, in full.
    pub fn parameter(&mut self, name: &str, shape: &[usize]) -> Value {
        match self.parameters.get(name) {
            Some(&value) if self.shape(value) == shape => value,
            Some(_) => self.fail(name, "the parameter is used with two shapes".into()),
            None => {
                let kind = NodeKind::Parameter(name.into());
                let value = self.push(name, kind, &[], TensorType::f32(shape));
                self.parameters.insert(name.into(), value);
                value
            }
        }
    }

    /// A small value that is part of the graph.
    pub fn constant(&mut self, tensor: Tensor) -> Value {
        let ty = tensor.ty();
        self.push("constant", NodeKind::Constant(Arc::new(tensor)), &[], ty)
    }

    /// A constant with no axes, which broadcasts to any shape.
    pub fn scalar(&mut self, value: f32) -> Value {
        match Tensor::from_f32(&[], &[value]) {
            Ok(tensor) => self.constant(tensor),
            Err(error) => self.fail("constant", error.to_string()),
        }
    }

    /// Applies any op, a user's own too ([`Operation::custom`]).
    pub fn apply(&mut self, operation: impl Into<Operation>, operands: &[Value]) -> Value {
        let operation = operation.into();
        let name = operation.op().name().to_owned();
        let types = operands.iter().map(|value| self.graph.nodes.get(value.0).map(Node::ty));
        let Some(types) = types.collect::<Option<Vec<_>>>() else {
            return self.fail(&name, "an operand is from another graph".into());
        };
        match operation.op().output_type(&types) {
            Ok(ty) => self.push(&name, NodeKind::Op(operation), operands, ty),
            Err(reason) => {
                let types: Vec<_> = types.iter().map(ToString::to_string).collect();
                self.fail(&name, format!("{reason} (got {})", types.join(", ")))
            }
        }
    }

    fn push(&mut self, what: &str, kind: NodeKind, operands: &[Value], ty: TensorType) -> Value {
        if let Err(reason) = ty.check_size() {
            return self.fail(what, reason);
        }
        let scope = self.scope.clone();
        self.graph.nodes.push(Node { kind, operands: operands.to_vec(), ty, scope });
        Value(self.graph.nodes.len() - 1)
    }

    fn fail(&mut self, what: &str, reason: String) -> Value {
        self.error.get_or_insert_with(|| Error::Graph { node: label(&self.scope, what), reason });
        FAILED
    }
}

/// Shorthands for [`apply`](Self::apply).
impl GraphBuilder {
    /// See [`Conv`].
    pub fn conv(&mut self, x: Value, weight: Value, bias: Option<Value>, conv: Conv) -> Value {
        self.apply(conv, &[&[x, weight], bias.as_slice()].concat())
    }

    /// See [`Linear`].
    pub fn linear(&mut self, x: Value, weight: Value, bias: Option<Value>) -> Value {
        self.apply(Linear, &[&[x, weight], bias.as_slice()].concat())
    }

    /// [`Attention`] with the usual scale, one over the root of the head size.
    pub fn attention(&mut self, [q, k, v]: [Value; 3], heads: usize, causal: bool) -> Value {
        let scale = (heads as f64 / self.channels(q) as f64).sqrt() as f32;
        self.apply(Attention { heads, scale, causal }, &[q, k, v])
    }

    /// [`GroupedAttention`] with no bias and no key lengths.
    pub fn grouped_attention(&mut self, qkv: [Value; 3], attention: GroupedAttention) -> Value {
        self.masked_attention(qkv, attention, None, None)
    }

    /// [`GroupedAttention`] with a bias for the logits, and each sequence's number of valid keys.
    ///
    /// Where plain [`Attention`] means the same, it adds that op, which more back ends have a
    /// kernel for.
    pub fn masked_attention(
        &mut self,
        qkv: [Value; 3],
        attention: GroupedAttention,
        bias: Option<Value>,
        key_lengths: Option<Value>,
    ) -> Value {
        let GroupedAttention { heads, key_heads, causal, .. } = attention;
        let (has_bias, has_key_lengths) = (bias.is_some(), key_lengths.is_some());
        if heads == key_heads && !has_bias && !has_key_lengths {
            let scale = attention.scale_for(self.channels(qkv[0]));
            return self.apply(Attention { heads, scale, causal }, &qkv);
        }
        let operands = [&qkv, bias.as_slice(), key_lengths.as_slice()].concat();
        self.apply(GroupedAttention { has_bias, has_key_lengths, ..attention }, &operands)
    }

    /// See [`Rotary`].
    pub fn rotary(&mut self, x: Value, cos: Value, sin: Value, pairing: Pairing) -> Value {
        self.apply(Rotary::new(pairing), &[x, cos, sin])
    }

    /// See [`RmsNorm`].
    pub fn rms_norm(&mut self, x: Value, gain: Value, epsilon: f32) -> Value {
        self.apply(RmsNorm::new(epsilon), &[x, gain])
    }

    /// See [`GroupNorm`].
    pub fn group_norm(&mut self, x: Value, gain: Value, shift: Value, norm: GroupNorm) -> Value {
        self.apply(norm, &[x, gain, shift])
    }

    /// See [`LayerNorm`].
    pub fn layer_norm(&mut self, x: Value, gain: Value, shift: Value, epsilon: f32) -> Value {
        self.apply(LayerNorm { epsilon }, &[x, gain, shift])
    }

    /// See [`Unary`].
    pub fn unary(&mut self, x: Value, function: Unary) -> Value {
        self.apply(function, &[x])
    }

    /// The sum, with broadcasting.
    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.apply(Binary::Add, &[a, b])
    }

    /// The element-wise product, with broadcasting.
    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.apply(Binary::Mul, &[a, b])
    }

    /// The first half of the channels times the exact GELU of the second half.
    pub fn geglu(&mut self, x: Value) -> Value {
        let (axis, channels) = (self.shape(x).len().saturating_sub(1), self.channels(x));
        if !channels.is_multiple_of(2) {
            return self.fail("geglu", format!("{channels} channels cannot be halved"));
        }
        let value = self.slice(x, axis, 0..channels / 2);
        let gate = self.slice(x, axis, channels / 2..channels);
        let gate = self.unary(gate, Unary::GeluErf);
        self.mul(value, gate)
    }

    /// `silu(gate) · up`. Back ends fuse the SiLU into the linear layer that computes `gate`.
    pub fn swiglu(&mut self, gate: Value, up: Value) -> Value {
        let gate = self.unary(gate, Unary::Silu);
        self.mul(gate, up)
    }

    /// `x · (1 + scale) + shift`, as in adaptive layer norm. Scale and shift broadcast, and are
    /// usually `[batch, 1, channels]`.
    pub fn modulate(&mut self, x: Value, scale: Value, shift: Option<Value>) -> Value {
        let one = self.scalar(1.0);
        let factor = self.add(scale, one);
        let scaled = self.mul(x, factor);
        shift.map_or(scaled, |shift| self.add(scaled, shift))
    }

    /// `residual + gate · x`. The gate broadcasts, and is usually `[batch, 1, channels]`.
    pub fn gated_add(&mut self, residual: Value, gate: Value, x: Value) -> Value {
        let gated = self.mul(x, gate);
        self.add(residual, gated)
    }

    /// See [`Resize`].
    pub fn resize(&mut self, x: Value, height: usize, width: usize) -> Value {
        self.apply(Resize { height, width }, &[x])
    }

    /// See [`Concat`].
    pub fn concat(&mut self, parts: &[Value], axis: usize) -> Value {
        self.apply(Concat { axis }, parts)
    }

    /// See [`Slice`].
    pub fn slice(&mut self, x: Value, axis: usize, range: Range<usize>) -> Value {
        self.apply(Slice { axis, start: range.start, end: range.end }, &[x])
    }

    /// See [`Reshape`]. It copies nothing.
    pub fn reshape(&mut self, x: Value, shape: &[usize]) -> Value {
        self.apply(Reshape(shape.to_vec()), &[x])
    }

    /// See [`Permute`].
    pub fn permute(&mut self, x: Value, order: &[usize]) -> Value {
        self.apply(Permute(order.to_vec()), &[x])
    }

    /// See [`Gather`].
    pub fn gather(&mut self, table: Value, indices: Value) -> Value {
        self.apply(Gather, &[table, indices])
    }
}
