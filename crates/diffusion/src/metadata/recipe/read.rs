//! What each key of a PNG's settings means. Pictures outlive releases, so no meaning may change.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use inkwash_weights::excerpt;

use super::fields::Recipe;
use super::named::{NamedControl, NamedFile};
use crate::metadata::settings::list;
use crate::request::TUNINGS;
use crate::{Precision, Request, Sampler, Schedule, Settings};

/// Keys that do not shape a picture, or that are compared when the request is run.
const INFORMATIVE: [&str; 11] = [
    "Civitai metadata",
    "Civitai resources",
    "Created Date",
    "Emphasis",
    "Hashes",
    "Lora hashes",
    "Model hash",
    "Prediction",
    "User",
    "VAE hash",
    "Version",
];

/// How many of the settings that are not honoured a warning spells out.
const MOST_NAMED: usize = 100;

/// Remembers which keys have been honoured.
struct Reader<'a> {
    settings: &'a Settings,
    values: HashMap<&'a str, &'a str>,
    honoured: HashSet<String>,
}

pub(super) fn recipe(settings: &Settings) -> Recipe {
    let mut reader = Reader::new(settings);
    let mut recipe = reader.files();
    recipe.request = reader.request(&recipe);
    recipe.precision = reader.parsed::<Precision>("Precision");
    let upscaler = reader.file("Postprocess upscaler", "upscaler");
    if let Some(NamedFile { name, .. }) = upscaler {
        reader.take("Postprocess upscale by", Some);
        let name = excerpt(&name);
        let warning =
            format!("the picture was then enlarged with {name}; upscale the result to repeat that");
        recipe.warnings.push(warning);
    }
    if reader.take("RNG", Some) != Some("CPU") && settings.get("Seed").is_some() {
        recipe
            .warnings
            .push("the picture's noise came from a GPU, so its seed gives another".into());
    }
    let mut unused = settings.pairs().filter(|(key, _)| !reader.honoured.contains(*key));
    let spelt = |(key, value)| format!("\"{}: {}\"", excerpt(key), excerpt(value));
    let mut named: Vec<_> = unused.by_ref().take(MOST_NAMED).map(spelt).collect();
    named.extend(Some(unused.count()).filter(|&more| more > 0).map(|more| format!("{more} more")));
    if !named.is_empty() {
        let named = named.join(", ");
        recipe
            .warnings
            .push(format!("these of the picture's settings are not honoured: [{named}]"));
    }
    recipe
}

/// Every file that the settings name, the prompt's LoRAs too.
pub(super) fn files(settings: &Settings) -> Vec<NamedFile> {
    let mut reader = Reader::new(settings);
    let Recipe {
        model,
        vae,
        text_encoders,
        tokenizer,
        embeddings,
        init_image,
        mask,
        ink,
        hires_upscaler,
        reference_images,
        controls,
        ..
    } = reader.files();
    let controls = controls.into_iter().flat_map(|control| [control.model, control.picture]);
    let single = [model, vae, tokenizer, init_image, mask, ink, hires_upscaler]
        .into_iter()
        .flatten()
        .chain(text_encoders);
    single
        .chain(reference_images)
        .chain(embeddings)
        .chain(controls)
        .chain(reader.hashed("Lora hashes", "lora"))
        .collect()
}

impl<'a> Reader<'a> {
    fn new(settings: &'a Settings) -> Self {
        let honoured = INFORMATIVE.map(String::from).into();
        Self { settings, values: settings.pairs().collect(), honoured }
    }

    /// The key counts as honoured if `read` makes something of its value.
    fn take<T>(&mut self, key: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let value = read(self.values.get(key)?)?;
        self.honoured.insert(key.into());
        Some(value)
    }

    fn parsed<T: FromStr>(&mut self, key: &str) -> Option<T> {
        self.take(key, |value| value.parse().ok())
    }

    fn request(&mut self, files: &Recipe) -> Request {
        let mut request = Request {
            prompt: Some(self.settings.prompt().to_owned()).filter(|prompt| !prompt.is_empty()),
            negative_prompt: self.settings.negative_prompt().map(String::from),
            ..Request::default()
        };
        request.steps = self.parsed("Steps");
        (request.sampler, request.schedule) = self.sampler();
        request.shift = self.parsed("Shift");
        request.guidance = self.parsed("CFG scale");
        request.true_guidance = self.parsed("True CFG scale");
        request.guidance_rescale = self.parsed("CFG rescale");
        request.step_cache = self.parsed("Step cache");
        request.seed = self.parsed("Seed");
        request.clip_skip = self.parsed("Clip skip");
        if self.says("Size from", "picture") {
            self.take("Size", Some);
        } else {
            let side = |side: &str| side.parse().ok().filter(|side: &usize| side.is_multiple_of(8));
            let size = |size: &str| size.split_once('x').and_then(|(w, h)| side(w).zip(side(h)));
            (request.width, request.height) = self.take("Size", size).unzip();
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

    fn says(&mut self, key: &str, value: &str) -> bool {
        self.take(key, |found| (found == value).then_some(())).is_some()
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
        request.hires = self.parsed("Hires upscale");
        if request.hires.is_some() {
            request.hires_steps = self.parsed("Hires steps");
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

    /// Older files end the sampler's name with the schedule's.
    fn sampler(&mut self) -> (Option<Sampler>, Option<Schedule>) {
        let label = self.settings.get("Sampler").unwrap_or_default();
        let (stem, ending) = label.rsplit_once(' ').unwrap_or_default();
        let joined = Schedule::from_label(ending);
        let sampler = Sampler::from_label(if joined.is_some() { stem } else { label });
        let suits = |_: &Schedule| sampler.is_some();
        if sampler.is_some() && joined.as_ref().is_none_or(suits) {
            self.honoured.insert("Sampler".into());
        }
        let apart = self.take("Schedule type", |label| match label {
            "Automatic" => Some(None),
            "Uniform" => Some(Some(Schedule::Linspace)),
            _ => Schedule::from_label(label).filter(suits).map(Some),
        });
        (sampler, apart.flatten().or(joined.filter(suits)))
    }

    fn files(&mut self) -> Recipe {
        let mut seen = HashSet::new();
        let numbered = self.settings.pairs().map(|(key, _)| key);
        let numbered = numbered.filter(|key| key.starts_with("ControlNet ") && seen.insert(*key));
        let get = |key| self.settings.get(key);
        let has_upscaler = get("Hires upscale").is_some()
            && (get("Hires upscaler hash").is_some()
                || !get("Hires upscaler").is_none_or(is_resizing));
        Recipe {
            model: self.file("Model", "model"),
            vae: self.file("VAE", "vae"),
            text_encoders: self.hashed("Text encoders", "text-encoder"),
            tokenizer: self.file("Tokenizer", "tokenizer"),
            loras: self.loras(),
            embeddings: self.hashed("TI hashes", "embedding"),
            init_image: self.file("Init image", "init-image"),
            mask: self.file("Mask", "mask"),
            ink: self.file("Ink", "ink"),
            hires_upscaler: has_upscaler
                .then(|| self.file("Hires upscaler", "hires-upscaler"))
                .flatten(),
            controls_follow_init: self.says("Control image from", "init image"),
            reference_images: (1..)
                .map_while(|i| self.file(&format!("Reference image {i}"), "reference-image"))
                .collect(),
            controls: numbered.filter_map(|key| self.take(key, control)).collect(),
            ..Recipe::default()
        }
    }

    /// The list of hashes starts with these, in their order. Two of them may have one name.
    fn loras(&mut self) -> Vec<(NamedFile, f32)> {
        let scales = self.take("Lora weights", list::parse::<f32>).unwrap_or_default();
        let hashes = self.settings.get("Lora hashes").filter(|_| self.settings.is_ours());
        let mut hashes = hashes.and_then(list::parse::<Hash>).into_iter().flatten();
        let lora = |(name, scale): (String, f32)| {
            let hash = hashes.next().filter(|(listed, _)| *listed == name).map(|(_, hash)| hash.0);
            (named(&name, hash.as_deref(), "lora"), scale)
        };
        scales.into_iter().map(lora).collect()
    }

    fn file(&mut self, key: &str, setting: &'static str) -> Option<NamedFile> {
        let name = self.take(key, Some)?;
        let hash = self.take(&format!("{key} hash"), Some);
        Some(named(name, hash.filter(|_| self.settings.is_ours()), setting))
    }

    fn hashed(&mut self, key: &str, setting: &'static str) -> Vec<NamedFile> {
        let listed = self.take(key, list::parse::<Hash>).into_iter().flatten();
        let is_ours = self.settings.is_ours();
        // AUTOMATIC1111 lists an embedding once for each use.
        let mut seen = HashSet::new();
        let files = listed.map(|(name, hash)| named(&name, is_ours.then_some(&hash.0), setting));
        files.filter(|file| seen.insert(file.clone())).collect()
    }
}

/// Whether a value of `Hires upscaler` names no network.
fn is_resizing(name: &str) -> bool {
    ["Lanczos", "Latent", "Nearest", "None"].contains(&name) || name.starts_with("Latent (")
}

fn named(name: &str, hash: Option<&str>, setting: &'static str) -> NamedFile {
    NamedFile { name: name.into(), hash: hash.map(String::from), setting }
}

struct Hash(String);

impl FromStr for Hash {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.chars().all(|c| c.is_ascii_hexdigit()).then(|| Self(text.into())).ok_or(())
    }
}

/// `None` for another program's, which does not name its picture.
fn control(value: &str) -> Option<NamedControl> {
    let pairs = Settings::parse(value);
    let (model, hash) = pairs.get("Model")?.strip_suffix(']')?.rsplit_once(" [")?;
    Some(NamedControl {
        model: named(model, Some(hash), "controlnet"),
        picture: named(pairs.get("Image")?, pairs.get("Image hash"), "control-image"),
        preprocess: pairs.get("Module")?.parse().ok()?,
        scale: pairs.get("Weight")?.parse().ok()?,
        start: pairs.get("Guidance Start")?.parse().ok()?,
        end: pairs.get("Guidance End")?.parse().ok()?,
    })
}
