//! SDXL, prompt syntax, LoRAs, embeddings and TAESD. `tests/data` says how the pictures were made.

use inkwash_diffusion::denoiser::{
    CONTEXT, DenoiserOptions, Inputs, LATENTS, POOLED, Rows, SIZES, TIMESTEP,
};
use inkwash_diffusion::{Control, Error, Noise, Request, Sampler};
use inkwash_synthetic::Checkpoint;

use crate::Folder;
use crate::editing::{mask, scene};
use crate::pictures::assert_match;
use crate::watched::Watched;

pub(crate) fn small(prompt: &str) -> Request {
    Request::new(prompt).width(40).height(24).steps(3).seed(1).sampler(Sampler::Euler)
}

#[test]
fn sdxl_in_any_batch_steers_away_from_zeros() {
    let mut pipeline = Folder::of(Checkpoint::tiny_sdxl()).pipeline();
    for rows in [1, 2, 4] {
        let pictures = pipeline.generate(&small("a fox!").count(2).batch(rows)).unwrap();
        assert_match(&pictures, &["sdxl-1", "sdxl-2"]);
    }
}

#[test]
fn sdxl_with_an_empty_negative_prompt_a_lora_and_a_controlnet() {
    let folder = Folder::with_extras(Checkpoint::tiny_sdxl());
    let request = (small("a fox").negative_prompt("").lora(folder.path("ink.safetensors"), 0.8))
        .control(Control::new(folder.path("controlnet"), scene()));
    assert_match(&folder.pipeline().generate(&request).unwrap(), &["sdxl-adapted"]);
}

#[test]
fn sdxl_weighs_chunks_and_learned_words_in_both_encoders() {
    let folder = Folder::with_extras(Checkpoint::tiny_sdxl());
    let request = small("(red:1.5) inkblot fox BREAK snow").clip_skip(3);
    let request = request.embedding(folder.path("inkblot.safetensors"));
    assert_match(&folder.pipeline().generate(&request).unwrap(), &["sdxl-syntax"]);
}

#[test]
fn sdxl_inpaints_and_keeps_its_schedulers_offset() {
    let mut checkpoint = Checkpoint::tiny_sdxl();
    checkpoint.unet["in_channels"] = 9.into();
    checkpoint.scheduler["steps_offset"] = 0.into();
    let request = small("a fox").init_image(scene()).mask(mask()).strength(0.7);
    assert_match(&Folder::of(checkpoint).pipeline().generate(&request).unwrap(), &["sdxl-inpaint"]);
}

#[test]
fn each_row_of_an_sdxl_denoiser_has_its_own_pooled_vector_and_sizes() {
    let pipeline = Folder::of(Checkpoint::tiny_sdxl()).pipeline();
    let mut denoiser = pipeline.denoiser(DenoiserOptions::new(4, 4).batch(2)).unwrap();
    let noise =
        |shape: &[usize]| Rows::new(shape, Noise::new(1).draw(shape.iter().product())).unwrap();
    let rows = |values: [f32; 4], width| {
        Rows::new([4, width], values.map(|v| vec![v; width]).concat()).unwrap()
    };
    let inputs =
        (Inputs::new().with(LATENTS, noise(&[1, 4, 4, 4])).with(CONTEXT, noise(&[1, 77, 80])))
            .with(TIMESTEP, Rows::new([1], vec![500.0]).unwrap())
            .with(POOLED, rows([0.0, 1.0, 0.0, 0.0], 40))
            .with(SIZES, rows([32.0, 32.0, 64.0, 32.0], 6));
    let outputs = denoiser.predict(inputs).unwrap();
    let outputs: Vec<_> = outputs.values().chunks(64).collect();
    let is_as_first =
        |row: usize| outputs[row].iter().zip(outputs[0]).all(|(a, b)| (a - b).abs() < 1e-4);
    assert_eq!([1, 2, 3].map(is_as_first), [false, false, true]);
}

#[test]
fn only_a_vae_that_overflows_half_precision_asks_for_f32() {
    let mut upcast = Checkpoint::tiny_sd1();
    upcast.vae["force_upcast"] = true.into();
    let mut safe = Checkpoint::tiny_sdxl();
    safe.vae["force_upcast"] = false.into();
    for (checkpoint, vae, expected) in [
        (Checkpoint::tiny_sdxl(), "vae", &["latents 1 in f32"][..]),
        (Checkpoint::tiny_sdxl(), "taesd", &[]),
        (safe, "vae", &[]),
        (upcast, "vae", &["latents 1 in f32"]),
        (Checkpoint::tiny_sd1(), "vae", &[]),
    ] {
        let (folder, device) = (Folder::with_extras(checkpoint), Watched::new(None));
        let builder = folder.builder().backend(device.clone()).vae(folder.path(vae));
        builder.build().unwrap().generate(&small("a fox").steps(1)).unwrap();
        let mut log = device.take_log();
        log.retain(|entry| entry.ends_with("f32"));
        assert_eq!(log, expected);
    }
}

#[test]
fn weights_break_clip_skip_and_an_embedding() {
    let folder = Folder::with_extras(Checkpoint::tiny_sd1());
    let request = small("a (red:1.6) inkblot [fox] BREAK snow").negative_prompt("(blurry)");
    let request = request.clip_skip(2).embedding(folder.path("inkblot.safetensors"));
    assert_match(&folder.pipeline().generate(&request).unwrap(), &["sd1-syntax"]);
}

#[test]
fn taesd_encodes_and_decodes() {
    let folder = Folder::with_extras(Checkpoint::tiny_sd1());
    let mut pipeline = folder.builder().vae(folder.path("taesd")).build().unwrap();
    let request = small("a fox").init_image(scene()).strength(0.7);
    assert_match(&pipeline.generate(&request).unwrap(), &["taesd"]);
}

#[test]
fn loras_come_and_go_and_sizes_change_without_reloading() {
    let (folder, device) = (Folder::with_extras(Checkpoint::tiny_sd1()), Watched::new(None));
    let builder = folder.builder().backend(device.clone()).model_dir(folder.path(""));
    let mut pipeline = builder.build().unwrap();
    let (plain, ink) = (small("a fox"), folder.path("ink.safetensors"));
    let without = pipeline.generate(&plain).unwrap();
    device.take_log();

    let with_one = pipeline.generate(&plain.clone().lora(&ink, 0.8)).unwrap();
    let with_two = pipeline.generate(&small("a <lora:wash:-0.5>fox").lora(&ink, 0.8)).unwrap();
    assert_match(&with_two, &["sd1-loras"]);
    assert_eq!(pipeline.generate(&plain.clone().lora(&ink, 0.8)).unwrap(), with_one);
    assert_ne!(with_one[0].rgb(), without[0].rgb());
    let missing = pipeline.generate(&small("a fox <lora:absent:1>"));
    assert!(matches!(missing, Err(Error::NotFound { .. })), "{missing:?}");
    assert_eq!(pipeline.generate(&plain).unwrap(), without);
    assert_eq!(device.take_log(), [""; 0], "nothing is compiled or dropped");

    pipeline.generate(&plain.width(16)).unwrap();
    assert_eq!(device.take_log(), ["latents 1", "latents 1"], "no store is dropped");
}

#[test]
fn another_size_or_lora_reads_no_weight_that_it_need_not() {
    let (folder, device) = (Folder::with_extras(Checkpoint::tiny_sdxl()), Watched::new(None));
    let mut pipeline = folder.builder().backend(device.clone()).build().unwrap();
    pipeline.generate(&small("a fox")).unwrap();
    assert!(device.take_packed().contains(&"conv_in.weight".into()));
    pipeline.generate(&small("a fox BREAK snow").width(16)).unwrap();
    assert_eq!(device.take_packed(), [""; 0]);
    pipeline.generate(&small("a fox").lora(folder.path("ink.safetensors"), 1.0)).unwrap();
    let packed = device.take_packed();
    let is_adapted = |name: &String| name.contains("transformer_blocks") || name.contains("layers");
    assert!(!packed.is_empty() && packed.iter().all(is_adapted), "{packed:?}");
}
