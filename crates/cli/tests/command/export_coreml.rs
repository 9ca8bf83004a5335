//! `inkwash export-coreml`. `testing/coreml` checks what its packages compute.

use std::process::Command;

use inkwash_synthetic::{Checkpoint, ZImage};

use crate::bad_input::fails;
use crate::{Desk, succeed};

fn export(desk: &Desk, flags: &str) -> Command {
    desk.command(&format!("export-coreml --model ../model --output a.mlpackage {flags}"))
}

/// The program and the weights.
fn contents(desk: &Desk) -> [Vec<u8>; 2] {
    ["model.mlmodel", "weights/weight.bin"]
        .map(|file| desk.bytes(&format!("a.mlpackage/Data/com.apple.CoreML/{file}")))
}

fn declares(desk: &Desk, name: &str) -> bool {
    String::from_utf8_lossy(&contents(desk)[0]).contains(name)
}

#[test]
fn each_family_declares_its_own_inputs() {
    let optional = ["timestep_cond", "time_ids", "text_embeds", "additional_residual_0"];
    for (checkpoint, flags, expected) in [
        (Checkpoint::tiny_sd1(), "--control-inputs", [false, false, false, true]),
        (Checkpoint::tiny_lcm(), "--size 72x40", [true, false, false, false]),
        (Checkpoint::tiny_sdxl(), "--batch 3", [false, true, true, false]),
    ] {
        let desk = Desk::with(checkpoint);
        assert_eq!(succeed(export(&desk, flags)), ["a.mlpackage\n", ""]);
        assert_eq!(desk.files(), ["a.mlpackage"]);
        assert_eq!(optional.map(|name| declares(&desk, name)), expected, "{flags}");
        assert!(declares(&desk, "encoder_hidden_states") && declares(&desk, "noise_pred"));
    }
}

#[test]
fn a_lora_changes_the_weights_and_its_text_layers_get_a_warning() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    Checkpoint::tiny_sd1().write_lora(&desk.path("ink.safetensors"), 2).unwrap();
    let run = |flags| {
        let [_, said] = succeed(export(&desk, flags));
        let [_, weights] = contents(&desk);
        (weights, said)
    };
    let (plain, (merged, said)) = (run("").0, run("--lora ink:0.8 --model-dir ."));
    assert!(merged.len() == plain.len() && merged != plain);
    assert!(said.contains("no text encoder") && said.contains("ink"), "{said}");
    assert!(run("--lora ink.safetensors:0:0.8") == (merged, String::new()));
    assert!(run("--lora ink.safetensors:0").0 == plain);
}

#[test]
fn mistakes_get_a_cause_and_a_remedy() {
    const VAE: &str = "../model/vae/diffusion_pytorch_model.safetensors";
    let desk = Desk::with(Checkpoint::tiny_sd1());
    ZImage::tiny().write(&desk.path("../transformer")).unwrap();
    Checkpoint::tiny_sdxl().write_lora(&desk.path("../xl.safetensors"), 2).unwrap();
    let large = |weight: &mut inkwash_synthetic::Weight| {
        if weight.name == "conv_out.bias" {
            weight.centre = 1e5;
        }
    };
    Checkpoint::tiny_sd1().write_edited(&desk.path("../large"), large).unwrap();
    desk.write("mine.mlpackage/notes.txt", "mine");
    for (flags, status, mentions) in [
        ("-W 100", 2, ["--width", "96 or 104"]),
        ("--batch 0", 2, ["--batch", "give 1 to"]),
        ("--size 4096", 2, ["under 4 GiB", "lower --batch"]),
        ("-m ../transformer", 2, ["is a transformer", "use SD 1.x"]),
        ("-m ../large", 2, ["`conv_out.bias`", "f16 cannot hold"]),
        ("-m ../model/vae", 2, ["--model", "holds only a checkpoint's UNet"]),
        (&format!("--lora {VAE}"), 2, ["--lora", "holds only a checkpoint's UNet"]),
        ("--lora ../xl.safetensors", 1, ["xl.safetensors", "match no layer"]),
        ("-o a.bin", 2, ["--output", "ends in .mlpackage"]),
        ("-o mine.mlpackage", 2, ["--output", "give another name"]),
    ] {
        fails(&desk, export(&desk, flags), status, &mentions);
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_half_way_keeps_the_former_package() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    succeed(export(&desk, ""));
    let former = contents(&desk);
    let limited = crate::unix::limited("-f 100", &export(&desk, "--batch 1"));
    fails(&desk, limited, 1, &["a.mlpackage", "raise the limit"]);
    assert!(contents(&desk) == former);
}
