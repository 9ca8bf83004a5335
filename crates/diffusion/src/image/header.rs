//! What a picture file says of itself, with no pixel decoded.

use std::fs::File;
use std::io::{Cursor, ErrorKind, Read};
use std::path::Path;

use ::image::metadata::Orientation;
use ::image::{ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use inkwash_weights::excerpt;

use super::dpi::{Dpi, INCHES_IN_A_METRE};
use super::exif::Exif;
use super::tiff::Tiff;
use super::{InputPicture, PictureFormat, containers, work_space};
use crate::{Error, Result};

/// The largest picture, at 16 bits with alpha and no compression, and room for its metadata.
pub(crate) const MOST_BYTES: u64 = InputPicture::MOST_PIXELS * 9;
/// What a decoder may hold besides the pixels. A small PNG's colour profile can unfold to any size.
const MOST_METADATA: u64 = 256 << 20;
const SIGNATURE_BYTES: u64 = 18;
const NO_MEMORY: &str = "there is no memory for it; scale it down, or close other programs";
const FORMATS: &str = "PNG, JPEG, WebP, TIFF or BMP";

/// A picture file's format, size and dpi, as a viewer shows it: upright.
#[derive(Clone, Debug)]
pub struct PictureHeader {
    format: PictureFormat,
    size: [usize; 2],
    dpi: Option<Dpi>,
    pub(super) orientation: Orientation,
    /// EXIF's `UserComment`.
    pub(crate) comment: Option<String>,
    /// Whether further pages or frames follow.
    pub(super) has_more: bool,
    /// What its decoder holds besides the file and the pixels.
    pub(super) work_bytes: u64,
}

impl PictureHeader {
    /// `None` unless `path` is a file that starts as a PNG, JPEG, WebP, TIFF or BMP does.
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

    pub(super) fn with_decoder(file: &[u8]) -> Result<(Self, Box<dyn ImageDecoder + '_>), String> {
        let (format, theirs) = format_of(file)?;
        let (size, dpi, comment, has_more, work_bytes) = Default::default();
        let orientation = Orientation::NoTransforms;
        let mut header = Self { format, size, dpi, orientation, comment, has_more, work_bytes };
        let decoder: Box<dyn ImageDecoder> = if format == PictureFormat::Tiff {
            let mut tiff = Tiff::new(file).map_err(damaged)?;
            (header.dpi, header.has_more) = (tiff.dpi(), tiff.has_more_pages());
            header.work_bytes = tiff.work_bytes();
            header.orientation = tiff.orientation().map_err(damaged)?;
            Box::new(tiff)
        } else {
            let mut reader = ImageReader::with_format(Cursor::new(file), theirs);
            let mut limits = Limits::default();
            limits.max_alloc = Some(MOST_METADATA);
            reader.limits(limits);
            let mut decoder = reader.into_decoder().map_err(damaged)?;
            header.read_metadata(file, &mut decoder).map_err(damaged)?;
            Box::new(decoder)
        };
        header.size = <[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize);
        if header.is_turned() {
            header.size.reverse();
            header.dpi = header.dpi.map(Dpi::turned);
        }
        Ok((header, decoder))
    }

    fn read_metadata(
        &mut self,
        file: &[u8],
        decoder: &mut impl ImageDecoder,
    ) -> Result<(), ImageError> {
        let area = <[u32; 2]>::from(decoder.dimensions()).map(u64::from).iter().product();
        let (exif, dpi) = match self.format {
            PictureFormat::Png => {
                self.has_more = containers::png_chunk(file, b"acTL").is_some();
                (containers::png_exif(file).map(<[u8]>::to_vec), containers::png_dpi(file))
            }
            PictureFormat::Jpeg { .. } => {
                self.work_bytes = work_space::of_jpeg(file, area);
                (decoder.exif_metadata()?, containers::jpeg_dpi(file))
            }
            PictureFormat::WebP => {
                self.work_bytes = work_space::of_webp(file, area);
                self.has_more = work_space::is_animated_webp(file);
                (decoder.exif_metadata()?, None)
            }
            PictureFormat::Bmp => (None, bmp_dpi(file)),
            PictureFormat::Tiff => (None, None),
        };
        let exif = exif.as_deref().map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(exif));
        self.orientation = exif.and_then(Orientation::from_exif_chunk).unwrap_or(self.orientation);
        let exif = exif.and_then(|exif| Exif::parse(exif.to_vec()));
        self.dpi = dpi.or_else(|| exif.as_ref()?.dpi());
        self.comment = exif.and_then(|exif| exif.comment());
        Ok(())
    }

    /// Whether its sides swap. EXIF numbers those four orientations last.
    pub(super) fn is_turned(&self) -> bool {
        self.orientation.to_exif() > 4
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
    let unreadable = |cause: std::io::Error| match cause.kind() {
        ErrorKind::OutOfMemory => NO_MEMORY.into(),
        _ => format!("{cause}; check the path"),
    };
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
    // Growing as it is read would take up to twice the room.
    let length = file.metadata().map_or(0, |file| file.len());
    bytes
        .try_reserve_exact(usize::try_from(length).unwrap_or(usize::MAX))
        .map_err(|_| NO_MEMORY)?;
    file.take(MOST_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn format_of(bytes: &[u8]) -> Result<(PictureFormat, ImageFormat), String> {
    match ::image::guess_format(bytes) {
        Ok(ImageFormat::Png) => Ok((PictureFormat::Png, ImageFormat::Png)),
        Ok(ImageFormat::Jpeg) => Ok((PictureFormat::JPEG, ImageFormat::Jpeg)),
        Ok(ImageFormat::WebP) => Ok((PictureFormat::WebP, ImageFormat::WebP)),
        Ok(ImageFormat::Tiff) => Ok((PictureFormat::Tiff, ImageFormat::Tiff)),
        // A caption may start with BM too, but has no length of a header after that.
        Ok(ImageFormat::Bmp) if bytes.get(15..18) == Some(&[0; 3]) => {
            Ok((PictureFormat::Bmp, ImageFormat::Bmp))
        }
        // BigTIFF.
        _ if bytes.starts_with(b"II+\0") || bytes.starts_with(b"MM\0+") => {
            Ok((PictureFormat::Tiff, ImageFormat::Tiff))
        }
        Ok(other) if other != ImageFormat::Bmp => {
            Err(format!("its format is {other:?}; convert it to {FORMATS}"))
        }
        _ if bytes.is_empty() => Err("the file is empty; copy it again".into()),
        _ => Err(format!("it is no {FORMATS} file; convert it to one of these")),
    }
}

fn bmp_dpi(file: &[u8]) -> Option<Dpi> {
    /// Older headers are shorter, and give none.
    const HEADER_BYTES: u8 = 40;
    let dots = file.get(38..).filter(|_| file[14] >= HEADER_BYTES)?.as_chunks().0.first_chunk()?;
    Dpi::new(dots.map(|dots| f64::from(i32::from_le_bytes(dots)) / INCHES_IN_A_METRE))
}

pub(super) fn damaged(cause: ImageError) -> String {
    let remedy = match &cause {
        ImageError::IoError(cause) if cause.kind() == ErrorKind::OutOfMemory => {
            return NO_MEMORY.into();
        }
        ImageError::Unsupported(_) => "export the picture again, as a PNG",
        _ => "export the picture again",
    };
    format!("{}; {remedy}", excerpt(cause.to_string().trim_end()))
}
