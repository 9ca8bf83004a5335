//! One picture of the gallery.

use std::fs::{File, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use inkwash_diffusion::{PictureHeader, Settings};
use serde_json::{Value, json};

use crate::http::{escaped, since_1970};

/// With a name after it, this stands for a picture in a request.
pub(crate) const SCHEME: &str = "gallery:";
/// A header is usually in a file's first bytes, and the rest of ten thousand files is gigabytes.
const HEADER_BYTES: [u64; 3] = [8 << 10, 256 << 10, 64 << 20];

/// By extension. Only the formats that browsers show are listed, but a request may bring the others.
pub(super) const MEDIA_TYPES: [(&str, &str); 6] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("webp", "image/webp"),
    ("tif", "image/tiff"),
    ("bmp", "image/bmp"),
];

pub(crate) fn media_type(name: &str) -> Option<&'static str> {
    let (_, extension) = name.rsplit_once('.')?;
    MEDIA_TYPES.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension)).map(|it| it.1)
}

pub(crate) struct Entry {
    /// Its path in the output folder, with forward slashes.
    pub name: String,
    pub path: PathBuf,
    pub modified: SystemTime,
    pub(super) bytes: u64,
    facts: OnceLock<Facts>,
}

/// What the file says of itself. A damaged one says nothing.
#[derive(Default)]
struct Facts {
    size: [usize; 2],
    prompt: String,
    model: Option<String>,
    seed: Option<u64>,
    /// Its name and its settings, in lower case.
    searched: String,
}

impl Entry {
    pub(super) fn new(name: String, path: PathBuf, file: &Metadata) -> Self {
        let modified = file.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Self { name, path, modified, bytes: file.len(), facts: OnceLock::new() }
    }

    fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| {
            let settings = Settings::from_png(&self.path).ok().flatten();
            let settings = settings.unwrap_or_else(|| Settings::parse(""));
            Facts {
                size: header(&self.path).map_or([0; 2], |header| header.size()),
                prompt: settings.prompt().into(),
                model: settings.get("Model").map(String::from),
                seed: settings.get("Seed").and_then(|seed| seed.parse().ok()),
                searched: format!("{}\n{settings}", self.name).to_lowercase(),
            }
        })
    }

    /// Reads the file's facts now, so that nothing else about it touches the disk.
    pub(crate) fn read(&self) {
        self.facts();
    }

    pub(crate) fn size(&self) -> [usize; 2] {
        self.facts().size
    }

    pub(crate) fn seed(&self) -> Option<u64> {
        self.facts().seed
    }

    /// `word` is in lower case.
    pub(super) fn has(&self, word: &str) -> bool {
        self.facts().searched.contains(word)
    }

    pub(crate) fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Of its `file` or its `thumbnail`. Another picture of this name has another, so it can be cached.
    pub(crate) fn url(&self, what: &str) -> String {
        let version = since_1970(self.modified).as_micros();
        format!("/api/gallery/{}/{what}?v={version:x}", escaped(&self.name))
    }

    pub(crate) fn to_json(&self) -> Value {
        let Facts { size: [width, height], prompt, model, seed, .. } = self.facts();
        json!({
            "name": self.name,
            "picture": format!("{SCHEME}{}", self.name),
            "url": self.url("file"),
            "thumbnail": self.url("thumbnail"),
            "width": width,
            "height": height,
            "modified": since_1970(self.modified).as_secs_f64(),
            "prompt": prompt,
            "model": model,
            "seed": seed,
        })
    }
}

fn header(path: &Path) -> Option<PictureHeader> {
    let (file, mut start) = (File::open(path).ok()?, Vec::new());
    HEADER_BYTES.into_iter().find_map(|more| {
        (&file).take(more).read_to_end(&mut start).ok()?;
        PictureHeader::from_bytes(&start).ok()
    })
}
