//! TIFF and BMP files, written byte by byte as scanners and editors write them.

use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};
use inkwash_diffusion::{InputPicture, PictureHeader, Settings};
use proptest::prelude::*;

const COLOUR_SPACE: u16 = 262;
const BITS: u16 = 258;
const SAMPLES: u16 = 277;
const EXTRA: u16 = 338;

type Tags<'a> = &'a [(u16, &'a [u16])];

/// An uncompressed big-endian TIFF of two pixels in a row. `tags` replace the defaults.
fn tiff(tags: Tags<'_>, samples: &[u8]) -> Vec<u8> {
    let length = [samples.len() as u16];
    let defaults: Tags<'_> = &[(256, &[2]), (257, &[1]), (BITS, &[8]), (273, &[8]), (279, &length)];
    let tags = std::collections::BTreeMap::from_iter(defaults.iter().chain(tags).copied());
    let (mut file, mut directory) = ([b"MM\0*\0\0\0\0", samples].concat(), Vec::new());
    for (tag, values) in &tags {
        let mut bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_be_bytes()));
        if bytes.len() > 4 {
            let start = file.len() as u32;
            file.append(&mut bytes);
            bytes.extend(start.to_be_bytes());
        }
        bytes.resize(4, 0);
        directory.extend(
            [*tag, 3, 0, values.len() as u16].into_iter().flat_map(u16::to_be_bytes).chain(bytes),
        );
    }
    let start = file.len() as u32;
    file[4..8].copy_from_slice(&start.to_be_bytes());
    [file, (tags.len() as u16).to_be_bytes().into(), directory, vec![0; 4]].concat()
}

/// Each with its two pixels.
fn kinds() -> Vec<(Vec<u8>, [[u8; 4]; 2])> {
    let greys = |a, b| [[a, a, a, 255], [b, b, b, 255]];
    let colours = [[255, 0, 0, 255], [0, 51, 255, 255]];
    let palette: &[u16] = &[0, 0xffff, 0x3333, 0, 0xffff, 0];
    let planes: Tags<'_> = &[
        (COLOUR_SPACE, &[2]),
        (SAMPLES, &[3]),
        (284, &[2]),
        (273, &[8, 10, 12]),
        (279, &[2, 2, 2]),
    ];
    vec![
        (tiff(&[(COLOUR_SPACE, &[1])], &[9, 200]), greys(9, 200)),
        (tiff(&[(COLOUR_SPACE, &[0]), (BITS, &[1])], &[0b1000_0000]), greys(0, 255)),
        (tiff(&[(COLOUR_SPACE, &[1]), (BITS, &[1]), (266, &[2])], &[0b10]), greys(0, 255)),
        (tiff(&[(COLOUR_SPACE, &[1]), (BITS, &[4])], &[0x3f]), greys(51, 255)),
        (tiff(&[(COLOUR_SPACE, &[1]), (BITS, &[16])], &[0x33, 0x33, 0xff, 0]), greys(51, 254)),
        (tiff(&[(COLOUR_SPACE, &[1]), (274, &[2])], &[9, 200]), greys(200, 9)),
        (
            tiff(&[(COLOUR_SPACE, &[1]), (SAMPLES, &[2]), (EXTRA, &[2])], &[9, 51, 200, 255]),
            [[9, 9, 9, 51], [200, 200, 200, 255]],
        ),
        (
            tiff(&[(COLOUR_SPACE, &[1]), (SAMPLES, &[2]), (EXTRA, &[0])], &[9, 51, 200, 0]),
            greys(9, 200),
        ),
        (tiff(&[(COLOUR_SPACE, &[2]), (SAMPLES, &[3])], &[255, 0, 0, 0, 51, 255]), colours),
        (tiff(planes, &[255, 0, 0, 51, 0, 255]), colours),
        (
            tiff(
                &[(COLOUR_SPACE, &[2]), (SAMPLES, &[4]), (EXTRA, &[1])],
                &[51, 0, 0, 51, 0, 51, 255, 255],
            ),
            [[255, 0, 0, 51], colours[1]],
        ),
        (tiff(&[(COLOUR_SPACE, &[3]), (BITS, &[1]), (320, palette)], &[0b1000_0000]), colours),
        (
            tiff(&[(COLOUR_SPACE, &[5]), (SAMPLES, &[4])], &[0, 255, 128, 51, 255, 204, 0, 0]),
            [[204, 0, 102, 255], colours[1]],
        ),
        (
            tiff(
                &[(COLOUR_SPACE, &[6]), (SAMPLES, &[3]), (530, &[1, 1])],
                &[76, 85, 255, 9, 128, 128],
            ),
            [[254, 0, 0, 255], [9, 9, 9, 255]],
        ),
    ]
}

#[test]
fn each_kind_of_tiff_gives_its_colours() {
    for (index, (file, expected)) in kinds().into_iter().enumerate() {
        let levels = InputPicture::from_bytes(&file).unwrap().to_rgba();
        let levels = Vec::from_iter(levels.iter().map(|level| (level * 255.0).round() as u8));
        assert_eq!(levels, expected.as_flattened(), "kind {index}");
    }
}

#[test]
fn what_a_tiff_holds_and_is_not_read_is_named() {
    for (tag, value, cause) in
        [(COLOUR_SPACE, 8, "Lab"), (254, 1, "a preview"), (339, 2, "samples")]
    {
        let error =
            InputPicture::from_bytes(&tiff(&[(COLOUR_SPACE, &[1]), (tag, &[value])], &[0; 2]));
        let message = error.unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("as a PNG"), "{message}");
    }
    let mut file = Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new_big(&mut file).unwrap();
    for level in [0, 255] {
        encoder.write_image::<tiff::encoder::colortype::Gray8>(1, 1, &[level]).unwrap();
    }
    let first = InputPicture::from_bytes(file.get_ref()).unwrap();
    assert_eq!(first.to_rgb(), [0.0; 3]);
    assert!(first.notes().any(|note| note.contains("only the first is read")));
}

#[test]
fn a_bmp_has_its_dpi_and_a_text_that_starts_like_one_is_none() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut file) = (folder.path().join("a.txt"), Cursor::new(Vec::new()));
    RgbImage::from_pixel(3, 2, Rgb([255, 0, 0])).write_to(&mut file, ImageFormat::Bmp).unwrap();
    file.get_mut()[38..46].copy_from_slice(&[11_811u32.to_le_bytes(); 2].concat());
    std::fs::write(&path, file.get_ref()).unwrap();
    let picture = InputPicture::open(&path).unwrap();
    assert_eq!(picture.to_rgb(), [1.0, 0.0, 0.0].repeat(6));
    assert_eq!(picture.dpi().unwrap().map(f64::round), [300.0; 2]);
    assert_eq!(Settings::from_png(&path).unwrap(), None);
    std::fs::write(&path, "BMW, a red car in the rain").unwrap();
    assert!(PictureHeader::open(&path).unwrap().is_none());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_tiff_is_read_or_refused(
        (mut file, _) in prop::sample::select(kinds()),
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 16, 32][..])), 1..3),
    ) {
        changes.into_iter().for_each(|(place, byte)| *place.get_mut(&mut file) = byte);
        match InputPicture::from_bytes(&file) {
            Ok(picture) => prop_assert_eq!(picture.to_rgb().len(), 3 * picture.width() * picture.height()),
            Err(error) => prop_assert!(error.to_string().contains("; "), "{}", error),
        }
    }
}
