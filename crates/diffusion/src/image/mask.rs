//! Which pixels are repainted.

use super::fit::Frame;
use super::{InputPicture, luma, over_white};
use crate::Result;

/// The share of a mask's opaque pixels that are all but black or white, if its colours are the mask.
const DRAWN_SHARE: f64 = 0.9;

/// For each pixel, how much of the new picture shows. It is 0 outside the mask and only there.
pub(crate) struct Mask {
    width: usize,
    weights: Vec<f32>,
}

impl Mask {
    /// The white of `picture`, grown by `grow` pixels, then faded over the `feather` pixels inside
    /// its edge. `distances` measures the way to the nearest set pixel.
    pub(crate) fn new(
        picture: &InputPicture,
        frame: Frame,
        [grow, feather]: [f32; 2],
        distances: impl Fn(&[bool]) -> Result<Vec<f32>>,
    ) -> Result<Self> {
        let levels = match is_alpha_mask(picture) {
            true => frame.fit(picture, |[.., alpha]| [1.0 - alpha]),
            false => frame.fit(picture, |pixel| [luma(over_white(pixel))]),
        };
        let mut inside: Vec<bool> = levels.iter().map(|&[level]| level >= 0.5).collect();
        if grow > 0.0 && inside.contains(&true) {
            inside = distances(&inside)?.iter().map(|&distance| distance <= grow).collect();
        }
        let outside: Vec<bool> = inside.iter().map(|inside| !inside).collect();
        let weights = if feather > 0.0 && outside.contains(&true) {
            distances(&outside)?.iter().map(|depth| (depth / (feather + 1.0)).min(1.0)).collect()
        } else {
            inside.into_iter().map(f32::from).collect()
        };
        Ok(Self { width: frame.size[0], weights })
    }

    pub(crate) fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// Whether the top left pixel of each block of `side`² is repainted.
    pub(crate) fn blocks(&self, side: usize) -> Vec<bool> {
        let rows = self.weights.chunks(self.width).step_by(side);
        rows.flat_map(|row| row.iter().step_by(side).map(|&weight| weight > 0.0)).collect()
    }
}

/// Whether the mask is in the alpha channel. It is if a part is transparent and the rest is not a
/// black and white drawing: the rest has one colour, or is a photo with a hole erased in it.
fn is_alpha_mask(picture: &InputPicture) -> bool {
    if !picture.pixels.color().has_alpha() {
        return false;
    }
    let [mut clear, mut black, mut white, mut other] = [0.0; 4];
    for [red, green, blue, alpha] in picture.spans().flatten() {
        *match luma([red, green, blue]) {
            _ if alpha < 0.5 => &mut clear,
            ..0.1 => &mut black,
            0.9.. => &mut white,
            _ => &mut other,
        } += 1.0;
    }
    let is_drawn =
        black > 0.0 && white > 0.0 && other <= (1.0 - DRAWN_SHARE) * (black + white + other);
    clear > 0.0 && !is_drawn
}
