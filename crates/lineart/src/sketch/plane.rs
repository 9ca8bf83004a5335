//! One value for each pixel, and the filters that work on that.

use std::ops::{Deref, DerefMut};

/// Row by row from the top.
#[derive(Clone)]
pub(super) struct Plane<V = Vec<f32>> {
    pub width: usize,
    pub height: usize,
    pub values: V,
}

impl<V: Deref<Target = [f32]>> Plane<V> {
    pub(super) fn longer_side(&self) -> usize {
        self.width.max(self.height)
    }

    /// Of the same size, with a function of each position.
    pub(super) fn map(&self, value_at: impl FnMut(usize) -> f32) -> Plane {
        let values = (0..self.values.len()).map(value_at).collect();
        Plane { width: self.width, height: self.height, values }
    }

    /// The positions that share a side or a corner with `at`, and itself.
    pub(super) fn around(&self, at: usize) -> impl Iterator<Item = usize> + use<V> {
        let (width, [x, y]) = (self.width, [at % self.width, at / self.width]);
        let columns = x.saturating_sub(1)..width.min(x + 2);
        let rows = y.saturating_sub(1)..self.height.min(y + 2);
        rows.flat_map(move |y| columns.clone().map(move |x| y * width + x))
    }

    pub(super) fn is_on_border(&self, at: usize) -> bool {
        let [x, y] = [at % self.width, at / self.width];
        x == 0 || y == 0 || x + 1 == self.width || y + 1 == self.height
    }

    /// Fills `region` with `start` and all that is joined to it, as far as `take` accepts positions.
    /// It must accept each only once.
    pub(super) fn flood(
        &self,
        start: usize,
        region: &mut Vec<usize>,
        mut take: impl FnMut(usize) -> bool,
    ) {
        region.clear();
        region.extend(take(start).then_some(start));
        let mut next = 0;
        while let Some(&at) = region.get(next) {
            self.around(at).filter(|&at| take(at)).for_each(|at| region.push(at));
            next += 1;
        }
    }

    /// The joined regions of the positions that `belong`.
    pub(super) fn regions(&self, belong: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let mut is_open = Vec::from_iter((0..self.values.len()).map(belong));
        let region = |start| {
            let mut region = Vec::new();
            self.flood(start, &mut region, |at| std::mem::take(&mut is_open[at]));
            (!region.is_empty()).then_some(region)
        };
        (0..self.values.len()).filter_map(region).collect()
    }

    /// The least and the greatest column and row of some positions.
    pub(super) fn bounds(&self, region: &[usize]) -> [[usize; 2]; 2] {
        let positions = region.iter().map(|at| [at % self.width, at / self.width]);
        positions.fold([[usize::MAX; 2], [0; 2]], |[least, most], at| {
            [[0, 1].map(|i| least[i].min(at[i])), [0, 1].map(|i| most[i].max(at[i]))]
        })
    }
}

impl<V: DerefMut<Target = [f32]>> Plane<V> {
    /// The binomial filter of three taps along each axis, with edges repeated.
    pub(super) fn smooth(&mut self) {
        let width = self.width;
        let (mut above, mut column) = (self.values[..width].to_vec(), vec![0.0; width + 2]);
        for y in 0..self.height {
            let (row, rest) = self.values[y * width..].split_at_mut(width);
            let rows = above.iter().zip(&*row).zip(rest.get(..width).unwrap_or(row));
            for (sum, ((above, own), below)) in column[1..].iter_mut().zip(rows) {
                *sum = above + 2.0 * own + below;
            }
            (column[0], column[width + 1]) = (column[1], column[width]);
            above.copy_from_slice(row);
            let sums = column.iter().zip(&column[1..]).zip(&column[2..]);
            for (value, ((left, own), right)) in row.iter_mut().zip(sums) {
                *value = (left + 2.0 * own + right) * (1.0 / 16.0);
            }
        }
    }
}

impl Plane {
    pub(super) fn dilated(&self, radius: usize) -> Self {
        self.folded(radius, |a, b| if a > b { a } else { b })
    }

    pub(super) fn eroded(&self, radius: usize) -> Self {
        self.folded(radius, |a, b| if a < b { a } else { b })
    }

    /// The mean of each square.
    pub(super) fn blurred(&self, radius: usize) -> Self {
        let (sums, area) = (self.folded(radius, |a, b| a + b), (2 * radius + 1).pow(2) as f32);
        self.map(|at| sums.values[at] / area)
    }

    /// Without the dark things that are narrower than a square of this radius. Steps stay where they
    /// are, and so does a dark strip along the border, which may be the edge of something large.
    pub(super) fn closed(&self, radius: usize) -> Self {
        let framed = self.window(
            [-(radius as isize); 2],
            [self.width, self.height].map(|side| side + 2 * radius),
        );
        framed
            .dilated(radius)
            .eroded(radius)
            .window([radius as isize; 2], [self.width, self.height])
    }

    /// A rectangle from this corner on, with edges repeated.
    fn window(&self, [left, top]: [isize; 2], [width, height]: [usize; 2]) -> Self {
        let mut values = Vec::with_capacity(width * height);
        for y in 0..height {
            let row =
                &self.values[y.saturating_add_signed(top).min(self.height - 1) * self.width..];
            values
                .extend((0..width).map(|x| row[x.saturating_add_signed(left).min(self.width - 1)]));
        }
        Self { width, height, values }
    }

    /// Combines the values of the square around each position, with edges repeated.
    fn folded(&self, radius: usize, combine: impl Fn(f32, f32) -> f32) -> Self {
        let (width, side) = (self.width, 2 * radius + 1);
        let framed =
            self.window([-(radius as isize); 2], [width + side - 1, self.height + side - 1]);
        let along = |source: &[f32], length: usize, step: usize| {
            let mut result = source[..length].to_vec();
            for offset in 1..side {
                let pairs = result.iter_mut().zip(&source[offset * step..]);
                pairs.for_each(|(value, &other)| *value = combine(*value, other));
            }
            result
        };
        let row = |y| {
            along(&along(&framed.values[y * framed.width..], framed.width, framed.width), width, 1)
        };
        Self { values: Vec::from_iter((0..self.height).map(row)).concat(), ..*self }
    }
}

/// A step through so many values that gives enough for statistics. It is odd, so as not to follow a
/// JPEG's blocks.
pub(super) fn sampling_step(count: usize) -> usize {
    (count / 100_000) | 1
}

/// The value that this share of them lies below.
pub(super) fn quantile(values: impl Iterator<Item = f32>, share: f64) -> Option<f32> {
    let mut values = Vec::from_iter(values);
    let rank = (values.len().checked_sub(1)? as f64 * share) as usize;
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}

pub(super) fn median(values: impl Iterator<Item = f32>) -> Option<f32> {
    quantile(values, 0.5)
}

/// The deviation of normal values about `centre`, from those below it. Strokes lie above.
pub(super) fn deviation_below(centre: f32, values: impl Iterator<Item = f32>) -> Option<f32> {
    /// The median distance of a standard normal value from 0.
    const QUARTILE: f32 = 0.6745;
    Some(median(values.map(|value| centre - value).filter(|&below| below >= 0.0))? / QUARTILE)
}
