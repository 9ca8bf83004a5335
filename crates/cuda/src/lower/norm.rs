//! Group norm and softmax.

use inkwash_ops::Value;
use inkwash_ops::fusion::Source;

use super::context::{Lowering, Single, arguments, over};
use crate::kernel::{Kernel, Name, WARP};
use crate::program::KernelCall;

/// The vectors of channels that a block takes, as in `group_norm.cuh`.
const BAND: usize = 8;
/// The pixels that a block loads in one round.
const FEWEST_PIXELS: usize = 128;
/// Enough to fill the largest cards. It is the same for all, so that they sum in one order.
const BLOCKS_A_PICTURE: usize = 1024;
/// The size of the kernels' `Moments` and `Scale`.
const PAIR_BYTES: usize = 8;

impl Lowering<'_> {
    pub(super) fn group_norm(&mut self, source: &Source, output: Value) {
        let Some(norm) = source.norm else { return };
        let [input, gain, shift, result] =
            [source.parts[0], norm.gain, norm.shift, output].map(|value| self.region(value));
        let (pictures, channels) = (self.shape(output)[0], self.channels(output));
        let pixels = self.elements(output) / (pictures * channels);
        let real = self.target.real;
        let [measure, apply] = [Name::ChannelMoments, Name::GroupApply]
            .map(|name| Kernel::widest(name, real, &[channels]));

        let bands = (channels / apply.width()).div_ceil(BAND);
        let chunk_pixels =
            (pixels * bands).div_ceil(BLOCKS_A_PICTURE).next_multiple_of(FEWEST_PIXELS);
        let chunks = pixels.div_ceil(chunk_pixels);
        let (tiling, blocks) =
            (&[pixels, channels, chunk_pixels, chunks][..], pictures * chunks * bands);
        let moments = self.scratch(pictures * chunks * channels * PAIR_BYTES);
        let scales = self.scratch(pictures * channels * PAIR_BYTES);

        self.push(KernelCall {
            kernel: measure,
            blocks,
            arguments: arguments![input, moments, tiling],
        });
        self.push(KernelCall {
            kernel: Kernel::scalar(Name::GroupScales, real),
            blocks: pictures * norm.op.groups,
            arguments: arguments![moments, gain, scales, tiling, norm.op.groups, norm.op.epsilon],
        });
        let arguments = arguments![input, scales, shift, result, tiling, usize::from(norm.silu)];
        self.push(KernelCall { kernel: apply, blocks, arguments });
    }

    pub(super) fn softmax(&mut self, op: Single<'_>) {
        let length = self.channels(op.value);
        let rows = self.elements(op.value) / length;
        let kernel = Kernel::scalar(Name::Softmax, self.target.real);
        self.push(over(rows * WARP, kernel, arguments![op.regions[0], op.result(), rows, length]));
    }
}
