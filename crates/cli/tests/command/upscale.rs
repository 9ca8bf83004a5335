//! `inkwash upscale`.

use inkwash_diffusion::{InputPicture, Picture, Settings};

use crate::{Desk, succeed, texts};

const SETTINGS: &str = "a fox\nNegative prompt: blurry\nSteps: 2, Seed: 7, Size: 8x8, RNG: CPU";

fn desk() -> Desk {
    let desk = Desk::new();
    inkwash_synthetic::write_tiny_upscalers(&desk.model()).unwrap();
    std::fs::create_dir(desk.path("in")).unwrap();
    let picture = Picture::from_rgba(5, 4, (100..180).collect()).unwrap();
    picture.save(desk.path("in/bare.png")).unwrap();
    picture
        .with_settings(SETTINGS)
        .with_dpi(Some([72.0; 2]))
        .save(desk.path("in/fox.png"))
        .unwrap();
    desk
}

#[test]
fn a_result_keeps_the_settings_and_the_printed_size() {
    let desk = desk();
    let line = "upscale in/fox.png --upscaler compact-x4 --model-dir ../model -o big.jpg --json";
    let report: serde_json::Value = serde_json::from_str(&succeed(desk.command(line))[0]).unwrap();
    assert!(report["images"][0] == "big.jpg" && report["seconds"]["upscale"].is_f64(), "{report}");
    let result = InputPicture::open(desk.path("big.jpg")).unwrap();
    assert_eq!((result.width(), result.height()), (20, 16));
    assert_eq!(result.dpi().unwrap().map(f64::round), [288.0; 2]);
    let settings = Settings::from_png(desk.path("big.jpg")).unwrap().unwrap().to_string();
    let added = ", Postprocess upscale by: 4, Postprocess upscaler: compact-x4, ";
    assert!(settings.starts_with(&format!("{SETTINGS}{added}")), "{settings}");
}

#[test]
fn a_folder_is_resumed_past_finished_and_damaged_files() {
    let desk = desk();
    std::fs::write(desk.path("in/cut.png"), b"\x89PNG\r\n\x1a\n").unwrap();
    let line = "upscale in --upscaler ../model/compact-x3.safetensors -o out --skip-existing";
    let written = || {
        let output = desk.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        let [paths, errors] = texts(output);
        assert!(errors.contains("cut.png") && errors.contains("1 of 3"), "{errors}");
        paths.replace('\\', "/")
    };
    assert_eq!(written(), "out/bare.png\nout/fox.png\n");
    std::fs::remove_file(desk.path("out/bare.png")).unwrap();
    assert_eq!(written(), "out/bare.png\n");
    let settings = Settings::from_png(desk.path("out/bare.png")).unwrap().unwrap();
    assert_eq!((settings.prompt(), settings.get("Postprocess upscale by")), ("", Some("3")));
}

#[test]
fn inspect_names_the_network_and_its_flag() {
    let [facts, _] = succeed(desk().command("inspect ../model/real-x2.safetensors"));
    for fact in ["an upscaler", "--upscaler", "ESRGAN, 2×, 2 blocks of 16 channels"] {
        assert!(facts.contains(fact), "{facts}");
    }
}
