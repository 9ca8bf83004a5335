//! Pictures and folders as inputs.

use std::fs;

use inkwash_synthetic::Checkpoint;

use crate::bad_input::refused;
use crate::{Desk, read_png, succeed, texts};

/// Writes a PNG of one grey, whatever the name's extension.
pub(crate) fn draw(desk: &Desk, name: &str, [width, height]: [u32; 2], level: u8) {
    let path = desk.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let encoder = png::Encoder::new(fs::File::create(path).unwrap(), width, height);
    let pixels = vec![level; (width * height) as usize];
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
}

#[test]
fn a_folder_gives_a_picture_for_each_file_and_reports_the_ones_that_fail() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    Checkpoint::tiny_sd1().write_controlnet(&desk.path("net"), |_| {}).unwrap();
    draw(&desk, "scans/a.jpg", [16, 27], 0);
    draw(&desk, "scans/a.png", [24, 16], 0);
    draw(&desk, "scans/speck.png", [40, 3], 0);
    draw(&desk, "scans/z.webp", [24, 16], 0);
    desk.write("scans/a.txt", "a caption");
    desk.write("scans/notes.png", "no picture");
    fs::write(desk.path("scans/.DS_Store"), "").unwrap();
    let flags = "fox --steps 1 --controlnet net --control-image";
    let output = desk.generate(&format!("{flags} scans -o out --json --grid")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let [report, said] = texts(output);
    for expected in [
        "a.txt is no picture, and is left out",
        "notes.png: it is no PNG",
        "speck.png",
        "2 of 5",
        "cropped to 16×24",
    ] {
        assert!(said.contains(expected), "{said}");
    }
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["images"].as_array().unwrap().len(), 3);
    let sizes =
        ["a.jpg", "a", "z", "grid"].map(|n| read_png(&desk.path(&format!("out/{n}.png"))).0);
    assert_eq!(sizes, [(16, 24), (24, 16), (24, 16), (72, 24)]);

    succeed(desk.generate(&format!("{flags} scans/z.webp -o z.png --seed {}", report["seed"])));
    assert_eq!(fs::read(desk.path("z.png")).unwrap(), fs::read(desk.path("out/z.png")).unwrap());
}

#[test]
fn masks_in_a_folder_go_with_the_pictures_of_their_names() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    draw(&desk, "photos/a.jpg", [64, 64], 90);
    draw(&desk, "masks/a.png", [64, 64], 255);
    let flags = "--steps 2 --init-image photos --mask masks --mask-grow 2 --mask-feather 1 -o out";
    succeed(desk.generate(flags));
    let (size, settings) = read_png(&desk.path("out/a.png"));
    assert_eq!(size, (16, 16));
    for pair in [
        "Denoising strength: 0.75",
        "Init image: a.jpg",
        "Mask: a.png",
        "Mask grow: 2",
        "Mask blur: 1",
    ] {
        assert!(settings.contains(pair), "{settings}");
    }
}

#[test]
fn mistakes_are_found_before_any_work() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    Checkpoint::tiny_sd1().write_controlnet(&desk.path("net"), |_| {}).unwrap();
    let damage = |weight: &mut inkwash_synthetic::Weight| {
        weight.name = weight.name.replace("attn2.to_v", "x")
    };
    Checkpoint::tiny_sd1().write_controlnet(&desk.path("damaged"), damage).unwrap();
    let mut other = Checkpoint::tiny_sd1();
    other.unet["cross_attention_dim"] = 48.into();
    other.write_controlnet(&desk.path("other"), |_| {}).unwrap();
    draw(&desk, "a.png", [16, 16], 0);
    draw(&desk, "scans/a.png", [16, 16], 0);
    draw(&desk, "scans/b.png", [16, 16], 0);
    fs::write(desk.path("text.png"), "no picture").unwrap();
    let control = "--control-image a.png --controlnet";
    for (flags, status, mentions) in [
        ("--control-image a.png", 2, ["--control-image", "needs a --controlnet"]),
        ("--controlnet net", 2, ["--control-image", "0 given for 1"]),
        (&format!("{control} net --controlnet net"), 2, ["--control-image", "1 given for 2"]),
        (
            &format!("{control} net --control-end 1 --control-end 1"),
            2,
            ["--control-end", "2 given"],
        ),
        (&format!("{control} net --control-start 1"), 2, ["--control-start", "before the end"]),
        (&format!("{control} other"), 2, ["another family", "48, where the model has 32"]),
        (&format!("{control} ../model"), 1, ["not a ControlNet", "--model"]),
        (&format!("{control} damaged"), 1, ["damaged", "attn2.to_v.weight"]),
        ("--init-image a.png --strength 0.04", 2, ["--strength", "of 20 steps leaves none"]),
        ("--init-image scans -o out --strength 0", 2, ["--strength", "leaves none"]),
        ("--init-image a.png --strength 1.5", 2, ["--strength", "0 to 1"]),
        ("--strength 0.5", 2, ["--strength", "needs an init image"]),
        ("--mask a.png", 2, ["--mask", "needs an init image"]),
        ("--init-image a.png --mask-grow 2", 2, ["--mask-grow", "needs a mask"]),
        ("--init-image a.png --mask a.png --mask-feather -1", 2, ["--mask-feather", "give 0 to"]),
        ("--guidance-rescale 2", 2, ["--guidance-rescale", "0 to 1"]),
        ("--init-image text.png", 1, ["text.png", "no PNG"]),
        ("--init-image absent.png", 1, ["absent.png", "check the path"]),
        ("--init-image a.png -o ./a.png", 2, ["--output", "among the inputs"]),
        ("--init-image scans -o new --mask text.png", 1, ["text.png", "no PNG"]),
        ("--init-image scans", 2, ["--output", "needs a folder"]),
        ("--init-image scans -o new/../scans", 2, ["--output", "folder of the inputs"]),
        ("--init-image scans -o scans/", 2, ["--output", "folder of the inputs"]),
        ("--init-image scans --mask a.png -o .", 2, ["--output", "among the inputs"]),
    ] {
        refused(&desk, &format!("fox {flags}"), status, &mentions);
    }
    refused(&desk, "<lora:ink> --init-image scans -o out/deeper", 1, &["\"ink\"", "--model-dir"]);
}

#[test]
fn a_folder_may_hold_bmp_files() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let fields = [0, 0, 54, 40, 16, 16, 1 | 24 << 16, 0, 0, 0, 0, 0, 0].map(u32::to_le_bytes);
    desk.write("in/a.BMP", [b"BM", fields.as_flattened(), &[9; 16 * 16 * 3]].concat());
    desk.write("in/a.txt", "BMW, a red car in the rain");
    let [paths, said] = succeed(desk.generate("--steps 2 --init-image in -o out"));
    assert!(
        paths == format!("out{}a.png\n", std::path::MAIN_SEPARATOR)
            && said.contains("a.txt is no picture"),
        "{said}"
    );
}
