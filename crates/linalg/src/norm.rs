//! Group norm, layer norm, RMS norm and softmax. A variance is always taken about the mean, in a
//! second pass over values that are still in the cache.

use std::ops::Range;

use crate::buffer::Shared;
use crate::context::{Pieces, Work};
use crate::elementwise::{self, Exp, Function};
use crate::error::require;
use crate::simd::{Simd, dispatch, vectorized};
use crate::{ChannelNorm, Context, Input, Result};

/// The mean of some values, and the sum of their squared deviations from it.
#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    /// The moments of all the parts' values together.
    #[inline(always)]
    fn merge(parts: impl Iterator<Item = Self> + Clone) -> Self {
        let add = |(count, sum), part: Self| (count + part.count, sum + part.count * part.mean);
        let (count, sum) = parts.clone().fold((0.0, 0.0), add);
        let mean = sum / count;
        let squares =
            parts.map(|part| part.squares + part.count * (part.mean - mean).powi(2)).sum();
        Self { count, mean, squares }
    }
}

impl Context {
    /// Takes a group norm's statistics over the input's stored values.
    pub fn group_norm(
        &mut self,
        input: &Input<'_>,
        groups: usize,
        epsilon: f32,
        [gain, shift]: [&[f32]; 2],
    ) -> Result<ChannelNorm> {
        /// Values whose statistics are taken together, in the second-level cache.
        const RUN_VALUES: usize = 32 << 10;
        let channels = input.channels;
        require(channels.is_multiple_of(groups), "the groups must divide the channels")?;
        require(
            gain.len() == channels && shift.len() == channels,
            "gain and shift need one value per channel",
        )?;
        let runs =
            Pieces::new(input.pixels_per_picture(), (RUN_VALUES / channels).clamp(64, 256), 1);
        let mut moments = vec![Moments::default(); input.pictures * runs.count() * groups];
        let shared = Shared::new(&mut moments);
        let isa = self.isa;
        self.team.share(
            Work::new(input.pictures * runs.count()),
            3 * channels,
            &|units, scratch| {
                for unit in units {
                    let run = runs.get(unit % runs.count());
                    let first = unit / runs.count() * input.pixels_per_picture() + run.start;
                    // SAFETY: each unit is given out once.
                    let moments = unsafe { shared.part(unit * groups..(unit + 1) * groups) };
                    dispatch!(isa, |s| run_moments(
                        s,
                        input,
                        first..first + run.len(),
                        scratch,
                        moments
                    ));
                }
            },
        )?;

        let mut norm =
            ChannelNorm { channels, factors: vec![], mean: vec![], scale: vec![], shift: vec![] };
        for picture in moments.chunks(runs.count() * groups) {
            for group in 0..groups {
                let Moments { count, mean, squares } =
                    Moments::merge(picture[group..].iter().step_by(groups).copied());
                let deviation = (squares / count + f64::from(epsilon)).sqrt();
                for channel in group * (channels / groups)..(group + 1) * (channels / groups) {
                    let (scale, rounding) =
                        (f64::from(gain[channel]) / deviation, mean - f64::from(mean as f32));
                    norm.mean.push(mean as f32);
                    norm.scale.push(scale as f32);
                    norm.shift.push((f64::from(shift[channel]) - rounding * scale) as f32);
                }
            }
        }
        Ok(norm)
    }

    /// Takes the statistics of an RMS norm over each pixel's stored channels.
    pub fn pixel_norm(
        &mut self,
        input: &Input<'_>,
        epsilon: f32,
        gain: &[f32],
    ) -> Result<ChannelNorm> {
        let (isa, channels) = (self.isa, input.channels);
        require(gain.len() == channels, "the gain needs one value per channel")?;
        let mut factors = vec![0.0; input.pixels()];
        self.for_rows(&mut factors, 1, |first, factors| {
            dispatch!(isa, |s| pixel_factors(s, input, first, epsilon, factors));
        })?;
        let (scale, zeros) = (gain.repeat(input.pictures), vec![0.0; input.pictures * channels]);
        Ok(ChannelNorm { channels, factors, mean: zeros.clone(), scale, shift: zeros })
    }

    /// Stores the input as kernels read it: joined, and through its norm.
    pub fn store(&mut self, input: &Input<'_>, output: &mut [f32]) -> Result<()> {
        fn store<S: Simd>(s: S, input: &Input<'_>, first: usize, rows: &mut [f32]) {
            vectorized!(
                s,
                for (pixel, row) in (first..).zip(rows.chunks_exact_mut(input.channels)) {
                    input.read(s, pixel / input.pixels_per_picture(), pixel, 0, row);
                }
            );
        }
        require(
            output.len() == input.pixels() * input.channels,
            "the output has the wrong length",
        )?;
        let isa = self.isa;
        self.for_rows(output, input.channels, |first, rows| {
            dispatch!(isa, |s| store(s, input, first, rows))
        })
    }

    /// Normalises each row, which is as long as the gain and the shift.
    pub fn layer_norm(
        &mut self,
        input: &[f32],
        epsilon: f32,
        [gain, shift]: [&[f32]; 2],
        output: &mut [f32],
    ) -> Result<()> {
        require(input.len() == output.len(), "input and output must be equally long")?;
        require(gain.len() == shift.len(), "gain and shift must be equally long")?;
        let (isa, width) = (self.isa, gain.len());
        self.for_rows(output, width, |first, rows| {
            dispatch!(isa, |s| layer_norm_rows(
                s,
                &input[first * width..],
                epsilon,
                [gain, shift],
                rows
            ));
        })
    }

    /// Divides each row, which is as long as the gain, by its root mean square, and applies the gain.
    pub fn rms_norm(
        &mut self,
        input: &[f32],
        epsilon: f32,
        gain: &[f32],
        output: &mut [f32],
    ) -> Result<()> {
        require(input.len() == output.len(), "input and output must be equally long")?;
        let (isa, width) = (self.isa, gain.len());
        self.for_rows(output, width, |first, rows| {
            dispatch!(isa, |s| rms_norm_rows(s, &input[first * width..], epsilon, gain, rows));
        })
    }

    /// Softmax of each row of `width` values.
    pub fn softmax(&mut self, input: &[f32], width: usize, output: &mut [f32]) -> Result<()> {
        require(input.len() == output.len(), "input and output must be equally long")?;
        let exp = Exp.kernel(self.isa);
        self.for_rows(output, width, |first, rows| {
            for (row, logits) in
                rows.chunks_exact_mut(width).zip(input[first * width..].chunks(width))
            {
                let largest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                row.iter_mut().zip(logits).for_each(|(value, logit)| *value = logit - largest);
                // A built-in kernel's declaration is valid, which is all that can fail.
                _ = elementwise::apply(&exp, row);
                let total = sum_of(row, |power| power);
                row.iter_mut().for_each(|power| *power /= total);
            }
        })
    }
}

/// The moments of each group over some pixels. The loops are plain enough for the compiler.
fn run_moments<S: Simd>(
    s: S,
    input: &Input<'_>,
    pixels: Range<usize>,
    scratch: &mut [f32],
    groups: &mut [Moments],
) {
    vectorized!(s, {
        scratch.fill(0.0);
        let (pivots, scratch) = scratch.split_at_mut(input.channels);
        let (offsets, squares) = scratch.split_at_mut(input.channels);
        for (values, channels) in &input.parts {
            let width = channels.len();
            let rows = values[pixels.start * width..pixels.end * width].chunks_exact(width);
            // Measured from the first pixel, a large mean costs the sums no precision.
            let pivots = &mut pivots[channels.clone()];
            pivots.copy_from_slice(&values[pixels.start * width..][..width]);
            let (offsets, squares) =
                (&mut offsets[channels.clone()], &mut squares[channels.clone()]);
            for row in rows.clone() {
                for ((offset, x), pivot) in offsets.iter_mut().zip(row).zip(&*pivots) {
                    *offset += x - pivot;
                }
            }
            offsets.iter_mut().for_each(|offset| *offset /= pixels.len() as f32);
            for row in rows {
                for (((square, x), pivot), offset) in
                    squares.iter_mut().zip(row).zip(&*pivots).zip(&*offsets)
                {
                    *square += (x - pivot - offset).powi(2);
                }
            }
        }
        let channel = |channel: usize| Moments {
            count: pixels.len() as f64,
            mean: f64::from(pivots[channel]) + f64::from(offsets[channel]),
            squares: squares[channel].into(),
        };
        let width = input.channels / groups.len();
        for (index, group) in groups.iter_mut().enumerate() {
            *group = Moments::merge((index * width..(index + 1) * width).map(channel));
        }
    });
}

/// One over the root mean square of each pixel from `first` on.
fn pixel_factors<S: Simd>(
    s: S,
    input: &Input<'_>,
    first: usize,
    epsilon: f32,
    factors: &mut [f32],
) {
    vectorized!(
        s,
        for (pixel, factor) in (first..).zip(factors) {
            let mut squares = 0.0;
            for (values, channels) in &input.parts {
                squares += sum_of(&values[pixel * channels.len()..][..channels.len()], |x| x * x);
            }
            *factor = (squares / input.channels as f32 + epsilon).sqrt().recip();
        }
    );
}

fn layer_norm_rows<S: Simd>(
    s: S,
    input: &[f32],
    epsilon: f32,
    [gain, shift]: [&[f32]; 2],
    output: &mut [f32],
) {
    let width = gain.len();
    vectorized!(
        s,
        for (target, row) in output.chunks_exact_mut(width).zip(input.chunks_exact(width)) {
            // The mean in two parts, so that a large one costs no precision.
            let rough = sum_of(row, |x| x) / width as f32;
            let rest = sum_of(row, |x| x - rough) / width as f32;
            let variance = sum_of(row, |x| (x - rough - rest).powi(2)) / width as f32;
            let scale = (variance + epsilon).sqrt().recip();
            for (((target, x), gain), shift) in target.iter_mut().zip(row).zip(gain).zip(shift) {
                *target = (x - rough - rest) * scale * gain + shift;
            }
        }
    );
}

fn rms_norm_rows<S: Simd>(s: S, input: &[f32], epsilon: f32, gain: &[f32], output: &mut [f32]) {
    let width = gain.len();
    vectorized!(
        s,
        for (target, row) in output.chunks_exact_mut(width).zip(input.chunks_exact(width)) {
            let scale = (sum_of(row, |x| x * x) / width as f32 + epsilon).sqrt().recip();
            for ((target, x), gain) in target.iter_mut().zip(row).zip(gain) {
                *target = x * scale * gain;
            }
        }
    );
}

/// Sums in many lanes, which the compiler turns into vectors.
#[inline(always)]
fn sum_of(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let (blocks, rest) = values.as_chunks::<32>();
    let mut sums = [0.0; 32];
    for block in blocks {
        for (sum, &value) in sums.iter_mut().zip(block) {
            *sum += term(value);
        }
    }
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    rest.iter().fold(sums[0], |sum, &value| sum + term(value))
}
