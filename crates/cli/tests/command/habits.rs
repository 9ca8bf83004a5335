//! Defaults in a file, other tools' spellings and folders, and the help.

use std::process::Command;

use inkwash_synthetic::Checkpoint;
use serde_json::Value;

use crate::bad_input::fails;
use crate::editing::draw;
use crate::{Desk, read_png, succeed};

fn configured(desk: &Desk, line: &str) -> Command {
    let mut command = desk.command(line);
    command.env("INKWASH_CONFIG", desk.path("../config.toml"));
    command
}

#[track_caller]
fn assert_settings(desk: &Desk, name: &str, pairs: &[&str]) {
    let (_, settings) = read_png(&desk.path(name));
    assert!(pairs.iter().all(|pair| settings.contains(pair)), "{settings}");
}

#[test]
fn flags_win_over_a_picture_and_that_over_the_config() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    let config = "\u{feff}model_dir = ['.']\r\nmodel = 'model'\r\nsize = '16x24'\r\nsteps = 2\r\n\
        negative-prompt = 'blur'\r\nstrength = 0.5\r\nformat = 'jpg'\r\n";
    desk.write("../config.toml", config);
    succeed(configured(&desk, "generate fox -W 8 -o a.png"));
    assert_settings(&desk, "a.png", &["Negative prompt: blur", "Steps: 2,", "Size: 8x24"]);
    succeed(configured(&desk, "generate fox -m ../model --size 16 --steps 1 --no-config -o b.png"));
    succeed(configured(&desk, "generate --from b.png -o c.png"));
    assert_eq!(desk.bytes("c.png"), desk.bytes("b.png"));
    succeed(configured(&desk, "generate --from b.png --steps 3 --seed -1 -o d.png"));
    assert_settings(&desk, "d.png", &["Steps: 3,", "Size: 16x16"]);
    let seed = |name| {
        inkwash_diffusion::Settings::parse(&read_png(&desk.path(name)).1)
            .get("Seed")
            .map(String::from)
    };
    assert_ne!(seed("d.png"), seed("b.png"));
    assert!(succeed(configured(&desk, "models"))[0].starts_with("--model:\n  model "));

    for (config, status, mention) in [
        ("stpes = 2", 1, "\"stpes\" is no setting"),
        ("steps = 2\nmodel = \"C:\\models\"", 1, "line 2"),
        ("steps = 'many'", 2, "'many'"),
        ("steps = 0", 2, "--steps"),
    ] {
        desk.write("../config.toml", config);
        fails(&desk, configured(&desk, "generate fox"), status, &["config.toml", mention]);
    }
}

#[test]
fn other_tools_spellings_and_repeated_flags_give_the_plain_commands_pictures() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    draw(&desk, "a.png", [16, 16], 255);
    let edit = "--steps 2 --seed 1 --init-image a.png --mask a.png";
    let plain = "fox -W 16 -H 24 --guidance 3 --strength 0.5 --mask-feather 2 --sampler dpm++2m --schedule karras --count 2";
    succeed(desk.generate(&format!("{plain} {edit} -o b.png")));
    let theirs = "lynx --prompt hare --prompt fox -H 8 --size 8x24 -W 16 --cfg 9 --cfg-scale 3 --denoise 0.5 \
        --mask-blur 2 --sampler dpmpp_2m_karras --batch-size 2 --steps 9 -q -q";
    succeed(desk.generate(&format!("{theirs} {edit} -o unused.png -o c.png")));
    assert_eq!(desk.bytes("b-2.png"), desk.bytes("c-2.png"));
}

#[test]
fn a_web_uis_tree_and_the_hubs_cache_are_listed_and_their_names_work() {
    let desk = Desk::new();
    let model = Checkpoint::tiny_sd1();
    model.write(&desk.path("ui/models/Stable-diffusion/ink")).unwrap();
    model.write_controlnet(&desk.path("ui/models/ControlNet/ink"), |_| {}).unwrap();
    Checkpoint::tiny_ddpm().write(&desk.path("../cache/models--a--b/snapshots/0123")).unwrap();
    desk.write("../cache/models--a--b/refs/main", "0123");
    for name in ["ui/config.json", "ui/venv/x.pth", "ui/models/Lora/cut.safetensors"] {
        desk.write(name, "{}");
    }
    let [list, _] = succeed(desk.command("models --model-dir ui --json"));
    let list: Vec<Value> = serde_json::from_str(&list).unwrap();
    let mut list = Vec::from_iter(
        list.iter().map(|model| format!("{} {}", model["flag"], model["name"]).replace('"', "")),
    );
    list.sort();
    assert_eq!(list, ["--controlnet ink", "--model a/b", "--model ink", "null cut"]);
    draw(&desk, "a.png", [16, 16], 0);
    succeed(desk.command(
        "generate fox --steps 1 --model-dir ui -m ink --controlnet ink --control-image a.png",
    ));
}

#[test]
fn the_help_begins_with_examples() {
    for line in ["--help", "generate -h", "batch --help"] {
        let [help, _] = succeed(Desk::new().command(line));
        assert!(help.find("\nExamples:\n  inkwash ").unwrap() < help.find("Usage:").unwrap());
    }
}
