//! The EXIF fields that hold a picture's settings and its dpi.

use std::io::{self, Cursor};

use ::exif::experimental::Writer;
use ::exif::{Context, Field, In, Rational, Reader, Tag, Value};

use super::dpi::{CENTIMETRES_IN_AN_INCH, Dpi};

/// Starts a `UserComment` in UTF-16, which is how the web UI keeps its settings.
const UNICODE: &[u8; 8] = b"UNICODE\0";
/// Fooocus writes its `UserComment` among the main fields, with no code before it.
const MISPLACED_COMMENT: Tag = Tag(Context::Tiff, 0x9286);
const INCH: u16 = 2;
const CENTIMETRE: u16 = 3;

pub(super) struct Exif(::exif::Exif);

impl Exif {
    /// Keeps the fields that are whole, since cameras and editors damage the rest.
    pub(super) fn parse(data: Vec<u8>) -> Option<Self> {
        let read = Reader::new().continue_on_error(true).read_raw(data);
        read.or_else(|error| error.distill_partial_result(drop)).ok().map(Self)
    }

    fn value(&self, tag: Tag) -> Option<&Value> {
        self.0.get_field(tag, In::PRIMARY).map(|field| &field.value)
    }

    /// `UserComment`, or else the graph that ComfyUI keeps as the camera's model.
    pub(super) fn comment(&self) -> Option<String> {
        let text = |tag| {
            let text = match self.value(tag)? {
                Value::Undefined(bytes, _) | Value::Byte(bytes) => decoded(bytes),
                Value::Ascii(texts) => decoded(&texts.join(&0)),
                _ => return None,
            };
            Some(text.trim_matches(['\0', '\u{feff}']).to_owned()).filter(|text| !text.is_empty())
        };
        let graph = || Some(text(Tag::Model)?.strip_prefix("prompt:")?.to_owned());
        text(Tag::UserComment).or_else(|| text(MISPLACED_COMMENT)).or_else(graph)
    }

    pub(super) fn dpi(&self) -> Option<Dpi> {
        let unit = self.value(Tag::ResolutionUnit).and_then(|unit| unit.get_uint(0));
        let units_in_an_inch = match unit.map_or(Ok(INCH), u16::try_from) {
            Ok(INCH) => 1.0,
            Ok(CENTIMETRE) => CENTIMETRES_IN_AN_INCH,
            _ => return None,
        };
        let dots = |tag| match self.value(tag)? {
            Value::Rational(dots) => Some(dots.first()?.to_f64() * units_in_an_inch),
            _ => None,
        };
        Dpi::new([dots(Tag::XResolution)?, dots(Tag::YResolution)?])
    }
}

/// The comment in EXIF data.
pub(crate) fn comment(data: &[u8]) -> Option<String> {
    Exif::parse(data.strip_prefix(b"Exif\0\0").unwrap_or(data).to_vec())?.comment()
}

fn decoded(comment: &[u8]) -> String {
    let Some(text) = comment.strip_prefix(UNICODE) else {
        return String::from_utf8_lossy(comment.strip_prefix(b"ASCII\0\0\0").unwrap_or(comment))
            .into();
    };
    // Programs that rewrite EXIF change its byte order and leave the comment's. Settings are mostly
    // ASCII, whose high bytes are zero.
    let pairs = text.as_chunks::<2>().0;
    let zeros = |at: usize| pairs.iter().filter(|pair| pair[at] == 0).count();
    let unit = if zeros(1) > zeros(0) { u16::from_le_bytes } else { u16::from_be_bytes };
    String::from_utf16_lossy(&Vec::from_iter(pairs.iter().map(|&pair| unit(pair))))
}

/// Empty if there is nothing to say.
pub(super) fn write(comment: &str, dpi: Option<Dpi>) -> io::Result<Vec<u8>> {
    let mut values = Vec::new();
    if !comment.is_empty() {
        let text = comment.encode_utf16().flat_map(u16::to_be_bytes);
        let bytes = UNICODE.iter().copied().chain(text).collect();
        values.push((Tag::UserComment, Value::Undefined(bytes, 0)));
    }
    if let Some(dpi) = dpi {
        let hundredths = |dots: f64| Rational { num: (dots * 100.0).round() as u32, denom: 100 };
        let dots = dpi.get().map(|dots| Value::Rational(vec![hundredths(dots)]));
        values.extend([Tag::XResolution, Tag::YResolution].into_iter().zip(dots));
        values.push((Tag::ResolutionUnit, Value::Short(vec![INCH])));
    }
    let field = |(tag, value)| Field { tag, ifd_num: In::PRIMARY, value };
    let fields = Vec::from_iter(values.into_iter().map(field));
    let (mut writer, mut data) = (Writer::new(), Cursor::new(Vec::new()));
    fields.iter().for_each(|field| writer.push_field(field));
    if !fields.is_empty() {
        // Big-endian, since the web UI reads every comment so.
        writer.write(&mut data, false).map_err(io::Error::other)?;
    }
    Ok(data.into_inner())
}
