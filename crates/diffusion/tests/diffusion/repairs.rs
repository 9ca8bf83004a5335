//! Masks, repairs at the input's own size, outpainting and ink, each against its longhand.

use image::imageops::{FilterType, resize};
use inkwash_diffusion::{Control, InputPicture, Preprocess, ReferencePreprocess, Request};
use inkwash_synthetic::Checkpoint;

use crate::Folder;
use crate::editing::{drawn, noted};
use crate::passes::*;

/// A dark cross on grey paper.
fn drawing(width: usize, height: usize) -> InputPicture {
    let is_ink = |x: usize, y: usize| {
        let [across, down] = [x.abs_diff(width / 2), y.abs_diff(height / 2)];
        across.min(down) <= 1 && across.max(down) < height / 3
    };
    drawn(width, height, |x, y| if is_ink(x, y) { [30; 3] } else { [200, 195, 185] })
}

fn strokes(drawing: &InputPicture, level: fn(f32) -> f32) -> InputPicture {
    let (map, width) = (drawing.strokes().unwrap(), drawing.width());
    assert!(map.values().iter().any(|&stroke| stroke > 0.5));
    drawn(width, drawing.height(), |x, y| {
        [(level(map.values()[y * width + x]) * 255.0).round() as u8; 3]
    })
}

#[test]
fn mask_only_equals_crop_scale_inpaint_and_paste() {
    on_both(|pipeline| {
        let request = fox().width(32).height(32);
        let repair = request.clone().init_image(photo(101, 67).with_dpi(Some([300.0; 2])));
        let repair = repair.mask(boxed([101, 67], [61..69, 22..26])).mask_only(true);
        let found = one(pipeline, repair.mask_padding(4));
        assert_eq!((size(&found), found.dpi()), ([101, 67], Some([300.0; 2])));

        // With its padding the box is 16×12, and it is made square.
        let crop = drawn(16, 16, |x, y| photo_at(x + 57, y + 16));
        let painted = one(pipeline, request.init_image(crop).mask(boxed([16; 2], [4..12, 6..10])));
        let painted = image::RgbImage::from_raw(32, 32, painted.rgb().to_vec()).unwrap();
        let small = resize(&painted, 16, 16, FilterType::Lanczos3);
        for (x, y, pixel) in pixels(&found) {
            if (61..69).contains(&x) && (22..26).contains(&y) {
                let expected = small.get_pixel(x as u32 - 57, y as u32 - 16).0;
                assert!(is_within(2, &pixel, &expected), "at {x}, {y}: {pixel:?} {expected:?}");
            } else {
                assert_eq!(pixel, photo_at(x, y), "at {x}, {y}");
            }
        }
    });
}

#[test]
fn a_repair_changes_only_its_mask_whatever_else_is_asked_for() {
    let folder = unet();
    let rgba =
        (0..75 * 41).flat_map(|i| [photo_at(i % 75, i / 75).as_slice(), &[i as u8]].concat());
    let init = InputPicture::from_rgba(75, 41, rgba.collect()).unwrap();
    // Black in the corner, at twice the picture's size.
    let mask = drawn(150, 82, |x, y| [u8::from(x < 130 || y >= 20) * 255; 3]);
    let request = fox().width(16).height(16).init_image(init).mask(mask).mask_invert(true);
    let request = request.mask_only(true).mask_padding(0).mask_grow(2.0).mask_feather(1.0);
    let request = request.hires(2.0).tile(24).controlnet(folder.path("controlnet"));
    let found = one(&mut folder.pipeline(), request.ink(drawing(75, 41)));
    for ((x, y, pixel), &alpha) in pixels(&found).zip(found.alpha().unwrap()) {
        let distance = 65usize.saturating_sub(x).pow(2) + y.saturating_sub(9).pow(2);
        let is_same = (pixel, alpha) == (photo_at(x, y), (y * 75 + x) as u8);
        assert_eq!(is_same, distance > 4, "at {x}, {y}");
    }
    assert_eq!(size(&found), [75, 41]);
}

#[test]
fn the_memory_for_a_repair_follows_its_box() {
    let mut pipeline = unet().pipeline();
    let mut planned = |side: usize| {
        let init = InputPicture::from_rgb(side, side, vec![9; 3 * side * side]).unwrap();
        let request = fox().width(32).height(32).init_image(init).mask_only(true);
        pipeline.dry_run(&request.mask(boxed([side; 2], [50..60, 50..60]))).unwrap().host_memory
    };
    // The input, and the result with its alpha, as it is built and as it is written.
    assert!(planned(800) - planned(200) <= 14 * (800 * 800 - 200 * 200));
}

#[test]
fn an_inverted_mask_equals_its_negative_and_a_soft_grey_a_lower_strength() {
    on_both(|pipeline| {
        let request = fox().steps(10).init_image(photo(32, 32)).strength(0.4);
        let half =
            |left: u8, right: u8| drawn(32, 32, |x, _| [if x < 16 { left } else { right }; 3]);
        let hard = one(pipeline, request.clone().mask(half(255, 0)));
        let inverted = one(pipeline, request.clone().mask(half(0, 255)).mask_invert(true));
        let soft = |left, right| request.clone().mask(half(left, right)).mask_soft(true);
        assert_eq!([inverted.rgb(), one(pipeline, soft(255, 0)).rgb()], [hard.rgb(); 2]);
        let weaker = one(pipeline, request.clone().strength(0.4 * 153.0 / 255.0));
        assert_eq!(one(pipeline, soft(153, 153)).rgb(), weaker.rgb());
    });
}

#[test]
fn an_inpainting_model_takes_a_soft_mask() {
    let mut pipeline = Folder::of(Checkpoint::tiny_inpaint()).pipeline();
    let mut paint = |grey: u8, is_soft| {
        let mask = drawn(32, 16, |x, _| [[255, grey, 0, 0][x / 8]; 3]);
        let request = fox().steps(4).init_image(photo(32, 16)).strength(1.0);
        one(&mut pipeline, request.mask(mask).mask_soft(is_soft)).rgb().to_vec()
    };
    assert_eq!(paint(255, true), paint(255, false));
    assert_ne!(paint(200, true), paint(200, false));
    // No step of the four runs on so faint a grey.
    assert_eq!(paint(50, true), paint(0, false));
}

#[test]
fn outpainting_equals_padding_and_inpainting() {
    let inpainting = Folder::of(Checkpoint::tiny_inpaint());
    for folder in [unet(), inpainting, flow("klein-base")] {
        let mut pipeline = folder.pipeline();
        let found = one(&mut pipeline, fox().init_image(photo(24, 32)).outpaint([24, 0, 0, 0]));
        // The seam is a quarter of this small picture.
        let padded = drawn(48, 32, |x, y| photo_at(x.saturating_sub(24), y));
        let longhand = fox().init_image(padded).mask(boxed([48, 32], [0..30, 0..32]));
        let longhand = one(&mut pipeline, longhand.strength(1.0).mask_feather(6.0));
        assert!(is_within(1, found.rgb(), longhand.rgb()));
    }
}

#[test]
fn outpainting_keeps_odd_sizes_and_all_but_the_seam() {
    let mut pipeline = unet().pipeline();
    let request = fox().init_image(photo(91, 69)).outpaint([0, 5, 14, 0]).width(32);
    for request in [request.clone(), request.height(32).mask_only(true)] {
        let (notes, found) = noted(&mut pipeline, &request);
        assert!(size(&found) == [105, 74] && notes.concat().contains("is painted at 32×24"));
        let inside = |&(x, y, _): &(usize, usize, _)| x < 91 - 16 && y >= 5 + 16;
        assert!(pixels(&found).filter(inside).all(|(x, y, pixel)| pixel == photo_at(x, y - 5)));
        assert_ne!(at(&found, 104, 40), photo_at(90, 35));
    }
    let enlarged = fox().init_image(photo(16, 16)).outpaint([8, 0, 8, 0]).hires(1.5);
    assert_eq!(size(&one(&mut pipeline, enlarged)), [48, 24]);
}

#[test]
fn ink_multiplies_the_strokes_over_the_picture() {
    on_both(|pipeline| {
        let (request, drawing) = (fox().width(96).height(64).steps(1), drawing(96, 64));
        let (plain, map) = (one(pipeline, request.clone()), drawing.strokes().unwrap());
        let inked = plain.rgb().iter().zip(map.values().iter().flat_map(|stroke| [stroke; 3]));
        let expected =
            inked.map(|(&level, stroke)| (f32::from(level) * (1.0 - stroke)).round() as u8);
        let found = one(pipeline, request.ink(drawing));
        assert!(is_within(1, found.rgb(), &Vec::from_iter(expected)) && found.rgb() != plain.rgb());
    });
}

#[test]
fn a_sketch_equals_its_strokes_as_a_control_map_and_as_a_reference() {
    let (folder, drawing) = (unet(), drawing(96, 64));
    let (mut pipeline, net) = (folder.pipeline(), folder.path("controlnet"));
    let request = fox().width(48).height(32).init_image(drawing.clone());
    let longhand = request.clone().control(Control::new(&net, strokes(&drawing, |stroke| stroke)));
    // With no picture of its own, the ControlNet follows the init image.
    let found = one(&mut pipeline, request.controlnet(net).control_preprocess(Preprocess::Sketch));
    assert_eq!(found.rgb(), one(&mut pipeline, longhand).rgb());

    let (mut pipeline, request) = (flow("klein-base").pipeline(), fox().reference_size(48));
    let longhand = request.clone().reference_image(strokes(&drawing, |stroke| 1.0 - stroke));
    let request =
        request.reference_image(drawing).reference_preprocess(ReferencePreprocess::Sketch);
    assert_eq!(one(&mut pipeline, request).rgb(), one(&mut pipeline, longhand).rgb());
}

#[test]
fn a_control_map_is_tuned_as_the_line_art_crate_is() {
    use inkwash_diffusion::lineart::{Canny, LineArt, Mode, Pictures};
    let (folder, picture) = (unet(), photo(32, 24));
    let (mut pipeline, rgb) = (folder.pipeline(), picture.to_rgb());
    let pictures = Pictures::single(32, 24, &rgb).unwrap();
    let lines =
        LineArt::new().sigma(1.0).epsilon(0.02).map_on(&*crate::backend(), &pictures, Mode::Lines);
    let tuned = fox().control_sigma(1.0).control_epsilon(0.02).control_low(20.0).control_high(40.0);
    let control = |picture| Control::new(folder.path("controlnet"), picture);
    let edges = Canny::new().low(20.0).high(40.0).edges(&pictures);
    for (preprocess, map, idle) in
        [(Preprocess::Lines, lines, "low"), (Preprocess::Canny, edges, "sigma")]
    {
        let map = map.unwrap();
        let map = drawn(32, 24, |x, y| [map.values()[y * 32 + x] as u8 * 255; 3]);
        let request = tuned.clone().control(control(picture.clone()).preprocess(preprocess));
        let (notes, found) = noted(&mut pipeline, &request);
        assert_eq!(found.rgb(), one(&mut pipeline, fox().control(control(map))).rgb());
        assert!(notes.concat().contains(&format!("`control-{idle}` has no effect")), "{notes:?}");
    }
}

#[test]
fn strengths_that_give_one_picture_are_named() {
    let mut pipeline = unet().pipeline();
    let mut paint = |steps, strength| {
        noted(&mut pipeline, &fox().init_image(photo(16, 16)).steps(steps).strength(strength))
    };
    let ((notes, least), (_, most)) = (paint(4, 0.25), paint(4, 0.49));
    assert!(notes.concat().contains("from 0.25 to 0.49 runs 1 of the 4 steps"), "{notes:?}");
    assert_eq!(least.rgb(), most.rgb());
    assert!(!paint(20, 0.1).0.concat().contains("strength"));
}

#[test]
fn a_request_that_makes_no_sense_is_refused_with_its_setting() {
    let mut pipeline = unet().pipeline();
    let edit = || fox().init_image(photo(16, 16));
    let blank = || edit().mask(boxed([16; 2], [0..0, 0..0]));
    let cases: [(Request, &str); 12] = [
        (edit().mask_only(true), "mask-only: this needs a mask"),
        (blank().mask_only(true), "has no white on the init image"),
        (blank().mask_padding(3), "mask-padding: this needs"),
        (fox().outpaint([8; 4]), "outpaint: this needs an init image"),
        (edit().outpaint([0; 4]), "adds nothing"),
        (edit().outpaint([16_384, 0, 0, 0]), "outpaint: this would make a 16400×16"),
        (fox().hires(f64::NAN), "hires: NaN is out of range"),
        (fox().hires(2.0).hires_steps(900), "hires-steps: to run 900"),
        (fox().hires(2.0).hires_upscaler("./absent.pth"), "absent.pth"),
        (fox().tile(64).tile_overlap(56), "tile-overlap: 56 is out of range; give 0 to 48"),
        (fox().tile(8).width(4096).height(4096), "262144 tiles"),
        (edit().controlnet("net").control_low(300.0), "control-high"),
    ];
    for (request, words) in cases {
        let message = refusal(&mut pipeline, request);
        assert!(message.contains(words), "{message}");
    }
}
