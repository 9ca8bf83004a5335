//! What the decoders of JPEG and WebP hold besides the pixels, in bytes. Neither says so itself.

/// A copy of the file, and every coefficient where the pixels come in several scans.
pub(super) fn of_jpeg(file: &[u8], area: u64) -> u64 {
    /// Two bytes for each, and a bit that says whether it is zero.
    const BITS_PER_COEFFICIENT: u64 = 17;
    let quarters = coefficients_in_scans(file).unwrap_or(0);
    file.len() as u64 + area * quarters * BITS_PER_COEFFICIENT / 32
}

/// For each four pixels. `None` if one scan has them all, and so none is kept.
fn coefficients_in_scans(file: &[u8]) -> Option<u64> {
    const PROGRESSIVE: u8 = 0xc2;
    const START_OF_SCAN: u8 = 0xda;
    let (mut rest, mut is_progressive, mut samplings) = (file.get(2..)?, false, Vec::new());
    loop {
        let [0xff, kind, high, low, ref segment @ ..] = *rest else { return None };
        match kind {
            // Padding before a marker.
            0xff => {
                rest = &rest[1..];
                continue;
            }
            0xc0..=PROGRESSIVE => {
                let components = segment.get(6..)?.as_chunks::<3>().0.iter();
                let sampling =
                    |component: &[u8; 3]| u64::from((component[1] >> 4) * (component[1] & 15));
                samplings = components.take(segment[5].into()).map(sampling).collect();
                is_progressive = kind == PROGRESSIVE;
            }
            START_OF_SCAN => {
                let is_split = is_progressive || usize::from(*segment.first()?) < samplings.len();
                let finest = samplings.iter().copied().max()?.max(1);
                return is_split.then(|| (4 * samplings.iter().sum::<u64>()).div_ceil(finest));
            }
            _ => {}
        }
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..)?;
    }
}

/// A lossy picture's planes, a lossless one's RGBA, or an animation's canvas and frame.
pub(super) fn of_webp(file: &[u8], area: u64) -> u64 {
    let bytes_per_pixel = match file.get(12..16) {
        Some(b"VP8 ") => 2,
        Some(b"VP8L") => 5,
        _ if is_animated_webp(file) => 15,
        _ => 7,
    };
    file.len() as u64 + bytes_per_pixel * area
}

pub(super) fn is_animated_webp(file: &[u8]) -> bool {
    const ANIMATION: u8 = 2;
    file.get(12..16) == Some(b"VP8X") && file.get(20).is_some_and(|flags| flags & ANIMATION != 0)
}
