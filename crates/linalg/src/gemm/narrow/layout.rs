//! How the depth of a narrow GEMM is divided, for weights and inputs alike.

use std::ops::Range;

use crate::WeightShape;
use crate::context::Pieces;
use crate::error::product;
use crate::simd::Narrow;

/// The channels that are rotated together. Every run is padded to a multiple of it.
pub(super) const GROUP: usize = 64;

/// The words of depth in one sweep. AVX-512's panel then takes 32 KiB of the first-level cache.
pub(super) const SWEEP_WORDS: usize = 256;

/// The vectors before an 8-bit segment of a panel: two that its sums start from, and two of scales.
pub(super) const HEADER_VECTORS: usize = 4;

/// The points along a side of a tile of Winograd's F(2×2).
pub(super) const POINTS: usize = 4;

/// A run of channels that share a scale, under one tap or at one of Winograd's points.
pub(super) struct Segment {
    pub tap: usize,
    pub run: usize,
    /// Which sums it adds to. Taps share theirs, and each point has its own.
    pub sums: usize,
    /// Whether no earlier segment adds to them.
    pub is_first: bool,
    /// Among a pixel's words.
    pub words: Range<usize>,
    /// Where it starts in a panel, in vectors.
    pub place: usize,
}

pub(crate) struct Layout {
    pub(super) shape: WeightShape,
    pub(super) is_winograd: bool,
    lanes: usize,
    per_word: usize,
    /// Of padded channels.
    pub(super) runs: Pieces,
}

impl Layout {
    pub(crate) fn new(shape: WeightShape, narrow: Narrow, is_winograd: bool) -> Self {
        let [lanes, per_word] = narrow.sizes();
        let padded = shape.inputs.max(1).div_ceil(GROUP).saturating_mul(GROUP);
        let runs = Pieces::new(padded, SWEEP_WORDS * per_word, GROUP);
        Self { shape, is_winograd, lanes, per_word, runs }
    }

    /// The kernel's taps, or the points that stand for them.
    pub(super) fn taps(&self) -> usize {
        if self.is_winograd { POINTS * POINTS } else { self.shape.taps() }
    }

    pub(super) fn header_vectors(&self) -> usize {
        if self.per_word == 4 { HEADER_VECTORS } else { 0 }
    }

    /// Of one pixel, or of one tap of a weight's row.
    pub(super) fn words(&self) -> usize {
        self.shape.inputs.div_ceil(GROUP) * (GROUP / self.per_word)
    }

    pub(super) fn run_words(&self, run: usize) -> Range<usize> {
        let channels = self.runs.get(run);
        channels.start / self.per_word..channels.end / self.per_word
    }

    /// In the order of a panel.
    pub(super) fn segments(&self) -> Vec<Segment> {
        let mut end = 0;
        let segment = |index: usize| {
            let (tap, run) = (index / self.runs.count(), index % self.runs.count());
            let (words, place) = (self.run_words(run), end);
            end += self.header_vectors() + 2 * words.len();
            let sums = if self.is_winograd { tap } else { 0 };
            Segment { tap, run, sums, is_first: run == 0 && sums == tap, words, place }
        };
        (0..self.taps() * self.runs.count()).map(segment).collect()
    }

    /// Each has two vectors of outputs: neighbours, or a GEGLU's values and their gates.
    pub(super) fn panels(&self) -> usize {
        self.shape.group_outputs().div_ceil(self.panel_outputs())
    }

    /// How many of a group's outputs a panel has.
    pub(super) fn panel_outputs(&self) -> usize {
        if self.shape.groups == 2 { self.lanes } else { 2 * self.lanes }
    }

    pub(super) fn panel_words(&self) -> usize {
        let tap = (self.words().saturating_mul(2))
            .saturating_add(self.header_vectors() * self.runs.count());
        product(&[self.taps(), tap, self.lanes])
    }

    pub(crate) fn bytes(&self) -> usize {
        product(&[self.panels(), self.panel_words(), size_of::<f32>()])
    }
}
