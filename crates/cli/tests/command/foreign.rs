//! Other programs' settings here, and ours there.

use inkwash_diffusion::{InputPicture, Settings};
use inkwash_synthetic::{Checkpoint, FlowModel};
use serde_json::json;

use crate::bad_input::refused;
use crate::{Desk, read_png, succeed};

const LINE: &str = "Steps: 2, Sampler: Euler a, CFG scale: 5, Seed: 3, Size: 16x32";
/// What that line means to the web UI.
const FLAGS: &str = "--steps 2 --sampler euler-a --guidance 5 --seed 3 --size 16x32 --noise gpu \
    --convention webui";

pub(crate) fn write_png(desk: &Desk, name: &str, keyword: &str, text: &str) {
    let mut encoder = png::Encoder::new(std::fs::File::create(desk.path(name)).unwrap(), 1, 1);
    encoder.add_text_chunk(keyword.into(), text.into()).unwrap();
    encoder.write_header().unwrap().write_image_data(&[0]).unwrap();
}

fn pixels(desk: &Desk, name: &str) -> Vec<f32> {
    InputPicture::open(desk.path(name)).unwrap().to_rgb()
}

/// What a run from this text would record.
fn dry_run(desk: &Desk, text: &str) -> String {
    write_png(desk, "theirs.png", "parameters", text);
    let [settings, said] = succeed(desk.generate("--from theirs.png --dry-run"));
    assert!(!said.contains("warning"), "{said}");
    settings
}

#[test]
fn pasted_settings_give_their_picture_wherever_they_are_pasted() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    succeed(desk.generate(&format!("fox -n dull {FLAGS} --ensd 7 --eta 0.5 -o typed.png")));
    let text = format!(
        "fox # red?\r\nNegative prompt: dull\r\n{LINE}, ENSD: 7, Eta: 0.5, Model: model\r\n"
    );
    let mut pasted = desk.command("generate --model-dir .. -o pasted.png");
    pasted.arg(&text);
    let [_, said] = succeed(pasted);
    assert!(said.contains("is read as those") && said.matches("warning").count() == 1, "{said}");
    desk.write("params.txt", text.repeat(2));
    let [paths, _] = succeed(desk.command("batch params.txt --model-dir .. -o out"));
    desk.write("params.txt", &text);
    succeed(desk.generate("--from params.txt -o file.png"));
    succeed(desk.generate("--from file.png -o again.png"));
    assert_eq!(paths.lines().count(), 2);
    for name in paths.lines().chain(["pasted.png", "file.png", "again.png"]) {
        assert!(desk.bytes(name) == desk.bytes("typed.png"), "{name}");
    }
}

#[test]
fn the_web_ui_skips_clips_layers_only_for_sd_1() {
    for (checkpoint, version, expected) in [
        (Checkpoint::tiny_sd1(), "v1.10.1", Some("3")),
        (Checkpoint::tiny_sd2(), "v1.10.1", None),
        (Checkpoint::tiny_sdxl(), "v1.10.1", Some("2")),
        (Checkpoint::tiny_sdxl(), "f2.0.1v1.10.1", Some("3")),
    ] {
        let text = format!("fox\n{LINE}, Clip skip: 3, Version: {version}");
        let recorded = dry_run(&Desk::with(checkpoint), &text);
        let found = recorded.split_once("Clip skip: ").map(|(_, rest)| &rest[..1]);
        assert_eq!(found, expected, "{recorded}");
    }
}

#[test]
fn another_programs_guidance_is_converted_for_a_transformer() {
    let line = "fox\nSteps: 2, Sampler: euler, Seed: 3, Size: 32x32, CFG scale: 1";
    for (model, more, expected) in [
        ("flux", ", Distilled CFG Scale: 2.5", "CFG scale: 2.5,"),
        ("flux", ", Version: ComfyUI", "CFG scale: 3.5,"),
        ("krea", ", Version: ComfyUI", "CFG scale: 0,"),
    ] {
        let desk = Desk::new();
        FlowModel::named(model).unwrap().write(&desk.model()).unwrap();
        let recorded = dry_run(&desk, &format!("{line}{more}"));
        assert!(recorded.contains(expected), "{recorded}");
    }
}

#[test]
fn a_graph_gives_its_picture_and_other_json_is_refused() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    Checkpoint::tiny_sd1().write_lora(&desk.path("ink.safetensors"), 2).unwrap();
    let node = |class: &str, inputs| json!({"class_type": class, "inputs": inputs});
    let graph = json!({
        "1": node("CheckpointLoaderSimple", json!({"ckpt_name": "m.safetensors"})),
        "2": node("LoraLoaderModelOnly", json!({
            "lora_name": "styles\\ink.safetensors", "strength_model": 0.5, "model": ["1", 0],
        })),
        "3": node("CLIPTextEncode", json!({"text": "fox #1", "clip": ["1", 1]})),
        "4": node("EmptyLatentImage", json!({"width": 16, "height": 16})),
        "5": node("KSampler", json!({
            "seed": 3, "steps": 2, "cfg": 1, "sampler_name": "euler", "scheduler": "simple",
            "model": ["2", 0], "positive": ["3", 0], "negative": ["3", 0], "latent_image": ["4", 0],
        })),
        "6": node("VAEDecode", json!({"samples": ["5", 0], "vae": ["1", 2]})),
        "7": node("ImageSharpen", json!({"image": ["6", 0]})),
        "8": node("SaveImage", json!({"images": ["7", 0]})),
    });
    write_png(&desk, "graph.png", "prompt", &graph.to_string());
    let [_, said] = succeed(desk.generate("--from graph.png -o a.png"));
    assert!(said.contains("not honoured: ImageSharpen"), "{said}");
    let mut typed = desk.generate(
        "--seed 3 --steps 2 --cfg 1 --size 16 --sampler euler --schedule simple --convention comfyui \
         --lora ink.safetensors:0:0.5 -o b.png",
    );
    typed.arg("fox #1");
    succeed(typed);
    assert!(pixels(&desk, "a.png") == pixels(&desk, "b.png"));
    succeed(desk.generate("--from a.png -o c.png"));
    assert!(desk.bytes("a.png") == desk.bytes("c.png"));

    write_png(&desk, "other.png", "parameters", r#"{"scene": "a fox, a: 1, b: 2, c: 3"}"#);
    refused(&desk, "--from other.png", 1, &["other.png", "JSON"]);
}

#[test]
fn our_settings_are_in_the_web_uis_words() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    Checkpoint::tiny_sd1().write_lora(&desk.path("ink.safetensors"), 2).unwrap();
    for (flags, expected) in [
        ("--schedule linspace", "Schedule type: Uniform, CFG"),
        ("--schedule leading", "Schedule type: DDIM, Timestep spacing: leading, CFG"),
        ("--schedule trailing", "Schedule type: SGM Uniform, Timestep spacing: trailing, CFG"),
        ("--schedule sgm-uniform --noise gpu", "Schedule type: SGM Uniform, CFG"),
        ("--sigmas 14.6,3", "Sigmas: \"14.6,3\", CFG"),
        ("--convention comfyui --noise gpu", "RNG: CPU, Step noise: gpu"),
    ] {
        let own = "fox --steps 2 --size 16 --sampler euler-a --lora ink.safetensors:0.5";
        succeed(desk.generate(&format!("{own} {flags} -o a.png")));
        let text = read_png(&desk.path("a.png")).1;
        assert!(text.contains(expected) && !text.contains("Model hash"), "{text}");
        assert_eq!(Settings::parse(&text).prompt(), "fox <lora:ink:0.5>");
        let [_, said] = succeed(desk.generate("--from a.png -o b.png"));
        assert!(desk.bytes("a.png") == desk.bytes("b.png") && !said.contains("warning"), "{said}");
    }
}
