//! Which pixels are repainted, and how strongly.

use super::fit::Frame;
use super::rect::Rect;
use super::{InputPicture, luma};
use crate::Result;

/// How a picture is read as a mask.
#[derive(Clone, Copy, Default)]
pub(crate) struct MaskStyle {
    pub inverts: bool,
    /// For a soft mask, the darkest of the 255 greys that is repainted. Any other is cut at half.
    pub faintest: Option<u8>,
    /// In pixels.
    pub grow: f32,
    pub feather: f32,
}

impl MaskStyle {
    /// From a pixel to its level, where 1 is repainted. [`InputPicture::mask_from_alpha`] has dealt
    /// with any transparency.
    pub(super) fn reader(self) -> impl Fn([f32; 4]) -> [f32; 1] + use<> {
        move |[rgb @ .., _]| [if self.inverts { 1.0 - luma(rgb) } else { luma(rgb) }]
    }

    fn share(self, level: f32) -> u8 {
        match (self.faintest, (level * 255.0).round() as u8) {
            (None, _) if level >= 0.5 => u8::MAX,
            (Some(faintest), grey) if grey >= faintest => grey,
            _ => 0,
        }
    }

    /// The box around what `picture` repaints before it is grown, if it repaints anything.
    pub(super) fn bounds(self, picture: &InputPicture) -> Option<Rect> {
        let (read, width) = (self.reader(), picture.width());
        let is_set = |&pixel: &[f32; 4]| self.share(read(pixel)[0]) > 0;
        let bytes = picture.pixels.as_bytes();
        let (mut bounds, mut above, mut columns) = (None::<Rect>, &bytes[..0], None);
        for (y, row) in bytes.chunks(bytes.len() / picture.height()).enumerate() {
            // Most rows of a large mask are blank, and comparing them is much quicker than reading them.
            if row != above {
                let pixels = picture.span(y * width..(y + 1) * width);
                columns = pixels.iter().position(is_set).zip(pixels.iter().rposition(is_set));
            }
            above = row;
            if let Some((first, last)) = columns {
                let own = Rect { start: [first, y], end: [last + 1, y + 1] };
                bounds = Some(bounds.map_or(own, |bounds| bounds.joined(own)));
            }
        }
        bounds
    }
}

pub(crate) struct Mask {
    width: usize,
    /// For each pixel, its share of the strength, in 255ths.
    shares: Vec<u8>,
    weights: Vec<f32>,
}

impl Mask {
    /// The white of `picture`, grown, and then faded inside its edge. `distances` measures the way
    /// to the nearest set pixel.
    pub(crate) fn new(
        picture: &InputPicture,
        frame: Frame,
        style: MaskStyle,
        distances: impl Fn(&[bool]) -> Result<Vec<f32>>,
    ) -> Result<Self> {
        let levels = frame.fit(picture, style.reader());
        Self::of_levels(levels.as_flattened(), frame.size[0], style, distances)
    }

    pub(super) fn of_levels(
        levels: &[f32],
        width: usize,
        style: MaskStyle,
        distances: impl Fn(&[bool]) -> Result<Vec<f32>>,
    ) -> Result<Self> {
        let MaskStyle { grow, feather, .. } = style;
        let mut shares = Vec::from_iter(levels.iter().map(|&level| style.share(level)));
        let white = Vec::from_iter(levels.iter().map(|&level| level >= 0.5));
        if grow > 0.0 && white.contains(&true) {
            let near = shares.iter_mut().zip(distances(&white)?).filter(|(_, far)| *far <= grow);
            near.for_each(|(share, _)| *share = u8::MAX);
        }
        let outside = Vec::from_iter(shares.iter().map(|&share| share == 0));
        let weights = if feather > 0.0 && outside.contains(&true) {
            distances(&outside)?.iter().map(|depth| (depth / (feather + 1.0)).min(1.0)).collect()
        } else {
            outside.into_iter().map(|outside| f32::from(!outside)).collect()
        };
        Ok(Self { width, shares, weights })
    }

    /// Also repaints wherever `weight` is above 0 for a column and a row.
    pub(super) fn add(&mut self, weight: impl Fn([usize; 2]) -> f32) {
        for (i, (share, own)) in self.shares.iter_mut().zip(&mut self.weights).enumerate() {
            let weight = weight([i % self.width, i / self.width]);
            if weight > 0.0 {
                (*share, *own) = (u8::MAX, own.max(weight));
            }
        }
    }

    /// For each pixel, how much of the new picture shows. It is 0 outside the mask and only there.
    pub(crate) fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// The share of the strength, in 255ths, at the top left pixel of each block of `side`².
    pub(crate) fn blocks(&self, side: usize) -> Vec<u8> {
        let rows = self.shares.chunks(self.width).step_by(side);
        rows.flat_map(|row| row.iter().step_by(side).copied()).collect()
    }

    /// Its shares, as greys.
    pub(crate) fn to_picture(&self) -> Result<InputPicture> {
        InputPicture::from_grey([self.width, self.shares.len() / self.width], self.shares.clone())
    }
}
