//! Cuts a picture into tiles of one size that overlap by twice a network's reach.

use std::ops::Range;

/// The tiles along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tiles {
    pub length: usize,
    reach: usize,
    /// Of each tile, with its margins.
    pub side: usize,
    pub count: usize,
}

/// What is computed, and the part of it that is as if there were no tiles.
pub(super) struct Tile {
    pub read: Range<usize>,
    pub kept: Range<usize>,
}

impl Tiles {
    /// The fewest tiles of at most `most`, made as small as they can be. `None` if such a tile would be
    /// all margin.
    pub(super) fn new(length: usize, reach: usize, most: usize) -> Option<Self> {
        if length <= most {
            return Some(Self { length, reach, side: length, count: 1 });
        }
        let stride = most.checked_sub(2 * reach).filter(|&stride| stride > 0)?;
        let inner = length - 2 * reach;
        let count = inner.div_ceil(stride);
        Some(Self { length, reach, side: inner.div_ceil(count) + 2 * reach, count })
    }

    /// The picture's edge needs no margin. The last tile is moved back to end there.
    pub(super) fn iter(self) -> impl Iterator<Item = Tile> {
        let border = move |index: usize| match index {
            0 => 0,
            _ if index == self.count => self.length,
            _ => self.reach + index * (self.side - 2 * self.reach),
        };
        (0..self.count).map(move |index| {
            let start = border(index).saturating_sub(self.reach).min(self.length - self.side);
            Tile { read: start..start + self.side, kept: border(index)..border(index + 1) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_every_pixel_once_with_all_that_it_depends_on() {
        for (length, reach, most) in (0..100 * 6 * 40).map(|i| (1 + i % 100, i / 100 % 6, i / 600))
        {
            let Some(tiles) = Tiles::new(length, reach, most) else {
                assert!(most <= 2 * reach);
                continue;
            };
            let mut covered = 0;
            for Tile { read, kept } in tiles.iter() {
                assert!(read.len() <= most && read.end <= length);
                assert!(kept.start == covered && !kept.is_empty());
                assert!(read.start <= kept.start.saturating_sub(reach));
                assert!(read.end >= length.min(kept.end + reach));
                covered = kept.end;
            }
            assert_eq!(covered, length);
        }
    }
}
