//! A round of tiles, its tasks, and the layout of their buffers.

use std::marker::PhantomData;
use std::ops::Range;

use super::transform::{MINUS_ONE, Transform};
use crate::buffer::Shared;
use crate::context::Pieces;
use crate::layer::Sink;
use crate::simd::Simd;
use crate::tile::LINE;
use crate::window::Window;

/// Output channels in a task.
const TASK_CHANNELS: usize = 32;

/// Tiles in a task, over which the cost of transforming its weights is spread.
pub(super) const TASK_TILES: usize = 132;

/// Added to strides that would be powers of two, whose lines would compete for one cache set.
pub(super) const SKEW: usize = LINE / size_of::<f32>();

pub(super) struct Round<'a, T> {
    pub window: &'a Window<'a>,
    pub sink: &'a Sink<'a>,
    /// Tiles down and across a picture.
    pub grid: [usize; 2],
    pub channels: Pieces,
    /// Numbered through all pictures.
    pub tiles: Range<usize>,
    /// The length of a plane: one block of channels of every tile, at one point.
    pub plane: usize,
    /// From the planes of one block of channels to those of the next.
    pub block_stride: usize,
    /// The planes, by block of channels and then by point.
    pub transformed: Shared<'a>,
    pub transform: PhantomData<T>,
}

pub(super) struct Task {
    /// Numbered from the round's first.
    pub tiles: Range<usize>,
    pub outputs: Range<usize>,
    /// The outputs of a full task: whole panels.
    pub width: usize,
}

impl<T: Transform> Round<'_, T> {
    /// Cuts the tiles and the output channels, more finely where threads would otherwise idle.
    pub(super) fn tasks<S: Simd>(&self, threads: usize) -> (Pieces, Pieces) {
        let (mut tiles, mut outputs, panel) = (TASK_TILES, TASK_CHANNELS, 2 * S::LANES);
        loop {
            let cut = (
                Pieces::new(self.tiles.len(), tiles, S::TILE_ROWS),
                Pieces::new(self.sink.width, outputs, panel),
            );
            match cut.0.count() * cut.1.count() {
                tasks if threads == 1 || tasks >= 3 * threads => return cut,
                _ if outputs > panel => outputs /= 2,
                _ if tiles > 24 => tiles /= 2,
                _ => return cut,
            }
        }
    }

    /// A tile's picture, and the output position of its top left pixel.
    #[inline(always)]
    pub(super) fn locate(&self, tile: usize) -> [usize; 3] {
        let (row, column) = (tile / self.grid[1], tile % self.grid[1]);
        [row / self.grid[0], row % self.grid[0] * T::SIZE, column * T::SIZE]
    }

    /// The point along either axis whose products are all zero, if there is one.
    #[inline(always)]
    pub(super) fn skipped(&self) -> Option<usize> {
        self.window.repeats().then_some(MINUS_ONE)
    }

    /// Whether each block of channels takes the place of the one before, in a thread's own cache.
    #[inline(always)]
    pub(super) fn holds_one_block(&self) -> bool {
        self.block_stride == 0
    }

    /// The points along either axis that are not skipped.
    #[inline(always)]
    pub(super) fn points(&self) -> impl Iterator<Item = usize> + use<T> {
        let skipped = self.skipped();
        (0..T::POINTS).filter(move |&point| Some(point) != skipped)
    }

    /// The transformed channels of a tile, numbered from the round's first.
    #[inline(always)]
    pub(super) fn transformed_at(&self, block: usize, point: usize, tile: usize) -> *mut f32 {
        self.transformed
            .at(block * self.block_stride + point * self.plane + tile * self.channels.size)
    }

    /// A task's sums go by tile, point and output channel. This is from one tile to the next.
    #[inline(always)]
    pub(super) fn sums_stride(width: usize) -> usize {
        T::POINTS * T::POINTS * width + SKEW
    }

    /// Transformed weights go by point, panel and input channel. This is from one point to the next.
    #[inline(always)]
    pub(super) fn filter_stride(channels: usize, width: usize) -> usize {
        channels * width + SKEW
    }
}
