//! A changed file is refused or read, and never panics or shows a control code.

use std::path::{Path, PathBuf};

use inkwash_ops::ParameterSource;
use inkwash_weights::{Embedding, Lora, LoraStack, Model, Result, Tensors};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use crate::files::{data, opened, with_header};
use crate::single_files::checkpoint;

fn read_all(tensors: Tensors) {
    tensors.names().for_each(|name| _ = tensors.parameter(name).map(|found| found.to_f32()));
}

fn merge_all(path: &Path) -> Result<()> {
    let (lora, base) = (Lora::open(path)?, Tensors::open(data("base.safetensors")).unwrap());
    let patches = LoraStack::default().set(&[(lora, 1.0)], &[&base])?.remove(0);
    patches.names().for_each(|name| _ = patches.read(&base, name).unwrap());
    Ok(())
}

fn assert_printable(text: &str) {
    assert!(!text.contains(char::is_control), "{text:?}");
}

fn assert_all_printable(facts: Vec<(String, String)>) {
    facts.iter().for_each(|(_, text)| assert_printable(text));
}

fn use_in_every_way(path: PathBuf) {
    let mut outcomes = vec![
        Tensors::open(&path).map(read_all),
        merge_all(&path),
        Embedding::open(&path).and_then(|embedding| embedding.vectors(&[4])).map(drop),
        Model::from_path(&path).and_then(|model| model.facts()).map(assert_all_printable),
        #[allow(deprecated)]
        inkwash_weights::inspect(&path).map(assert_all_printable),
    ];
    if let Ok(model) = Model::from_path(&path) {
        outcomes.push(model.vocabulary().map(drop));
        let parts = ["", "unet", "vae", "text_encoder", "text_encoder_2"];
        outcomes.extend(parts.map(|part| model.tensors(part).map(read_all)));
    }
    for error in outcomes.into_iter().filter_map(Result::err) {
        assert_printable(&error.to_string());
    }
}

fn pickles() -> impl Strategy<Value = Vec<u8>> {
    let names = ["zip.ckpt", "legacy.ckpt", "protocol5.ckpt", "embedding.pt"];
    prop::sample::select(names.map(|name| std::fs::read(data(name)).unwrap()).to_vec())
}

fn safetensors() -> impl Strategy<Value = Vec<u8>> {
    let adapter = std::fs::read(data("lycoris.safetensors")).unwrap();
    prop::sample::select(vec![adapter, checkpoint(2048, 4, vec![]), checkpoint(1024, 4, vec![])])
}

/// Changes to the header of a GGUF file, which the file's data would otherwise dilute.
#[test]
fn changed_gguf_headers() {
    const HEADER_BYTES: usize = 1824;
    let file = std::fs::read(data("blocks.gguf")).unwrap();
    let changes = prop::collection::vec((0..HEADER_BYTES, any::<u8>()), 1..4);
    proptest!(crate::files::seeded(), |(changes in changes)| {
        let mut file = file.clone();
        changes.into_iter().for_each(|(at, byte)| file[at] = byte);
        opened(&file, use_in_every_way);
    });
}

proptest! {
    #![proptest_config(crate::files::seeded())]

    #[test]
    fn changed_bytes(
        mut file in prop_oneof![4 => pickles(), 1 => safetensors()],
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..5),
    ) {
        for (place, byte) in changes {
            *place.get_mut(&mut file) = byte;
        }
        opened(&file, use_in_every_way);
    }

    /// Changes that leave the header valid, and so reach what comes after it.
    #[test]
    fn changed_tensors(
        file in safetensors(),
        changes in prop::collection::vec((any::<(Index, Index)>(), 0..7), 1..3),
    ) {
        let (header, data) = file[8..].split_at(u64::from_le_bytes(*file.first_chunk().unwrap()) as usize);
        let mut header: serde_json::Map<String, Value> = serde_json::from_slice(header).unwrap();
        header.remove("__metadata__");
        for ((one, other), change) in changes {
            let names = Vec::from_iter(header.keys().cloned());
            let (name, other) = (one.get(&names), header[other.get(&names)].clone());
            let mut entry = header.remove(name).unwrap();
            let mut shape: Vec<usize> = serde_json::from_value(entry["shape"].clone()).unwrap();
            match change {
                0 => continue,
                1 => shape.reverse(),
                2 => shape = vec![shape.iter().fold(1, |count, &n| n.saturating_mul(count))],
                3 => shape.insert(0, 1),
                4 => shape = vec![usize::MAX, 3, 0],
                _ => {}
            }
            entry["shape"] = json!(shape);
            let name = if change == 5 { name.replacen('.', ".\x1b", 1) } else { name.clone() };
            header.insert(name, if change == 6 { other } else { entry });
        }
        opened(&with_header(&json!(header).to_string(), data), use_in_every_way);
    }
}
