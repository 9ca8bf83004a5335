//! What each key of a picture's settings means. Pictures outlive releases, so no meaning may change.

use inkwash_weights::excerpt;

use super::fields::Recipe;
use super::files::is_resizing;
use super::named::NamedFile;
use super::reader::Reader;
use super::{left_out, prompts, sampling};
use crate::request::TUNINGS;
use crate::{Precision, Request, Settings};

pub(super) fn recipe(settings: &Settings) -> Recipe {
    let mut reader = Reader::new(settings);
    let mut recipe = reader.files();
    recipe.size = reader.size("Size");
    recipe.request = reader.request(&recipe);
    if recipe.init_image.is_none() && recipe.request.hires.is_none() {
        recipe.unnamed_edit = reader.unnamed_edit();
    }
    recipe.precision = reader.parsed::<Precision>("Precision");
    reader.warnings.extend(recipe.unnamed_edit_warning());
    let upscaler = reader.file("Postprocess upscaler", "upscaler");
    if let Some(NamedFile { name, .. }) = upscaler {
        reader.take("Postprocess upscale by", Some);
        let name = excerpt(&name);
        let warning =
            format!("the picture was then enlarged with {name}; upscale the result to repeat that");
        reader.warnings.push(warning);
    }
    left_out::warn(&mut reader);
    Recipe { warnings: reader.finish(), is_ours: settings.is_ours(), ..recipe }
}

impl Reader<'_> {
    fn request(&mut self, files: &Recipe) -> Request {
        let mut request = sampling::read(self);
        [request.prompt, request.negative_prompt] = prompts::read(self.settings);
        request.guidance = self.parsed("CFG scale");
        request.true_guidance = self.parsed("True CFG scale");
        // Forge's key for the scale that a distilled model takes as an input.
        if let Some(distilled) = self.parsed("Distilled CFG Scale") {
            request.true_guidance =
                request.guidance.replace(distilled).filter(|&scale| scale > 1.0);
        }
        request.guidance_rescale = self.parsed("CFG rescale");
        request.step_cache = self.parsed("Step cache");
        request.seed = self.parsed("Seed");
        request.clip_skip = self.parsed("Clip skip");
        if self.says("Size from", "picture") {
            self.take("Size", Some);
        } else {
            (request.width, request.height) = files.size.map(<(_, _)>::from).unzip();
        }
        if files.init_image.is_some() {
            request.strength = self.parsed("Denoising strength");
        }
        if !files.reference_images.is_empty() {
            let names = |list: &str| list.split(' ').map(|name| name.parse().ok()).collect();
            request.reference_preprocess =
                self.take("Reference preprocess", names).unwrap_or_default();
            request.reference_size = self.parsed("Reference size");
        }
        if files.mask.is_some() {
            request.mask_grow = self.parsed("Mask grow");
            request.mask_feather = self.parsed("Mask blur");
            request.mask_invert = self.says("Mask mode", "Inpaint not masked");
            request.mask_soft = self.says("Mask soft", "True");
        }
        for tuning in TUNINGS.iter().filter(|_| !files.controls.is_empty()) {
            request = self.parsed(tuning.key).into_iter().fold(request, tuning.set);
        }
        request.templates = ["Template", "Negative Template"].map(|key| self.parsed(key));
        request.variation_seed = self.parsed("Variation seed");
        request.variation_strength = self.parsed("Variation seed strength");
        self.passes(files, request)
    }

    /// Other programs keep a size as it was typed, and paint the multiples of 8 below it.
    fn size(&mut self, key: &str) -> Option<[usize; 2]> {
        let is_ours = self.settings.is_ours();
        let side = |side: &str| {
            let side: usize = side.trim().parse().ok()?;
            Some(side / 8 * 8).filter(|&whole| whole == side || !is_ours)
        };
        self.take(key, |size| {
            let (width, height) = size.split_once(['x', '×'])?;
            Some([side(width)?, side(height)?])
        })
    }

    /// The web UI does not name its init image or its mask.
    fn unnamed_edit(&mut self) -> Option<Request> {
        let strength = self.parsed("Denoising strength").filter(|&strength| strength > 0.0)?;
        let mask_only = self.says("Inpaint area", "Only masked");
        let mask_padding = self.parsed("Masked area padding").filter(|_| mask_only);
        let mask_invert = self.says("Mask mode", "Inpaint not masked");
        Some(Request {
            mask_only,
            mask_padding,
            mask_invert,
            ..Request::default().strength(strength)
        })
    }

    /// The scale that gives the size which the web UI's second pass was asked for, if one does.
    fn hires_resize(&mut self, first: Option<[usize; 2]>) -> Option<f64> {
        let first = first?;
        self.take("Hires resize", |size| {
            let (width, height) = size.split_once('x')?;
            let asked: [usize; 2] = [width.parse().ok()?, height.parse().ok()?];
            let scale = (asked[0] as f64 / first[0] as f64).max(asked[1] as f64 / first[1] as f64);
            // A side of 0 follows the other.
            let fits =
                |i: usize| asked[i] == 0 || (first[i] as f64 * scale - asked[i] as f64) < 8.0;
            (scale >= 1.0 && fits(0) && fits(1)).then_some(scale)
        })
    }

    fn passes(&mut self, files: &Recipe, mut request: Request) -> Request {
        if files.init_image.is_some() {
            let sides = |list: &str| {
                let sides = list.split(' ').map(|side| side.parse().ok());
                sides.collect::<Option<Vec<_>>>()?.try_into().ok()
            };
            request.outpaint = self.take("Outpaint", sides);
            request.mask_only = self.says("Inpaint area", "Only masked");
        }
        if request.mask_only {
            request.mask_padding = self.parsed("Masked area padding");
        }
        request.hires = self.parsed("Hires upscale").or_else(|| self.hires_resize(files.size));
        if request.hires.is_some() {
            request.hires_steps = self.parsed("Hires steps").filter(|&steps| steps > 0);
            let key =
                if files.init_image.is_some() { "Hires strength" } else { "Denoising strength" };
            request.hires_strength = self.parsed(key);
            // The web UI's other ways to resize get the nearest of ours, and are named as not honoured.
            let name = self.settings.get("Hires upscaler").filter(|name| is_resizing(name));
            request.hires_upscaler =
                name.filter(|name| name.starts_with("Latent")).map(|_| "latent".into());
            self.take("Hires upscaler", |name| ["Lanczos", "Latent"].contains(&name).then_some(()));
        }
        request.tile = self.parsed("Tile size");
        request.tile_overlap = request.tile.and_then(|_| self.parsed("Tile overlap"));
        request.seamless = self.take("Tiling", |axes| axes.replace("True", "xy").parse().ok());
        request
    }
}
