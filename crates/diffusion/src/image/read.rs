//! The one reader of pictures' pixels.

use std::path::Path;

use ::image::{DynamicImage, ImageDecoder};

use super::header::{self, PictureHeader};
use super::{InputPicture, PictureFormat, containers};
use crate::{Error, Result};

/// What an error calls a file that came as bytes.
pub(crate) const UNNAMED: &str = "the picture";

impl InputPicture {
    /// Reads a PNG, JPEG or WebP file, whatever its name says, and applies its EXIF orientation.
    ///
    /// One of more than [`Self::MOST_PIXELS`] is refused from its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let picture = header::read(path).and_then(|bytes| decode(&bytes));
        let picture = picture.map_err(|problem| Error::Picture { path: path.into(), problem })?;
        Ok(picture.named(path.file_name().unwrap_or_default().to_string_lossy()))
    }

    /// As [`open`](Self::open), for a file's contents.
    pub fn from_bytes(file: &[u8]) -> Result<Self> {
        decode(file).map_err(|problem| Error::Picture { path: UNNAMED.into(), problem })
    }
}

fn decode(bytes: &[u8]) -> Result<InputPicture, String> {
    let (header, decoder) = PictureHeader::with_decoder(bytes)?;
    let (width, height) = decoder.dimensions();
    if !(1..=InputPicture::MOST_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        let most = InputPicture::MOST_PIXELS / 1_000_000;
        return Err(format!("it is {width}×{height}; give one of at most {most} million pixels"));
    }
    // The decoder would abort where this fails, and a header of a few bytes decides the size.
    let size = usize::try_from(decoder.total_bytes()).unwrap_or(usize::MAX);
    let mut room = Vec::<u8>::new();
    if room.try_reserve_exact(size).is_err() {
        return Err(format!("there is no memory for its {width}×{height} pixels; scale it down"));
    }
    drop(std::hint::black_box(room));
    if header.format() == PictureFormat::JPEG && !containers::jpeg_is_whole(bytes) {
        return Err("the file is cut short; copy it again".into());
    }
    let mut pixels = DynamicImage::from_decoder(decoder).map_err(header::damaged)?;
    pixels.apply_orientation(header.orientation);
    Ok(InputPicture::new(pixels).with_dpi(header.dpi()))
}
