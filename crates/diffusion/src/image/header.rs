//! What a picture file says of itself, with no pixel decoded.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use ::image::metadata::Orientation;
use ::image::{ImageDecoder, ImageFormat, ImageReader, Limits};
use inkwash_weights::excerpt;

use super::dpi::Dpi;
use super::exif::Exif;
use super::{InputPicture, PictureFormat, containers};
use crate::{Error, Result};

/// The largest picture, at 16 bits with alpha and no compression, and room for its metadata.
pub(crate) const MOST_BYTES: u64 = InputPicture::MOST_PIXELS * 9;
/// What a decoder may hold besides the pixels. A small PNG's colour profile can unfold to any size.
const MOST_METADATA: u64 = 256 << 20;
const SIGNATURE_BYTES: u64 = 16;

/// A picture file's format, size and dpi, as a viewer shows it: upright.
#[derive(Clone, Debug)]
pub struct PictureHeader {
    format: PictureFormat,
    size: [usize; 2],
    dpi: Option<Dpi>,
    pub(super) orientation: Orientation,
    /// EXIF's `UserComment`.
    pub(crate) comment: Option<String>,
}

impl PictureHeader {
    /// `None` unless `path` is a file that starts as a PNG, a JPEG or a WebP does.
    pub fn open(path: impl AsRef<Path>) -> Result<Option<Self>> {
        let path = path.as_ref();
        if !starts_as_a_picture(path) {
            return Ok(None);
        }
        let header = read(path).and_then(|file| Self::of_file(&file));
        header.map(Some).map_err(|problem| Error::Picture { path: path.into(), problem })
    }

    /// From a file's contents.
    pub fn from_bytes(file: &[u8]) -> Result<Self> {
        Self::of_file(file)
            .map_err(|problem| Error::Picture { path: "the picture".into(), problem })
    }

    /// An error is the cause and the remedy.
    pub(crate) fn of_file(file: &[u8]) -> Result<Self, String> {
        Ok(Self::with_decoder(file)?.0)
    }

    pub(super) fn with_decoder(file: &[u8]) -> Result<(Self, impl ImageDecoder), String> {
        let (format, theirs) = format_of(file)?;
        let mut reader = ImageReader::with_format(Cursor::new(file), theirs);
        let mut limits = Limits::default();
        limits.max_alloc = Some(MOST_METADATA);
        reader.limits(limits);
        let mut decoder = reader.into_decoder().map_err(damaged)?;
        let (exif, dpi) = match format {
            PictureFormat::Png => {
                (containers::png_exif(file).map(<[u8]>::to_vec), containers::png_dpi(file))
            }
            PictureFormat::Jpeg { .. } => {
                (decoder.exif_metadata().map_err(damaged)?, containers::jpeg_dpi(file))
            }
            PictureFormat::WebP => (decoder.exif_metadata().map_err(damaged)?, None),
        };
        let exif = exif.as_deref().map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(exif));
        let orientation =
            exif.and_then(Orientation::from_exif_chunk).unwrap_or(Orientation::NoTransforms);
        let exif = exif.and_then(|exif| Exif::parse(exif.to_vec()));
        let mut dpi = dpi.or_else(|| exif.as_ref()?.dpi());
        let mut size = <[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize);
        // EXIF numbers the four orientations that swap the sides last.
        if orientation.to_exif() > 4 {
            size.reverse();
            dpi = dpi.map(Dpi::turned);
        }
        let comment = exif.and_then(|exif| exif.comment());
        Ok((Self { format, size, dpi, orientation, comment }, decoder))
    }

    /// A JPEG's quality is not read.
    pub fn format(&self) -> PictureFormat {
        self.format
    }

    /// The width and the height.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// Dots per inch, across and down, if the file gives them.
    pub fn dpi(&self) -> Option<[f64; 2]> {
        self.dpi.map(Dpi::get)
    }
}

pub(crate) fn starts_as_a_picture(path: &Path) -> bool {
    let mut start = Vec::new();
    // Opening a named pipe would wait for a writer.
    path.is_file()
        && File::open(path)
            .and_then(|file| file.take(SIGNATURE_BYTES).read_to_end(&mut start))
            .is_ok()
        && format_of(&start).is_ok()
}

/// Reads no more than the start of a file that is no picture.
pub(super) fn read(path: &Path) -> Result<Vec<u8>, String> {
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

fn format_of(bytes: &[u8]) -> Result<(PictureFormat, ImageFormat), String> {
    match ::image::guess_format(bytes) {
        Ok(ImageFormat::Png) => Ok((PictureFormat::Png, ImageFormat::Png)),
        Ok(ImageFormat::Jpeg) => Ok((PictureFormat::JPEG, ImageFormat::Jpeg)),
        Ok(ImageFormat::WebP) => Ok((PictureFormat::WebP, ImageFormat::WebP)),
        Ok(other) => Err(format!("its format is {other:?}; convert it to PNG, JPEG or WebP")),
        Err(_) if bytes.is_empty() => Err("the file is empty; copy it again".into()),
        Err(_) => Err("it is no PNG, JPEG or WebP file; convert it to one of these".into()),
    }
}

pub(super) fn damaged(cause: ::image::ImageError) -> String {
    format!("{}; export the picture again", excerpt(cause.to_string().trim_end()))
}
