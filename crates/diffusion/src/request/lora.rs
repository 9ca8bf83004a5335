//! A LoRA in a request, and its spelling `PATH:SCALE`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use inkwash_weights::excerpt;

use super::setting::{SettingKind, Value};
use super::tags::Scales;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ScaledLora {
    pub file: PathBuf,
    #[serde(default = "full_scale")]
    pub scale: f32,
    /// The text encoders', if it is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_scale: Option<f32>,
}

impl ScaledLora {
    pub(super) fn new(file: PathBuf, Scales { text, denoiser }: Scales) -> Self {
        Self { file, scale: denoiser, text_scale: (text != denoiser).then_some(text) }
    }

    pub(crate) fn scales(&self) -> Scales {
        Scales { text: self.text_scale.unwrap_or(self.scale), denoiser: self.scale }
    }
}

fn full_scale() -> f32 {
    1.0
}

impl Value for ScaledLora {
    const KIND: SettingKind = SettingKind::Lora;

    fn read(text: &OsStr) -> Result<Self, String> {
        let given = PathBuf::read(text)?;
        path_and_scales(&given).map(|(file, scales)| Self::new(file.into(), scales))
    }

    fn write(&self) -> OsString {
        OsString::from_iter([self.file.as_os_str(), format!(":{}", self.scales()).as_ref()])
    }
}

/// A path may have colons of its own, as `C:\ink.safetensors` does, so one that exists comes first.
fn path_and_scales(given: &Path) -> Result<(&Path, Scales), String> {
    let bytes = given.as_os_str().as_encoded_bytes();
    let colons = (0..bytes.len()).rev().filter(|&at| bytes[at] == b':' && !given.exists());
    let mut read = (given, Scales::both(1.0));
    for colon in colons.take(3) {
        let Some(path) = path_of(&bytes[..colon]) else { break };
        let text = String::from_utf8_lossy(&bytes[colon + 1..]);
        match Scales::parse(text.split(':')) {
            Some(scales) if path.exists() => return Ok((path, scales)),
            Some(scales) => read = (path, scales),
            None if path.is_file() => {
                let (text, path) = (excerpt(&text), path.display());
                return Err(format!("{text:?} is no scale for {path}; give one such as 0.8"));
            }
            None => {}
        }
    }
    Ok(read)
}

#[cfg(unix)]
fn path_of(bytes: &[u8]) -> Option<&Path> {
    Some(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).as_ref())
}

#[cfg(not(unix))]
fn path_of(bytes: &[u8]) -> Option<&Path> {
    str::from_utf8(bytes).ok().map(Path::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scales_follow_the_path_as_in_a_tag() {
        for (given, written) in [
            ("ink", "ink:1"),
            ("ink.safetensors:0,8", "ink.safetensors:0.8"),
            ("ink:0.5:1", "ink:0.5:1"),
            ("ink:unet=-2", "ink:1:-2"),
            (r"C:\ink:te=0:unet=.5", r"C:\ink:0:0.5"),
            (r"C:\ink", r"C:\ink:1"),
        ] {
            assert_eq!(ScaledLora::read(given.as_ref()).unwrap().write(), written);
        }
        let refusal = ScaledLora::read("Cargo.toml:80%".as_ref()).unwrap_err();
        assert!(refusal.starts_with("\"80%\" is no scale for Cargo.toml"), "{refusal}");
    }
}
