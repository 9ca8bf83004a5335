//! A drawing's strokes as pictures, and on top of a picture.

use ::image::GrayImage;

use super::InputPicture;
use crate::{Error, Picture, Result};

impl InputPicture {
    pub(super) fn from_grey([width, height]: [usize; 2], levels: Vec<u8>) -> Result<Self> {
        let grey = GrayImage::from_raw(width as u32, height as u32, levels);
        let wrong = || Error::input("grey", format!("is no {width}×{height} picture"));
        Ok(Self::new(grey.ok_or_else(wrong)?.into()))
    }

    /// Its [strokes](Self::strokes), white on black, or else black on white `paper`.
    pub(crate) fn traced(&self, paper: bool) -> Result<Self> {
        let level =
            |&stroke: &f32| (if paper { 1.0 - stroke } else { stroke } * 255.0).round() as u8;
        let levels = self.strokes()?.values().iter().map(level).collect();
        Ok(Self::from_grey(self.size(), levels)?.named(self.name()))
    }
}

impl Picture {
    /// Multiplies black over each pixel, as far as its stroke covers it.
    pub(crate) fn ink(&mut self, strokes: &[[f32; 1]]) {
        let mut alphas = self.alpha.iter_mut().flatten();
        for (pixel, &[stroke]) in self.rgb.chunks_mut(3).zip(strokes) {
            // A stroke shows on a clear pixel too.
            let kept = alphas.next().map_or(1.0 - stroke, |alpha| {
                let shown = f32::from(*alpha) * (1.0 - stroke);
                let total = shown + 255.0 * stroke;
                *alpha = total.round() as u8;
                if total > 0.0 { shown / total } else { 1.0 }
            });
            pixel.iter_mut().for_each(|level| *level = (f32::from(*level) * kept).round() as u8);
        }
    }
}
