//! Pictures written as PNG, JPEG and WebP, and read back.

use inkwash_diffusion::{
    InputPicture, OutputNames, Picture, PictureFormat, PictureHeader, Request, Settings,
};
use inkwash_synthetic::Checkpoint;

use crate::Folder;

const FORMATS: [PictureFormat; 3] = [PictureFormat::Png, PictureFormat::JPEG, PictureFormat::WebP];
const SETTINGS: &str = "a fox, 東京 🦊\nNegative prompt: café\nSteps: 2, Seed: 1, Size: 24x16";

/// A gradient whose left half is clear.
fn picture() -> Picture {
    let pixel =
        |at: usize| [(at % 24 * 9) as u8, (at / 24 * 9) as u8, 80, 255 * (at % 24 / 12) as u8];
    Picture::from_rgba(24, 16, (0..24 * 16).flat_map(pixel).collect()).unwrap()
}

fn file(picture: &Picture, format: PictureFormat) -> Vec<u8> {
    let mut file = Vec::new();
    picture.write(&mut file, format).unwrap();
    file
}

#[test]
fn each_format_keeps_the_pixels_the_settings_and_the_dpi() {
    let folder = tempfile::tempdir().unwrap();
    let picture = picture().with_settings(SETTINGS).with_dpi(Some([300.0, 150.0]));
    let wanted = InputPicture::try_from(&picture).unwrap();
    for format in FORMATS {
        let path = folder.path().join(format!("a.{}", format.extension().to_uppercase()));
        picture.save(&path).unwrap();
        let header = PictureHeader::open(&path).unwrap().unwrap();
        assert_eq!((header.format(), header.size()), (format, [24, 16]));
        assert_eq!(Settings::from_png(&path).unwrap().unwrap().to_string(), SETTINGS);
        let read = InputPicture::open(&path).unwrap();
        assert_eq!(read.dpi().unwrap().map(f64::round), [300.0, 150.0], "{format}");
        if format == PictureFormat::JPEG {
            let errors = read.to_rgb().into_iter().zip(wanted.to_rgb()).map(|(a, b)| (a - b).abs());
            assert!(errors.fold(0.0, f32::max) < 0.05);
        } else {
            assert_eq!(read.to_rgba(), wanted.to_rgba());
        }
    }
}

#[test]
fn an_edit_keeps_an_rgb_colour_profile_in_each_format() {
    let profile = |space: &[u8]| [&[7; 16], space, &[9; 70_000]].concat();
    let (icc, folder) = (profile(b"RGB "), Folder::of(Checkpoint::tiny_ddpm()));
    let mut pipeline = folder.pipeline();
    for format in FORMATS {
        let init = file(&picture().with_colour_profile(Some(&icc)), format);
        let request = Request::default().init_image(InputPicture::from_bytes(&init).unwrap());
        let sent = serde_json::to_string(&request.steps(1).strength(1.0)).unwrap();
        let edit = pipeline.generate(&serde_json::from_str(&sent).unwrap()).unwrap().remove(0);
        let read = InputPicture::from_bytes(&file(&edit, format)).unwrap();
        assert!(read.colour_profile() == Some(&icc), "{format}");
    }
    let mut print = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut print, 90);
    encoder.add_icc_profile(&profile(b"CMYK")).unwrap();
    encoder.encode(&[0; 4], 1, 1, jpeg_encoder::ColorType::Cmyk).unwrap();
    let print = InputPicture::from_bytes(&print).unwrap();
    assert!(print.colour_profile().is_none() && print.notes().any(|note| note.contains("CMYK")));
}

#[test]
fn names_that_were_chosen_together_get_numbers_of_their_own() {
    let folder = tempfile::tempdir().unwrap();
    let [mut one, mut two] =
        [1, 2].map(|count| OutputNames::fresh(folder.path(), count, true, &[]).unwrap());
    // A run that was killed while it took the next number.
    std::fs::write(folder.path().join(".inkwash-0002.part"), "").unwrap();
    let picture = &picture();
    let paths = [
        one.save_control_map(0, 0, picture),
        two.save(0, picture),
        one.save(0, picture),
        two.save(1, picture),
    ];
    let names = paths.map(|path| path.unwrap().file_stem().unwrap().to_owned());
    assert_eq!(names, ["inkwash-0001-control", "inkwash-0003-1", "inkwash-0001", "inkwash-0003-2"]);
}

#[test]
fn a_plain_picture_has_no_dpi_and_a_cameras_comment_is_no_prompt() {
    for format in FORMATS {
        let plain = file(&picture(), format);
        assert_eq!(InputPicture::from_bytes(&plain).unwrap().dpi(), None);
        assert_eq!(Settings::from_png_bytes(&plain).unwrap(), None);
    }
    let photo = file(&picture().with_settings("Screenshot"), PictureFormat::JPEG);
    assert_eq!(Settings::from_png_bytes(&photo).unwrap(), None);
}

#[test]
fn a_jpeg_follows_its_quality_and_refuses_what_it_cannot_hold() {
    let size = |quality| file(&picture(), PictureFormat::JPEG.with_quality(quality)).len();
    assert!(size(20) < size(100));
    let long = picture().with_settings("a".repeat(33_000) + SETTINGS);
    let error = long.write(Vec::new(), PictureFormat::JPEG).unwrap_err();
    assert!(error.to_string().contains("32,000 characters"), "{error}");
    assert!(Settings::from_png_bytes(&file(&long, PictureFormat::WebP)).unwrap().is_some());
    let wide = Picture::from_rgb(16_385, 1, vec![0; 3 * 16_385]).unwrap();
    assert!(wide.write(Vec::new(), PictureFormat::WebP).is_err());
}
