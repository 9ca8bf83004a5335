//! The one reader of picture files.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use ::image::metadata::Orientation;
use ::image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};
use inkwash_weights::excerpt;

use super::{InputPicture, containers};
use crate::{Error, Result};

/// The largest picture, at 16 bits with alpha and no compression, and room for its metadata.
const MOST_BYTES: u64 = InputPicture::MOST_PIXELS * 9;
/// What a decoder may hold besides the pixels. A small PNG's colour profile can unfold to any size.
const MOST_METADATA: u64 = 256 << 20;
const SIGNATURE_BYTES: u64 = 16;
/// What an error calls a file that came as bytes.
pub(crate) const UNNAMED: &str = "the picture";

impl InputPicture {
    /// Reads a PNG, JPEG or WebP file, whatever its name says, and applies its EXIF orientation.
    ///
    /// One of more than [`Self::MOST_PIXELS`] is refused from its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let pixels = read(path).and_then(|bytes| decode(&bytes));
        let pixels = pixels.map_err(|problem| Error::Picture { path: path.into(), problem })?;
        Ok(Self::new(pixels).named(path.file_name().unwrap_or_default().to_string_lossy()))
    }

    /// As [`open`](Self::open), for a file's contents.
    pub fn from_bytes(file: &[u8]) -> Result<Self> {
        let pixels = decode(file);
        pixels.map(Self::new).map_err(|problem| Error::Picture { path: UNNAMED.into(), problem })
    }
}

/// Reads no more than the start of a file that is no picture.
fn read(path: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |cause: std::io::Error| format!("{cause}; check the path");
    let mut file = File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    file.by_ref().take(SIGNATURE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    format_of(&bytes)?;
    if file.metadata().is_ok_and(|file| file.len() > MOST_BYTES) {
        return Err(format!(
            "the file is over the limit of {} MiB; export a smaller one",
            MOST_BYTES >> 20
        ));
    }
    file.take(MOST_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn format_of(bytes: &[u8]) -> Result<ImageFormat, String> {
    match ::image::guess_format(bytes) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP)) => Ok(format),
        Ok(other) => Err(format!("its format is {other:?}; convert it to PNG, JPEG or WebP")),
        Err(_) if bytes.is_empty() => Err("the file is empty; copy it again".into()),
        Err(_) => Err("it is no PNG, JPEG or WebP file; convert it to one of these".into()),
    }
}

fn decode(bytes: &[u8]) -> Result<DynamicImage, String> {
    let damaged = |cause: ::image::ImageError| {
        format!("{}; export the picture again", excerpt(cause.to_string().trim_end()))
    };
    let format = format_of(bytes)?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MOST_METADATA);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(damaged)?;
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
    let exif = match format {
        ImageFormat::Jpeg if !containers::jpeg_is_whole(bytes) => {
            return Err("the file is cut short; copy it again".into());
        }
        ImageFormat::Png => containers::png_exif(bytes).map(<[u8]>::to_vec),
        _ => decoder.exif_metadata().map_err(damaged)?,
    };
    let orientation = exif.and_then(|exif| {
        Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif))
    });
    let mut pixels = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    pixels.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Ok(pixels)
}
