//! GEMM and direct convolution in bf16 or 8 bits.
//!
//! A round takes a run of output pixels. The threads first turn the input pixels that it reads into
//! words, once each. Then it goes as the `f32` GEMM does, but its panels need no widening.

mod layout;
mod pack;
mod quantise;
mod sweep;
#[cfg(test)]
mod tests;
pub(crate) mod winograd;

use std::ops::Range;

use layout::{Layout, SWEEP_WORDS, Segment};
pub use pack::Rounding;
pub(crate) use quantise::SMALLEST;
use quantise::{quantise, rotate};
use sweep::{STRIDE, Sweep, sweeps};

use super::panel::{BLOCK_VALUES, PIXELS_AHEAD, Panel, finish};
use super::sweep::Target;
use crate::buffer::Shared;
use crate::context::{LIGHT_TASK, Pieces, Work};
use crate::layer::Sink;
use crate::simd::{Dot, Narrow, Simd, dispatch_narrow, vectorized};
use crate::tile::{SHORT_ROWS, TALLEST_TILE};
use crate::window::Window;
use crate::{Context, Result};

/// Words of input in a round, which stay in the last-level cache.
const ROUND_WORDS: usize = 2 << 20;

/// Output channels in a task. Its partial sums share the second-level cache with its block.
const TASK_CHANNELS: usize = 384;

/// The sinks must suit the window, and be packed for `narrow`.
pub(crate) fn run(
    context: &mut Context,
    narrow: Narrow,
    window: &Window<'_>,
    sinks: &[Sink<'_>],
) -> Result<()> {
    let layouts = sinks.iter().map(|sink| Layout::new(sink.weights.shape, narrow, false));
    let layouts = Vec::from_iter(layouts);
    let panels = sinks.iter().zip(&layouts).flat_map(|(sink, layout)| {
        (0..layout.panels()).map(move |number| {
            let strip = if sink.geglu { number } else { 2 * number };
            (Panel { sink, strip }, number * layout.panel_words())
        })
    });
    let (panels, starts) = panels.unzip();
    let (layout, segments) = (&layouts[0], layouts[0].segments());
    let sweeps = sweeps(&segments);
    let pixel_length = layout.words() + layout.runs.count().next_multiple_of(16);
    let gemm = Gemm { window, layout, panels, starts, sweeps, pixel_length };
    dispatch_narrow!(narrow, |d| gemm.run(d, context))
}

struct Gemm<'a> {
    window: &'a Window<'a>,
    layout: &'a Layout,
    panels: Vec<Panel<'a>>,
    /// Of each panel, among its weights.
    starts: Vec<usize>,
    sweeps: Vec<&'a [Segment]>,
    /// An input pixel has its words, and then the scale of each run.
    pixel_length: usize,
}

/// A round's input.
#[derive(Clone, Copy)]
struct Quantised<'a> {
    first_pixel: usize,
    pixels: &'a [f32],
}

impl Gemm<'_> {
    fn run<D: Dot>(&self, d: D, context: &mut Context) -> Result<()> {
        let Self { window, pixel_length, .. } = *self;
        let (Context { team, shared, .. }, stride) = (context, window.conv.stride);
        let block_rows = BLOCK_VALUES / STRIDE;
        let most = (ROUND_WORDS / pixel_length / stride[0] / stride[1]).max(2 * block_rows);
        let all = window.input.pictures * window.pixels_per_picture();
        let rounds = Pieces::new(all, most, TALLEST_TILE);
        for outputs in (0..rounds.count()).map(|round| rounds.get(round)) {
            let sources = window.sources(outputs.clone());
            shared.reserve(sources.len() * pixel_length)?;
            let pixels = &mut shared[..sources.len() * pixel_length];
            let work =
                Work::new(sources.len()).at_least(LIGHT_TASK.div_ceil(window.input.channels));
            let target = Shared::new(pixels);
            team.share(work, self.layout.runs.size, &|own, values| {
                // SAFETY: each range of pixels is given out once.
                let target =
                    unsafe { target.part(own.start * pixel_length..own.end * pixel_length) };
                vectorized!(d, self.quantise(d, sources.start + own.start, values, target));
            })?;

            let input = Quantised { first_pixel: sources.start, pixels };
            let blocks = Pieces::new(outputs.len(), block_rows, TALLEST_TILE);
            let (panels, most_panels) = (self.panels.len(), TASK_CHANNELS / (2 * D::Simd::LANES));
            let work = Work::grid(blocks.count(), panels).at_least(2).at_most(most_panels);
            let scratch = (blocks.size + SHORT_ROWS) * (STRIDE + TASK_CHANNELS);
            team.share(work, scratch, &|units, scratch| {
                let (block, first) = (blocks.get(units.start / panels), units.start % panels);
                let pixels = outputs.start + block.start..outputs.start + block.end;
                self.task(d, input, pixels, first..first + units.len(), scratch);
            })?;
        }
        Ok(())
    }

    /// Fills `target` with the input's pixels from `first` on.
    #[inline(always)]
    fn quantise<D: Dot>(&self, d: D, first: usize, values: &mut [f32], target: &mut [f32]) {
        let (input, layout) = (self.window.input, self.layout);
        for (pixel, target) in (first..).zip(target.chunks_exact_mut(self.pixel_length)) {
            let (words, scales) = target.split_at_mut(layout.words());
            for (run, scale) in scales[..layout.runs.count()].iter_mut().enumerate() {
                let (channels, picture) =
                    (layout.runs.get(run), pixel / input.pixels_per_picture());
                let real = channels.end.min(input.channels) - channels.start;
                input.read(d.simd(), picture, pixel, channels.start, &mut values[..real]);
                let values = &mut values[..channels.len()];
                values[real..].fill(0.0);
                rotate(d, values);
                *scale = quantise::<D, true>(d, values, &mut words[layout.run_words(run)]);
            }
        }
    }

    fn task<D: Dot>(
        &self,
        d: D,
        input: Quantised<'_>,
        pixels: Range<usize>,
        panels: Range<usize>,
        scratch: &mut [f32],
    ) {
        let (lanes, rows) = (D::Simd::LANES, pixels.len() + SHORT_ROWS);
        let (block, partial_sums) = scratch.split_at_mut(rows * STRIDE);
        block[pixels.len() * STRIDE..].fill(0.0);
        let weights = |panel: usize, sweep: usize| {
            let place = self.sweeps[sweep.min(self.sweeps.len() - 1)][0].place;
            self.panels[panel].sink.weights.strips[self.starts[panel] + place * lanes..].as_ptr()
        };
        for (number, segments) in self.sweeps.iter().enumerate() {
            vectorized!(d, self.gather(d, input, pixels.clone(), segments, block));
            for (index, own) in panels.clone().enumerate() {
                let sums = partial_sums.as_mut_ptr().wrapping_add(index * rows * 2 * lanes);
                let sweep = Sweep {
                    block: block.as_ptr(),
                    rows: pixels.len(),
                    segments,
                    weights: weights(own, number),
                    sums,
                    sums_stride: 0,
                    target: (number + 1 == self.sweeps.len()).then(|| Target {
                        panel: self.panels[own],
                        pixels: pixels.clone(),
                        step: 1,
                        pixels_per_picture: self.window.pixels_per_picture(),
                        outputs: self.panels[own].outputs::<D::Simd>(0),
                    }),
                    next: match own + 1 < panels.end {
                        true => weights(own + 1, number),
                        false => weights(panels.start, number + 1),
                    },
                };
                // SAFETY: `run` sized the scratch for these pointers, the block was just filled,
                // and this task alone has these pixels and panels.
                unsafe { sweep.run(d) };
            }
        }
        // SAFETY: this task alone has these pixels and panels.
        unsafe { finish::<D::Simd>(&self.panels[panels], 0, pixels) };
    }

    /// Gives each pixel a row of `block`. Padding has a scale of 0, whatever its words stand for.
    #[inline(always)]
    fn gather<D: Dot>(
        &self,
        d: D,
        input: Quantised<'_>,
        pixels: Range<usize>,
        segments: &[Segment],
        block: &mut [f32],
    ) {
        let (mut start, length) = (0, self.pixel_length);
        for (number, Segment { tap, run, words, .. }) in segments.iter().enumerate() {
            let sources = self.window.sources_of_tap(pixels.clone(), *tap);
            for (source, row) in sources.zip(block.as_chunks_mut::<STRIDE>().0) {
                let target = &mut row[start..start + words.len()];
                let Some(source) = source else {
                    target.fill(0.0);
                    row[SWEEP_WORDS + number] = 0.0;
                    continue;
                };
                let source = &input.pixels[(source - input.first_pixel) * length..][..length];
                copy_vectors(d.simd(), &source[words.clone()], target, PIXELS_AHEAD * length);
                row[SWEEP_WORDS + number] = source[self.layout.words() + run];
            }
            start += words.len();
        }
    }
}

/// Copies whole vectors, and starts fetching those that lie so many values `ahead`.
#[inline(always)]
fn copy_vectors<S: Simd>(s: S, source: &[f32], target: &mut [f32], ahead: usize) {
    for (from, to) in source.chunks_exact(S::LANES).zip(target.chunks_exact_mut(S::LANES)) {
        crate::simd::prefetch(from.as_ptr().wrapping_add(ahead));
        // SAFETY: each chunk is one vector.
        unsafe { s.store(to.as_mut_ptr(), s.load(from.as_ptr())) };
    }
}
