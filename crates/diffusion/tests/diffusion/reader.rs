//! Picture files as people have them.

use std::io::Cursor;

use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, ImageBuffer, ImageEncoder, ImageFormat, LumaA, Rgb, RgbImage, Rgba};
use inkwash_diffusion::{InputPicture, Result};

/// The name never says what the file is.
fn open(bytes: &[u8]) -> Result<InputPicture> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scan.gif");
    std::fs::write(&path, bytes).unwrap();
    InputPicture::open(path)
}

fn encoded(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn jpeg(pixel: &[u8], colour: jpeg_encoder::ColorType, exif: Option<&[u8]>) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 100);
    if let Some(exif) = exif {
        encoder.add_app_segment(1, [b"Exif\0\0", exif].concat()).unwrap();
    }
    encoder.encode(&pixel.repeat(64 * 32), 64, 32, colour).unwrap();
    file
}

fn exif(orientation: u8) -> Vec<u8> {
    [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation, 0, 0, 0, 0, 0, 0, 0][..]]
        .concat()
}

fn assert_colour(file: &[u8], expected: [u8; 3], tolerance: f32) {
    for (found, expected) in open(file).unwrap().to_rgb().iter().zip(expected.iter().cycle()) {
        assert!((found * 255.0 - f32::from(*expected)).abs() <= tolerance, "{found} {expected}");
    }
}

#[test]
fn each_format_and_colour_model_gives_its_colour() {
    use jpeg_encoder::ColorType::{Cmyk, CmykAsYcck, Luma};
    let plain = RgbImage::from_pixel(3, 2, Rgb([200, 100, 50]));
    assert_colour(&encoded(plain.clone(), ImageFormat::Png), [200, 100, 50], 1e-4);
    assert_colour(&encoded(plain.clone(), ImageFormat::WebP), [200, 100, 50], 1e-4);
    assert_colour(&encoded(plain, ImageFormat::Jpeg), [200, 100, 50], 3.0);
    assert_colour(&jpeg(&[90], Luma, None), [90; 3], 1.0);
    assert_colour(&jpeg(&[0, 255, 128, 51], Cmyk, None), [204, 0, 102], 2.0);
    assert_colour(&jpeg(&[0, 255, 128, 51], CmykAsYcck, None), [204, 0, 102], 3.0);
}

#[test]
fn a_palette_is_looked_up_with_its_transparency() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::One);
    encoder.set_palette(&[0, 0, 0, 255, 0, 0][..]);
    encoder.set_trns(&[0][..]);
    encoder.write_header().unwrap().write_image_data(&[0b0100_0000]).unwrap();
    assert_eq!(open(&file).unwrap().to_rgb(), [1.0, 1.0, 1.0, 1.0, 0.0, 0.0]);
}

#[test]
fn sixteen_bits_are_kept() {
    let deep = ImageBuffer::from_pixel(1, 1, Rgb([1u16, 300, 65535]));
    let found = open(&encoded(deep, ImageFormat::Png)).unwrap().to_rgb();
    assert_eq!(found, [1.0 / 65535.0, 300.0 / 65535.0, 1.0]);
}

#[test]
fn transparency_is_laid_over_white() {
    for format in [ImageFormat::Png, ImageFormat::WebP] {
        let dot = |pixel: [u8; 4]| encoded(ImageBuffer::from_pixel(1, 1, Rgba(pixel)), format);
        assert_colour(&dot([9, 80, 200, 0]), [255; 3], 0.0);
        assert_colour(&dot([0, 255, 0, 51]), [204, 255, 204], 1e-3);
    }
    let grey = ImageBuffer::from_pixel(1, 1, LumaA([0u16, 13107]));
    assert_colour(&encoded(grey, ImageFormat::Png), [204; 3], 1e-3);
}

#[test]
fn every_orientation_is_applied_wherever_a_file_keeps_it() {
    let stored: Vec<u8> = [1, 2, 3, 4, 5, 6].iter().flat_map(|&level| [level; 3]).collect();
    let shown = ["123456", "321654", "654321", "456123", "142536", "415263", "635241", "362514"];
    for (orientation, expected) in (1..).zip(shown) {
        let png = |before_pixels: bool| {
            let mut file = Vec::new();
            let mut encoder = png::Encoder::new(&mut file, 3, 2);
            encoder.set_color(png::ColorType::Rgb);
            let mut writer = encoder.write_header().unwrap();
            for is_exif in [before_pixels, !before_pixels] {
                match is_exif {
                    true => writer.write_chunk(png::chunk::eXIf, &exif(orientation)).unwrap(),
                    false => writer.write_image_data(&stored).unwrap(),
                }
            }
            drop(writer);
            file
        };
        let mut webp = Vec::new();
        let mut encoder = WebPEncoder::new_lossless(&mut webp);
        encoder.set_exif_metadata(exif(orientation)).unwrap();
        encoder.encode(&stored, 3, 2, image::ExtendedColorType::Rgb8).unwrap();
        let turned = orientation > 4;
        for file in [png(true), png(false), webp] {
            let picture = open(&file).unwrap();
            let levels = picture.to_rgb().into_iter().step_by(3).map(|v| (v * 255.0).round());
            assert_eq!(levels.map(|level| level.to_string()).collect::<String>(), expected);
            assert_eq!(picture.width(), if turned { 2 } else { 3 });
        }
        let photo = jpeg(&[0], jpeg_encoder::ColorType::Luma, Some(&exif(orientation)));
        assert_eq!(open(&photo).unwrap().width(), if turned { 32 } else { 64 });
    }
}

#[test]
fn a_file_that_cannot_be_read_whole_is_refused_by_name() {
    let noise = RgbImage::from_fn(64, 64, |x, y| Rgb([(x * y * 37) as u8, (x * 91) as u8, 0]));
    let cut = |format| {
        let file = encoded(noise.clone(), format);
        file[..file.len() * 3 / 4].to_vec()
    };
    let mut huge = Vec::new();
    let mut writer = png::Encoder::new(&mut huge, 20_000, 20_000).write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &[0]).unwrap();
    drop(writer);
    let cases = [
        (Vec::new(), "empty"),
        (b"<html>not found</html>".to_vec(), "no PNG, JPEG, WebP, TIFF or BMP"),
        (b"GIF89a".to_vec(), "Gif"),
        (cut(ImageFormat::Png), "again"),
        (cut(ImageFormat::WebP), "again"),
        (cut(ImageFormat::Jpeg), "cut short"),
        (cut(ImageFormat::Bmp), "again"),
        (cut(ImageFormat::Tiff), "again"),
        (huge, "20000×20000; give one of at most 268 million pixels"),
    ];
    for (file, cause) in cases {
        let message = open(&file).unwrap_err().to_string();
        assert!(message.contains("scan.gif") && message.contains(cause), "{message}");
    }
}
