//! F(6×6) for a large picture with few output channels, as in an upscaler.
//!
//! There the GEMM is short, and sending a round's transformed input through the last-level cache
//! takes longer than multiplying it. So the weights are transformed once, and a thread takes a few
//! tiles from their pixels to their result, a block of channels at a time, within its own cache.

use std::marker::PhantomData;
use std::ops::Range;

use super::round::{Round, SKEW, Task};
use super::transform::{F6, Transform};
use crate::buffer::Shared;
use crate::context::{Pieces, Work};
use crate::layer::Sink;
use crate::simd::{MAX_LANES, Simd, prefetch, vectorized};
use crate::tile::{LINE, SHORT_ROWS};
use crate::window::Window;
use crate::{Context, Result};

/// Input channels in one pass of the GEMM.
const BLOCK_CHANNELS: usize = 32;
/// Tiles in a task.
const TILES: usize = 24;
/// With more, the transformed weights outgrow the caches.
const MOST_OUTPUTS: usize = 64;
const MOST_INPUTS: usize = 256;
/// In one picture, so that the choice does not depend on the batch.
const FEWEST_TILES: usize = 100;

const POINTS: usize = F6::POINTS * F6::POINTS;

pub(super) fn suits(window: &Window<'_>, sink: &Sink<'_>) -> bool {
    let tiles: usize = window.output.iter().map(|length| length.div_ceil(F6::SIZE)).product();
    sink.width <= MOST_OUTPUTS && window.input.channels <= MOST_INPUTS && tiles >= FEWEST_TILES
}

pub(super) fn run<S: Simd>(
    s: S,
    context: &mut Context,
    window: &Window<'_>,
    sink: &Sink<'_>,
) -> Result<()> {
    let Context { team, shared, .. } = context;
    let grid = window.output.map(|length| length.div_ceil(F6::SIZE));
    let channels = Pieces::new(window.input.channels, BLOCK_CHANNELS, MAX_LANES);
    let tiles = Pieces::new(window.input.pictures * grid[0] * grid[1], TILES, TILES);
    let width = sink.width.next_multiple_of(2 * S::LANES);
    let plane = (tiles.size + SHORT_ROWS) * channels.size + SKEW;
    let task = |count| Task { tiles: 0..count, outputs: 0..sink.width, width };
    // With no `block_stride`, each block of channels takes the place of the one before.
    let empty = || Round::<F6> {
        window,
        sink,
        grid,
        channels,
        tiles: 0..0,
        plane,
        block_stride: 0,
        transformed: Shared::new(&mut []),
        transform: PhantomData,
    };

    // By block of channels, and then by point.
    let point_length = Round::<F6>::filter_stride(channels.size, width);
    let row_length = F6::POINTS * point_length;
    shared.reserve(channels.count() * POINTS * point_length)?;
    let filters = Shared::new(shared);
    team.share(Work::new(channels.count() * F6::POINTS), 0, &|rows, _| {
        for row in rows {
            // SAFETY: each row of points is given out once, and `shared` has room for all.
            let target = unsafe { filters.part(row * row_length..(row + 1) * row_length) };
            let (block, i) = (channels.get(row / F6::POINTS), row % F6::POINTS);
            vectorized!(s, empty().transform_filters(s, &task(0), block, i, target));
        }
    })?;

    let sums_length = (tiles.size + SHORT_ROWS) * Round::<F6>::sums_stride(width);
    let scratch = POINTS * plane + sums_length + empty().stage_length();
    team.share(Work::new(tiles.count()), scratch, &|units, scratch| {
        let (planes, rest) = scratch.split_at_mut(POINTS * plane);
        let (sums, stage) = rest.split_at_mut(sums_length);
        for unit in units {
            let round =
                Round { tiles: tiles.get(unit), transformed: Shared::new(planes), ..empty() };
            let (task, strips) = (task(round.tiles.len()), round.strips());
            for block in 0..channels.count() {
                let is_last = block + 1 == channels.count();
                let mut ahead = match is_last {
                    false => Fetcher::new(&round, round.tiles.clone(), block + 1),
                    true => Fetcher::new(&round, tiles.get(unit + 1), 0),
                };
                // SAFETY: the planes and the sums are this thread's, and were sized for a task. The
                // filters are wholly written.
                unsafe {
                    for strip in &strips {
                        vectorized!(s, round.transform_block(s, strip.clone(), block, stage));
                    }
                    for [i, j] in round.points().flat_map(|i| round.points().map(move |j| [i, j])) {
                        ahead.fetch_some();
                        let filters =
                            filters.at((block * POINTS + i * F6::POINTS + j) * point_length);
                        round.multiply_at(s, &task, block, [i, j], filters, sums);
                    }
                }
            }
            // SAFETY: each unit is given out once, so this thread alone has these tiles.
            vectorized!(s, unsafe { round.transform_output(s, &task, sums) });
        }
    })
}

/// Fetches the pixels of the next block, a few between each two GEMMs, so that memory and arithmetic
/// work side by side.
struct Fetcher {
    /// Each tile's first value, if it is read in place.
    corners: [*const f32; TILES],
    strides: [usize; 2],
    channels: usize,
    /// Rows of tiles, counted through all tiles.
    left: Range<usize>,
}

impl Fetcher {
    fn new(round: &Round<'_, F6>, tiles: Range<usize>, block: usize) -> Self {
        let (mut corners, mut strides, mut count) = ([std::ptr::null(); TILES], [0; 2], 0);
        for found in tiles.filter_map(|tile| round.in_place(tile, block)) {
            (corners[count], strides) = found;
            count += 1;
        }
        let channels = round.channels.get(block).len();
        Self { corners, strides, channels, left: 0..count * F6::POINTS }
    }

    #[inline(always)]
    fn fetch_some(&mut self) {
        for row in self.left.by_ref().take((TILES * F6::POINTS).div_ceil(POINTS)) {
            let start =
                self.corners[row / F6::POINTS].wrapping_add(row % F6::POINTS * self.strides[0]);
            // The first two columns are the last of the tile before.
            for x in 2..F6::POINTS {
                for channel in (0..self.channels).step_by(LINE / size_of::<f32>()) {
                    prefetch(start.wrapping_add(x * self.strides[1] + channel));
                }
            }
        }
    }
}
