//! Group norm, softmax, and the chains that hold the other norms.

use inkwash_ops::fusion::Chain;
use inkwash_ops::fusion::Source;
use inkwash_ops::op::{Operation, Pairing};
use inkwash_ops::{Result, Value};

use super::context::Lowering;
use super::elementwise::{IDENTITY, unary};
use crate::call::{Call, Shader, shader};
use crate::storage::Kind;
use crate::tiles::Class;

/// Fewer pixels would make the moments a large share of the traffic.
const MIN_SLAB_PIXELS: usize = 16;
/// More would leave one workgroup too much to merge.
const MAX_SLABS: usize = 2048;
const THREADS: usize = 128;
/// Up to this width, a large team would spend more on its sum than on the row.
const SHORT_ROW: usize = 256;

impl Lowering<'_> {
    pub(super) fn group_norm(&mut self, source: &Source, output: Value) -> Vec<Call> {
        let Some(norm) = source.norm else { return Vec::new() };
        let ty = self.graph[output].ty();
        let (pictures, channels) = (ty.shape()[0], ty.channels());
        let pixels = ty.elements() / (pictures * channels);
        let slab_pixels = pixels.div_ceil(MAX_SLABS).max(MIN_SLAB_PIXELS);
        let sets = pictures * pixels.div_ceil(slab_pixels) * channels;
        let [target, x, gain, shift] =
            [output, source.parts[0], norm.gain, norm.shift].map(|value| self.id(value));
        let [moments, factors] =
            [sets, pictures * channels].map(|count| self.temporary(Kind::F32, 2 * count));

        let measure = self.call(shader!("norm_moments"), sets, channels).reading(slab_pixels);
        let (groups, team) = (pictures * norm.op.groups, self.team(THREADS) as u32);
        let merge = Call {
            threads: team,
            groups: groups as u64,
            ..self.call(shader!("norm_merge"), sets, 1)
        };
        let merge = merge.specialise([team]).operands([factors, moments, gain]);
        let apply = self.call(shader!("norm_apply"), ty.elements(), channels);
        vec![
            measure.operands([moments, x]).words([pixels, channels, slab_pixels]),
            merge.words([pixels, channels, slab_pixels, norm.op.groups]).float(norm.op.epsilon),
            apply.operands([target, x, factors, shift]).words([pixels, channels, norm.silu.into()]),
        ]
    }

    pub(super) fn softmax(&mut self, value: Value) -> Call {
        let width = self.graph[value].ty().channels();
        let call = self.rows(shader!("softmax"), value, width, width.is_multiple_of(4));
        call.operands(self.ids::<2>(value)).words([width])
    }

    /// The numbers of the norms and the pairings are those in `shaders/chain.comp`.
    pub(super) fn chain(&mut self, chain: &Chain) -> Result<Vec<Call>> {
        let &Chain { output, source, factor, addend, width, .. } = chain;
        let (norm, epsilon) = match chain.norm.and_then(|norm| self.graph[norm].operation()) {
            Some(Operation::LayerNorm(norm)) => (1, norm.epsilon),
            Some(Operation::RmsNorm(norm)) => (2, norm.epsilon),
            _ => (0, 0.0),
        };
        // With the shortest run of channels that is treated alike.
        let (pairing, run) = match chain.pairing {
            None => (0, width),
            Some(Pairing::Interleaved) => (1, width),
            Some(Pairing::SplitHalves) => (2, width / 2),
            Some(_) => return Err(self.graph[output].error("Vulkan has no such pairing")),
        };
        let (function, parameter) = chain.function.map_or((IDENTITY, 0.0), unary);

        let mut calls = Vec::new();
        let weights = chain.norm.map_or(&[][..], |norm| &self.graph[norm].operands()[1..]);
        let [gain, shift] = [0, 1].map(|i| weights.get(i).map(|&weight| self.id(weight)));
        let [factor_id, addend_id] = [factor, addend].map(|view| match chain.pairing {
            Some(_) => Some(self.unrounded(view?.value, &mut calls)),
            None => Some(self.id(view?.value)),
        });
        let [target, source_id] = [output, source.value].map(|value| Some(self.id(value)));

        let strides = [Some(source), factor, addend].map(|view| view.map_or([0; 3], |v| v.strides));
        // A table's rows are aligned if the heads are.
        let checked = if chain.pairing.is_some() { &strides[..1] } else { &strides };
        let aligned = checked.iter().flatten().chain([&run]).all(|step| step.is_multiple_of(4));
        let ty = self.graph[output].ty();
        let tokens = ty.shape()[..ty.shape().len() - 1].iter().skip(1).product();
        let mut call = self.rows(shader!("chain"), output, width, aligned);
        call.specialisation.extend([norm, pairing, function as u32]);
        calls.push(
            call.operands([target, source_id, gain, shift, factor_id, addend_id])
                .words([width, ty.channels() / width, tokens])
                .words(strides.into_iter().flatten())
                .float(epsilon)
                .float(parameter)
                .float(chain.increment),
        );
        Ok(calls)
    }

    /// A call with a team for each run of `width` elements in a value.
    fn rows(&self, shader: Shader, value: Value, width: usize, aligned: bool) -> Call {
        let elements = self.graph[value].ty().elements();
        let (rows, team) = (elements / width, self.team(if width > SHORT_ROW { 32 } else { 16 }));
        let call = Call {
            threads: THREADS as u32,
            groups: rows.div_ceil(THREADS / team) as u64,
            count: rows,
            ..Call::over(shader, self.real, elements, aligned)
        };
        call.specialise([team as u32])
    }

    /// The invocations that share one sum. A software driver gains nothing from many.
    fn team(&self, on_a_gpu: usize) -> usize {
        if self.tiler.class == Class::Software { 4 } else { on_a_gpu }
    }
}
