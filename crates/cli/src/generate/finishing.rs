//! The flags of `generate` for repairs, outpainting, large pictures and variations.

use std::path::PathBuf;

use clap::Args;
use inkwash_diffusion::{Request, Seamless};

use crate::parsers::{named, set};

#[derive(Args)]
pub(crate) struct Finishing {
    /// Paint only the mask's box, at the model's size, and put it back into the init image at its own size
    #[arg(long, help_heading = "Repair and outpainting")]
    mask_only: bool,
    /// How much around the mask that box shows the model [default: 32]
    #[arg(long, help_heading = "Repair and outpainting", value_name = "PIXELS")]
    mask_padding: Option<usize>,
    /// Repaint where the mask is black
    #[arg(long, help_heading = "Repair and outpainting")]
    mask_invert: bool,
    /// Take a grey in the mask as that share of the strength; otherwise it is cut at half
    #[arg(long, help_heading = "Repair and outpainting")]
    mask_soft: bool,
    /// Add so many pixels around the init image
    #[arg(long, help_heading = "Repair and outpainting", value_name = "LEFT,TOP,RIGHT,BOTTOM")]
    #[arg(value_parser = sides)]
    outpaint: Option<[usize; 4]>,

    /// Add a second pass, at so many times the size
    #[arg(long, help_heading = "Large pictures", value_name = "SCALE")]
    hires: Option<f64>,
    /// How many steps run in it [default: --steps]
    #[arg(long, help_heading = "Large pictures", value_name = "STEPS")]
    hires_steps: Option<usize>,
    /// How much it changes, as --strength does [default: 0.5]
    #[arg(long, help_heading = "Large pictures", value_name = "STRENGTH")]
    hires_strength: Option<f64>,
    /// What enlarges the first pass's picture: lanczos, latent, or an upscaler's file [default: lanczos]
    #[arg(long, help_heading = "Large pictures", value_name = "HOW")]
    hires_upscaler: Option<PathBuf>,
    /// Work on overlapping squares with this side, so that memory follows the tile; an init image keeps its size
    #[arg(long, help_heading = "Large pictures", value_name = "PIXELS")]
    tile: Option<usize>,
    /// The least that neighbouring tiles share [default: a quarter of a tile]
    #[arg(long, help_heading = "Large pictures", value_name = "PIXELS")]
    tile_overlap: Option<usize>,

    /// The seed to move toward; with --count this one goes up, and --seed stays [default: random]
    #[arg(long, help_heading = "Exploring", value_name = "SEED")]
    variation_seed: Option<u64>,
    /// From 0 to 1: how far the starting noise moves toward that seed's [default: 0]
    #[arg(long, help_heading = "Exploring", value_name = "SHARE")]
    variation_strength: Option<f32>,
    /// Make a pattern that repeats across, down or both ways
    #[arg(long, help_heading = "Exploring", value_name = "AXES")]
    #[arg(value_parser = named::<Seamless>(Seamless::NAMES))]
    seamless: Option<Seamless>,
    /// Let each picture's seed choose one of {red|blue}, and for __name__ a line of name.txt in a --model-dir
    #[arg(long, help_heading = "Exploring")]
    wildcards: bool,
}

fn sides(text: &str) -> Result<[usize; 4], &'static str> {
    let sides = text.split(',').map(|side| side.trim().parse().ok());
    let sides = sides.collect::<Option<Vec<_>>>().and_then(|sides| sides.try_into().ok());
    sides.ok_or("give the pixels for the left, top, right and bottom, such as 128,0,128,0")
}

impl Finishing {
    pub(crate) fn add_to(&self, mut request: Request) -> Request {
        request = request.mask_only(self.mask_only).mask_invert(self.mask_invert);
        request = request.mask_soft(self.mask_soft).wildcards(self.wildcards);
        request = set(request, self.mask_padding, Request::mask_padding);
        request = set(request, self.outpaint, Request::outpaint);
        request = set(request, self.hires, Request::hires);
        request = set(request, self.hires_steps, Request::hires_steps);
        request = set(request, self.hires_strength, Request::hires_strength);
        request = set(request, self.hires_upscaler.clone(), Request::hires_upscaler);
        request = set(request, self.tile, Request::tile);
        request = set(request, self.tile_overlap, Request::tile_overlap);
        request = set(request, self.variation_seed, Request::variation_seed);
        request = set(request, self.variation_strength, Request::variation_strength);
        set(request, self.seamless, Request::seamless)
    }
}
