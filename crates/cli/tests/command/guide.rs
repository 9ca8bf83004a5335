//! The guide's commands and the example script, run by a shell.

use std::path::Path;
use std::process::Command;

use inkwash_diffusion::{InputPicture, Picture, PictureHeader};
use inkwash_synthetic::{Checkpoint, write_tiny_upscalers};

use crate::{Desk, succeed};

const SIZE: [usize; 2] = [240, 160];

fn paint(desk: &Desk, name: &str, level: fn(f32, f32) -> f32) {
    let [width, height] = SIZE;
    let pixel = |at: usize| [level((at % width) as f32, (at / width) as f32) as u8; 3];
    let picture = Picture::from_rgb(width, height, (0..width * height).flat_map(pixel).collect());
    picture.unwrap().save(desk.path(name)).unwrap();
}

/// The models that the guide names, a photo of a ring on unevenly lit paper, and a mask.
fn studio() -> Desk {
    let (desk, model) = (Desk::new(), Checkpoint::tiny_sd1());
    model.write(&desk.path("../models/dreamshaper")).unwrap();
    model.write_controlnet(&desk.path("../models/lineart"), |_| {}).unwrap();
    model.write_lora(&desk.path("../models/ink.safetensors"), 2).unwrap();
    write_tiny_upscalers(&desk.path("../models")).unwrap();
    desk.write("../config.toml", "model-dir = ['models']\nmodel = 'dreamshaper'\nsteps = 2");
    paint(&desk, "photo.jpg", |x, y| {
        let is_stroke = ((x - 120.0).hypot(y - 80.0) - 50.0).abs() < 1.5;
        (230.0 - x / 3.0) * if is_stroke { 0.3 } else { 1.0 }
    });
    paint(&desk, "mask.png", |x, y| if (x - 170.0).hypot(y - 80.0) < 30.0 { 255.0 } else { 0.0 });
    desk
}

fn shell(desk: &Desk, arguments: &[&str]) -> Command {
    let binaries = Path::new(env!("CARGO_BIN_EXE_inkwash")).parent().unwrap();
    let mut shell = desk.program("sh");
    shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    shell.env("INKWASH_CONFIG", desk.path("../config.toml")).args(arguments);
    shell
}

#[test]
fn the_guides_commands_run_and_write_what_they_name() {
    let desk = studio();
    let blocks = include_str!("../../../../docs/guide.md").split("```sh\n").skip(1);
    let blocks = Vec::from_iter(blocks.map(|rest| rest.split_once("```").unwrap().0));
    assert!(blocks.len() > 10);
    for block in blocks {
        succeed(shell(&desk, &["-ec", block]));
        for output in block.split(" -o ").skip(1).filter_map(|rest| rest.split_whitespace().next())
        {
            let start = output.trim_start_matches('"').split('/').next().unwrap();
            assert!(start == "-" || desk.path(start).exists(), "{output}");
        }
    }
    assert_eq!(desk.files_in("woodcuts"), ["fox.jpg", "heron.jpg"]);
    assert!(PictureHeader::open(desk.path("heron.webp")).unwrap().is_some());
}

#[test]
fn the_example_goes_from_a_photo_to_a_jpeg_whose_settings_are_repeated() {
    let desk = studio();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sketch-to-print.sh");
    let mut run = shell(&desk, &[script, "photo.jpg", "mask.png", "out", "a fox", "a paw"]);
    run.envs([("MODEL", "dreamshaper"), ("CONTROLNET", "lineart"), ("UPSCALER", "compact-x4")]);
    succeed(run);
    let open = |name| InputPicture::open(desk.path(name)).unwrap();
    let [coloured, repaired, print] =
        ["out/coloured.png", "out/repaired.png", "out/print.jpg"].map(open);
    assert_eq!([print.width(), print.height()], [4 * coloured.width(), 4 * coloured.height()]);
    let changed =
        coloured.to_rgb().into_iter().zip(repaired.to_rgb()).filter(|(a, b)| a != b).count();
    assert!((1..coloured.to_rgb().len() / 5).contains(&changed), "{changed}");
    succeed(shell(&desk, &["-ec", "inkwash generate --from out/print.jpg -o again.png"]));
    assert_eq!(open("again.png").to_rgb(), repaired.to_rgb());
}
