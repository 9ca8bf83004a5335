//! A picture that a user brings.

use std::ops::Range;
use std::sync::Arc;

use ::image::codecs::png::PngEncoder;
use ::image::{DynamicImage, ImageBuffer, ImageEncoder, Pixel, Rgb, Rgba};

use super::dpi::Dpi;
use super::profile::ColourProfile;
use crate::{Error, Picture, Result};

/// A picture to work from, as a viewer shows it: upright, and over white unless the model paints
/// alpha. Clones are cheap.
#[derive(Clone)]
pub struct InputPicture {
    /// In the file's own depth and channels, which for a large scan is a fraction of the floats.
    pub(super) pixels: Arc<DynamicImage>,
    name: String,
    dpi: Option<Dpi>,
    profile: Option<ColourProfile>,
    /// What its file has and it lacks. Each continues a sentence that starts with its name.
    pub(super) losses: Vec<&'static str>,
    /// What reading it took besides its pixels.
    pub(crate) reading_bytes: u64,
}

impl InputPicture {
    /// The most pixels that a picture may have: 16,384², or nearly two A4 scans at 1,200 dpi.
    pub const MOST_PIXELS: u64 = 1 << 28;

    /// From red, green and blue for each pixel, row by row from the top.
    pub fn from_rgb(width: usize, height: usize, rgb: Vec<u8>) -> Result<Self> {
        Ok(Self::new(buffer::<Rgb<u8>>("rgb", width, height, rgb)?.into()))
    }

    /// From red, green, blue and alpha for each pixel, row by row from the top. The colours are not
    /// multiplied by the alpha.
    pub fn from_rgba(width: usize, height: usize, rgba: Vec<u8>) -> Result<Self> {
        Ok(Self::new(buffer::<Rgba<u8>>("rgba", width, height, rgba)?.into()))
    }

    pub(super) fn new(pixels: DynamicImage) -> Self {
        let (dpi, profile, losses, reading_bytes) = Default::default();
        Self {
            pixels: Arc::new(pixels),
            name: "picture".into(),
            dpi,
            profile,
            losses,
            reading_bytes,
        }
    }

    /// Sets what notes and a PNG's settings call it.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets its dots per inch, across and down. Values outside 0.5 to 65,535 count as none.
    #[must_use]
    pub fn with_dpi(self, dpi: Option<[f64; 2]>) -> Self {
        Self { dpi: dpi.and_then(Dpi::new), ..self }
    }

    /// Its dots per inch, across and down, if its file gives them.
    pub fn dpi(&self) -> Option<[f64; 2]> {
        self.dpi.map(Dpi::get)
    }

    /// Its ICC profile, if it has one for RGB.
    #[doc(alias = "icc_profile")]
    pub fn colour_profile(&self) -> Option<&[u8]> {
        self.profile.as_ref().map(ColourProfile::bytes)
    }

    /// Sets the ICC profile that an edit of it keeps. One that is not for RGB counts as none.
    #[must_use]
    pub fn with_colour_profile(mut self, icc: Option<&[u8]>) -> Self {
        self.profile = icc.and_then(ColourProfile::new);
        self
    }

    /// Warnings on what its file has and it lacks, such as further pages.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.losses.iter().map(|loss| format!("{} {loss}", self.name))
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.pixels.width() as usize
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.pixels.height() as usize
    }

    /// The file's name, without its folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Red, green and blue for each pixel, from 0 to 1, row by row from the top. A 16-bit file
    /// keeps its precision.
    pub fn to_rgb(&self) -> Vec<f32> {
        let mut rgb = Vec::with_capacity(self.width() * self.height() * 3);
        self.spans().for_each(|span| rgb.extend(span.into_iter().flat_map(over_white)));
        rgb
    }

    /// As [`to_rgb`](Self::to_rgb), but with each pixel's alpha, and not laid over white.
    pub fn to_rgba(&self) -> Vec<f32> {
        self.spans().flatten().flatten().collect()
    }

    /// A PNG file that reads back as the same pixels.
    pub(crate) fn to_png(&self) -> ::image::ImageResult<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = PngEncoder::new(&mut file);
        if let Some(icc) = self.colour_profile() {
            encoder.set_icc_profile(icc.to_vec()).map_err(::image::ImageError::Unsupported)?;
        }
        self.pixels.write_with_encoder(encoder)?;
        Ok(file)
    }

    /// Ten hex digits that tell one picture from another by its pixels. A PNG's settings carry them.
    pub(crate) fn fingerprint(&self) -> String {
        // FNV-1a on eight bytes at a time, with a rotation that lets every bit reach every other.
        let absorb =
            |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x100_0000_01b3).rotate_left(29);
        let (words, rest) = self.pixels.as_bytes().as_chunks();
        let words = words.iter().map(|&word| u64::from_le_bytes(word));
        let ending = rest.iter().map(|&byte| byte.into()).chain(self.size().map(|n| n as u64));
        format!("{:010x}", words.chain(ending).fold(0xcbf2_9ce4_8422_2325, absorb) >> 24)
    }

    pub(crate) fn size(&self) -> [usize; 2] {
        [self.width(), self.height()]
    }

    pub(crate) fn has_alpha(&self) -> bool {
        self.pixels.color().has_alpha()
    }

    pub(crate) fn area(&self) -> u64 {
        self.width() as u64 * self.height() as u64
    }

    /// Of its pixels.
    pub(super) fn bytes(&self) -> u64 {
        self.pixels.as_bytes().len() as u64
    }

    /// Says that it is scaled and then cropped to these sizes, unless that leaves it as it is.
    pub(crate) fn note_on_fitting(
        &self,
        scaled: [usize; 2],
        cropped: [usize; 2],
    ) -> Option<String> {
        let change = |verb: &str, from: [usize; 2], [width, height]: [usize; 2]| {
            (from != [width, height]).then(|| format!("{verb} to {width}×{height}"))
        };
        let changes = [change("scaled", self.size(), scaled), change("cropped", scaled, cropped)];
        let changes = changes.into_iter().flatten().reduce(|a, b| format!("{a} and {b}"))?;
        Some(format!("{} is {}×{}, and is {changes}", self.name, self.width(), self.height()))
    }

    /// All pixels, a few at a time, since even one row may be huge.
    pub(super) fn spans(&self) -> impl Iterator<Item = Vec<[f32; 4]>> {
        const SPAN: usize = 4096;
        let area = self.width() * self.height();
        (0..area).step_by(SPAN).map(move |start| self.span(start..area.min(start + SPAN)))
    }

    /// Red, green, blue and alpha, from 0 to 1, of pixels that are counted row by row.
    pub(super) fn span(&self, pixels: Range<usize>) -> Vec<[f32; 4]> {
        let colour = self.pixels.color();
        let (channels, size) =
            (usize::from(colour.channel_count()), usize::from(colour.bytes_per_pixel()));
        let bytes = &self.pixels.as_bytes()[pixels.start * size..pixels.end * size];
        let levels: Vec<f32> = if size == channels {
            bytes.iter().map(|&level| f32::from(level) / 255.0).collect()
        } else {
            let levels = bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair));
            levels.map(|level| f32::from(level) / 65535.0).collect()
        };
        let rgba = |pixel: &[f32]| match *pixel {
            [grey] => [grey, grey, grey, 1.0],
            [grey, alpha] => [grey, grey, grey, alpha],
            _ => [pixel[0], pixel[1], pixel[2], pixel.get(3).copied().unwrap_or(1.0)],
        };
        levels.chunks_exact(channels).map(rgba).collect()
    }
}

pub(super) fn buffer<P: Pixel>(
    name: &str,
    width: usize,
    height: usize,
    levels: Vec<P::Subpixel>,
) -> Result<ImageBuffer<P, Vec<P::Subpixel>>> {
    let len = levels.len();
    let needed = width.checked_mul(height).and_then(|n| n.checked_mul(P::CHANNEL_COUNT.into()));
    let sides = u32::try_from(width).ok().zip(u32::try_from(height).ok());
    let sides = sides.filter(|_| len > 0 && needed == Some(len));
    sides.and_then(|(width, height)| ImageBuffer::from_raw(width, height, levels)).ok_or_else(
        || Error::input(name, format!("has {len} values, which is no {width}×{height} picture")),
    )
}

pub(crate) fn luma([red, green, blue]: [f32; 3]) -> f32 {
    0.299 * red + 0.587 * green + 0.114 * blue
}

pub(crate) fn over_white([red, green, blue, alpha]: [f32; 4]) -> [f32; 3] {
    [red, green, blue].map(|level| level * alpha + (1.0 - alpha))
}

/// Grey, RGB or RGBA values between -1 and 1, as networks take them.
pub(crate) fn signed_values(pixels: &[[f32; 4]], channels: usize) -> Vec<f32> {
    let signed = |level: f32| 2.0 * level - 1.0;
    match channels {
        1 => pixels.iter().map(|&[rgb @ .., _]| signed(luma(rgb))).collect(),
        _ => pixels.iter().flat_map(|pixel| pixel.map(signed).into_iter().take(channels)).collect(),
    }
}

impl TryFrom<&Picture> for InputPicture {
    type Error = Error;

    fn try_from(picture: &Picture) -> Result<Self> {
        let from_levels = if picture.alpha().is_some() { Self::from_rgba } else { Self::from_rgb };
        let levels = picture.levels().into_owned();
        let input = from_levels(picture.width(), picture.height(), levels)?;
        Ok(input.with_dpi(picture.dpi()).with_colour_profile(picture.colour_profile()))
    }
}

impl std::fmt::Debug for InputPicture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "InputPicture({:?}, {}x{})", self.name, self.width(), self.height())
    }
}
