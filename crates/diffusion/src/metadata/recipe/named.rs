//! Files as a picture's settings name them.

use std::path::Path;

use inkwash_weights::{Embedding, Lora, Model};

use crate::{ControlKind, PictureReader, Preprocess, Result};

/// A file as a PNG names it: never by its folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamedFile {
    pub(super) name: String,
    /// Only our own hashes are kept. Other programs' are of another kind.
    pub(super) hash: Option<String>,
    /// The setting that would give it.
    pub(super) setting: &'static str,
}

/// A [`Control`](crate::Control) whose files are not found yet.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NamedControl {
    /// The ControlNet.
    pub model: NamedFile,
    /// What it followed.
    pub picture: NamedFile,
    /// See [`Control::preprocess`](crate::Control::preprocess).
    pub preprocess: Preprocess,
    /// See [`Control::kind`](crate::Control::kind).
    pub kind: ControlKind,
    /// See [`Control::scale`](crate::Control::scale).
    pub scale: f32,
    /// See [`Control::start`](crate::Control::start).
    pub start: f64,
    /// See [`Control::end`](crate::Control::end).
    pub end: f64,
}

impl NamedFile {
    /// A hub id, a folder's name, a picture's whole name, or another file's stem.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the setting that takes it, such as `lora` or `init-image`.
    pub fn setting(&self) -> &'static str {
        self.setting
    }

    pub(super) fn is_picture(&self) -> bool {
        self.setting.ends_with("-image") || ["mask", "ink"].contains(&self.setting)
    }

    /// The hash that a picture would carry if its file of this kind were the one at `path`.
    pub(super) fn hash_at(&self, path: &Path, reader: &PictureReader) -> Result<String> {
        let of_part = |part| Model::from_path(path)?.tensors(part).map(|part| part.fingerprint());
        Ok(match self.setting {
            "model" => of_part("transformer").or_else(|_| of_part("unet"))?,
            "vae" => of_part("vae")?,
            "text-encoder" => of_part("text_encoder")?,
            "tokenizer" => Model::from_path(path)?
                .vocabulary()?
                .map(|file| file.fingerprint())
                .unwrap_or_default(),
            "controlnet" => of_part("")?,
            "hires-upscaler" => Model::from_path(path)?.upscaler()?.1.fingerprint(),
            "lora" => Lora::open(path)?.fingerprint(),
            "embedding" => Embedding::open(path)?.fingerprint(),
            _ => reader.clone().open(path)?.fingerprint(),
        })
    }

    pub(super) fn is_hub_id(&self) -> bool {
        let is_word = |part: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            part.starts_with(|c: char| c != '.') && part.chars().all(is_allowed)
        };
        // A file and a revision may follow.
        let mut parts = self.name.split(['/', '@']);
        let is_pair = self.name.contains('/') && parts.by_ref().take(2).all(is_word);
        let stays_inside = parts.all(|part| !part.starts_with('.') && !part.contains(['\\', ':']));
        let settings =
            ["model", "text-encoder", "tokenizer", "vae", "controlnet", "lora", "hires-upscaler"];
        is_pair && stays_inside && self.hash.is_some() && settings.contains(&self.setting)
    }
}
