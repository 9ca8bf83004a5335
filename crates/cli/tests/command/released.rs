//! Pictures that earlier releases wrote. They are never made again: each release adds a folder.

use std::collections::BTreeMap;
use std::path::Path;

use inkwash_diffusion::{InputPicture, Settings};
use inkwash_synthetic::Checkpoint;

use crate::editing::draw;
use crate::{Desk, succeed};

/// The prompts and the keys but the version, in the first format's words.
pub(crate) fn meaning(text: &str) -> BTreeMap<String, String> {
    let settings = Settings::parse(text);
    let mut keys = BTreeMap::<String, String>::from_iter(
        settings.pairs().map(|(key, value)| (key.into(), value.into())),
    );
    let mut prompt = settings.prompt();
    if let Some(fingerprint) = keys.remove("Model fingerprint") {
        keys.insert("Model hash".into(), fingerprint);
        for _ in settings.get("Lora weights").into_iter().flat_map(|list| list.split(", ")) {
            prompt = prompt.rsplit_once(" <lora:").unwrap().0;
        }
    }
    let spacing = keys.remove("Timestep spacing");
    if let Some(schedule) = keys.get_mut("Schedule type") {
        *schedule = spacing.unwrap_or(schedule.replace("Uniform", "Linspace")).to_lowercase();
    }
    keys.insert("prompts".into(), format!("{:?}", (prompt, settings.negative_prompt())));
    keys.remove("Version");
    keys
}

fn contents(path: &Path) -> (Vec<f32>, BTreeMap<String, String>) {
    let settings = Settings::from_png(path).unwrap().unwrap().to_string();
    (InputPicture::open(path).unwrap().to_rgb(), meaning(&settings))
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
