//! A job's pictures as all of its passes take them: traced, and cut to the area of its canvas.

use inkwash_ops::Backend;

use super::job::Job;
use super::layout::mask_style;
use crate::image::{Mask, MaskStyle, maps};
use crate::{InputPicture, Preprocess, Result};

pub(super) struct Sources {
    pub init: Option<InputPicture>,
    pub mask: Option<InputPicture>,
    /// For each of the job's controls.
    pub controls: Vec<InputPicture>,
    /// White on black.
    pub ink: Option<InputPicture>,
    /// What is repainted of the canvas's area, at the init image's scale.
    pub canvas_mask: Option<Mask>,
}

impl Sources {
    pub(super) fn new(job: &Job<'_>, backend: &dyn Backend) -> Result<Self> {
        let canvas = job.layout.canvas.as_ref();
        let part = |picture: InputPicture| match canvas {
            Some(canvas) => canvas.part(&picture),
            None => Ok(picture),
        };
        // Paper is told from strokes in the whole picture, at its own size.
        let controls = job.controls.iter().map(|(control, _)| match control.preprocess {
            Preprocess::Sketch => part(control.picture.traced(false)?),
            _ => part(control.picture.clone()),
        });
        let canvas_mask = canvas.map(|canvas| {
            let faintest = job.layout.passes[0].region.and_then(|style| style.faintest);
            let style = MaskStyle { faintest, ..mask_style(&job.request) };
            let distances = |set: &[bool]| maps::distances(backend, set, canvas.area.size());
            canvas.mask(job.mask.as_ref(), style, distances)
        });
        let canvas_mask = canvas_mask.transpose()?;
        let name = job.mask.as_ref().map_or("the margin", InputPicture::name);
        let mask = canvas_mask.as_ref().map(Mask::to_picture).transpose()?;
        Ok(Self {
            init: job.init_image.clone().map(part).transpose()?,
            mask: mask.map(|mask| mask.named(name)).or(job.mask.clone()),
            controls: controls.collect::<Result<_>>()?,
            ink: job.ink.as_ref().map(|ink| part(ink.traced(false)?)).transpose()?,
            canvas_mask,
        })
    }
}
