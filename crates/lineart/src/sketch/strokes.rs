//! Tells strokes from grain, and gives each its width and its weight.

use super::paper::Grain;
use super::plane::{Plane, median, sampling_step};

/// A darkness that is so many deviations of the grain, and at least so dark.
#[derive(Clone, Copy)]
struct Threshold(f32, f32);

impl Threshold {
    fn for_grain(self, deviation: f32) -> f32 {
        (self.0 * deviation).max(self.1)
    }
}

/// A stroke goes on while it is this dark.
const FAINT: Threshold = Threshold(3.0, 0.04);
/// A mark that is this dark somewhere is a stroke, however short.
const FIRM: Threshold = Threshold(8.0, 0.15);
/// A fainter mark must span this share of the longer side, and so many pixels.
const LEAST_SPAN: (f32, usize) = (0.008, 12);
/// How far the middle of a stroke is looked for from its edge, in pixels.
const REACH: usize = 3;
/// The shares of the middle's darkness at which the edge begins and ends.
const EDGE: [f32; 2] = [0.2, 0.7];

/// Turns darkness into the map.
pub(super) fn keep(picture: &mut Plane<&mut [f32]>, grain: &Grain<'_>) {
    let marks = marks(picture, grain);
    let peaks = Vec::from_iter(marks.iter().map(|&at| peak_near(picture, at)));
    let firm = median(peaks.iter().copied().step_by(sampling_step(peaks.len()))).unwrap_or(1.0);
    let level = |(&at, peak): (&usize, f32)| {
        let coverage = (picture.values[at] / peak - EDGE[0]) / (EDGE[1] - EDGE[0]);
        coverage.clamp(0.0, 1.0) * (0.5 + 0.5 * (peak / firm).min(1.0))
    };
    let levels = Vec::from_iter(marks.iter().zip(peaks).map(level));
    picture.values.fill(0.0);
    marks.into_iter().zip(levels).for_each(|(at, level)| picture.values[at] = level);
}

/// The pixels of every joined mark that is too dark or too long to be grain.
fn marks(darkness: &Plane<&mut [f32]>, grain: &Grain<'_>) -> Vec<usize> {
    let lowest = FAINT.for_grain(grain.least());
    let mut is_open = Vec::from_iter(darkness.values.iter().map(|&value| value > lowest));
    let exceeds =
        |at: usize, threshold: Threshold| darkness.values[at] > threshold.for_grain(grain.at(at));
    let span = ((darkness.longer_side() as f32 * LEAST_SPAN.0) as usize).max(LEAST_SPAN.1);
    let (mut kept, mut mark) = (Vec::new(), Vec::new());
    for start in 0..is_open.len() {
        if !is_open[start] {
            continue;
        }
        darkness
            .flood(start, &mut mark, |at| std::mem::take(&mut is_open[at]) && exceeds(at, FAINT));
        let [least, most] = darkness.bounds(&mark);
        let is_long = (0..2).any(|axis| most[axis] >= least[axis].saturating_add(span));
        if is_long || mark.iter().any(|&at| exceeds(at, FIRM)) {
            kept.extend_from_slice(&mark);
        }
    }
    kept
}

fn peak_near(darkness: &Plane<&mut [f32]>, at: usize) -> f32 {
    let (Plane { width, height, values }, own) = (darkness, darkness.values[at]);
    // No neighbour could put it on an edge, which spares a filled area the search.
    if own >= EDGE[1] {
        return own;
    }
    let near = |at: usize, length: usize| at.saturating_sub(REACH)..length.min(at + REACH + 1);
    let rows = near(at / width, *height).map(|y| &values[y * width..][near(at % width, *width)]);
    rows.flatten().fold(own, |peak, &value| if value > peak { value } else { peak })
}
