//! A LoRA in a request, and its spelling `PATH:SCALE`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::setting::{SettingKind, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScaledLora {
    pub file: PathBuf,
    #[serde(default = "full_scale")]
    pub scale: f32,
}

fn full_scale() -> f32 {
    1.0
}

impl Value for ScaledLora {
    const KIND: SettingKind = SettingKind::Lora;

    fn read(text: &OsStr) -> Result<Self, String> {
        let given = PathBuf::read(text)?;
        let (file, scale) = path_and_scale(&given);
        Ok(Self { file: file.into(), scale })
    }

    fn write(&self) -> OsString {
        OsString::from_iter([self.file.as_os_str(), format!(":{}", self.scale).as_ref()])
    }
}

/// A path may have colons of its own, as `C:\ink.safetensors` does.
fn path_and_scale(given: &Path) -> (&Path, f32) {
    let bytes = given.as_os_str().as_encoded_bytes();
    let split = |colon: usize| {
        Some((path_of(&bytes[..colon])?, str::from_utf8(&bytes[colon + 1..]).ok()?.parse().ok()?))
    };
    let colon = bytes.iter().rposition(|&byte| byte == b':').filter(|_| !given.exists());
    colon.and_then(split).unwrap_or((given, 1.0))
}

#[cfg(unix)]
fn path_of(bytes: &[u8]) -> Option<&Path> {
    Some(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).as_ref())
}

#[cfg(not(unix))]
fn path_of(bytes: &[u8]) -> Option<&Path> {
    str::from_utf8(bytes).ok().map(Path::new)
}
