//! The one reader of pictures' pixels.

use std::path::Path;
use std::sync::Arc;

use ::image::{DynamicImage, ImageDecoder};

use super::header::{self, PictureHeader};
use super::profile::ColourProfile;
use super::{InputPicture, PictureFormat, containers};
use crate::{Error, Result};

/// What an error calls a file that came as bytes.
pub(crate) const UNNAMED: &str = "the picture";
/// Code, threads, graphs, CLIP's tokenizer and the cache of embeddings.
pub(crate) const PROGRAM_BYTES: u64 = 96 << 20;
/// Pictures that take no more fit in what any job needs, so the job's own refusal says more.
const SLIGHT_BYTES: u64 = 32 << 20;
/// For a decoder's tables, and the rows that it works on.
const DECODER_BYTES: u64 = 8 << 20;

/// Reads one job's pictures within a limit on memory. A picture that would pass the limit, or the
/// memory that is free, is refused from its header.
///
/// [`EngineBuilder::picture_reader`](crate::EngineBuilder::picture_reader) gives one with an
/// engine's limits. The default has none.
#[derive(Clone, Debug, Default)]
pub struct PictureReader {
    /// With its setting.
    limit: Option<(u64, &'static str)>,
    /// What an engine holds within that limit.
    besides: u64,
    held: Vec<InputPicture>,
}

impl InputPicture {
    /// Reads a PNG, JPEG, WebP, TIFF or BMP file, whatever its name says, and applies its EXIF
    /// orientation.
    ///
    /// One of more than [`Self::MOST_PIXELS`] is refused from its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        PictureReader::default().open(path)
    }

    /// As [`open`](Self::open), for a file's contents.
    pub fn from_bytes(file: &[u8]) -> Result<Self> {
        PictureReader::default().decode(file)
    }
}

impl PictureReader {
    pub(crate) fn within(limit: Option<(u64, &'static str)>, besides: u64) -> Self {
        Self { limit, besides, held: Vec::new() }
    }

    /// As [`InputPicture::open`].
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<InputPicture> {
        let path = path.as_ref();
        if header::starts_as_a_picture(path) {
            // A decoder may copy the file to read its header.
            let length = path.metadata().map_or(0, |file| file.len());
            if length <= header::MOST_BYTES {
                self.require(path, 2 * length)?;
            }
        }
        let file =
            header::read(path).map_err(|problem| Error::Picture { path: path.into(), problem })?;
        self.decode_named(path, file)
    }

    /// As [`open`](Self::open), where the contents of the file at `path` came some other way.
    pub fn decode_named(&mut self, path: &Path, file: impl AsRef<[u8]>) -> Result<InputPicture> {
        let picture = self.decode_as(path, file)?;
        Ok(picture.named(path.file_name().unwrap_or_default().to_string_lossy()))
    }

    /// As [`InputPicture::from_bytes`].
    pub fn decode(&mut self, file: &[u8]) -> Result<InputPicture> {
        self.decode_as(UNNAMED.as_ref(), file)
    }

    /// Counts a picture that was read elsewhere, once however often it is given.
    pub fn hold(&mut self, picture: &InputPicture) {
        if !self.held.iter().any(|held| Arc::ptr_eq(&held.pixels, &picture.pixels)) {
            self.held.push(picture.clone());
        }
    }

    /// Of the pictures that it counts.
    pub(crate) fn held_bytes(&self) -> u64 {
        self.held.iter().map(InputPicture::bytes).sum()
    }

    /// Refuses to take so many more bytes for the picture at `path`.
    pub(crate) fn require(&self, path: &Path, bytes: u64) -> Result<()> {
        let pictures = self.held_bytes().saturating_add(bytes);
        if pictures <= SLIGHT_BYTES {
            return Ok(());
        }
        let (needed, mebibytes) =
            (pictures.saturating_add(PROGRAM_BYTES + self.besides), bytes.div_ceil(1 << 20));
        if let Some((limit, setting)) = self.limit.filter(|&(limit, _)| needed > limit) {
            let remedy = format!("scale down {}, which takes {mebibytes}M to read", path.display());
            return Err(Error::OverBudget { needed, limit, setting, remedy });
        }
        // A decoder would abort where this fails, and a header of a few bytes decides the size.
        let mut room = Vec::<u8>::new();
        let fits = usize::try_from(bytes).is_ok_and(|bytes| room.try_reserve_exact(bytes).is_ok());
        drop(std::hint::black_box(room));
        let problem = match inkwash_ops::host_free_memory().filter(|&free| free < bytes) {
            Some(free) => {
                format!("it needs {mebibytes} MiB of memory and {} MiB is free", free >> 20)
            }
            None if !fits => format!("it needs {mebibytes} MiB of memory, which is not to be had"),
            None => return Ok(()),
        };
        Err(Error::Picture {
            path: path.into(),
            problem: problem + "; scale it down, or close other programs",
        })
    }

    fn decode_as(&mut self, path: &Path, file: impl AsRef<[u8]>) -> Result<InputPicture> {
        let refuse = |problem| Error::Picture { path: path.into(), problem };
        let (header, mut decoder) = PictureHeader::with_decoder(file.as_ref()).map_err(refuse)?;
        let [width, height] = header.size();
        if !(1..=InputPicture::MOST_PIXELS).contains(&(width as u64 * height as u64)) {
            let most = InputPicture::MOST_PIXELS / 1_000_000;
            return Err(refuse(format!(
                "it is {width}×{height}; give one of at most {most} million pixels"
            )));
        }
        // A quarter turn makes a copy, once the file and the decoder are gone.
        let turning = if header.is_turned() { decoder.total_bytes() } else { 0 };
        let work = turning
            .max(header.work_bytes.saturating_add(file.as_ref().len() as u64 + DECODER_BYTES));
        self.require(path, work.saturating_add(decoder.total_bytes()))?;
        if header.format() == PictureFormat::JPEG && !containers::jpeg_is_whole(file.as_ref()) {
            return Err(refuse("the file is cut short; copy it again".into()));
        }
        let profile = decoder.icc_profile().ok().flatten();
        let mut pixels =
            DynamicImage::from_decoder(decoder).map_err(header::damaged).map_err(refuse)?;
        drop(file);
        pixels.apply_orientation(header.orientation);

        let mut picture = InputPicture::new(pixels)
            .with_dpi(header.dpi())
            .with_colour_profile(profile.as_deref());
        picture.reading_bytes = work;
        picture.losses.extend(profile.as_deref().and_then(ColourProfile::loss));
        picture.losses.extend(
            header.has_more.then_some("has several pages or frames, and only the first is read"),
        );
        self.hold(&picture);
        Ok(picture)
    }
}
