//! Two things about a file's structure that the decoders do not tell.

/// A PNG's EXIF data. The decoder misses it after the pixels, where ImageMagick puts it.
pub(super) fn png_exif(file: &[u8]) -> Option<&[u8]> {
    const SIGNATURE: usize = 8;
    const CHECKSUM: usize = 4;
    let mut rest = file.get(SIGNATURE..)?;
    loop {
        let (length, after) = rest.split_first_chunk()?;
        let (kind, after) = after.split_first_chunk()?;
        let (data, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        if kind == b"eXIf" {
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
