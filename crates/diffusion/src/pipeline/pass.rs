//! One run of the sampler over a picture. A job is a list of these.

use super::shortcuts;
use crate::family::{Architecture, Placement};
use crate::image::Frame;
use crate::request::limits::{LONGEST_SIDE, require_multiple, require_range};
use crate::sampler::{Choices, Sampling};
use crate::{Error, InputPicture, Request, Result, Sampler};

/// A picture that sets the size of a latent model's result is scaled down only past this area.
const ROOMY_AREA: usize = 768 * 768;

pub(super) struct Pass {
    pub start: Start,
    /// What is repainted; `None` is all of the picture.
    pub region: Option<Region>,
    /// The size, and how pictures are fitted to it.
    pub frame: Frame,
    /// The size of the middle part that is kept. The rest continued a reference's mirror image.
    pub kept: [usize; 2],
    /// One picture's sample: height, width and channels.
    pub latent: [usize; 3],
    pub sampling: Sampling,
    /// The threshold of the step cache, if that is on.
    pub step_cache: Option<f32>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Noise,
    /// The result of the pass before, or the init image in the first pass. The strength is the share
    /// of the steps that run on it.
    Picture {
        strength: f64,
    },
}

pub(super) struct Region {
    pub mask: InputPicture,
    /// In pixels.
    pub grow: f32,
    pub feather: f32,
}

impl Pass {
    /// `leading` is the picture whose shape the result takes, if the request gives no size. With
    /// none, that is the `reference`.
    pub(super) fn new(
        architecture: &Architecture,
        request: &Request,
        leading: Option<&InputPicture>,
        reference: Option<Placement>,
    ) -> Result<Self> {
        let reference = reference.filter(|_| leading.is_none());
        let frame = frame(architecture, request, leading, reference)?;
        let kept = match reference.filter(|_| request.width.or(request.height).is_none()) {
            Some(Placement { scaled, .. }) => [0, 1].map(|i| scaled[i].min(frame.size[i])),
            None => frame.size,
        };
        let (format, strength) = (architecture.latent, request.init_strength());
        let [width, height] = frame.size.map(|side| side / format.scale_factor);
        let mut sampling = architecture.schedule.sampling(Choices {
            sampler: request.sampler,
            schedule: request.schedule,
            prediction: request.prediction,
            steps: request.steps.or(architecture.defaults.steps),
            strength,
            shift: request.shift,
            tokens: width * height / format.patch.pow(2),
        })?;
        if architecture.backbone.is_flow_map() && sampling.sampler != Sampler::Euler {
            let problem = "this model was distilled to predict whole steps of euler; give that";
            return Err(Error::setting("sampler", problem));
        }
        let [grow, feather] = [request.mask_grow, request.mask_feather].map(|by| by.unwrap_or(0.0));
        let mask = request.mask.as_ref().map(|mask| mask.open()).transpose()?;
        Ok(Self {
            start: strength.map_or(Start::Noise, |strength| Start::Picture { strength }),
            region: mask.map(|mask| Region { mask, grow, feather }),
            frame,
            kept,
            latent: [height, width, format.channels],
            step_cache: shortcuts::step_cache(architecture, request, &mut sampling),
            sampling,
        })
    }

    /// Inpainting at full strength leaves no trace of what was under the mask.
    pub(super) fn starts_from_noise(&self) -> bool {
        match self.start {
            Start::Noise => true,
            Start::Picture { strength } => strength == 1.0 && self.region.is_some(),
        }
    }
}

/// The size as given, or else from the leading picture or the reference, or else the model's.
fn frame(
    architecture: &Architecture,
    request: &Request,
    leading: Option<&InputPicture>,
    reference: Option<Placement>,
) -> Result<Frame> {
    let multiple = architecture.latent.size_multiple;
    let own = reference.map(|placement| placement.canvas).or(architecture.defaults.size);
    let mut sides = [request.width, request.height];
    let mut fitted = None;
    if let Some(picture) = leading {
        let own_area = own.map_or(ROOMY_AREA, |[width, height]| width * height);
        let area = if architecture.vae.is_some() { own_area.max(ROOMY_AREA) } else { own_area };
        let frame = Frame::around(picture.size(), sides, area, multiple.max(8));
        if !frame.size.iter().all(|side| (1..=LONGEST_SIDE).contains(side)) {
            let [width, height] = frame.size;
            let problem =
                format!("would make a {width}×{height} picture; give a width and a height");
            return Err(Error::input(picture.name(), problem));
        }
        (sides, fitted) = (frame.size.map(Some), Some(frame));
    }
    let side = |name, axis: usize| {
        let unknown = || Error::setting(name, "the model's config has no sample_size; give a size");
        let pixels = sides[axis].or(own.map(|own| own[axis])).ok_or_else(unknown)?;
        require_multiple(name, pixels, multiple)?;
        require_range(name, pixels, [1, LONGEST_SIDE]).map(|()| pixels)
    };
    let size = [side("width", 0)?, side("height", 1)?];
    Ok(fitted.unwrap_or(Frame::of_size(size)))
}
