use inkwash_synthetic::Checkpoint;
use serde_json::json;

use crate::{Desk, succeed, texts};

/// The lines of the report, with single spaces.
fn inspect(desk: &Desk, path: &str) -> Vec<String> {
    let [report, _] = succeed(desk.command(&format!("inspect {path}")));
    report.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[track_caller]
fn assert_has(lines: &[String], starts: &[&str]) {
    for start in starts {
        assert!(lines.iter().any(|line| line.starts_with(start)), "{start:?} is not in {lines:#?}");
    }
}

#[test]
fn a_folder_and_its_picture_are_described() {
    let desk = Desk::with(Checkpoint::tiny_sd2());
    let facts =
        ["kind: a checkpoint", "flag: --model", "prediction: v_prediction", "unet: ", "vae: "];
    assert_has(&inspect(&desk, "../model"), &facts);
    assert_has(&inspect(&desk, "../model/vae"), &["kind: a VAE", "flag: --vae", "tensors: "]);
    succeed(desk.generate("fox\x1bc -n blur -W 24 -H 16 --steps 1 --seed 5 -o fox.png"));
    let facts =
        ["kind: a PNG picture of 24×16", "prompt: fox\\u{1b}c", "negative prompt: blur", "Seed: 5"];
    assert_has(&inspect(&desk, "fox.png"), &facts);

    let json = |path| {
        let [report, _] = succeed(desk.command(&format!("inspect {path} --json")));
        serde_json::from_str::<serde_json::Value>(&report).unwrap()
    };
    let picture = json("fox.png");
    assert_eq!(
        [&picture["prompt"], &picture["width"], &picture["settings"]["Seed"]],
        [&json!("fox\x1bc"), &json!(24), &json!("5")]
    );
    assert_eq!(json("../model/vae")["flag"], "--vae");
}

#[test]
fn an_adapter_is_described_with_no_control_codes() {
    let layer = "lora_unet_mid_block_attentions_0_transformer_blocks_0_attn2_to_k";
    let tensor = |shape| json!({"dtype": "F16", "shape": shape, "data_offsets": [0, 4096]});
    let header = json!({
        "__metadata__": {"modelspec.title": "ink\n\x1b[31m"},
        format!("{layer}.lora_down.weight"): tensor([2, 1024]),
        format!("{layer}.lora_up.weight"): tensor([1024, 2]),
    });
    let (desk, header) = (Desk::new(), header.to_string());
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[0; 4096]].concat();
    std::fs::write(desk.path("ink"), &file).unwrap();
    let facts = [
        "kind: a LoRA for SD 2.x",
        "title: ink\\n\\u{1b}[31m",
        "rank: 2",
        "unet: 1 layer",
        "tensors: 2 ",
    ];
    assert_has(&inspect(&desk, "ink"), &facts);

    std::fs::write(desk.path("cut"), &file[..file.len() - 9]).unwrap();
    let output = desk.command("inspect cut").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(texts(output)[1].contains("9 bytes are missing"));
}
