//! A safetensors, GGUF or PyTorch file, as a model, a LoRA and an embedding.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use inkwash_diffusion::ops::ParameterSource;
use inkwash_diffusion::weights::{Embedding, Lora, LoraStack, Model, Tensors};
use inkwash_fuzz::{as_file, assert_printable, checked};

/// What the adapters among the tests' files were made for.
static BASE: LazyLock<Tensors> = LazyLock::new(|| {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crates/weights/tests/data");
    Tensors::open(data.join("base.safetensors")).unwrap()
});

fn read_all(tensors: Tensors) {
    let parameters = tensors.names().filter_map(|name| checked(tensors.parameter(name)));
    parameters.for_each(|parameter| parameter.read_rows(0, &mut [0.0; 300]));
}

fn merge(path: &Path) -> Option<()> {
    let loras = [(checked(Lora::open(path))?, 1.0)];
    let patches = checked(LoraStack::default().set(&loras, &[&BASE]))?.remove(0);
    patches.names().for_each(|name| _ = patches.read(&*BASE, name).unwrap());
    Some(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| as_file(bytes, |path| {
    let Some(tensors) = checked(Tensors::open(path)) else { return };
    read_all(tensors);
    merge(path);
    checked(Embedding::open(path).and_then(|embedding| embedding.vectors(&[4])));
    let model = Model::from_path(path).unwrap();
    checked(model.facts()).into_iter().flatten().for_each(|(_, text)| assert_printable(text));
    checked(model.vocabulary());
    let parts = ["", "unet", "vae", "text_encoder", "text_encoder_2"];
    parts.into_iter().filter_map(|part| checked(model.tensors(part))).for_each(read_all);
}));
