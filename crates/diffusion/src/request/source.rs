//! A request's picture, which may not have been read yet.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::setting::{SettingKind, Value};
use crate::{InputPicture, Result};

#[derive(Clone, Debug)]
pub(crate) enum PictureSource {
    File(PathBuf),
    Pixels(InputPicture),
}

impl PictureSource {
    /// As a PNG's settings give it.
    pub(crate) fn name(&self) -> Cow<'_, str> {
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy(),
            Self::Pixels(picture) => picture.name().into(),
        }
    }

    pub(crate) fn pixels(&self) -> Option<&InputPicture> {
        if let Self::Pixels(picture) = self { Some(picture) } else { None }
    }

    pub(crate) fn open(&self) -> Result<InputPicture> {
        match self {
            Self::File(path) => InputPicture::open(path),
            Self::Pixels(picture) => Ok(picture.clone()),
        }
    }
}

impl Value for PictureSource {
    const KIND: SettingKind = SettingKind::Picture;

    fn read(text: &OsStr) -> Result<Self, String> {
        PathBuf::read(text).map(Self::File)
    }

    fn write(&self) -> OsString {
        match self {
            Self::File(path) => path.into(),
            Self::Pixels(picture) => picture.name().into(),
        }
    }
}

impl Serialize for PictureSource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::File(path) => path.serialize(serializer),
            Self::Pixels(picture) => {
                let png = BASE64_STANDARD.encode(picture.to_png().map_err(ser::Error::custom)?);
                serializer.collect_str(&format_args!("data:image/png;base64,{png}"))
            }
        }
    }
}

impl<'de> Deserialize<'de> for PictureSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let data = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
        let Some((_, encoded)) = data else { return Ok(Self::File(text.into())) };
        let file = BASE64_STANDARD.decode(encoded).map_err(|cause| {
            de::Error::custom(format_args!(
                "the picture's base64 is damaged ({cause}); send it again"
            ))
        })?;
        InputPicture::from_bytes(&file).map(Self::Pixels).map_err(de::Error::custom)
    }
}
