//! What the decoders do not tell about a file.

use super::dpi::{CENTIMETRES_IN_AN_INCH, Dpi, INCHES_IN_A_METRE};

/// A PNG's EXIF data. The decoder misses it after the pixels, where ImageMagick puts it.
pub(super) fn png_exif(file: &[u8]) -> Option<&[u8]> {
    png_chunk(file, b"eXIf")
}

pub(super) fn png_dpi(file: &[u8]) -> Option<Dpi> {
    const METRE: u8 = 1;
    let (&[across, down], [METRE]) = png_chunk(file, b"pHYs")?.as_chunks() else { return None };
    Dpi::new([across, down].map(|dots| f64::from(u32::from_be_bytes(dots)) / INCHES_IN_A_METRE))
}

/// From the JFIF segment, which comes first if there is one.
pub(super) fn jpeg_dpi(file: &[u8]) -> Option<Dpi> {
    let (unit, dots) = file.get(6..)?.strip_prefix(b"JFIF\0")?.get(2..7)?.split_first()?;
    let units_in_an_inch = match unit {
        1 => 1.0,
        2 => CENTIMETRES_IN_AN_INCH,
        _ => return None,
    };
    let dots = dots.as_chunks().0.first_chunk()?;
    Dpi::new(dots.map(|dots| f64::from(u16::from_be_bytes(dots)) * units_in_an_inch))
}

pub(super) fn png_chunk<'a>(file: &'a [u8], wanted: &[u8; 4]) -> Option<&'a [u8]> {
    const SIGNATURE: usize = 8;
    const CHECKSUM: usize = 4;
    let mut rest = file.get(SIGNATURE..)?;
    loop {
        let (length, after) = rest.split_first_chunk()?;
        let (kind, after) = after.split_first_chunk()?;
        let (data, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        if kind == wanted {
            return Some(data);
        }
        rest = after.get(CHECKSUM..)?;
    }
}

/// Whether a JPEG's pixels are followed by its end marker. The decoder paints missing ones grey.
pub(super) fn jpeg_is_whole(file: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END: [u8; 2] = [0xff, 0xd9];
    let mut rest = file.get(2..).unwrap_or_default();
    // Segments are skipped by their length, since a thumbnail in one has an end marker too.
    while let [0xff, kind @ ..=0xfe, high, low, ..] = *rest
        && kind != START_OF_SCAN
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.windows(2).any(|pair| pair == END)
}
