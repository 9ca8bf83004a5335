//! Pictures in requests and replies: base64, or the name of one in the gallery. Never a path or a URL.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::BASE64_STANDARD;
use inkwash_diffusion::{
    Error, InputPicture, Picture, PictureFormat, PictureHeader, PictureReader,
};

use crate::gallery::{self, Gallery};
use crate::limits::MOST_PIXELS;
use crate::problem::{Outcome, Problem};

const PADDED_OR_NOT: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The file of a picture that a request gives to a setting.
pub(crate) struct Upload<'a> {
    setting: &'a str,
    pub bytes: Vec<u8>,
    pub header: PictureHeader,
    /// If it is in the gallery already.
    name: Option<&'a str>,
    reader: PictureReader,
}

impl<'a> Upload<'a> {
    /// Decodes no pixel.
    pub(crate) fn read(gallery: &Gallery, setting: &'a str, text: &'a str) -> Outcome<Self> {
        let name = text.strip_prefix(gallery::SCHEME);
        let bytes = match name {
            Some(name) => {
                gallery.bytes(name).map_err(|it| Problem::setting(setting, it.message))?
            }
            None => {
                let url = text.strip_prefix("data:").and_then(|url| url.split_once(','));
                let mut encoded = Vec::from(url.map_or(text, |(_, encoded)| encoded));
                encoded.retain(|byte| !byte.is_ascii_whitespace());
                let problem =
                    "this is no base64; send the picture's own bytes, and no path or address";
                PADDED_OR_NOT.decode(encoded).map_err(|_| Problem::setting(setting, problem))?
            }
        };
        let header = PictureHeader::from_bytes(&bytes).map_err(|it| unreadable(setting, it))?;
        let upload = Self { setting, bytes, header, name, reader: gallery.reader.clone() };
        require_few(setting, upload.pixels())?;
        Ok(upload)
    }

    pub(crate) fn pixels(&self) -> usize {
        let [width, height] = self.header.size();
        width.saturating_mul(height)
    }

    pub(crate) fn decode(&self) -> Outcome<InputPicture> {
        self.reader.clone().decode(&self.bytes).map_err(|it| unreadable(self.setting, it))
    }

    /// Its name in the gallery, where it is put if need be.
    pub(crate) fn keep(&self, gallery: &Gallery) -> Outcome<String> {
        match self.name {
            Some(name) => Ok(name.into()),
            None => gallery.keep_input(&self.bytes, self.header.format().extension()),
        }
    }
}

pub(crate) fn require_few(setting: &str, pixels: usize) -> Outcome<()> {
    if pixels <= MOST_PIXELS {
        return Ok(());
    }
    let most = MOST_PIXELS / 1_000_000;
    let problem =
        format!("a request's pictures may have {most} million pixels in all; scale them down");
    Err(Problem::setting(setting, problem))
}

fn unreadable(setting: &str, error: Error) -> Problem {
    match error {
        Error::Picture { problem, .. } => Problem::setting(setting, problem),
        error => Problem::setting(setting, error),
    }
}

pub(crate) fn encode(picture: &Picture, format: PictureFormat) -> Outcome<Vec<u8>> {
    let mut file = Vec::new();
    picture.write(&mut file, format).map_err(Problem::internal)?;
    Ok(file)
}

pub(crate) fn base64(file: &[u8]) -> String {
    BASE64_STANDARD.encode(file)
}

pub(crate) fn base64_png(picture: &Picture) -> Outcome<String> {
    Ok(base64(&encode(picture, PictureFormat::Png)?))
}
