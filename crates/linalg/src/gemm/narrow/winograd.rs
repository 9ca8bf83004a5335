//! 3×3 convolution in 8 bits by Winograd's F(2×2). Larger tiles would magnify the rounding too much.
//!
//! The 16 points take the place of a direct convolution's taps, each with sums of its own. In a
//! round the threads first transform and round the input of some tiles, straight into the rows that
//! a [`Sweep`] reads. Then each task multiplies a block of tiles by a panel, and transforms the sums back.

use std::ops::Range;

use super::layout::{Layout, POINTS, SWEEP_WORDS, Segment};
use super::quantise::{quantise, rotate};
use super::sweep::{STRIDE, Sweep, sweeps};
use crate::buffer::Shared;
use crate::context::{Pieces, Work};
use crate::layer::Sink;
use crate::simd::{Dot, MAX_LANES, Narrow, Simd, dispatch_narrow, vectorized};
use crate::tile::{SHORT_ROWS, TALLEST_TILE};
use crate::window::Window;
use crate::{Context, Result};

/// Words of transformed input in a round, which stay in the last-level cache.
const ROUND_WORDS: usize = 1 << 20;

/// Tiles that are multiplied together. Their sums stay in the second-level cache.
const BLOCK_TILES: usize = 132;

/// Tiles down and across a patch, which share the work on the pixels that they overlap in.
const PATCH_TILES: usize = 8;

/// Added to strides that would be powers of two, whose lines would compete for one cache set.
const SKEW: usize = MAX_LANES;

/// The point along either axis that is zero for repeated pixels.
const MINUS_ONE: usize = 2;

/// The sink must suit the window, which has no stride or dilation, and be packed for `narrow`.
pub(crate) fn run(
    context: &mut Context,
    narrow: Narrow,
    window: &Window<'_>,
    sink: &Sink<'_>,
) -> Result<()> {
    let layout = Layout::new(sink.weights.shape, narrow, true);
    let mut segments = layout.segments();
    segments.retain(|segment| !is_skipped(window, segment.tap));
    let grid = window.output.map(|length| length.div_ceil(2));
    let winograd = Winograd { window, sink, layout, sweeps: sweeps(&segments), grid };
    dispatch_narrow!(narrow, |d| winograd.run(d, context))
}

#[inline(always)]
fn is_skipped(window: &Window<'_>, point: usize) -> bool {
    (point / POINTS == MINUS_ONE || point % POINTS == MINUS_ONE) && window.repeats()
}

struct Winograd<'a> {
    window: &'a Window<'a>,
    sink: &'a Sink<'a>,
    layout: Layout,
    sweeps: Vec<&'a [Segment]>,
    /// Tiles down and across a picture.
    grid: [usize; 2],
}

struct Round<'a> {
    /// Numbered through all pictures.
    tiles: Range<usize>,
    /// The transformed input: for each sweep a plane, with a row for each tile.
    planes: Shared<'a>,
    plane: usize,
}

impl Round<'_> {
    #[inline(always)]
    fn row(&self, sweep: usize, tile: usize) -> usize {
        sweep * self.plane + (tile - self.tiles.start) * STRIDE
    }
}

impl Winograd<'_> {
    fn run<D: Dot>(&self, d: D, context: &mut Context) -> Result<()> {
        let (Context { team, shared, .. }, layout, across) = (context, &self.layout, self.grid[1]);
        let most = (ROUND_WORDS / (self.sweeps.len() * STRIDE)).max(BLOCK_TILES);
        let rounds =
            Pieces::new(self.window.input.pictures * self.grid[0] * across, most, TALLEST_TILE);
        let plane = (rounds.size + SHORT_ROWS) * STRIDE;
        shared.reserve(self.sweeps.len() * plane)?;
        for tiles in (0..rounds.count()).map(|round| rounds.get(round)) {
            let (top, bottom) = (tiles.start / across, tiles.end.div_ceil(across));
            let [rows, columns] =
                [bottom - top, across].map(|length| Pieces::new(length, PATCH_TILES, 1));
            let (runs, blocks) =
                (layout.runs.count(), Pieces::new(tiles.len(), BLOCK_TILES, TALLEST_TILE));
            let round = Round { tiles, planes: Shared::new(shared), plane };

            let stage = POINTS * (2 * columns.size + 2 + POINTS) * (layout.runs.size + SKEW);
            team.share(
                Work::new(rows.count() * columns.count() * runs),
                stage,
                &|units, stage| {
                    for (patch, run) in units.map(|unit| (unit / runs, unit % runs)) {
                        let rows = rows.get(patch / columns.count());
                        let patch = [
                            top + rows.start..top + rows.end,
                            columns.get(patch % columns.count()),
                        ];
                        // SAFETY: each run of each patch is given out once.
                        vectorized!(d, unsafe {
                            self.transform_patch(d, &round, patch, run, stage)
                        });
                    }
                },
            )?;

            let panels = layout.panels();
            let sums = POINTS * POINTS * ((blocks.size + SHORT_ROWS) * 2 * D::Simd::LANES + SKEW);
            team.share(Work::grid(blocks.count(), panels), sums, &|units, sums| {
                let (block, first) = (blocks.get(units.start / panels), round.tiles.start);
                for panel in units.map(|unit| unit % panels) {
                    // SAFETY: the input is transformed, and each panel of each block is given out once.
                    unsafe {
                        self.multiply(
                            d,
                            &round,
                            first + block.start..first + block.end,
                            panel,
                            sums,
                        )
                    };
                }
            })?;
        }
        Ok(())
    }

    /// Transforms one run of channels, for those of the patch's tiles that are in the round.
    ///
    /// # Safety
    /// No other thread may have this run of these tiles.
    #[inline(always)]
    unsafe fn transform_patch<D: Dot>(
        &self,
        d: D,
        round: &Round<'_>,
        [rows, columns]: [Range<usize>; 2],
        run: usize,
        scratch: &mut [f32],
    ) {
        let (s, channels) = (d.simd(), self.layout.runs.get(run));
        let stride = channels.len() + SKEW;
        let (points, stage) = scratch.split_at_mut(POINTS * POINTS * stride);
        // The stage is a ring of four rows of pixels, so a row of tiles adds only two.
        let (line, mut staged) = ((2 * columns.len() + 2) * stride, None);
        for row in rows {
            let first = row * self.grid[1];
            let tiles = (first + columns.start).max(round.tiles.start)
                ..(first + columns.end).min(round.tiles.end);
            if tiles.is_empty() {
                continue;
            }
            let (picture, top) = (row / self.grid[0], row % self.grid[0] * 2);
            let kept = if staged.replace(row + 1) == Some(row) && top > 0 { 2 } else { 0 };
            for y in top + kept..top + POINTS {
                let pixels = stage[y % POINTS * line..][..line].chunks_exact_mut(stride);
                for (x, target) in (2 * columns.start..).zip(pixels) {
                    self.stage(d, [picture, y, x], channels.clone(), target);
                }
            }
            for tile in tiles {
                let left = 2 * (tile - first - columns.start) * stride;
                let sources =
                    [0, 1, 2, 3].map(|y| stage[(top + y) % POINTS * line + left..].as_ptr());
                for channel in (0..channels.len()).step_by(D::Simd::LANES) {
                    // SAFETY: a run is whole vectors, in each staged pixel and at each point.
                    unsafe { transform_input(s, sources, points.as_mut_ptr(), channel, stride) };
                }
                for (sweep, segments) in self.sweeps.iter().enumerate() {
                    let (row, mut start) = (round.row(sweep, tile), 0);
                    for (number, segment) in segments.iter().enumerate() {
                        let words = row + start..row + start + segment.words.len();
                        start += words.len();
                        if segment.run == run {
                            let values = &points[segment.tap * stride..][..channels.len()];
                            // SAFETY: the caller vouches for this run's words and its scale.
                            unsafe {
                                let scale =
                                    quantise::<D, true>(d, values, round.planes.part(words));
                                *round.planes.at(row + SWEEP_WORDS + number) = scale;
                            }
                        }
                    }
                }
            }
        }
    }

    /// Reads a pixel of the padded picture. The rotation comes first, since each pixel is in four tiles.
    #[inline(always)]
    fn stage<D: Dot>(
        &self,
        d: D,
        [picture, y, x]: [usize; 3],
        channels: Range<usize>,
        target: &mut [f32],
    ) {
        let (input, target) = (self.window.input, &mut target[..channels.len()]);
        let Some(pixel) = self.window.source(picture, y, x) else { return target.fill(0.0) };
        let (real, padding) =
            target.split_at_mut(channels.end.min(input.channels) - channels.start);
        input.prefetch(pixel + input.width, channels.clone());
        input.read(d.simd(), picture, pixel, channels.start, real);
        padding.fill(0.0);
        rotate(d, target);
    }

    /// # Safety
    /// The round's input must be transformed, and no other thread may have this panel of these tiles.
    unsafe fn multiply<D: Dot>(
        &self,
        d: D,
        round: &Round<'_>,
        tiles: Range<usize>,
        panel: usize,
        sums: &mut [f32],
    ) {
        let (lanes, sums_stride) = (D::Simd::LANES, sums.len() / (POINTS * POINTS));
        let weights = |index: usize| {
            let (panel, sweep) = (panel + index / self.sweeps.len(), index % self.sweeps.len());
            let start = panel % self.layout.panels() * self.layout.panel_words();
            self.sink.weights.strips[start + self.sweeps[sweep][0].place * lanes..].as_ptr()
        };
        for (number, segments) in self.sweeps.iter().enumerate() {
            let sweep = Sweep {
                block: round.planes.at(round.row(number, tiles.start)),
                rows: tiles.len(),
                segments,
                weights: weights(number),
                sums: sums.as_mut_ptr(),
                sums_stride,
                target: None,
                next: weights(number + 1),
            };
            // SAFETY: planes and sums have spare rows for a tile that overhangs, whose results nothing reads.
            unsafe { sweep.run(d) };
        }
        let outputs = 2 * panel * lanes..self.sink.width.min(2 * (panel + 1) * lanes);
        // SAFETY: the caller vouches for exclusive use.
        vectorized!(d, unsafe { self.transform_output(d.simd(), tiles, outputs, sums) });
    }

    /// # Safety
    /// `sums` must be those of these tiles and outputs, which no other thread may have.
    #[inline(always)]
    unsafe fn transform_output<S: Simd>(
        &self,
        s: S,
        tiles: Range<usize>,
        outputs: Range<usize>,
        sums: &[f32],
    ) {
        const TILES_AHEAD: usize = 4;
        let ([height, width], stride) = (self.window.output, sums.len() / (POINTS * POINTS));
        for (index, tile) in tiles.enumerate() {
            let (row, left) = (tile / self.grid[1], tile % self.grid[1] * 2);
            let (picture, top) = (row / self.grid[0], row % self.grid[0] * 2);
            let (corner, columns) = ((picture * height + top) * width + left, 2.min(width - left));
            for (half, channel) in outputs.clone().step_by(S::LANES).enumerate() {
                let (cursor, count) = (self.sink.cursor(corner, channel), outputs.end - channel);
                let mut lines = [[s.splat(0.0); 2]; POINTS];
                // SAFETY: each point has two vectors for each tile, and stores stay within the picture.
                unsafe {
                    for (i, line) in lines.iter_mut().enumerate() {
                        let mut m = [s.splat(0.0); POINTS];
                        for (point, m) in (i * POINTS..).zip(&mut m) {
                            if !is_skipped(self.window, point) {
                                *m = s.load(
                                    sums.as_ptr()
                                        .add(point * stride + (2 * index + half) * S::LANES),
                                );
                            }
                        }
                        *line = output_line::<S>(m);
                    }
                    let (bias, [a, b, c, e]) = (self.sink.bias(s, picture, channel, count), lines);
                    for x in 0..2 {
                        for (y, pixel) in
                            output_line::<S>([a[x], b[x], c[x], e[x]]).into_iter().enumerate()
                        {
                            cursor.prefetch([y * width + x + 2 * TILES_AHEAD, 0]);
                            if x < columns && top + y < height {
                                cursor.store(s, [y * width + x, 0], count, pixel + bias);
                            }
                        }
                    }
                }
            }
            for start in (0..2.min(height - top)).map(|y| corner + y * width) {
                // SAFETY: these pixels are the tile's own.
                unsafe { self.sink.finish(start..start + columns, outputs.clone()) };
            }
        }
    }
}

/// # Safety
/// Each of the `rows` must have four pixels, and `points` sixteen, all `stride` apart and with a
/// vector at `channel`.
#[inline(always)]
unsafe fn transform_input<S: Simd>(
    s: S,
    rows: [*const f32; POINTS],
    points: *mut f32,
    channel: usize,
    stride: usize,
) {
    let mut lines = [[s.splat(0.0); POINTS]; POINTS];
    for (line, row) in lines.iter_mut().zip(rows) {
        for (x, pixel) in line.iter_mut().enumerate() {
            // SAFETY: the caller vouches for each pixel.
            *pixel = unsafe { s.load(row.add(x * stride + channel)) };
        }
        *line = input_line::<S>(*line);
    }
    let [a, b, c, e] = lines;
    for j in 0..POINTS {
        for (i, value) in input_line::<S>([a[j], b[j], c[j], e[j]]).into_iter().enumerate() {
            // SAFETY: the caller vouches for each point.
            unsafe { s.store(points.add((i * POINTS + j) * stride + channel), value) };
        }
    }
}

/// The points are 0, 1, −1 and ∞.
#[inline(always)]
fn input_line<S: Simd>(d: [S::F32; POINTS]) -> [S::F32; POINTS] {
    [d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]]
}

#[inline(always)]
fn output_line<S: Simd>(m: [S::F32; POINTS]) -> [S::F32; 2] {
    [m[0] + m[1] + m[2], m[1] - m[2] + m[3]]
}
