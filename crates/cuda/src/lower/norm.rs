//! Group norm and softmax.

use inkwash_ops::Value;
use inkwash_ops::fusion::Source;
use inkwash_ops::plan::storage_of;

use super::context::{Lowering, Single, arguments, over};
use super::resnet::Prologue;
use crate::kernel::{Kernel, Name, WARP};
use crate::program::{Argument, KernelCall};

/// The vectors of channels that a block takes, as in `group_norm.cuh`.
const BAND: usize = 8;
/// The pixels that a block loads in one round.
const FEWEST_PIXELS: usize = 128;
/// Enough to fill the largest cards. It is the same for all, so that they sum in one order.
const BLOCKS_A_PICTURE: usize = 1024;
/// The size of the kernels' `Moments` and `Scale`.
const PAIR_BYTES: usize = 8;
/// The most values in a group that one block measures. Beyond it, three launches that use the whole
/// card should be quicker than one that does not.
const SMALL_GROUP: usize = 1 << 16;
/// Several blocks share the writing of a small group until there are so many, but each measures all
/// of it.
const SMALL_BLOCKS: usize = 128;
const MOST_SHARERS: usize = 4;

impl Lowering<'_> {
    /// With no prologue it is not fused, and takes three launches whatever its size.
    pub(super) fn group_norm(&mut self, source: &Source, output: Value, fused: Option<Prologue>) {
        let (Some(norm), input) = (source.norm, source.parts[0]) else { return };
        let Prologue { parts, writes_input, bias, picture_bias } = fused.unwrap_or_default();
        let (pictures, channels) = (self.shape(output)[0], self.channels(output));
        let (pixels, groups) = (self.elements(output) / (pictures * channels), norm.op.groups);
        let (parts, real) = (parts.unwrap_or([input; 2]), self.target.real);
        let (first_channels, width) = (self.channels(parts[0]), channels / groups);
        let stride = picture_bias.and_then(|bias| self.strides.get(&storage_of(self.graph, bias)));
        let stride = stride.copied().unwrap_or(channels);
        let grouping =
            Argument::Words(vec![groups as u32, stride as u32, norm.op.epsilon.to_bits()]);

        let [first, second, gain, shift, result] =
            [parts[0], parts[1], norm.gain, norm.shift, output].map(|value| self.region(value));
        let [bias, picture_bias, joined] = [bias, picture_bias, writes_input.then_some(input)]
            .map(|value| value.map(|value| self.region(value)));
        let silu = usize::from(norm.silu);
        let cut = |chunk_pixels: usize| {
            let chunks = pixels.div_ceil(chunk_pixels);
            (chunks, Argument::from(&[pixels, channels, first_channels, chunk_pixels, chunks][..]))
        };

        let kernel = Kernel::widest_or_pairs(Name::GroupNorm, real, &[width, first_channels]);
        let is_small = pixels * width <= SMALL_GROUP && width <= kernel.threads() * kernel.width();
        if fused.is_some() && is_small {
            let sharers = (SMALL_BLOCKS / (pictures * groups)).clamp(1, MOST_SHARERS);
            let (chunks, tiling) = cut(pixels.div_ceil(sharers));
            let mut arguments = arguments![first, second, bias, picture_bias, gain, shift];
            arguments.extend(arguments![result, joined, tiling, grouping, silu]);
            return self.push(KernelCall { kernel, blocks: pictures * groups * chunks, arguments });
        }

        let [measure, apply] = [Name::ChannelMoments, Name::GroupApply]
            .map(|name| Kernel::widest(name, real, &[channels, first_channels]));
        let bands = (channels / apply.width()).div_ceil(BAND);
        let (chunks, tiling) =
            cut((pixels * bands).div_ceil(BLOCKS_A_PICTURE).next_multiple_of(FEWEST_PIXELS));
        let blocks = pictures * chunks * bands;
        let moments = self.scratch(pictures * chunks * channels * PAIR_BYTES);
        let scales = self.scratch(pictures * channels * PAIR_BYTES);

        let arguments = arguments![first, second, moments, tiling.clone()];
        self.push(KernelCall { kernel: measure, blocks, arguments });
        self.push(KernelCall {
            kernel: Kernel::scalar(Name::GroupScales, real),
            blocks: pictures * groups,
            arguments: arguments![
                moments,
                bias,
                picture_bias,
                gain,
                scales,
                tiling.clone(),
                grouping
            ],
        });
        let arguments = arguments![first, second, scales, shift, result, joined, tiling, silu];
        self.push(KernelCall { kernel: apply, blocks, arguments });
    }

    pub(super) fn softmax(&mut self, op: Single<'_>) {
        let length = self.channels(op.value);
        let rows = self.elements(op.value) / length;
        let kernel = Kernel::scalar(Name::Softmax, self.target.real);
        self.push(over(rows * WARP, kernel, arguments![op.regions[0], op.result(), rows, length]));
    }
}
