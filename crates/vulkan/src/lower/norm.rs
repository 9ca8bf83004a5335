//! Group norm, layer norm and softmax.

use inkwash_ops::Value;
use inkwash_ops::fusion::Source;

use super::context::Lowering;
use crate::call::{Call, shader};
use crate::storage::Kind;
use crate::tiles::Class;

/// Fewer pixels would make the moments a large share of the traffic.
const MIN_SLAB_PIXELS: usize = 16;
/// More would leave one workgroup too much to merge.
const MAX_SLABS: usize = 2048;
const THREADS: usize = 128;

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

    /// A layer norm or, if the node has no gain, a softmax.
    pub(super) fn rows(&mut self, value: Value, epsilon: f32) -> Call {
        let ty = self.graph[value].ty();
        let (rows, team) = (ty.elements() / ty.channels(), self.team(32));
        let call = Call {
            threads: THREADS as u32,
            groups: rows.div_ceil(THREADS / team) as u64,
            count: rows,
            ..self.call(shader!("rows"), ty.elements(), ty.channels())
        };
        let call = call.specialise([team as u32]).operands(self.ids::<4>(value));
        call.words([ty.channels()]).float(epsilon)
    }

    /// The invocations that share one sum. A software driver gains nothing from many.
    fn team(&self, on_a_gpu: usize) -> usize {
        if self.tiler.class == Class::Software { 4 } else { on_a_gpu }
    }
}
