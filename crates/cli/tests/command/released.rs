//! Pictures that earlier releases wrote. They are never made again: each release adds a folder.

use std::path::Path;

use inkwash_diffusion::InputPicture;
use inkwash_synthetic::Checkpoint;

use crate::editing::draw;
use crate::{Desk, succeed};

/// The pixels, and the settings before the version.
fn contents(path: &Path) -> (Vec<f32>, String) {
    let settings = inkwash_diffusion::Settings::from_png(path).unwrap().unwrap().to_string();
    let (before, after) = settings.rsplit_once("Version: ").unwrap();
    let rest = after.split_once(',').unwrap_or_default().1;
    (InputPicture::open(path).unwrap().to_rgb(), [before, rest].concat())
}

#[test]
fn pictures_of_a792231_give_themselves() {
    for (name, checkpoint, has_extras) in [
        ("ddpm", Checkpoint::tiny_ddpm(), false),
        ("lcm", Checkpoint::tiny_lcm(), false),
        ("sd1-adapters", Checkpoint::tiny_sd1(), true),
        ("sdxl-edit", Checkpoint::tiny_sdxl(), true),
    ] {
        let desk = Desk::with(checkpoint.clone());
        if has_extras {
            checkpoint.write_extras(&desk.path("../extras")).unwrap();
            draw(&desk, "../extras/start.png", [27, 16], 90);
            draw(&desk, "../extras/hole.png", [27, 16], 255);
        }
        let stored = format!("{}/tests/data/a792231/{name}.png", env!("CARGO_MANIFEST_DIR"));
        std::fs::copy(stored, desk.path("old.png")).unwrap();
        let [_, said] = succeed(desk.command("generate --from old.png --model-dir .. -o new.png"));
        assert!(!said.contains("honoured") && !said.contains("not the file"), "{name}: {said}");

        let [old, new] = ["old.png", "new.png"].map(|file| contents(&desk.path(file)));
        assert_eq!(new.1, old.1);
        // Another instruction set may round a level the other way.
        let is_same = |(a, b): (&f32, &f32)| (a - b).abs() < 1.5 / 255.0;
        assert!(new.0.len() == old.0.len() && new.0.iter().zip(&old.0).all(is_same), "{name}");
    }
}
