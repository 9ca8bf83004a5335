//! Image to image, inpainting and ControlNet. `tests/data` says how the expected pictures were made.

use std::ops::ControlFlow;
use std::path::PathBuf;

use inkwash_diffusion::{
    Control, Event, InputPicture, Picture, Pipeline, Preprocess, Request, Sampler, Settings,
};
use inkwash_synthetic::Checkpoint;

use crate::Folder;
use crate::passes::{at, flow, one};
use crate::pictures::assert_match;
use crate::watched::Watched;

const WIDTH: usize = 40;
const HEIGHT: usize = 24;

pub(crate) fn drawn(
    width: usize,
    height: usize,
    pixel: impl Fn(usize, usize) -> [u8; 3],
) -> InputPicture {
    let rgb = (0..width * height).flat_map(|i| pixel(i % width, i / width));
    InputPicture::from_rgb(width, height, rgb.collect()).unwrap()
}

fn scene_at(x: usize, y: usize) -> [u8; 3] {
    [x * 6, y * 9, (x / 5 + y / 3) % 2 * 200].map(|level| level as u8)
}

pub(crate) fn scene() -> InputPicture {
    drawn(WIDTH, HEIGHT, scene_at)
}

fn in_mask(x: usize, y: usize) -> bool {
    (5..30).contains(&x) && y >= 7
}

pub(crate) fn mask() -> InputPicture {
    drawn(WIDTH, HEIGHT, |x, y| [u8::from(in_mask(x, y)) * 255; 3])
}

fn fox() -> Request {
    Request::new("a fox").steps(4).seed(1).guidance(7.5)
}

/// For the pixel-space model.
fn untitled() -> Request {
    Request::default().steps(4).seed(1).width(WIDTH).height(HEIGHT).init_image(scene())
}

fn controlnet(folder: &Folder, name: &str) -> PathBuf {
    let path = folder.0.path().join(name);
    Checkpoint::tiny_sd1().write_controlnet(&path, |_| {}).unwrap();
    path
}

/// The notes that a request gets, and its last picture.
pub(crate) fn noted(pipeline: &mut Pipeline, request: &Request) -> (Vec<String>, Picture) {
    let (mut notes, mut made) = (Vec::new(), None);
    let watch = |event| {
        match event {
            Event::Note { text, .. } => notes.push(text),
            Event::Picture { picture, .. } => made = Some(picture),
            _ => {}
        }
        ControlFlow::Continue(())
    };
    pipeline.generate_with(request, watch).unwrap();
    (notes, made.unwrap())
}

fn assert_repaints_only(picture: &Picture, inside: impl Fn(usize, usize) -> bool) {
    for (x, y) in (0..WIDTH * HEIGHT).map(|i| (i % WIDTH, i / WIDTH)) {
        assert_eq!(at(picture, x, y) != scene_at(x, y), inside(x, y), "at {x}, {y}");
    }
}

#[test]
fn image_to_image_inpainting_and_rescaled_guidance() {
    let mut pipeline = Folder::of(Checkpoint::tiny_sd1()).pipeline();
    let pictures = pipeline.generate(&fox().init_image(scene()).count(2)).unwrap();
    assert_match(&pictures, &["edit-pndm-1", "edit-pndm-2"]);
    let masked = fox().init_image(scene()).mask(mask()).sampler(Sampler::EulerAncestral);
    let pictures = pipeline.generate(&masked).unwrap();
    assert_match(&pictures, &["edit-mask"]);
    assert_repaints_only(&pictures[0], in_mask);
    let rescaled = fox().guidance_rescale(0.7).width(WIDTH).height(HEIGHT);
    assert_match(&pipeline.generate(&rescaled).unwrap(), &["rescale"]);
}

#[test]
fn an_inpainting_model_with_a_controlnet() {
    let folder = Folder::of(Checkpoint::tiny_inpaint());
    let request = fox().init_image(scene()).strength(1.0).sampler(Sampler::EulerAncestral);
    let request = request.control(Control::new(controlnet(&folder, "net"), scene()));
    let mut pipeline = folder.pipeline();
    assert!(pipeline.generate(&request).unwrap_err().to_string().contains("inpainting model"));
    assert_match(&pipeline.generate(&request.mask(mask())).unwrap(), &["edit-nine"]);
}

#[test]
fn a_pixel_space_model_inpaints_within_a_grown_and_feathered_mask() {
    let mut pipeline = Folder::of(Checkpoint::tiny_ddpm()).pipeline();
    assert_match(&[one(&mut pipeline, untitled().mask(mask()))], &["edit-ddpm"]);

    let dot = drawn(WIDTH, HEIGHT, |x, y| [u8::from([x, y] == [20, 12]) * 255; 3]);
    let grown = untitled().mask(dot).mask_grow(5.0);
    let in_disc = |x: usize, y: usize| x.abs_diff(20).pow(2) + y.abs_diff(12).pow(2) <= 25;
    let (hard, soft) =
        (one(&mut pipeline, grown.clone()), one(&mut pipeline, grown.mask_feather(3.0)));
    assert_repaints_only(&hard, in_disc);
    assert_repaints_only(&soft, in_disc);
    for (x, weight) in [(25, 0.25), (20, 1.0)] {
        for c in 0..3 {
            let [old, new, found] =
                [scene_at(x, 12), at(&hard, x, 12), at(&soft, x, 12)].map(|p| f32::from(p[c]));
            assert!((old + weight * (new - old) - found).abs() <= 0.5, "at {x}");
        }
    }
}

#[test]
fn a_mask_is_cropped_as_its_picture_is() {
    let framed = |pixel: fn(usize, usize) -> [u8; 3]| {
        drawn(WIDTH + 6, HEIGHT + 2, move |x, y| pixel(x.saturating_sub(3), y.saturating_sub(1)))
    };
    let mask = framed(|x, y| [u8::from(in_mask(x, y)) * 255; 3]);
    let request = fox().steps(2).init_image(framed(scene_at)).mask(mask);
    let mut pipeline = Folder::of(Checkpoint::tiny_sd1()).pipeline();
    assert_repaints_only(&one(&mut pipeline, request), in_mask);
}

#[test]
fn controlnets_with_windows_in_any_batch_and_with_lcm() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let (first, second) = (controlnet(&folder, "first"), controlnet(&folder, "second"));
    let mut pipeline = folder.pipeline();
    for (rows, other) in [(1, &first), (4, &second)] {
        let request = (fox().sampler(Sampler::Euler).count(3).batch(rows))
            .control(Control::new(&first, scene()).scale(0.5).end(0.5))
            .control(Control::new(other, mask()).scale(0.8).start(0.25).end(0.75));
        let names = ["control-two-1", "control-two-2", "control-two-3"];
        assert_match(&pipeline.generate(&request).unwrap(), &names);
    }
    let request = fox().control(Control::new(first, scene()));
    assert_match(
        &[one(&mut Folder::of(Checkpoint::tiny_lcm()).pipeline(), request)],
        &["control-lcm"],
    );
}

#[test]
fn a_hint_is_encoded_once_and_a_step_outside_the_window_runs_no_controlnet() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let control = Control::new(controlnet(&folder, "net"), scene()).start(0.25).end(0.5);
    let mut pipeline = folder.builder().profile(true).build().unwrap();
    let request = fox().sampler(Sampler::Euler).count(2).batch(2).control(control);
    pipeline.generate(&request).unwrap();
    let report = pipeline.report();
    let timing = |layer: &str| {
        let timings = report.profile.iter().filter(|timing| timing.layer == layer);
        let timing = timings.max_by_key(|timing| timing.cost.flops).unwrap();
        (timing.launches, timing.cost.flops / timing.launches)
    };
    assert_eq!(timing("controlnet.0.controlnet_cond_embedding.conv_out").0, 1);
    assert_eq!(timing("controlnet.0.mid_block.attentions.0.transformer_blocks.0.attn2.to_k").0, 1);
    // The two guidance rows share the first block, so it costs half of the second.
    let block = |net: &str, i: usize| timing(&format!("{net}down_blocks.0.resnets.{i}.conv1"));
    assert_eq!([block("", 0).0, block("controlnet.0.", 0).0], [8, 2]);
    assert_eq!(2 * block("controlnet.0.", 0).1, block("controlnet.0.", 1).1);
}

#[test]
fn other_controlnets_and_sizes_keep_the_store_and_only_the_latest_executables() {
    let (folder, device) = (Folder::of(Checkpoint::tiny_sd1()), Watched::new(None));
    let mut pipeline = folder.builder().backend(device.clone()).build().unwrap();
    let mut drops = |request: Request| {
        one(&mut pipeline, request.steps(1).guidance(1.0));
        let log = device.take_log();
        (log.iter().filter(|entry| *entry == "drop").count(), log.len())
    };
    let with =
        |name: usize| fox().control(Control::new(controlnet(&folder, &name.to_string()), mask()));
    assert_eq!([0, 1, 2, 3, 4].map(|name| drops(with(name)).0), [0, 0, 0, 0, 1]);
    let sized = |i: usize| fox().width(8 * i).height(8);
    assert!((1..=17).all(|i| drops(sized(i)).0 == 0));
    assert_eq!([drops(sized(17)), drops(sized(1))], [(0, 0), (0, 2)]);
}

#[test]
fn preprocessing_notes_and_settings() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let (net, mut pipeline) = (controlnet(&folder, "net"), folder.pipeline());
    let mut run = |picture: InputPicture, preprocess| {
        let control = Control::new(&net, picture).preprocess(preprocess).scale(0.5);
        let (notes, made) = noted(&mut pipeline, &fox().steps(1).control(control));
        (notes.concat(), made)
    };
    let line = |ink: u8| drawn(WIDTH, HEIGHT, move |x, _| [if x == 9 { ink } else { !ink }; 3]);
    let ((no_notes, inverted), (_, plain)) =
        (run(line(0), Preprocess::Invert), run(line(255), Preprocess::None));
    assert_eq!((no_notes.as_str(), inverted.rgb()), ("", plain.rgb()));
    assert!(run(line(0), Preprocess::None).0.contains("mostly white"));
    assert!(run(line(0), Preprocess::Lines).0.contains("finds nothing"));
    // Canny finds the stroke's two sides.
    let sides = drawn(WIDTH, HEIGHT, |x, _| [u8::from(x == 8 || x == 10) * 255; 3]);
    assert_eq!(run(line(0), Preprocess::Canny).1.rgb(), run(sides, Preprocess::None).1.rgb());

    let [control, other] = [inverted, plain].map(|picture| {
        Settings::parse(Settings::parse(picture.settings()).get("ControlNet 0").unwrap())
    });
    assert_eq!([control.get("Module"), control.get("Weight")], [Some("invert"), Some("0.5")]);
    assert!(control.get("Model").unwrap().starts_with("net ["));
    assert_ne!(control.get("Image hash").unwrap(), other.get("Image hash").unwrap());
}

#[test]
fn a_model_that_paints_alpha_reads_and_keeps_the_init_images() {
    let folder = flow("qwen-image-21");
    let mut pipeline = folder.pipeline();
    let mut paint = |alpha: u8| {
        let init = InputPicture::from_rgba(32, 32, [200, 90, 10, alpha].repeat(32 * 32)).unwrap();
        let mask = drawn(32, 32, |_, y| [u8::from(y >= 16) * 255; 3]);
        let request = Request::new("a fox").init_image(init).mask(mask).strength(0.5);
        pipeline.generate(&request.steps(2).guidance(1.0).seed(1)).unwrap().remove(0)
    };
    let (faint, opaque, kept) = (paint(40), paint(255), 16 * 32);
    assert_eq!(faint.rgb()[..3 * kept], [200, 90, 10].repeat(kept));
    assert_eq!(faint.alpha().unwrap()[..kept], vec![40; kept]);
    assert_ne!(faint.alpha().unwrap()[kept..], opaque.alpha().unwrap()[kept..]);
}
