//! A pass's pictures, brought to its size.

use inkwash_lineart::Mode;
use inkwash_ops::Backend;

use super::job::Job;
use super::pass::Pass;
use super::sources::Sources;
use crate::image::{Frame, Mask, maps, over_white};
use crate::runtime::Monitor;
use crate::{InputPicture, Picture, Preprocess, Request, Result};

type Pixels = Vec<[f32; 3]>;

/// With levels from 0 to 1.
pub(super) struct Fitted {
    /// With an alpha, which is 1 unless the model paints one.
    pub init: Option<Vec<[f32; 4]>>,
    pub mask: Option<Mask>,
    /// The control map of each of [`Job::branches`].
    pub maps: Vec<Pixels>,
}

impl Fitted {
    /// `init` is the picture that the pass starts from, if any, with the frame that fits it.
    pub(super) fn new(
        (job, pass): (&Job<'_>, &Pass),
        (init, sources): (Option<(&InputPicture, Frame)>, &Sources),
        backend: &dyn Backend,
        monitor: &mut Monitor<'_>,
    ) -> Result<Self> {
        let frame = pass.frame;
        let keeps_alpha = job.model.architecture.picture_channels() == 4;
        let init = init.map(|(picture, frame)| frame.fit_rgba(picture, keeps_alpha));
        let mut fitted = Self { init, mask: None, maps: Vec::new() };
        if let Some((picture, style)) = sources.mask.as_ref().zip(pass.region) {
            let distances = |set: &[bool]| maps::distances(backend, set, frame.size);
            let mask = Mask::new(picture, frame, style, distances)?;
            if mask
                .blocks(job.model.architecture.latent.scale_factor)
                .iter()
                .all(|&share| share == 0)
            {
                let (name, colour) =
                    (picture.name(), if job.request.mask_invert { "black" } else { "white" });
                monitor.note(format!(
                    "{name} has too little {colour} to repaint; paint more, or grow it"
                ))?;
            }
            fitted.mask = Some(mask);
        }
        for branch in job.branches(pass, None) {
            let control =
                (&sources.controls[branch.index], job.controls[branch.index].0.preprocess);
            let mut map = control_map(&job.request, control, frame, backend, monitor)?;
            if branch.config.reverses_channels {
                map.iter_mut().for_each(|pixel| pixel.reverse());
            }
            fitted.maps.push(map);
        }
        Ok(fitted)
    }

    /// Each map as a picture, with its ControlNet's position in the request.
    pub(super) fn shown_maps<'a>(
        &'a self,
        job: &'a Job<'_>,
        pass: &Pass,
    ) -> impl Iterator<Item = Result<(usize, Picture)>> + use<'a> {
        let ([width, height], branches) = (pass.frame.size, job.branches(pass, None));
        let shown = Vec::from_iter(branches.map(|one| (one.index, one.config.reverses_channels)));
        shown.into_iter().zip(&self.maps).map(move |((index, is_reversed), map)| {
            let order = if is_reversed { [2, 1, 0] } else { [0, 1, 2] };
            let rgb = map.iter().flat_map(|pixel| order.map(|c| (pixel[c] * 255.0).round() as u8));
            Ok((index, Picture::from_rgb(width, height, rgb.collect())?))
        })
    }

    /// Makes the pass's result of what was decoded. `ink` goes on first, so that it too changes no
    /// pixel outside the mask.
    pub(super) fn finish(
        &self,
        (job, pass): (&Job<'_>, &Pass),
        decoded: Picture,
        ink: Option<&InputPicture>,
        sources: &Sources,
    ) -> Result<Picture> {
        let inked = |mut picture: Picture, frame: Frame| {
            ink.inspect(|ink| picture.ink(&frame.fit(ink, |[stroke, ..]| [stroke])));
            picture
        };
        let restored = |mut picture: Picture| {
            if let Some((init, mask)) = self.init.as_ref().zip(self.mask.as_ref()) {
                picture.lay_over(init, mask.weights());
            }
            picture
        };
        match job.layout.canvas.as_ref().zip(sources.canvas_mask.as_ref()) {
            Some((canvas, mask)) if pass.puts_back => {
                let scaled = canvas.scaled(&restored(decoded))?;
                canvas.put_back(inked(scaled, Frame::of_size(canvas.area.size())), mask)
            }
            _ => Ok(restored(inked(decoded.cropped(pass.kept), pass.frame.cropped(pass.kept)))),
        }
    }
}

/// The picture that a ControlNet is shown.
fn control_map(
    request: &Request,
    (picture, preprocess): (&InputPicture, Preprocess),
    frame: Frame,
    backend: &dyn Backend,
    monitor: &mut Monitor<'_>,
) -> Result<Pixels> {
    let (name, pixels) = (picture.name(), frame.fit(picture, over_white));
    let line_art = |mode| maps::line_art(backend, (request.line_art(), mode), &pixels, frame.size);
    let map = match preprocess {
        Preprocess::None => {
            if maps::is_mostly_white(&pixels) {
                monitor.note(format!(
                    "{name} is mostly white, and line ControlNets expect white lines on black; \
                     try the preprocessor invert or lines, or sketch for a scan or a photo"
                ))?;
            }
            return Ok(pixels);
        }
        Preprocess::Invert => pixels.iter().map(|rgb| rgb.map(|level| 1.0 - level)).collect(),
        Preprocess::Lines => line_art(Mode::Lines)?,
        Preprocess::Soft => line_art(Mode::Soft)?,
        Preprocess::Nedt => line_art(Mode::Nedt)?,
        Preprocess::Canny => maps::canny(request.canny(), &pixels, frame.size)?,
        // It has been traced at its own size.
        Preprocess::Sketch => pixels,
    };
    if map.iter().all(|pixel| *pixel == map[0]) {
        monitor.note(format!("{preprocess} finds nothing in {name} at this size; try another"))?;
    }
    Ok(map)
}
