//! The flags of `generate` that bring pictures.

use std::path::PathBuf;

use clap::Args;
use inkwash_diffusion::{Preprocess, Request};

use crate::parsers::{named, set};

#[derive(Args)]
pub(crate) struct Editing {
    /// A picture for an editing model to read, or a folder of them. Repeat it for several
    #[arg(long, help_heading = "Editing", value_name = "PICTURE")]
    reference_image: Vec<PathBuf>,
    /// Resize each reference to about the area of a square with this side [default: the model's]
    #[arg(long, help_heading = "Editing", value_name = "PIXELS")]
    reference_size: Option<usize>,
    /// A picture to start from, or a folder of them
    #[arg(long, help_heading = "Editing", value_name = "PICTURE")]
    init_image: Option<PathBuf>,
    /// The share of the steps that run on it, so more changes more [default: 0.75]
    #[arg(long, help_heading = "Editing")]
    strength: Option<f64>,
    /// Repaint only where this is white; all other pixels stay as they were
    #[arg(long, help_heading = "Editing", value_name = "PICTURE")]
    mask: Option<PathBuf>,
    /// Widen the mask [default: 0]
    #[arg(long, help_heading = "Editing", value_name = "PIXELS")]
    mask_grow: Option<f32>,
    /// Fade the new picture in, inside the mask's edge [default: 0]
    #[arg(long, help_heading = "Editing", value_name = "PIXELS")]
    mask_feather: Option<f32>,

    /// A ControlNet. Repeat it for several; the flags below are paired with them in order
    #[arg(long, help_heading = "ControlNet", value_name = "MODEL")]
    controlnet: Vec<PathBuf>,
    /// The picture to follow, or a folder of them
    #[arg(long, help_heading = "ControlNet", value_name = "PICTURE")]
    control_image: Vec<PathBuf>,
    /// What makes a map of the picture; line ControlNets expect white on black [default: none]
    #[arg(long, help_heading = "ControlNet", value_name = "HOW")]
    #[arg(value_parser = named::<Preprocess>(Preprocess::NAMES))]
    control_preprocess: Vec<Preprocess>,
    /// How strongly it steers [default: 1]
    #[arg(long, help_heading = "ControlNet", value_name = "SCALE")]
    control_scale: Vec<f32>,
    /// The share of the steps before it acts [default: 0]
    #[arg(long, help_heading = "ControlNet", value_name = "SHARE")]
    control_start: Vec<f64>,
    /// The share of the steps after which it stops [default: 1]
    #[arg(long, help_heading = "ControlNet", value_name = "SHARE")]
    control_end: Vec<f64>,
}

impl Editing {
    pub(crate) fn add_to(&self, mut request: Request) -> Request {
        request = self.reference_image.iter().fold(request, Request::reference_image_file);
        request = set(request, self.reference_size, Request::reference_size);
        request = set(request, self.init_image.clone(), Request::init_image_file);
        request = set(request, self.strength, Request::strength);
        request = set(request, self.mask.clone(), Request::mask_file);
        request = set(request, self.mask_grow, Request::mask_grow);
        request = set(request, self.mask_feather, Request::mask_feather);
        request = self.controlnet.iter().fold(request, Request::controlnet);
        request = self.control_image.iter().fold(request, Request::control_image_file);
        request =
            self.control_preprocess.iter().copied().fold(request, Request::control_preprocess);
        request = self.control_scale.iter().copied().fold(request, Request::control_scale);
        request = self.control_start.iter().copied().fold(request, Request::control_start);
        self.control_end.iter().copied().fold(request, Request::control_end)
    }
}
