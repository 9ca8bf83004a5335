//! From the settings that a PNG carries to a request.

mod differences;
mod fields;
mod named;
mod read;

use std::path::{Path, PathBuf};

pub(crate) use differences::differences;
pub use fields::Recipe;
use inkwash_weights::excerpt;
pub use named::{NamedControl, NamedFile};

use super::search::{self, Sought};
use crate::image::UNNAMED;
use crate::request::PictureSource;
use crate::{Error, InputPicture, Precision, Request, Result, Settings};

/// Of each kind that a picture can list. Each file is searched for, and opened.
const MOST_FILES: usize = 100;

impl Recipe {
    /// Reads a PNG, JPEG or WebP of ours or of AUTOMATIC1111's. One without settings is an error.
    pub fn from_png(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let nearby = vec![Path::new(".").join(path).with_file_name(""), ".".into()];
        let recipe = Self::of_picture(path, Settings::from_png(path)?)?;
        Ok(Self { nearby, own_path: path.canonicalize().ok(), ..recipe })
    }

    /// As [`from_png`](Self::from_png), for a file's contents. The files that it names are looked
    /// for only in the [`model_dir`](Self::model_dir)s.
    pub fn from_png_bytes(file: &[u8]) -> Result<Self> {
        Self::of_picture(UNNAMED.as_ref(), Settings::from_png_bytes(file)?)
    }

    fn of_picture(path: &Path, settings: Option<Settings>) -> Result<Self> {
        let refuse = |problem| Error::Picture { path: path.into(), problem };
        let none = || refuse("it carries no settings; use the file as it was first written".into());
        let recipe = Self::new(&settings.ok_or_else(none)?);
        recipe.check_counts().map_err(|(_, problem)| refuse(problem))?;
        Ok(recipe)
    }

    /// An error is the setting, and the cause with the remedy.
    fn check_counts(&self) -> Result<(), (&'static str, String)> {
        let counts = [
            ("text-encoder", self.text_encoders.len()),
            ("lora", self.loras.len()),
            ("embedding", self.embeddings.len()),
            ("reference-image", self.reference_images.len()),
            ("controlnet", self.controls.len()),
        ];
        counts.into_iter().find(|(_, count)| *count > MOST_FILES).map_or(
            Ok(()),
            |(setting, count)| {
                let cause = format!("the picture names {count} files for the setting `{setting}`");
                Err((
                    setting,
                    format!("{cause}, and the limit is {MOST_FILES}; use another picture"),
                ))
            },
        )
    }

    /// From settings that came some other way.
    pub fn new(settings: &Settings) -> Self {
        let mut recipe = read::recipe(settings);
        recipe.request.origin =
            Some(settings.pairs().map(|(key, value)| (key.into(), value.into())).collect());
        if settings.is_ours() {
            let Request { prompt, negative_prompt, recalled, .. } = &mut recipe.request;
            *recalled = [prompt.clone(), negative_prompt.clone()];
        }
        recipe
    }

    /// Adds a folder in which, and in whose subfolders, files are looked for. After these come the
    /// PNG's own folder and the current one.
    #[must_use]
    pub fn model_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.model_dirs.push(folder.into());
        self
    }

    /// Where the file is, or else the hub id that it was loaded by. Of several with its name, the one
    /// with its hash is taken, or else the nearest.
    pub fn find(&self, file: &NamedFile) -> Result<PathBuf> {
        let (noun, sought) = match file.setting {
            "model" => ("model", Sought::Weights),
            "vae" => ("VAE", Sought::Weights),
            "text-encoder" => ("text encoder", Sought::Weights),
            "tokenizer" => ("tokenizer", Sought::Weights),
            "controlnet" => ("ControlNet", Sought::Weights),
            "hires-upscaler" => ("upscaler", Sought::Weights),
            "lora" => ("LoRA", Sought::Weights),
            "embedding" => ("embedding", Sought::Weights),
            _ => ("picture", Sought::Picture),
        };
        let is_own =
            |path: &PathBuf| self.own_path.is_some() && path.canonicalize().ok() == self.own_path;
        let (trees, nearby) = (&self.model_dirs, &self.nearby);
        let matches: Box<dyn Iterator<Item = PathBuf>> = match sought {
            Sought::Weights => {
                Box::new(search::weights_for(file.setting, &file.name, trees, nearby))
            }
            Sought::Picture => Box::new(search::matches(&file.name, sought, trees, nearby)),
        };
        let mut matches = matches.filter(|path| !is_own(path)).peekable();
        let nearest = matches.peek().cloned();
        let same = file.hash.as_ref().and_then(|hash| {
            matches.find(|path| file.hash_at(path, &self.reader).is_ok_and(|found| found == *hash))
        });
        let found = same.or(nearest);
        let found = found.or_else(|| file.is_hub_id().then(|| file.name.clone().into()));
        found.ok_or_else(|| {
            Error::not_found(noun, &excerpt(&file.name), &self.model_dirs, file.setting)
        })
    }

    /// The request that makes the picture again. Running it notes any file that has the name which
    /// the PNG gives, and other contents.
    pub fn request(&self) -> Result<Request> {
        self.fill_in_for_loaded_model(Request::default())?
            .open_pictures(|path| InputPicture::open(path))
    }

    /// Gives `request` the picture's value for each setting that it leaves open, the model too.
    ///
    /// A file that the request replaces is not looked for. A list of files replaces the picture's
    /// whole list. Its ControlNets keep the picture's other values if they are as many.
    pub fn fill_in(&self, mut request: Request) -> Result<Request> {
        self.check_counts().map_err(|(setting, problem)| Error::setting(setting, problem))?;
        request.model = self.find_unless(request.model, &self.model, |path| path)?;
        request.tokenizer = self.find_unless(request.tokenizer, &self.tokenizer, |path| path)?;
        if request.text_encoder.is_empty() {
            request.text_encoder =
                self.text_encoders.iter().map(|file| self.find(file)).collect::<Result<_>>()?;
        }
        request.vae = self.find_unless(request.vae, &self.vae, |path| path)?;
        self.fill_in_for_loaded_model(request)
    }

    /// Removes `setting` from `request`, if it is the picture's own and a picture can be made without it.
    pub(crate) fn withdraw(&self, setting: &str, request: &mut Request) -> bool {
        fn take_if_same<T: PartialEq>(value: &mut Option<T>, own: &Option<T>) -> bool {
            value == own && value.take().is_some()
        }
        match setting {
            "sampler" => take_if_same(&mut request.sampler, &self.request.sampler),
            "schedule" => take_if_same(&mut request.schedule, &self.request.schedule),
            "shift" => take_if_same(&mut request.shift, &self.request.shift),
            "true-guidance" => {
                take_if_same(&mut request.true_guidance, &self.request.true_guidance)
            }
            "reference-image" => {
                let given = request.reference_image.iter().map(PictureSource::name);
                let is_own = !self.reference_images.is_empty()
                    && given.eq(self.reference_images.iter().map(NamedFile::name));
                if is_own {
                    (request.reference_image, request.reference_size) = Default::default();
                    request.reference_preprocess.clear();
                }
                is_own
            }
            "seamless" => take_if_same(&mut request.seamless, &self.request.seamless),
            "clip-skip" => take_if_same(&mut request.clip_skip, &self.request.clip_skip),
            _ => false,
        }
    }

    /// The [`warnings`](Self::warnings), and more if neither this nor `request` names a model, or if
    /// another program's upscaler is not found.
    pub fn warnings_for(&self, request: &Request) -> Vec<String> {
        let no_model = (self.model.is_none() && request.model.is_none())
            .then(|| "the picture names no model, so the default one is used".into());
        let no_upscaler = self.absent_upscaler(request).map(|file| {
            format!("the upscaler {:?} was not found, so Lanczos is used", excerpt(&file.name))
        });
        self.warnings.iter().cloned().chain(no_model).chain(no_upscaler).collect()
    }

    /// Another program's picture may name an upscaler that is built into it, and so is no file.
    fn absent_upscaler(&self, request: &Request) -> Option<&NamedFile> {
        let file = self.hires_upscaler.as_ref().filter(|_| request.hires_upscaler.is_none())?;
        (file.hash.is_none() && self.find(file).is_err()).then_some(file)
    }

    /// The precision to open the device with, given the one that is `asked` for. A picture that was
    /// made in f32, bf16 or int8 is made so again. f16 is left to the device, which may not have it.
    pub fn precision_for(&self, asked: Precision) -> Precision {
        match (asked, self.precision) {
            (
                Precision::Auto,
                Some(made @ (Precision::F32 | Precision::Bf16 | Precision::Int8)),
            ) => made,
            _ => asked,
        }
    }

    fn fill_in_for_loaded_model(&self, mut request: Request) -> Result<Request> {
        self.check_counts().map_err(|(setting, problem)| Error::setting(setting, problem))?;
        request.init_image =
            self.find_unless(request.init_image, &self.init_image, PictureSource::File)?;
        request.mask = self.find_unless(request.mask, &self.mask, PictureSource::File)?;
        request.ink = self.find_unless(request.ink, &self.ink, PictureSource::File)?;
        if self.absent_upscaler(&request).is_none() {
            request.hires_upscaler =
                self.find_unless(request.hires_upscaler, &self.hires_upscaler, |path| path)?;
        }
        let mut own = self.request.clone();
        if request.wildcards {
            let [prompt, negative] = std::mem::take(&mut own.templates);
            (own.prompt, own.negative_prompt) =
                (prompt.or(own.prompt), negative.or(own.negative_prompt));
        }
        if ![0, self.reference_images.len()].contains(&request.reference_image.len()) {
            own.reference_preprocess.clear();
        }
        // The request's `fast` chooses a step cache, and so replaces the picture's.
        own.step_cache.take_if(|_| request.fast);
        let is_paired = [0, self.controls.len()].contains(&request.controlnet.len());
        for control in self.controls.iter().filter(|_| is_paired) {
            if request.controlnet.is_empty() {
                own = own.controlnet(self.find(&control.model)?);
            }
            if request.control_image.is_empty() && !self.controls_follow_init {
                own = own.control_image_file(self.find(&control.picture)?);
            }
            own = own.control_preprocess(control.preprocess).control_scale(control.scale);
            own = own.control_start(control.start).control_end(control.end);
        }
        for (lora, scale) in self.loras.iter().filter(|_| request.lora.is_empty()) {
            own = own.lora(self.find(lora)?, *scale);
        }
        for embedding in self.embeddings.iter().filter(|_| request.embedding.is_empty()) {
            own = own.embedding(self.find(embedding)?);
        }
        for picture in self.reference_images.iter().filter(|_| request.reference_image.is_empty()) {
            own = own.reference_image_file(self.find(picture)?);
        }
        if own.text_setting().is_some() {
            // An empty prompt still asks for a model that takes text.
            own.prompt.get_or_insert_default();
        }
        Ok(request.or(own))
    }

    fn find_unless<T>(
        &self,
        given: Option<T>,
        named: &Option<NamedFile>,
        wrap: fn(PathBuf) -> T,
    ) -> Result<Option<T>> {
        match (given, named) {
            (None, Some(file)) => Ok(Some(wrap(self.find(file)?))),
            (given, _) => Ok(given),
        }
    }
}

#[cfg(test)]
mod tests;
