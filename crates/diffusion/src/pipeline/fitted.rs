//! A pass's pictures, brought to its size.

use inkwash_lineart::Mode;
use inkwash_ops::Backend;

use super::job::Job;
use super::pass::Pass;
use crate::image::{Frame, Mask, maps, over_white};
use crate::runtime::Monitor;
use crate::{Control, InputPicture, Picture, Preprocess, Result};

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
    /// `init` is the picture that the pass starts from, if any.
    pub(super) fn new(
        job: &Job<'_>,
        pass: &Pass,
        init: Option<&InputPicture>,
        backend: &dyn Backend,
        monitor: &mut Monitor<'_>,
    ) -> Result<Self> {
        let frame = pass.frame;
        let keeps_alpha = job.model.architecture.picture_channels() == 4;
        let init = init.map(|picture| frame.fit_rgba(picture, keeps_alpha));
        let mut fitted = Self { init, mask: None, maps: Vec::new() };
        if let Some(region) = &pass.region {
            let distances = |set: &[bool]| maps::distances(backend, set, frame.size);
            let mask = Mask::new(&region.mask, frame, [region.grow, region.feather], distances)?;
            if !mask.blocks(job.model.architecture.latent.scale_factor).contains(&true) {
                let name = region.mask.name();
                monitor.note(format!(
                    "{name} has too little white to repaint; paint more, or grow it"
                ))?;
            }
            fitted.mask = Some(mask);
        }
        for branch in job.branches(pass, None) {
            let mut map = control_map(&job.controls[branch.index].0, frame, backend, monitor)?;
            if branch.config.reverses_channels {
                map.iter_mut().for_each(|pixel| pixel.reverse());
            }
            fitted.maps.push(map);
        }
        Ok(fitted)
    }

    /// Each map as a picture, with its ControlNet's position in the request.
    pub(super) fn shown_maps(&self, job: &Job<'_>, pass: &Pass) -> Vec<(usize, Picture)> {
        let [width, height] = pass.frame.size;
        let shown = job.branches(pass, None).zip(&self.maps).map(|(branch, map)| {
            let order = if branch.config.reverses_channels { [2, 1, 0] } else { [0, 1, 2] };
            let values = map.iter().flat_map(|pixel| order.map(|c| 2.0 * pixel[c] - 1.0));
            let values = Vec::from_iter(values);
            (branch.index, Picture::from_values(width, height, &values, String::new()))
        });
        shown.collect()
    }

    /// Puts the init image back wherever the mask does not repaint it.
    pub(super) fn restore(&self, picture: &mut Picture) {
        if let Some((init, mask)) = self.init.as_ref().zip(self.mask.as_ref()) {
            picture.lay_over(init, mask.weights());
        }
    }
}

/// The picture that a ControlNet is shown.
fn control_map(
    control: &Control,
    frame: Frame,
    backend: &dyn Backend,
    monitor: &mut Monitor<'_>,
) -> Result<Pixels> {
    let (name, pixels) = (control.picture.name(), frame.fit(&control.picture, over_white));
    let line_art = |mode| maps::line_art(backend, mode, &pixels, frame.size);
    let map = match control.preprocess {
        Preprocess::None => {
            if maps::is_mostly_white(&pixels) {
                monitor.note(format!(
                    "{name} is mostly white, and line ControlNets expect white lines on black; \
                     try the preprocessor invert or lines"
                ))?;
            }
            return Ok(pixels);
        }
        Preprocess::Invert => pixels.iter().map(|rgb| rgb.map(|level| 1.0 - level)).collect(),
        Preprocess::Lines => line_art(Mode::Lines)?,
        Preprocess::Soft => line_art(Mode::Soft)?,
        Preprocess::Nedt => line_art(Mode::Nedt)?,
        Preprocess::Canny => maps::canny(&pixels, frame.size)?,
    };
    if map.iter().all(|pixel| *pixel == map[0]) {
        let preprocess = control.preprocess;
        monitor.note(format!("{preprocess} finds nothing in {name} at this size; try another"))?;
    }
    Ok(map)
}
