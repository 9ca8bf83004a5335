//! The builder methods for repairs, outpainting, large pictures and patterns.

use std::path::{Path, PathBuf};

use super::PictureSource;
use crate::{InputPicture, ReferencePreprocess, Request, Seamless};

/// What makes the first pass's result larger for the second.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Enlargement<'a> {
    Lanczos,
    Latent,
    Upscaler(&'a Path),
}

impl Request {
    /// Paints only the box around the mask, at the size that is given or else the model's, and puts
    /// it back into the init image. The result has the init image's own size.
    pub fn mask_only(self, mask_only: bool) -> Self {
        Self { mask_only, ..self }
    }

    /// How many pixels around the mask the box of [`mask_only`](Self::mask_only) has; 32 by default.
    pub fn mask_padding(self, pixels: usize) -> Self {
        Self { mask_padding: Some(pixels), ..self }
    }

    /// Repaints where the mask is black.
    pub fn mask_invert(self, mask_invert: bool) -> Self {
        Self { mask_invert, ..self }
    }

    /// Takes a grey in the mask as that share of the strength. Otherwise it is cut at half.
    pub fn mask_soft(self, mask_soft: bool) -> Self {
        Self { mask_soft, ..self }
    }

    /// Adds so many pixels on the left, top, right and bottom of the init image. Its own pixels
    /// stay, but for a seam of at most 16. The strength is then 1 by default.
    pub fn outpaint(self, pixels: [usize; 4]) -> Self {
        Self { outpaint: Some(pixels), ..self }
    }

    /// Adds a second pass: image to image from the first one's result, at `scale` times its size.
    pub fn hires(self, scale: f64) -> Self {
        Self { hires: Some(scale), ..self }
    }

    /// How many steps run in the second pass; by default the [`steps`](Self::steps).
    pub fn hires_steps(self, steps: usize) -> Self {
        Self { hires_steps: Some(steps), ..self }
    }

    /// The second pass's strength; 0.5 by default.
    pub fn hires_strength(self, strength: f64) -> Self {
        Self { hires_strength: Some(strength), ..self }
    }

    /// What enlarges the first pass's result: `lanczos`, which is the default, `latent`, or an
    /// upscaler, named as any other weights are.
    pub fn hires_upscaler(self, upscaler: impl Into<PathBuf>) -> Self {
        Self { hires_upscaler: Some(upscaler.into()), ..self }
    }

    /// Runs the denoiser and the VAE on overlapping squares with this side, in pixels, and blends
    /// them. A picture that sets the size is then not scaled down.
    pub fn tile(self, side: usize) -> Self {
        Self { tile: Some(side), ..self }
    }

    /// The least that neighbouring tiles share, in pixels; a quarter of a tile by default.
    pub fn tile_overlap(self, pixels: usize) -> Self {
        Self { tile_overlap: Some(pixels), ..self }
    }

    /// Makes a pattern, whose opposite edges continue each other. A transformer refuses it.
    pub fn seamless(self, axes: Seamless) -> Self {
        Self { seamless: Some(axes), ..self }
    }

    /// Multiplies the strokes of this scan or photo of a drawing over all that is painted.
    pub fn ink(self, drawing: InputPicture) -> Self {
        Self { ink: Some(PictureSource::Pixels(drawing)), ..self }
    }

    /// As [`ink`](Self::ink), from a file that is read when the request is run.
    pub fn ink_file(self, file: impl Into<PathBuf>) -> Self {
        Self { ink: Some(PictureSource::File(file.into())), ..self }
    }

    /// Adds what is done to a reference picture. Give one for each, in order, or none.
    pub fn reference_preprocess(mut self, preprocess: ReferencePreprocess) -> Self {
        self.reference_preprocess.push(preprocess);
        self
    }

    /// Lets each picture's seed choose in both prompts: one of `{red|blue}`, and for `__name__` a
    /// line of `name.txt` in a [model folder](crate::PipelineBuilder::model_dir).
    pub fn wildcards(self, wildcards: bool) -> Self {
        Self { wildcards, ..self }
    }

    pub(crate) fn enlargement(&self) -> Enlargement<'_> {
        match self.hires_upscaler.as_deref() {
            None => Enlargement::Lanczos,
            Some(name) if name.as_os_str().eq_ignore_ascii_case("lanczos") => Enlargement::Lanczos,
            Some(name) if name.as_os_str().eq_ignore_ascii_case("latent") => Enlargement::Latent,
            Some(file) => Enlargement::Upscaler(file),
        }
    }

    /// With [`mask_only`](Self::mask_only), the pixels around the mask.
    pub(crate) fn padding(&self) -> Option<usize> {
        self.mask_only.then(|| self.mask_padding.unwrap_or(32))
    }

    /// The side of a tile and their overlap, in pixels.
    pub(crate) fn tiling(&self) -> Option<[usize; 2]> {
        self.tile.map(|side| [side, self.tile_overlap.unwrap_or(side / 4)])
    }
}
