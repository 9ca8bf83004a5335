//! A box of pixels. Sizes and positions are `[x, y]`.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rect {
    pub start: [usize; 2],
    /// Just past its last column and its last row.
    pub end: [usize; 2],
}

impl Rect {
    pub(super) fn of_size(size: [usize; 2]) -> Self {
        Self { start: [0; 2], end: size }
    }

    /// From the start and the end along each axis.
    pub(super) fn along(range: impl Fn(usize) -> [usize; 2]) -> Self {
        let [[left, right], [top, bottom]] = [0, 1].map(range);
        Self { start: [left, top], end: [right, bottom] }
    }

    pub(crate) fn size(self) -> [usize; 2] {
        [0, 1].map(|i| self.end[i] - self.start[i])
    }

    /// The smallest that holds both.
    pub(super) fn joined(self, other: Self) -> Self {
        Self::along(|i| [self.start[i].min(other.start[i]), self.end[i].max(other.end[i])])
    }

    /// On each side, as far as a picture of this `size` goes.
    pub(super) fn grown(self, by: usize, size: [usize; 2]) -> Self {
        Self::along(|i| [self.start[i].saturating_sub(by), size[i].min(self.end[i] + by)])
    }

    pub(super) fn moved(self, by: [usize; 2]) -> Self {
        Self::along(|i| [self.start[i] + by[i], self.end[i] + by[i]])
    }

    pub(super) fn relative_to(self, origin: [usize; 2]) -> Self {
        Self::along(|i| [self.start[i] - origin[i], self.end[i] - origin[i]])
    }

    /// The pixels of `other` that are nearest to its own: what both hold, or else a part of an edge.
    pub(super) fn nearest_in(self, other: Self) -> Self {
        let nearest = |at: usize, i: usize| at.clamp(other.start[i], other.end[i] - 1);
        Self::along(|i| [nearest(self.start[i], i), nearest(self.end[i] - 1, i) + 1])
    }
}
