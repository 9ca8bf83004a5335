//! Blocked GEMM, which is also the direct convolution.
//!
//! A task takes a block of output pixels and a run of panels, each two vectors of output channels
//! wide. For each block of input channels it gathers the pixels' taps into the second-level cache,
//! widens one panel at a time into the first, and sweeps register tiles down the pixels.

pub(crate) mod narrow;
mod panel;
mod strassen;
mod sweep;

use std::ops::Range;

use panel::{BLOCK_VALUES, PANEL_DEPTH, PIXELS_AHEAD, Panel, TASK_CHANNELS, finish};
use strassen::Strassen;
use sweep::{Partial, Sweep, Target};

use crate::context::{Pieces, Work};
use crate::layer::Sink;
use crate::simd::{Simd, dispatch, vectorized};
use crate::tile::{LINE, SHORT_ROWS};
use crate::weights::for_encoding;
use crate::window::Window;
use crate::{Context, Result};

pub(crate) struct Gemm<'a> {
    window: &'a Window<'a>,
    panels: Vec<Panel<'a>>,
    pixels: Pieces,
    /// A group's input channels.
    channels: Pieces,
    group_channels: usize,
    taps: usize,
    /// From one gathered pixel to the next.
    stride: usize,
}

impl<'a> Gemm<'a> {
    /// The sinks must suit the window and the groups.
    pub(crate) fn run(
        context: &mut Context,
        window: &'a Window<'a>,
        sinks: &'a [Sink<'a>],
        groups: usize,
    ) -> Result<()> {
        dispatch!(context.isa, |s| Self::run_on(s, context, window, sinks, groups))
    }

    fn run_on<S: Simd>(
        s: S,
        context: &mut Context,
        window: &'a Window<'a>,
        sinks: &'a [Sink<'a>],
        groups: usize,
    ) -> Result<()> {
        let panels = sinks.iter().flat_map(|sink| {
            let strips = 0..sink.weights.shape.group_outputs().div_ceil(S::LANES);
            strips.step_by(if sink.geglu { 1 } else { 2 }).map(move |strip| Panel { sink, strip })
        });
        let panels: Vec<_> = panels.collect();
        if let Some(strassen) = Strassen::new::<S>(window, &panels, context.team.size())
            && groups == 1
        {
            return strassen.run(s, context);
        }
        let (taps, group_channels) =
            (window.kernel[0] * window.kernel[1], window.input.channels / groups);
        let most = PANEL_DEPTH / taps;
        let multiple = if most >= S::LANES && group_channels > most { S::LANES } else { 1 };
        let channels = Pieces::new(group_channels, most / multiple * multiple, multiple);
        let stride = (channels.size * taps).next_multiple_of(LINE / 4);
        let pixels = window.input.pictures * window.pixels_per_picture();
        let pixels = Pieces::new(pixels, (BLOCK_VALUES / stride).min(384), S::TILE_ROWS);
        let gemm = Self { window, panels, pixels, channels, group_channels, taps, stride };

        let most_panels = TASK_CHANNELS / (2 * S::LANES);
        let work =
            Work::grid(groups * pixels.count(), gemm.panels.len()).at_least(2).at_most(most_panels);
        let rows = pixels.size + SHORT_ROWS;
        let partial_sums = if channels.count() > 1 { rows * TASK_CHANNELS } else { 0 };
        let scratch = (rows + 2 * S::LANES) * stride + partial_sums;
        context.team.share(work, scratch, &|units, scratch| gemm.task(s, units, scratch))
    }

    fn task<S: Simd>(&self, s: S, units: Range<usize>, scratch: &mut [f32]) {
        let (row, first_panel) = (units.start / self.panels.len(), units.start % self.panels.len());
        let (group, pixels) =
            (row / self.pixels.count(), self.pixels.get(row % self.pixels.count()));
        let panels = &self.panels[first_panel..][..units.len()];
        let rows = pixels.len() + SHORT_ROWS;
        let (weights, scratch) = scratch.split_at_mut(2 * S::LANES * self.stride);
        let (block, partial_sums) = scratch.split_at_mut(rows * self.stride);
        block[pixels.len() * self.stride..].fill(0.0);
        for piece in 0..self.channels.count() {
            let channels = self.channels.get(piece);
            let first = group * self.group_channels + channels.start;
            vectorized!(s, self.gather(s, pixels.clone(), first, channels.len(), block));
            for (index, &panel) in panels.iter().enumerate() {
                vectorized!(s, self.widen(s, panel, group, channels.clone(), weights));
                let next = match panels.get(index + 1) {
                    Some(next) => next.strips(group, channels.start),
                    None => panels[0].strips(group, channels.end),
                };
                let depth = channels.len() * self.taps;
                let sums = partial_sums.as_mut_ptr().wrapping_add(index * rows * 2 * S::LANES);
                let sweep = Sweep {
                    block: block.as_ptr(),
                    stride: self.stride,
                    rows: pixels.len(),
                    depth,
                    weights: weights.as_ptr(),
                    sums: Partial { start: sums, fresh: piece == 0 },
                    also: None,
                    target: (piece + 1 == self.channels.count()).then(|| Target {
                        panel,
                        pixels: pixels.clone(),
                        step: 1,
                        pixels_per_picture: self.window.pixels_per_picture(),
                        outputs: panel.outputs::<S>(group),
                    }),
                    next: (&next, depth * S::LANES * panel.sink.weights.encoding.bytes()),
                };
                // SAFETY: `run_on` sized the scratch for these pointers, the block and the panel
                // were just filled, and this task alone has these pixels and panels.
                unsafe { sweep.run(s) };
            }
        }
        // SAFETY: this task alone has these pixels and panels.
        unsafe { finish::<S>(panels, group, pixels) };
    }

    /// Gives each pixel a row of `block`: `count` channels from `first` on, for each tap in turn.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        s: S,
        pixels: Range<usize>,
        first: usize,
        count: usize,
        block: &mut [f32],
    ) {
        let Window { input, conv, kernel, output } = self.window;
        let (pointwise, per_picture) =
            (self.window.is_pointwise(), self.window.pixels_per_picture());
        for (pixel, row) in pixels.zip(block.chunks_exact_mut(self.stride)) {
            let (picture, position) = (pixel / per_picture, pixel % per_picture);
            if pointwise {
                input.prefetch(pixel + PIXELS_AHEAD, first..first + count);
                input.read(s, picture, pixel, first, &mut row[..count]);
                continue;
            }
            let (top, left) =
                (position / output[1] * conv.stride[0], position % output[1] * conv.stride[1]);
            for (i, targets) in
                row[..self.taps * count].chunks_exact_mut(kernel[1] * count).enumerate()
            {
                for (j, target) in targets.chunks_exact_mut(count).enumerate() {
                    match self.window.source(
                        picture,
                        top + i * conv.dilation[0],
                        left + j * conv.dilation[1],
                    ) {
                        Some(source) => input.read(s, picture, source, first, target),
                        None => target.fill(0.0),
                    }
                }
            }
        }
    }

    /// Writes a panel as `f32`, in the order of a gathered row.
    #[inline(always)]
    fn widen<S: Simd>(
        &self,
        s: S,
        panel: Panel<'_>,
        group: usize,
        channels: Range<usize>,
        target: &mut [f32],
    ) {
        let (strips, taps, count) =
            (panel.strips(group, channels.start), self.taps, channels.len());
        let target = target[..taps * count * 2 * S::LANES].as_mut_ptr();
        for_encoding!(panel.sink.weights.encoding, |encoding| {
            for tap in 0..taps {
                for channel in 0..count {
                    for (half, &strip) in strips.iter().enumerate() {
                        // SAFETY: each strip has every tap of every channel, and `target` was
                        // just cut to as many pairs of vectors.
                        unsafe {
                            let vector = encoding.load(s, strip, channel * taps + tap);
                            s.store(
                                target.add(((tap * count + channel) * 2 + half) * S::LANES),
                                vector,
                            );
                        }
                    }
                }
            }
        });
    }
}
