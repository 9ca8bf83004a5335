//! The strokes of a scan or a photo of a drawing.
//!
//! A coarse map of the paper's brightness is divided out, which removes tint and shadows. What
//! lies outside the sheet is dropped. The rest is a stroke where it stands out
//! from the paper's own grain, which is measured.

mod paper;
mod plane;
mod sheet;
mod strokes;

use crate::{Maps, Pictures, Result, Sample};
use paper::Paper;
use plane::{Plane, median, quantile, sampling_step};

/// The picture is smoothed once for each so many pixels of its longer side.
const PIXELS_PER_SMOOTHING: usize = 1400;
const MOST_SMOOTHINGS: usize = 4;

/// Finds the strokes in a scan or a phone photo of a drawing, free of paper, shadows and the desk.
///
/// It measures the light and the grain in each picture, and so has no settings. Strokes must be darker
/// or more colourful than their paper. It runs on the calling thread.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Sketch {}

impl Sketch {
    /// The only one.
    pub fn new() -> Self {
        Self::default()
    }

    /// 0 on paper and 1 on a firm stroke or a filled area. A faint stroke has at least a half along
    /// its middle, and edges are soft.
    pub fn strokes(&self, pictures: &Pictures<'_, impl Sample>) -> Result<Maps> {
        let shape @ [count, height, width] = pictures.shape();
        let mut maps = vec![0.0; count * height * width];
        for (picture, values) in pictures.each().zip(maps.chunks_mut(height * width)) {
            let [r, g, b] = white_balance(&picture.sampled(sampling_step(values.len()))?);
            picture
                .convert(values, |[red, green, blue]| lightness([r * red, g * green, b * blue]))?;
            trace(&mut Plane { width, height, values });
        }
        Maps::from_vec(shape, maps)
    }
}

/// The gains that make the paper grey. Without them, a blue pencil hardly shows in warm light.
fn white_balance(colours: &[[f32; 3]]) -> [f32; 3] {
    let paper = [0, 1, 2].map(|i| quantile(colours.iter().map(|rgb| rgb[i]), 0.8).unwrap_or(1.0));
    let brightest = paper.into_iter().fold(f32::EPSILON, f32::max);
    paper.map(|level| brightest / level.max(brightest / 2.0))
}

/// A yellow pencil is nearly as bright as paper, so the darkest channel counts for half.
fn lightness([red, green, blue]: [f32; 3]) -> f32 {
    let least = |a: f32, b: f32| if a < b { a } else { b };
    (red + green + blue) * (1.0 / 6.0) + 0.5 * least(least(red, green), blue)
}

/// Turns lightness into the map.
fn trace(picture: &mut Plane<&mut [f32]>) {
    let is_clean = is_clean(picture);
    if !is_clean {
        let smoothings = picture.longer_side().div_ceil(PIXELS_PER_SMOOTHING);
        (0..smoothings.min(MOST_SMOOTHINGS)).for_each(|_| picture.smooth());
    }
    let paper = Paper::of(picture, is_clean);
    let grain = paper.darken(picture);
    strokes::keep(picture, &grain);
}

/// Whether most pixels equal their neighbours, as in digital art, which has no grain and no desk.
fn is_clean(picture: &Plane<&mut [f32]>) -> bool {
    /// Far enough for a JPEG's blocks to differ.
    const APART: usize = 9;
    let pairs = picture.values.iter().zip(picture.values.iter().skip(APART));
    let steps = pairs.step_by(sampling_step(picture.values.len())).map(|(a, b)| (a - b).abs());
    median(steps).is_none_or(|step| step < 0.001)
}
