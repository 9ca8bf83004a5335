//! The flags of `generate` that bring pictures.

use std::path::PathBuf;

use clap::Args;
use inkwash_diffusion::{Preprocess, ReferencePreprocess, Request};

use super::finishing::Finishing;
use crate::parsers::{named, set};

#[derive(Args)]
pub(crate) struct Editing {
    /// A picture for an editing model to read, or a folder of them. Repeat it for several
    #[arg(long, help_heading = "Editing", value_name = "PICTURE")]
    reference_image: Vec<PathBuf>,
    /// Resize each reference to about the area of a square with this side [default: the model's]
    #[arg(long, help_heading = "Editing", value_name = "PIXELS")]
    reference_size: Option<usize>,
    /// sketch shows the model a scan's or a photo's strokes on clean white; one for each reference [default: none]
    #[arg(long, help_heading = "Editing", value_name = "HOW")]
    #[arg(value_parser = named::<ReferencePreprocess>(ReferencePreprocess::NAMES))]
    reference_preprocess: Vec<ReferencePreprocess>,
    /// A picture to start from, or a folder of them
    #[arg(long, help_heading = "Editing", value_name = "PICTURE")]
    init_image: Option<PathBuf>,
    /// The share of the steps that run on it, so more changes more [default: 0.75; 1 with --outpaint]
    #[arg(long, help_heading = "Editing")]
    strength: Option<f64>,
    /// A scan or a photo of a drawing, whose strokes are multiplied over all that is painted
    #[arg(long, help_heading = "Editing", value_name = "PICTURE")]
    ink: Option<PathBuf>,
    /// Repaint only where this is white; all other pixels stay as they were
    #[arg(long, help_heading = "Repair and outpainting", value_name = "PICTURE")]
    mask: Option<PathBuf>,
    /// Widen the mask [default: 0]
    #[arg(long, help_heading = "Repair and outpainting", value_name = "PIXELS")]
    mask_grow: Option<f32>,
    /// Fade the new picture in, inside the mask's edge [default: 0]
    #[arg(long, help_heading = "Repair and outpainting", value_name = "PIXELS")]
    mask_feather: Option<f32>,

    /// A ControlNet. Repeat it for several; the flags below are paired with them in order
    #[arg(long, help_heading = "ControlNet", value_name = "MODEL")]
    controlnet: Vec<PathBuf>,
    /// The picture to follow, or a folder of them [default: the init image]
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
    /// For lines, soft and nedt: the narrower blur, in pixels; more finds broader lines [default: the height over 540]
    #[arg(long, help_heading = "ControlNet", value_name = "NUMBER")]
    control_sigma: Option<f64>,
    /// How many times wider the other blur is [default: 1.6]
    #[arg(long, help_heading = "ControlNet", value_name = "NUMBER")]
    control_k: Option<f64>,
    /// The gain of their difference; a negative one finds light lines on dark [default: 2]
    #[arg(long, help_heading = "ControlNet", value_name = "NUMBER")]
    control_t: Option<f64>,
    /// How strong a line must be; more drops faint ones and paper grain [default: 0.01]
    #[arg(long, help_heading = "ControlNet", value_name = "NUMBER")]
    control_epsilon: Option<f64>,
    /// How many deviations a blur reaches to each side [default: 4]
    #[arg(long, help_heading = "ControlNet", value_name = "NUMBER")]
    control_factor: Option<f64>,
    /// How quickly nedt and soft fade away from a line [default: 36]
    #[arg(long, help_heading = "ControlNet", value_name = "NUMBER")]
    control_falloff: Option<f64>,
    /// For canny: an edge goes on while the gradient is above this [default: 100]
    #[arg(long, help_heading = "ControlNet", value_name = "NUMBER")]
    control_low: Option<f64>,
    /// For canny: an edge is kept if its gradient is above this somewhere [default: 200]
    #[arg(long, help_heading = "ControlNet", value_name = "NUMBER")]
    control_high: Option<f64>,

    #[command(flatten)]
    finishing: Finishing,
}

impl Editing {
    pub(crate) fn add_to(&self, mut request: Request) -> Request {
        request = self.reference_image.iter().fold(request, Request::reference_image_file);
        request = set(request, self.reference_size, Request::reference_size);
        request =
            self.reference_preprocess.iter().copied().fold(request, Request::reference_preprocess);
        request = set(request, self.ink.clone(), Request::ink_file);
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
        request = self.control_end.iter().copied().fold(request, Request::control_end);
        request = set(request, self.control_sigma, Request::control_sigma);
        request = set(request, self.control_k, Request::control_k);
        request = set(request, self.control_t, Request::control_t);
        request = set(request, self.control_epsilon, Request::control_epsilon);
        request = set(request, self.control_factor, Request::control_factor);
        request = set(request, self.control_falloff, Request::control_falloff);
        request = set(request, self.control_low, Request::control_low);
        request = set(request, self.control_high, Request::control_high);
        self.finishing.add_to(request)
    }
}
