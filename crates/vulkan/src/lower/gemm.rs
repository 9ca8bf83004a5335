//! Convolutions, linear layers and matmuls.

use inkwash_ops::fusion::{Epilogue, Layer, Product};
use inkwash_ops::op::Conv;
use inkwash_ops::plan::storage_of;
use inkwash_ops::{NodeKind, Result, Value};

use super::context::Lowering;
use super::convolution::Convolution;
use super::elementwise::{GEGLU, IDENTITY, unary};
use crate::call::{Call, Id};
use crate::layout::{Key, Layout, Role};
use crate::program::Origin;
use crate::storage::Kind;
use crate::tiles::Factors;
use crate::walk::Walk;

/// The shader takes a kernel's width, strides, dilations and paddings in 16 bits each.
const MAX_GEOMETRY: usize = u16::MAX as usize;

impl Lowering<'_> {
    pub(super) fn layers(&mut self, gemm: &Product) -> Result<Vec<Call>> {
        let mut calls = Vec::new();
        for layer in &gemm.layers {
            let convolution = self.layer(gemm, layer, &mut calls);
            let Convolution { conv, kernel, .. } = convolution;
            let mut geometry =
                [conv.stride, conv.dilation, kernel].into_iter().flatten().chain(conv.padding);
            if geometry.any(|length| length > MAX_GEOMETRY) {
                let limit = format!(
                    "on Vulkan, kernels, strides, dilations and paddings end at {MAX_GEOMETRY}"
                );
                return Err(self.graph[layer.output].error(limit));
            }
            calls.extend(self.gemm(convolution));
        }
        Ok(calls)
    }

    /// Adds to `calls` what must come before it.
    fn layer(&mut self, gemm: &Product, layer: &Layer, calls: &mut Vec<Call>) -> Convolution {
        let (input, weight) = (gemm.source.parts[0], self.shape(layer.weight));
        let (conv, kernel) =
            gemm.conv.map_or((Conv::default(), [1; 2]), |conv| (conv, [weight[2], weight[3]]));
        let picture = |value| match (self.shape(value), gemm.conv) {
            (&[n, h, w, c], Some(_)) => [n, h, w, c],
            (&[n, ref rows @ .., c], _) => [n, rows.iter().product(), 1, c],
            (shape, _) => [1, 1, 1, shape[0]],
        };
        let (source, target) = (picture(input), picture(layer.output));
        let (function, picture_bias, residual) = match layer.epilogue {
            Epilogue::Add { picture_bias, residual } => ((IDENTITY, 0.0), picture_bias, residual),
            Epilogue::Activation(function) => (unary(function), None, None),
            Epilogue::Geglu => ((GEGLU, 0.0), None, None),
        };
        let weights =
            self.weights(layer.weight, [weight[0], weight[1], kernel[0] * kernel[1]], calls);
        let mut ids = [Some(layer.output), Some(input), None, layer.bias, picture_bias, residual]
            .map(|value| value.map(|value| self.id(value)));
        ids[2] = Some(weights);
        let (channels, doubles) =
            ([source[3], target[3]].map(|all| all / conv.groups), gemm.source.upsample);
        Convolution {
            ids,
            conv,
            kernel,
            doubles,
            source,
            target,
            channels,
            steps: channels,
            function,
        }
    }

    /// A value of this shape with its last two axes swapped, so that the depth is contiguous.
    /// A parameter is rearranged once, in the store, and anything else by `calls`.
    fn weights(&mut self, value: Value, shape: [usize; 3], calls: &mut Vec<Call>) -> Id {
        let (elements, kernel) =
            (shape.iter().product(), Some(shape).filter(|shape| !shape[1..].contains(&1)));
        if let NodeKind::Parameter(name) = self.graph[storage_of(self.graph, value)].kind() {
            let is_scaled = self.factors == Factors::Scaled;
            let kind = Some(if is_scaled { Kind::F16 } else { self.real });
            let kind = kind.filter(|&kind| kind != Kind::F32);
            let key =
                Key::new(name, elements, Layout { role: Role::Gemm, kind, kernel, is_scaled });
            return self.add(self.real, elements, Origin::Parameter(key));
        }
        let source = self.id(value);
        let arranged = kernel.map_or(source, |kernel| {
            let swapped = self.temporary(self.real, elements);
            calls.extend(Walk::transposing(kernel).copy(Some(source), swapped));
            swapped
        });
        self.factor(arranged, calls)
    }

    pub(super) fn matmul(&mut self, value: Value) -> Vec<Call> {
        let ([left, right], shape) = ([0, 1].map(|i| self.operand(value, i)), self.shape(value));
        let (batch, m, n) = (
            shape[..shape.len() - 2].iter().product(),
            shape[shape.len() - 2],
            shape[shape.len() - 1],
        );
        let (k, mut calls) = (self.graph[left].ty().channels(), Vec::new());
        let weights = self.weights(right, [batch, k, n], &mut calls);
        let convolution = Convolution {
            ids: [Some(self.id(value)), Some(self.id(left)), Some(weights), None, None, None],
            conv: Conv { groups: batch, ..Conv::default() },
            kernel: [1; 2],
            doubles: false,
            source: [1, m, 1, k],
            target: [1, m, 1, n],
            channels: [k, n],
            steps: [m * k, m * n],
            function: (IDENTITY, 0.0),
        };
        calls.extend(self.gemm(convolution));
        calls
    }
}
