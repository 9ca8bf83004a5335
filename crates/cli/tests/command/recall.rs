//! Adapters, and `--from`.

use std::fs;

use inkwash_synthetic::Checkpoint;

use crate::bad_input::refused;
use crate::editing::draw;
use crate::foreign::write_png;
use crate::released::meaning;
use crate::{Desk, read_png, succeed, texts};

const SMALL: &str = "-W 16 -H 16 --steps 1";
/// Written by inkwash 0.1.0. Every later release must read it, so it is never made again.
const STORED: &[u8] = include_bytes!("../data/settings-0.1.0.png");

/// With its extras and two pictures in `../extras`.
fn furnished(checkpoint: Checkpoint) -> Desk {
    let desk = Desk::with(checkpoint.clone());
    checkpoint.write_extras(&desk.path("../extras")).unwrap();
    draw(&desk, "../extras/start.png", [27, 16], 90);
    draw(&desk, "../extras/hole.png", [27, 16], 255);
    desk
}

#[test]
fn a_picture_of_ours_is_made_again_byte_for_byte() {
    let desk = furnished(Checkpoint::tiny_sdxl());
    fs::rename(desk.path("../extras/ink.safetensors"), desk.path("../extras/i,nk.safetensors"))
        .unwrap();
    let mut first = desk.generate(
        "--model-dir ../extras --vae ../extras/taesd --lora ../extras/i,nk.safetensors:-0.4 \
         --embedding ../extras/inkblot.safetensors --clip-skip 3 --prediction v --guidance 3.3 \
         --guidance-rescale 0.2 --sampler dpm++2m --schedule karras --steps 3 --strength 0.9 \
         --init-image ../extras/start.png --mask ../extras/hole.png --mask-grow 1 --mask-feather 2 \
         --controlnet ../extras/controlnet --control-image ../extras/start.png --control-end 0.6 \
         --control-preprocess invert --control-scale 0.7 -o a.png",
    );
    first.args([
        " (inkblot) 東京<lora:wash:0.3>\nNegative prompt: x\nSteps: 9, A: 1, B: 2",
        "-n",
        "",
    ]);
    succeed(first);
    let [_, said] = succeed(desk.command("generate --from a.png --model-dir .. -o b.png"));
    assert!(desk.bytes("a.png") == desk.bytes("b.png"));
    assert!(!said.contains("honoured") && !said.contains("not the file"), "{said}");

    Checkpoint::tiny_sdxl().write_lora(&desk.path("../extras/wash.safetensors"), 1).unwrap();
    let [_, said] = succeed(desk.command("generate --from a.png --model-dir .. -o c.png"));
    assert!(said.contains("wash is not the file that the picture was made with"), "{said}");
}

#[test]
fn repairs_second_passes_and_patterns_are_made_again_byte_for_byte() {
    let desk = furnished(Checkpoint::tiny_sd1());
    inkwash_synthetic::write_tiny_upscalers(&desk.path("../extras")).unwrap();
    let edit = "--init-image ../extras/start.png";
    for (flags, size) in [
        (
            format!(
                "{edit} --mask ../extras/start.png --mask-invert --mask-soft --mask-only \
                 --mask-padding 3 -W 16 -H 16 --hires 1.5 --hires-upscaler latent --hires-strength 0.6 \
                 --ink ../extras/hole.png --controlnet ../extras/controlnet --control-preprocess canny \
                 --control-low 5"
            ),
            (27, 16),
        ),
        (format!("{edit} --outpaint 3,0,0,9 --variation-strength 0.4"), (30, 25)),
        (format!("{edit} --outpaint 30,0,0,9 -H 16"), (57, 25)),
        (
            "-W 16 -H 16 --hires 2 --hires-steps 1 --hires-upscaler compact-x3 --tile 24 \
             --tile-overlap 8 --seamless x --wildcards -n {a|b}"
                .into(),
            (32, 32),
        ),
    ] {
        succeed(desk.generate(&format!("fox --steps 2 --model-dir .. {flags} -o a.png")));
        let [_, said] = succeed(desk.command("generate --from a.png --model-dir .. -o b.png"));
        assert!(desk.bytes("a.png") == desk.bytes("b.png"), "{flags}");
        assert!(!said.contains("honoured") && !said.contains("not the file"), "{said}");
        assert_eq!(read_png(&desk.path("a.png")).0, size);
    }
}

#[test]
fn a_part_of_a_picture_can_be_dropped() {
    let desk = furnished(Checkpoint::tiny_sd1());
    let parts = [
        ("--lora none", "--lora ../extras/ink.safetensors --prompt=fox<lora:wash:0.5>"),
        ("--vae None", "--vae ../extras/taesd"),
        (
            "--controlnet none",
            "--controlnet ../extras/controlnet --control-preprocess canny --control-low 5",
        ),
        ("--no-mask-only", "--mask-only --mask-padding 3 -W 16 -H 16"),
        ("--hires none", "--hires 1.5 --hires-steps 1"),
    ];
    let edit = "--init-image ../extras/start.png --mask ../extras/hole.png";
    let flags = |left_out| {
        let kept = parts.iter().filter(|(off, _)| *off != left_out).map(|(_, on)| *on);
        format!(
            "-p fox --steps 2 --seed 1 --model-dir .. {edit} {}",
            Vec::from_iter(kept).join(" ")
        )
    };
    succeed(desk.generate(&format!("{} -o all.png", flags(""))));
    for (off, _) in parts {
        succeed(desk.generate(&format!("{} -o a.png", flags(off))));
        succeed(desk.command(&format!("generate --from all.png --model-dir .. {off} -o b.png")));
        assert_eq!(read_png(&desk.path("b.png")), read_png(&desk.path("a.png")), "{off}");
        assert!(desk.bytes("a.png") == desk.bytes("b.png"), "{off}");
    }
    succeed(desk.command("generate --from all.png --model-dir .. --init-image none -o c.png"));
    assert!(!read_png(&desk.path("c.png")).1.contains("Mask"));
}

#[test]
fn one_side_keeps_the_shape_and_another_model_is_told_of_the_sampler() {
    let desk = Desk::with(Checkpoint::tiny_lcm());
    Checkpoint::tiny_sd1().write(&desk.path("plain")).unwrap();
    succeed(desk.generate("fox -W 16 -H 24 --steps 1 -o a.png"));
    for (flags, size) in [("-W 32", (32, 48)), ("-H 40", (24, 40))] {
        let [_, said] = succeed(desk.generate(&format!("--from a.png {flags} -o b.png")));
        assert_eq!(read_png(&desk.path("b.png")).0, size);
        assert!(!said.contains("warning"), "{said}");
    }
    let [_, said] = succeed(desk.command("generate --from a.png --model plain -o b.png"));
    assert!(said.contains("sampler, lcm, is for models that were distilled"), "{said}");
    succeed(desk.command("generate --from a.png --model plain --sampler euler -o c.png"));
    let [_, said] = succeed(desk.generate("--from c.png -o b.png"));
    assert!(said.contains("sampler, euler, is not for"), "{said}");
}

#[cfg(unix)]
#[test]
fn files_with_odd_names_are_found_again() {
    let desk = furnished(Checkpoint::tiny_sd1());
    for name in [r"a\b", " a: 1, b ", "<a> [0a]", "a\nb\"", "none", "é.v1"] {
        let (lora, picture) = (format!("{name}.safetensors"), format!("{name}.png"));
        fs::copy(desk.path("../extras/ink.safetensors"), desk.path(&lora)).unwrap();
        fs::copy(desk.path("../extras/start.png"), desk.path(&picture)).unwrap();
        let mut first = desk.generate("fox --steps 2 -o a.png");
        first.args(["--lora", &lora, "--init-image", &picture]);
        succeed(first);
        succeed(desk.generate("--from a.png -o b.png"));
        assert!(desk.bytes("a.png") == desk.bytes("b.png"), "{name}");
    }
}

#[test]
fn files_of_one_name_are_told_apart_by_their_hashes() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    draw(&desk, "photos/a.png", [16, 16], 90);
    draw(&desk, "masks/a.png", [16, 16], 255);
    for (file, rank) in [("ink.safetensors", 1), ("../ink.safetensors", 2)] {
        Checkpoint::tiny_sd1().write_lora(&desk.path(file), rank).unwrap();
    }
    Checkpoint::tiny_ddpm().write(&desk.path("model")).unwrap();
    succeed(desk.generate(
        "fox --steps 2 --init-image photos --mask masks -o out \
         --lora ink.safetensors:0.5 --lora ../ink.safetensors",
    ));
    let again = "generate --from out/a.png --model-dir . --model-dir .. -o b.png";
    let [_, said] = succeed(desk.command(again));
    assert!(desk.bytes("out/a.png") == desk.bytes("b.png"), "{said}");
    refused(&desk, "--from out/a.png", 1, &["picture \"a.png\" was not found", "--init-image"]);
}

#[test]
fn the_first_releases_settings_are_all_honoured_and_flags_override_them() {
    let desk = furnished(Checkpoint::tiny_sd1());
    fs::write(desk.path("old.png"), STORED).unwrap();
    succeed(desk.command("generate --from old.png --model-dir .. -o same.png"));
    let [old, same] = ["old.png", "same.png"].map(|name| read_png(&desk.path(name)).1);
    assert_eq!(meaning(&same), meaning(&old));

    fs::remove_file(desk.path("../extras/ink.safetensors")).unwrap();
    refused(&desk, "--from old.png --model-dir ..", 1, &["LoRA \"ink\"", "--model-dir", "--lora"]);
    refused(&desk, "--from old.png", 1, &["VAE \"taesd\"", "--model-dir", "--vae"]);
    let flags = "--from old.png --model-dir .. --lora ../extras/wash.safetensors";
    refused(&desk, &format!("{flags} -o old.png"), 2, &["among the inputs"]);
    succeed(desk.generate(&format!("owl {flags} --seed 5 --control-scale 0.25 -o new.png")));
    let new = read_png(&desk.path("new.png")).1;
    let expected =
        ["owl <lora:wash:1>\nNegative prompt: blurry\n", "Seed: 5,", "Weight: 0.25", "\"wash: 1\""];
    assert!(expected.iter().all(|text| new.contains(text)), "{new}");
}

#[test]
fn a_foreign_picture_gives_its_settings_and_warns_of_the_rest() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    let text = "a fox\nSteps: 2, Sampler: DPM++ 2M Karras, CFG scale: 7, Seed: 3, Size: 16x24, \
        Model hash: 6ce0161689, Model: model, Face restoration: CodeFormer";
    write_png(&desk, "a.png", "parameters", text);
    let [_, said] = succeed(desk.command("generate --from a.png --model-dir .. -o b.png"));
    assert_eq!(said.matches("warning: ").count(), 1, "{said}");
    assert!(said.contains("Face restoration: CodeFormer"), "{said}");
    assert!(read_png(&desk.path("b.png")).1.contains("RNG: NV"));
    let start = "a fox\nSteps: 2, Sampler: DPM++ 2M, Schedule type: Karras, CFG scale: 7, Seed: 3, \
        Size: 16x24,";
    assert!(read_png(&desk.path("b.png")).1.starts_with(start));

    let output = desk.command("generate --from a.png").output().unwrap();
    assert!(
        !output.status.success() && texts(output)[1].contains("the model \"model\" was not found")
    );
    draw(&desk, "bare.png", [8, 8], 0);
    refused(&desk, "--from bare.png", 1, &["bare.png", "no settings"]);
}

#[test]
fn what_cannot_be_applied_is_refused_before_any_work() {
    let desk = furnished(Checkpoint::tiny_sd1());
    Checkpoint::tiny_sdxl().write_extras(&desk.path("../xl")).unwrap();
    let twice = "--embedding ../extras/inkblot.safetensors ".repeat(2);
    for (flags, status, mentions) in [
        ("--clip-skip 0", 2, ["--clip-skip", "1 or more"]),
        ("--clip-skip 4", 2, ["--clip-skip", "1 to 3"]),
        ("(a:1.2.3)", 2, ["the prompt", "1.2.3"]),
        ("--lora ../extras/ink.safetensors:80%", 2, ["--lora", "no scale"]),
        ("<lora:ink:1>", 1, ["\"ink\"", "--model-dir"]),
        ("--model-dir absent", 2, ["--model-dir", "absent"]),
        ("--lora ../extras/ink.safetensors:inf", 2, ["--lora", "out of range"]),
        ("--lora absent.safetensors", 1, ["absent.safetensors", "give the path"]),
        ("--lora ../xl/ink.safetensors", 1, ["ink.safetensors", "match no layer"]),
        ("--lora ../extras/inkblot.safetensors", 1, ["an embedding", "--embedding"]),
        ("--embedding ../xl/inkblot.safetensors", 1, ["inkblot.safetensors", "SDXL"]),
        (&twice, 2, ["--embedding", "rename"]),
        ("--vae ../extras/controlnet", 1, ["a ControlNet", "--controlnet"]),
        (
            "--controlnet ../xl/controlnet --control-image ../extras/hole.png",
            2,
            ["--controlnet", "family"],
        ),
        ("--max-memory 6", 2, ["--max-memory", "6G"]),
        ("--max-memory 10M", 1, ["--max-memory is 10M", "needs"]),
    ] {
        refused(&desk, &format!("{SMALL} {flags}"), status, &mentions);
    }
}

#[test]
fn what_has_no_effect_is_noted() {
    let desk = furnished(Checkpoint::tiny_sd1());
    let flags = format!("[a|b] {SMALL} --embedding ../extras/inkblot.safetensors");
    let [_, said] = succeed(desk.generate(&flags));
    assert!(said.contains("[this|that]") && said.contains("says inkblot"), "{said}");
}

#[test]
fn a_fast_picture_records_its_precision_and_its_step_cache() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let [_, said] = succeed(desk.generate("--steps 9 --fast -o a.png"));
    assert!(said.contains("--fast this runs in int8, with a step cache of 0.4"), "{said}");
    assert!(read_png(&desk.path("a.png")).1.contains("Precision: int8, Step cache: 0.4,"));
    let [_, said] = succeed(desk.command("generate --from a.png --model-dir .. -o b.png"));
    assert!(desk.bytes("a.png") == desk.bytes("b.png") && !said.contains("honoured"));

    let given = "--steps 9 --fast --precision f32 --step-cache 1000 --json -o c.png";
    let report: serde_json::Value =
        serde_json::from_str(&succeed(desk.generate(given))[0]).unwrap();
    assert_eq!(report["cached_steps"], 6);
    assert!(read_png(&desk.path("c.png")).1.contains("Precision: f32, Step cache: 1000,"));
    succeed(desk.command("generate --from c.png --model-dir .. --fast -o d.png"));
    assert!(read_png(&desk.path("d.png")).1.contains("Precision: int8, Step cache: 0.4,"));
}
