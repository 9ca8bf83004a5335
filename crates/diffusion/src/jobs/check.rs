//! What can be found wrong with a batch's files before any model is loaded.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::{Component, Path, PathBuf};

use crate::image::header::starts_as_a_picture;
use crate::metadata::search;
use crate::{Error, InputPicture, Request, Result};

/// Checks the files that rows read and write. It keeps a hash of each, and not its path.
#[derive(Debug, Default)]
pub struct BatchCheck {
    hasher: RandomState,
    found_weights: HashSet<u64>,
    /// The first row that reads each file, and the one that writes it.
    readers: HashMap<u64, usize>,
    writers: HashMap<u64, usize>,
}

impl BatchCheck {
    /// Notes what `row` reads and writes. It is an error if another row writes one of these files,
    /// or reads one that this writes, since rows run in any order.
    pub fn claim<'a>(
        &mut self,
        row: usize,
        inputs: impl IntoIterator<Item = &'a Path>,
        outputs: impl IntoIterator<Item = PathBuf>,
    ) -> Result<()> {
        let clash = |path: &Path, how: &str, other: &usize| {
            let problem = format!("{} is {how} by row {other}; give another name", path.display());
            Err(Error::setting("output", problem))
        };
        for path in inputs {
            let key = self.key(path);
            if let Some(other) = self.writers.get(&key) {
                return clash(path, "an input here, and is written", other);
            }
            self.readers.entry(key).or_insert(row);
        }
        for path in outputs {
            let key = self.key(&path);
            match (self.readers.get(&key), self.writers.insert(key, row)) {
                (Some(other), _) => return clash(&path, "read", other),
                (_, Some(other)) => return clash(&path, "also written", &other),
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether a row reads or writes the file.
    pub fn is_used(&self, path: &Path) -> bool {
        [&self.readers, &self.writers].iter().any(|rows| rows.contains_key(&self.key(path)))
    }

    /// Checks that the request's pictures and weights are there. What may be on the hub is taken to be.
    pub fn find_files(&mut self, request: &Request, model_dirs: &[PathBuf]) -> Result<()> {
        Self::find_pictures(request)?;
        let tags = request.check_for_any_model()?.loras;
        let loras = request.lora.iter().map(|lora| lora.file.clone());
        let is_file = |name: &PathBuf| {
            !["lanczos", "latent"].iter().any(|how| name.as_os_str().eq_ignore_ascii_case(how))
        };
        for (kind, setting, names) in [
            ("model", "model", Vec::from_iter(request.model.clone())),
            ("text encoder", "text-encoder", request.text_encoder.clone()),
            ("VAE", "vae", Vec::from_iter(request.vae.clone())),
            ("LoRA", "lora", loras.chain(tags.iter().map(|(name, _)| name.into())).collect()),
            ("embedding", "embedding", request.embedding.clone()),
            ("ControlNet", "controlnet", request.controlnet.clone()),
            (
                "upscaler",
                "hires-upscaler",
                Vec::from_iter(request.hires_upscaler.clone().filter(is_file)),
            ),
        ] {
            for name in names {
                let (key, text) =
                    (self.hasher.hash_one((&name, model_dirs)), name.to_string_lossy());
                let is_found = self.found_weights.contains(&key)
                    || name.exists()
                    || may_be_on_the_hub(&name)
                    || search::weights_for(setting, &text, model_dirs, &[]).next().is_some();
                if !is_found {
                    return Err(Error::not_found(kind, &text, model_dirs, setting));
                }
                self.found_weights.insert(key);
            }
        }
        Ok(())
    }

    pub(super) fn find_pictures(request: &Request) -> Result<()> {
        for (setting, path) in request.picture_files() {
            if path.is_dir() {
                return Err(Error::setting(setting, "a row takes no folder; give a picture"));
            }
            if !starts_as_a_picture(path) {
                InputPicture::open(path)?;
            }
        }
        Ok(())
    }

    /// The same for two paths to one file, even where the file system ignores letter case.
    fn key(&self, path: &Path) -> u64 {
        let real = path.canonicalize().or_else(|_| std::path::absolute(path));
        self.hasher.hash_one(real.as_deref().unwrap_or(path).to_string_lossy().to_lowercase())
    }
}

fn may_be_on_the_hub(name: &Path) -> bool {
    let mut parts = name.components();
    // A folder here with the owner's name makes it a path.
    let is_owner = |part| matches!(part, Component::Normal(owner) if !Path::new(owner).is_dir());
    parts.next().is_some_and(is_owner) && parts.next().is_some()
}
