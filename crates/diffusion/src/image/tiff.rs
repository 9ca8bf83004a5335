//! Reads the first page of a TIFF. The `image` crate's decoder refuses palettes, grey with alpha
//! and JPEG's colours, all of which scanners and editors write.

use std::borrow::Cow;
use std::io::Cursor;

use ::image::error::{DecodingError, UnsupportedError, UnsupportedErrorKind};
use ::image::metadata::Orientation;
use ::image::{ColorType, ImageDecoder, ImageError, ImageFormat, ImageResult};
use ::tiff::decoder::{BufferLayoutPreference, Decoder, ifd::Value};
use ::tiff::tags::Tag;
use ::tiff::{TiffError, TiffResult};

use super::dpi::{CENTIMETRES_IN_AN_INCH, Dpi};

type Page<'a> = Decoder<Cursor<&'a [u8]>>;

/// What a pixel's samples mean.
enum Colours {
    Grey,
    /// All reds, then all greens, then all blues.
    Palette(Vec<u16>),
    Rgb,
    YCbCr,
    Cmyk,
}

pub(super) struct Tiff<'a> {
    file: &'a [u8],
    page: Page<'a>,
    size: (u32, u32),
    colours: Colours,
    /// Of each sample.
    bits: usize,
    samples: usize,
    has_alpha: bool,
    is_premultiplied: bool,
}

impl<'a> Tiff<'a> {
    pub(super) fn new(file: &'a [u8]) -> ImageResult<Self> {
        let mut page = Decoder::new(Cursor::new(file)).map_err(explained)?;
        let mut first = |tag, default| number(&mut page, tag).unwrap_or(default);
        let [bits, samples] = [Tag::BitsPerSample, Tag::SamplesPerPixel].map(|tag| first(tag, 1));
        let extra = first(Tag::ExtraSamples, 0);
        // A camera's raw file is a TIFF that starts with its thumbnail.
        if first(Tag::NewSubfileType, 0) & 1 == 1 {
            return Err(unsupported("a preview in place of the picture"));
        }
        if !matches!((first(Tag::SampleFormat, 1), bits), (1, 1 | 2 | 4 | 8 | 16) | (3, 32)) {
            return Err(unsupported("samples that are neither of 1 to 16 bits nor 32-bit floats"));
        }
        let (colours, own) = match first(Tag::PhotometricInterpretation, 1) {
            0 | 1 => (Colours::Grey, 1),
            2 => (Colours::Rgb, 3),
            3 => (Colours::Palette(page.get_tag_u16_vec(Tag::ColorMap).map_err(explained)?), 1),
            5 => (Colours::Cmyk, 4),
            6 => (Colours::YCbCr, 3),
            _ => return Err(unsupported("Lab or another unusual colour space")),
        };
        // Some writers do not say what a further sample is.
        let is_alpha = extra > 0 || number(&mut page, Tag::ExtraSamples).is_none();
        let (has_alpha, is_premultiplied) = (samples > own && is_alpha, extra == 1);
        let size = page.dimensions().map_err(explained)?;
        Ok(Self { file, page, size, colours, bits, samples, has_alpha, is_premultiplied })
    }

    pub(super) fn dpi(&mut self) -> Option<Dpi> {
        let units_in_an_inch = match number(&mut self.page, Tag::ResolutionUnit) {
            None | Some(2) => 1.0,
            Some(3) => CENTIMETRES_IN_AN_INCH,
            Some(_) => return None,
        };
        let mut dots = |tag| match self.page.find_tag(tag).ok()?? {
            Value::Rational(dots, units) => {
                Some(f64::from(dots) / f64::from(units) * units_in_an_inch)
            }
            _ => None,
        };
        Dpi::new([dots(Tag::XResolution)?, dots(Tag::YResolution)?])
    }

    /// Whether a second page follows that is no thumbnail.
    pub(super) fn has_more_pages(&self) -> bool {
        let is_page = |mut page: Page<'_>| {
            page.next_image().is_err()
                || number(&mut page, Tag::NewSubfileType).is_none_or(|kind| kind & 1 == 0)
        };
        self.page.more_images() && Decoder::new(Cursor::new(self.file)).is_ok_and(is_page)
    }

    /// What it holds besides the pixels while it reads: the samples as they are stored, a strip of
    /// them that may be the whole page, and copies of the file.
    pub(super) fn work_bytes(&mut self) -> u64 {
        const JPEG: usize = 7;
        let stored = (u64::from(self.size.0) * (self.samples * self.bits) as u64).div_ceil(8);
        let is_jpeg = number(&mut self.page, Tag::Compression) == Some(JPEG);
        let strip = if is_jpeg { self.page.chunk_dimensions().1 } else { 0 };
        let rows = u64::from(self.size.1) + u64::from(strip);
        stored.saturating_mul(rows).saturating_add(self.file.len() as u64)
    }

    /// The file in a form that the decoder reads: a palette's indices as greys, and each byte's
    /// bits in the usual order.
    fn mended(&mut self) -> TiffResult<Cow<'a, [u8]>> {
        let mut file = Cow::Borrowed(self.file);
        if let Colours::Palette(_) = self.colours
            && let Some(at) = self.place_of_colour_space()
        {
            file.to_mut()[at] = 1;
        }
        if number(&mut self.page, Tag::FillOrder) == Some(2) {
            let starts = self.page.get_tag_u64_vec(Tag::StripOffsets)?;
            let (mut end, lengths) = (0, self.page.get_tag_u64_vec(Tag::StripByteCounts)?);
            for (start, length) in starts.into_iter().zip(lengths) {
                // Strips that overlap could make this take any time.
                let start = start.max(end);
                end = start.saturating_add(length);
                let strip = file.to_mut().get_mut(start as usize..end as usize).unwrap_or_default();
                strip.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            }
        }
        Ok(file)
    }

    /// Where the file has the byte that makes this page a palette's.
    fn place_of_colour_space(&mut self) -> Option<usize> {
        let is_big_tiff = self.file[2..4].contains(&43);
        let [first, entry, value] = if is_big_tiff { [8, 20, 12] } else { [2, 12, 8] };
        let first = usize::try_from(self.page.ifd_pointer()?.0).ok()? + first;
        let tag = Tag::PhotometricInterpretation.to_u16();
        let tag = if self.file.starts_with(b"II") { tag.to_le_bytes() } else { tag.to_be_bytes() };
        let mut entries = self.file.get(first..)?.chunks_exact(entry).enumerate();
        let (index, found) = entries.find(|(_, entry)| entry.starts_with(&tag))?;
        Some(first + index * entry + value + found[value..].iter().position(|&byte| byte == 3)?)
    }

    /// Red, green, blue and alpha from 0 to 1, of the pixel whose samples are those of `sample`.
    fn pixel(&self, sample: impl Fn(usize) -> f32) -> [f32; 4] {
        let (rgb, own) = match &self.colours {
            Colours::Grey => ([sample(0); 3], 1),
            Colours::Palette(map) => {
                let index = (sample(0) * ((1u64 << self.bits) - 1) as f32).round() as usize;
                let level = |channel: usize| {
                    map.get(channel * (map.len() / 3) + index).map_or(0, |level| level >> 8)
                };
                ([0, 1, 2].map(|channel| f32::from(level(channel)) / 255.0), 1)
            }
            Colours::Rgb => ([0, 1, 2].map(&sample), 3),
            Colours::YCbCr => {
                let (luma, [blue, red]) = (sample(0), [1, 2].map(|i| sample(i) - 128.0 / 255.0));
                let shifts = [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue];
                (shifts.map(|shift| luma + shift), 3)
            }
            Colours::Cmyk => ([0, 1, 2].map(|ink| (1.0 - sample(ink)) * (1.0 - sample(3))), 4),
        };
        let alpha = if self.has_alpha { sample(own) } else { 1.0 };
        let divisor = if self.is_premultiplied && alpha > 0.0 { alpha } else { 1.0 };
        let [red, green, blue] = rgb.map(|level| level / divisor);
        [red, green, blue, alpha]
    }

    fn read(mut self, pixels: &mut [u8]) -> TiffResult<()> {
        let file = self.mended()?;
        let mut page =
            Decoder::new(Cursor::new(&*file))?.with_limits(::tiff::decoder::Limits::unlimited());
        let layout = page.image_buffer_layout()?;
        let is_plain =
            matches!(self.colours, Colours::Grey | Colours::Rgb) && !self.is_premultiplied;
        if is_plain
            && matches!(self.bits, 8 | 16)
            && layout.planes == 1
            && layout.len == pixels.len()
        {
            return page.read_image_bytes(pixels);
        }
        let mut bytes = vec![0; layout.complete_len];
        page.read_image_bytes(&mut bytes)?;
        let stored = Stored {
            bytes,
            layout,
            bits: self.bits,
            samples: page.colortype()?.num_samples().into(),
        };
        let colour = self.color_type();
        let (size, channels) =
            (usize::from(colour.bytes_per_pixel()), usize::from(colour.channel_count()));
        let kept: &[usize] = if colour.has_color() { &[0, 1, 2, 3] } else { &[0, 3] };
        for (at, pixel) in pixels.chunks_exact_mut(size).enumerate() {
            let place = [at % self.size.0 as usize, at / self.size.0 as usize];
            let rgba = self.pixel(|sample| stored.level(place, sample).unwrap_or(0.0));
            for (level, &channel) in pixel.chunks_exact_mut(size / channels).zip(kept) {
                match level {
                    [byte] => *byte = (rgba[channel] * 255.0).round() as u8,
                    pair => pair
                        .copy_from_slice(&((rgba[channel] * 65535.0).round() as u16).to_ne_bytes()),
                }
            }
        }
        Ok(())
    }
}

/// A page's samples as the decoder gives them: side by side, or each in a plane of its own.
struct Stored {
    bytes: Vec<u8>,
    layout: BufferLayoutPreference,
    bits: usize,
    samples: usize,
}

impl Stored {
    /// From 0 to 1.
    fn level(&self, [x, y]: [usize; 2], sample: usize) -> Option<f32> {
        let (plane, index) = match self.layout.planes {
            1 => (0, x * self.samples + sample),
            _ => (sample * self.layout.plane_stride?.get(), x),
        };
        let bit = index * self.bits;
        let bytes = self.bytes.get(plane + y * self.layout.row_stride?.get() + bit / 8..)?;
        Some(match self.bits {
            32 => f32::from_ne_bytes(*bytes.first_chunk()?),
            16 => f32::from(u16::from_ne_bytes(*bytes.first_chunk()?)) / 65535.0,
            bits => {
                f32::from(bytes.first()? << (bit % 8) >> (8 - bits))
                    / f32::from(u8::MAX >> (8 - bits))
            }
        })
    }
}

impl ImageDecoder for Tiff<'_> {
    fn dimensions(&self) -> (u32, u32) {
        self.size
    }

    fn color_type(&self) -> ColorType {
        use ColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
        let is_grey = matches!(self.colours, Colours::Grey);
        let types =
            if is_grey { [[L8, La8], [L16, La16]] } else { [[Rgb8, Rgba8], [Rgb16, Rgba16]] };
        types[usize::from(self.bits > 8)][usize::from(self.has_alpha)]
    }

    fn icc_profile(&mut self) -> ImageResult<Option<Vec<u8>>> {
        Ok(self.page.get_tag_u8_vec(Tag::IccProfile).ok())
    }

    fn orientation(&mut self) -> ImageResult<Orientation> {
        let stated =
            number(&mut self.page, Tag::Orientation).and_then(|code| u8::try_from(code).ok());
        Ok(stated.and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms))
    }

    fn read_image(self, pixels: &mut [u8]) -> ImageResult<()> {
        self.read(pixels).map_err(explained)
    }

    fn read_image_boxed(self: Box<Self>, pixels: &mut [u8]) -> ImageResult<()> {
        (*self).read_image(pixels)
    }
}

/// A tag's first value.
fn number(page: &mut Page<'_>, tag: Tag) -> Option<usize> {
    page.find_tag_unsigned_vec::<u16>(tag).ok()??.first().map(|&value| value.into())
}

fn unsupported(feature: impl ToString) -> ImageError {
    let kind = UnsupportedErrorKind::GenericFeature(feature.to_string());
    ImageError::Unsupported(UnsupportedError::from_format_and_kind(ImageFormat::Tiff.into(), kind))
}

fn explained(error: TiffError) -> ImageError {
    match error {
        TiffError::IoError(error) => error.into(),
        TiffError::UnsupportedError(feature) => unsupported(feature),
        error => ImageError::Decoding(DecodingError::new(ImageFormat::Tiff.into(), error)),
    }
}
