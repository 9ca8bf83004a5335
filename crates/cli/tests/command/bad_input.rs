//! Each mistake gets one message, the right status, and no file.

use std::fs;
use std::process::Command;

use inkwash_synthetic::{Checkpoint, Weight};
use serde_json::json;

use crate::{Desk, texts};

const SMALL: &str = "fox -W 16 -H 16 --steps 1";

/// Returns whether the work had begun.
#[track_caller]
pub(crate) fn fails(desk: &Desk, mut command: Command, status: i32, mentions: &[&str]) -> bool {
    let before = desk.files();
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    let [printed, message] = texts(output);
    assert_eq!((printed.as_str(), message.matches("error: ").count()), ("", 1), "{message}");
    assert!(mentions.iter().all(|text| message.contains(text)), "{message}");
    assert_eq!(desk.files(), before);
    message.starts_with("seed ")
}

#[track_caller]
pub(crate) fn refused(desk: &Desk, flags: &str, status: i32, mentions: &[&str]) {
    assert!(!fails(desk, desk.generate(flags), status, mentions), "refused only after starting");
}

fn edited(edit: impl Fn(&mut Weight)) -> Desk {
    let desk = Desk::new();
    Checkpoint::tiny_sd1().write_edited(&desk.model(), edit).unwrap();
    desk
}

#[test]
fn wrong_flags() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    for (flags, mentions) in [
        ("-W 100", ["--width", "96 or 104"]),
        ("-H 0", ["--height", "out of range"]),
        ("--steps 0", ["--steps", "give 1 to"]),
        ("--steps 1001", ["--steps", "give 1 to 999"]),
        ("--count 0", ["--count", "give 1 to"]),
        ("--batch 0", ["--batch", "give 1 to"]),
        ("--threads 0", ["--threads", "1 or more"]),
        ("--sampler fast", ["--sampler", "euler-a"]),
        ("--sigmas 1,3", ["--sigmas", "falling"]),
        ("--eta 2", ["--eta", "0 to 1"]),
        ("--sampler lcm --steps 51", ["--steps", "50"]),
        ("--device tpu", ["--device", "cpu"]),
        ("--precision f16", ["--precision", "f32"]),
        ("--step-cache -1", ["--step-cache", "0 for none"]),
        ("-o a.gif", ["--output", ".png"]),
    ] {
        refused(&desk, flags, 2, &mentions);
    }
    refused(&desk, "--device vulkan:99", 1, &["vulkan:99", "Vulkan"]);
    refused(&desk, "--device cuda:1", 1, &["cuda:1", "NVIDIA", "nvidia-smi"]);
}

/// There is no model, and no picture: each limit is checked before either is looked for.
#[test]
fn past_a_limit_nothing_is_read() {
    let desk = Desk::new();
    let (edit, control) = ("--init-image a --mask a", "--controlnet a --control-image a ");
    for (flags, mentions) in [
        ("-W 16392", ["--width", "8 to 16384"]),
        ("-H 16392", ["--height", "8 to 16384"]),
        ("--steps 10001", ["--steps", "1 to 10000"]),
        ("--count 18446744073709551615 --batch 9", ["--count", "1 to 1000000"]),
        ("--batch 4097", ["--batch", "1 to 4096"]),
        ("--count 10001 --grid", ["--grid", "at most 10000"]),
        ("--threads 1025", ["--threads", "1 to 1024"]),
        ("--guidance 1001", ["--guidance", "-1000 to 1000"]),
        ("--lora a:-1001", ["--lora", "-1000 to 1000"]),
        ("<lora:a:1001>", ["the prompt", "-1000 to 1000"]),
        (&format!("<lora:a> {}", "--lora a ".repeat(100)), ["--lora", "at most 100"]),
        (&"--embedding a ".repeat(1001), ["--embedding", "at most 1000"]),
        (&control.repeat(17), ["--controlnet", "at most 16"]),
        (&format!("{control} --control-scale 1001"), ["--control-scale", "-1000 to 1000"]),
        (&format!("{edit} --mask-grow 16385"), ["--mask-grow", "0 to 16384"]),
        (&format!("{edit} --mask-feather 16385"), ["--mask-feather", "0 to 16384"]),
    ] {
        refused(&desk, flags, 2, &mentions);
    }
    for number in ["nan", "inf", "-inf"] {
        let flags = "guidance guidance-rescale strength mask-grow mask-feather control-scale \
            control-start control-end max-memory";
        for flag in flags.split(' ').map(|name| format!("--{name}")) {
            refused(&desk, &format!("{edit} {control} {flag}={number}"), 2, &[&flag]);
        }
        for flag in "sigma k t epsilon factor falloff low high".split(' ') {
            let command = desk.command(&format!("lineart a --{flag}={number}"));
            fails(&desk, command, 2, &[&format!("--{flag}: "), "finite"]);
        }
    }
    fails(&desk, desk.command("lineart a --sigma 1000"), 2, &["--sigma", "4096"]);
}

#[test]
fn text_for_a_model_that_takes_none() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    refused(&desk, "fox", 2, &["prompt", "takes no text"]);
    refused(&desk, "--guidance 3", 2, &["--guidance", "takes no text"]);
    fails(&desk, desk.command("generate -n snow"), 2, &["--negative-prompt", "give a prompt"]);
}

#[test]
fn a_missing_model_or_a_download_that_cannot_be_made() {
    let desk = Desk::new();
    refused(&desk, "", 1, &["no folder", "model"]);
    fails(&desk, desk.command("generate"), 1, &["google/ddpm-cifar10-32", "HF_HUB_OFFLINE"]);
}

#[test]
fn missing_and_damaged_files() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    let weights = desk.model().join("vae/diffusion_pytorch_model.safetensors");
    let whole = fs::read(&weights).unwrap();
    fs::write(&weights, &whole[..whole.len() - 100]).unwrap();
    refused(&desk, SMALL, 1, &["vae", "100 bytes are missing"]);
    fs::remove_file(&weights).unwrap();
    refused(&desk, SMALL, 1, &["has no vae/diffusion_pytorch_model.safetensors"]);
    fs::write(desk.model().join("unet/config.json"), "{\"in_channels\": ").unwrap();
    refused(&desk, SMALL, 1, &["config.json", "JSON"]);
}

#[test]
fn a_wrong_or_missing_tensor_is_named_before_the_first_step() {
    let name = "decoder.conv_out.bias";
    let desk = edited(|weight| weight.shape[0] += usize::from(weight.name == name));
    refused(&desk, SMALL, 1, &["vae", name, "[4]", "[3]"]);
    let desk = edited(|weight| weight.name = weight.name.replace("attn2.to_k", "attn2.other"));
    refused(&desk, SMALL, 1, &["unet", "attn2.to_k.weight", "missing"]);
}

#[test]
fn unsupported_config_values() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    for (file, key, value) in [
        ("unet/config.json", "resnet_time_scale_shift", json!("scale_shift")),
        ("unet/config.json", "addition_embed_type", json!("text_time")),
        ("unet/config.json", "only_cross_attention", json!([false, true, false, false])),
        ("unet/config.json", "down_block_types", json!(vec!["KDownBlock2D"; 4])),
        ("unet/config.json", "block_out_channels", json!([])),
        ("unet/config.json", "attention_head_dim", json!(0)),
        ("unet/config.json", "layers_per_block", json!("two")),
        ("unet/config.json", "in_channels", json!(8)),
        ("vae/config.json", "_class_name", json!("AutoencoderDC")),
        ("text_encoder/config.json", "hidden_act", json!("relu2")),
        ("scheduler/scheduler_config.json", "beta_schedule", json!("sigmoid")),
        ("model_index.json", "text_encoder_2", json!(["transformers", "CLIPTextModel"])),
    ] {
        let path = desk.model().join(file);
        let original = fs::read(&path).unwrap();
        let mut config: serde_json::Value = serde_json::from_slice(&original).unwrap();
        config[key] = value;
        fs::write(&path, config.to_string()).unwrap();
        refused(&desk, SMALL, 1, &[file.rsplit('/').next().unwrap(), key]);
        fs::write(&path, original).unwrap();
    }
}

#[test]
fn a_job_larger_than_memory() {
    const HUGE: &str = "fox -W 16384 -H 16384 --count 1000000";
    let desk = Desk::with(Checkpoint::tiny_sd1());
    refused(&desk, &format!("{HUGE} --batch 65"), 2, &["--batch", "too many for one call"]);
    refused(&desk, &format!("{HUGE} --batch 64"), 1, &["GiB", "lower the width"]);
}

#[test]
fn an_output_that_cannot_be_written() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    desk.write("file", "");
    refused(&desk, "-o file/new/a.png", 1, &["cannot write", "a.png"]);
    fs::create_dir(desk.path("a-2.png")).unwrap();
    refused(&desk, "-o a.png --count 3", 1, &["cannot write a-2.png"]);
    refused(&desk, &format!("-o {}.png", "a".repeat(300)), 1, &["cannot write"]);
}

#[test]
fn a_result_that_is_not_finite() {
    for (name, source) in [
        ("text_model.final_layer_norm.bias", "text encoder"),
        ("conv_out.bias", "UNet"),
        ("decoder.conv_out.bias", "VAE"),
    ] {
        let desk =
            edited(|weight| weight.centre += if weight.name == name { f32::NAN } else { 0.0 });
        fails(&desk, desk.generate(SMALL), 1, &[source, "NaN", "try --precision f32"]);
    }
}
