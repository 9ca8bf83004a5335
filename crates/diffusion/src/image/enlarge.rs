//! A picture as an upscaler reads it, and what its result keeps of it.

use std::collections::VecDeque;

use super::lanczos;
use crate::{InputPicture, Picture, Result};

impl InputPicture {
    /// Rows of red, green and blue from 0 to 1, extended to `[width, height]` by reflection.
    pub(crate) fn padded_rows(&self, [width, height]: [usize; 2]) -> Vec<Vec<f32>> {
        let [columns, rows] = self.size();
        let mut pixels = Vec::from_iter(self.spans().flatten());
        bleed(&mut pixels, columns);
        // A side that is too short to reflect repeats its last pixel.
        let reflected = |at: usize, length: usize| at.min((2 * length - 2).saturating_sub(at));
        let row = |y| {
            let row = &pixels[reflected(y, rows) * columns..];
            let colours = (0..width).map(|x| row[reflected(x, columns)]);
            Vec::from_iter(colours.map(|[rgb @ .., _]| rgb)).into_flattened()
        };
        (0..height).map(row).collect()
    }
}

impl Picture {
    /// `source` at `scale` times its size, given the new colours. It prints as large as before.
    pub(crate) fn enlarged_from(source: &InputPicture, scale: usize, rgb: Vec<u8>) -> Result<Self> {
        let size = source.size().map(|side| side * scale);
        let alpha = |[.., alpha]: [f32; 4]| [(alpha * 255.0).round() as u8];
        let has_alpha = source.has_alpha();
        let alpha = has_alpha.then(|| lanczos::scale(source, [size; 2], alpha).into_flattened());
        let dpi = source.dpi().map(|dpi| dpi.map(|dots| dots * scale as f64));
        let enlarged = Self { alpha, ..Self::from_rgb(size[0], size[1], rgb)? };
        Ok(enlarged.with_dpi(dpi).with_colour_profile(source.colour_profile()))
    }
}

/// Gives each clear pixel the colour of the nearest one that shows. What a file hides there would
/// otherwise become a fringe.
fn bleed(pixels: &mut [[f32; 4]], width: usize) {
    let mut is_open = Vec::from_iter(pixels.iter().map(|pixel| pixel[3] == 0.0));
    if !is_open.contains(&true) {
        return;
    }
    let mut reached = VecDeque::from_iter((0..pixels.len()).filter(|&at| !is_open[at]));
    if reached.is_empty() {
        pixels.fill([1.0, 1.0, 1.0, 0.0]);
    }
    while let Some(at) = reached.pop_front() {
        let neighbours = [
            (at % width > 0).then(|| at - 1),
            (at % width + 1 < width).then_some(at + 1),
            at.checked_sub(width),
            Some(at + width).filter(|&below| below < pixels.len()),
        ];
        for next in neighbours.into_iter().flatten() {
            if std::mem::take(&mut is_open[next]) {
                pixels[next] = pixels[at];
                reached.push_back(next);
            }
        }
    }
}
