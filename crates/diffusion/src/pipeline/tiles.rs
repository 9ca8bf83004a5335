//! Overlapping tiles, whose results are blended (MultiDiffusion; Bar-Tal et al., 2023). A picture
//! that is not split is one tile. Axes are the rows and then the columns, and sizes are in latents.

use crate::Result;

pub(super) struct Tiles([Axis; 2]);

struct Axis {
    length: usize,
    tile: usize,
    overlap: usize,
    /// Where the picture wraps around, the last tiles go on at its start.
    starts: Vec<usize>,
}

impl Axis {
    /// Tiles start at multiples of `patch`, evenly spread.
    fn new(length: usize, [tile, overlap]: [usize; 2], patch: usize, wraps: bool) -> Self {
        let tile = tile.min(length);
        let [patches, own, shared] = [length, tile, overlap].map(|side| side / patch);
        let (span, ends) = if wraps { (patches, 0) } else { (patches - own, 1) };
        let starts = match tile == length {
            true => vec![0],
            false => {
                let strides = span.div_ceil(own - shared);
                (0..strides + ends).map(|i| i * span / strides * patch).collect()
            }
        };
        Self { length, tile, overlap, starts }
    }

    /// The positions that tile `i` covers, at `scale` to a latent.
    fn positions(&self, i: usize, scale: usize) -> impl Iterator<Item = usize> + use<> {
        let (start, length) = (self.starts[i] * scale, self.length * scale);
        (0..self.tile * scale).map(move |at| (start + at) % length)
    }

    /// The positions of tile `i`, each with its share. A tile fades towards its edges, where the
    /// networks saw the least, and the shares at each position add up to 1.
    fn shares(&self, i: usize, scale: usize) -> Vec<(usize, f32)> {
        let weight = |at: usize| at.min(self.tile * scale - 1 - at).min(self.overlap * scale) + 1;
        let mut totals = vec![0; self.length * scale];
        for (at, position) in
            (0..self.starts.len()).flat_map(|i| self.positions(i, scale).enumerate())
        {
            totals[position] += weight(at);
        }
        let share = |(at, position): (usize, usize)| {
            (position, weight(at) as f32 / totals[position] as f32)
        };
        self.positions(i, scale).enumerate().map(share).collect()
    }
}

impl Tiles {
    /// `tiling` is the side of a tile and their least overlap, which is a `patch` or more below that.
    pub(super) fn new(
        size: [usize; 2],
        tiling: Option<[usize; 2]>,
        patch: usize,
        wraps: [bool; 2],
    ) -> Self {
        Self([0, 1].map(|i| Axis::new(size[i], tiling.unwrap_or([size[i], 0]), patch, wraps[i])))
    }

    pub(super) fn count(&self) -> usize {
        self.0.iter().map(|axis| axis.starts.len()).product()
    }

    /// Of each tile.
    pub(super) fn size(&self) -> [usize; 2] {
        self.0.each_ref().map(|axis| axis.tile)
    }

    /// The tile's part of `values`, a picture with `scale` pixels to a latent and any channels.
    pub(super) fn cut<T: Copy>(&self, tile: usize, values: &[T], scale: usize) -> Vec<T> {
        let [rows, columns] = &self.0;
        let (across, width) = (columns.starts.len(), columns.length * scale);
        let channels = values.len() / (rows.length * scale * width);
        let mut part = Vec::with_capacity(rows.tile * columns.tile * scale * scale * channels);
        for y in rows.positions(tile / across, scale) {
            for x in columns.positions(tile % across, scale) {
                part.extend_from_slice(&values[(y * width + x) * channels..][..channels]);
            }
        }
        part
    }

    /// Adds the tile's share of its `part` to the whole picture's `sum`, which starts empty.
    pub(super) fn blend(&self, tile: usize, part: &[f32], scale: usize, sum: &mut Vec<f32>) {
        let [rows, columns] = &self.0;
        let (across, width) = (columns.starts.len(), columns.length * scale);
        let channels = part.len() / (rows.tile * columns.tile * scale * scale);
        sum.resize(rows.length * scale * width * channels, 0.0);
        let (columns, mut pixels) = (columns.shares(tile % across, scale), part.chunks(channels));
        for (y, row_share) in rows.shares(tile / across, scale) {
            for (&(x, column_share), pixel) in columns.iter().zip(&mut pixels) {
                let sums = sum[(y * width + x) * channels..].iter_mut().zip(pixel);
                sums.for_each(|(sum, value)| *sum += row_share * column_share * value);
            }
        }
    }

    /// Sends each tile of `values` through a network. `scales` are its input's and its output's.
    pub(super) fn map<T: Copy>(
        &self,
        values: &[T],
        [from, to]: [usize; 2],
        mut network: impl FnMut(&[T]) -> Result<Vec<f32>>,
    ) -> Result<Vec<f32>> {
        if self.count() == 1 {
            return network(values);
        }
        let mut sum = Vec::new();
        for tile in 0..self.count() {
            self.blend(tile, &network(&self.cut(tile, values, from))?, to, &mut sum);
        }
        Ok(sum)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn tiles_overlap_enough_and_their_shares_add_up(
            size in [1..20usize, 1..20usize],
            (tile, overlap) in (1..12usize).prop_flat_map(|tile| (Just(tile), 0..tile)),
            patch in 1..3usize,
            wraps: [bool; 2],
        ) {
            let size = size.map(|side| side * patch);
            let tiles = Tiles::new(size, Some([tile * patch, overlap * patch]), patch, wraps);
            for axis in &tiles.0 {
                let mut strides = axis.starts.windows(2).map(|pair| pair[1] - pair[0]);
                prop_assert!(strides.all(|stride| stride + axis.overlap <= axis.tile));
            }
            let values = Vec::from_iter((0..size[0] * size[1] * 4 * 3).map(|i| i as f32));
            let found = tiles.map(&values, [2, 2], |part| Ok(part.to_vec())).unwrap();
            prop_assert_eq!(found.len(), values.len());
            prop_assert!(found.iter().zip(&values).all(|(a, b)| (a - b).abs() <= 1e-5 * b));
        }
    }
}
