use proptest::prelude::*;

use super::*;
use crate::{Sampler, Schedule};

fn recipe(line: &str) -> Recipe {
    Recipe::new(&Settings::parse(&format!("a fox\nSteps: 20, Seed: 1, Size: 512x768, {line}")))
}

#[test]
fn automatic1111s_settings_are_honoured_or_named() {
    let read = recipe(
        "Sampler: DPM++ 2M Karras, CFG scale: 7, Model hash: 6ce0161689, Model: a/b, Clip skip: 2, \
         VAE: ft.vae.pt, Denoising strength: 0.4, Hires resize: 8x8, Version: v1.6.0, \
         TI hashes: \"bad, hands: aa76, bad, hands: aa76, easy: c74b\", Lora hashes: \"ink: 0a\", \
         ControlNet 0: \"Module: canny, Model: c [d14c], Weight: 1\"",
    );
    let Request { width, height, guidance, seed, clip_skip, steps, strength, .. } = read.request;
    assert_eq!((width, height, clip_skip), (Some(512), Some(768), Some(2)));
    assert_eq!((guidance, seed, steps), (Some(7.0), Some(1), Some(20)));
    assert_eq!(strength, None);
    let files = read.model.iter().chain(&read.vae).chain(&read.embeddings);
    let names: Vec<_> = files.map(NamedFile::name).collect();
    assert_eq!(names, ["a/b", "ft.vae.pt", "bad, hands", "easy"]);
    let unused = "these of the picture's settings are not honoured: [\"Denoising strength: 0.4\", \
        \"Hires resize: 8x8\", \"ControlNet 0: Module: canny, Model: c [d14c], Weight: 1\"]";
    assert!(read.warnings[0].contains("GPU"));
    assert_eq!(read.warnings[1..], [unused]);
    let missing = read.find(read.model.as_ref().unwrap()).unwrap_err();
    assert!(missing.to_string().contains("`model-dir`"), "{missing}");
}

#[test]
fn automatic1111s_second_pass_variation_and_tiling_are_honoured() {
    let line = "RNG: CPU, Denoising strength: 0.4, Hires upscale: 1.5, Hires steps: 8, Tiling: True, \
        Variation seed: 9, Variation seed strength: 0.2, Hires upscaler:";
    for (name, built_in, file, warns) in [
        ("Lanczos", None, None, false),
        ("Latent", Some("latent"), None, false),
        ("Latent (nearest)", Some("latent"), None, true),
        ("4x-UltraSharp", None, Some("4x-UltraSharp"), false),
    ] {
        let Recipe { request, hires_upscaler, warnings, .. } = recipe(&format!("{line} {name}"));
        let Request { hires, hires_steps, hires_strength, seamless, .. } = request;
        assert_eq!((hires, hires_steps, hires_strength), (Some(1.5), Some(8), Some(0.4)));
        assert_eq!((seamless, request.variation(0)), (Some(crate::Seamless::Xy), Some((9, 0.2))));
        assert_eq!(request.hires_upscaler.as_deref(), built_in.map(Path::new));
        assert_eq!(
            (hires_upscaler.as_ref().map(NamedFile::name), !warnings.is_empty()),
            (file, warns)
        );
    }
}

#[test]
fn another_programs_upscaler_that_is_not_found_gives_way_to_lanczos() {
    let (recipe, own) =
        (recipe("Hires upscale: 2, Hires upscaler: R-ESRGAN 4x+"), Request::default().model("m"));
    assert!(recipe.warnings_for(&own).last().unwrap().contains("so Lanczos is used"));
    let request = recipe.fill_in(own).unwrap();
    assert_eq!((request.hires, request.hires_upscaler), (Some(2.0), None));
}

#[test]
fn samplers_are_read_under_old_and_new_names() {
    use {Sampler::*, Schedule::*};
    for (line, sampler, schedule, warns) in [
        ("DPM++ 2M Karras", Some(DpmPlusPlus2M), Some(Karras), false),
        ("DPM++ 2M, Schedule type: Karras", Some(DpmPlusPlus2M), Some(Karras), false),
        ("Euler a, Schedule type: Automatic", Some(EulerAncestral), None, false),
        ("Euler, Schedule type: Uniform", Some(Euler), Some(Linspace), false),
        ("PLMS", Some(Pndm), None, false),
        ("Euler a, Schedule type: Karras", Some(EulerAncestral), None, true),
        ("Euler a Karras", Some(EulerAncestral), None, true),
        ("Euler, Schedule type: Beta", Some(Euler), None, true),
        ("DPM2 a Karras", None, None, true),
        ("Restart, Schedule type: Karras", None, None, true),
    ] {
        let Recipe { request, warnings, .. } = recipe(&format!("RNG: CPU, Sampler: {line}"));
        let found = (request.sampler, request.schedule, !warnings.is_empty());
        assert_eq!(found, (sampler, schedule, warns), "{line}");
    }
}

#[test]
fn only_our_own_pictures_name_hub_models() {
    let found = |name: &str| {
        let read = recipe(&format!("Model hash: 01, Model: {name}, Version: inkwash 0.1.0"));
        read.find(read.model.as_ref().unwrap()).ok()
    };
    assert_eq!(found("google/ddpm-cifar10-32"), Some("google/ddpm-cifar10-32".into()));
    assert_eq!(found("owner/repo/model.gguf"), Some("owner/repo/model.gguf".into()));
    assert_eq!(["../up", "/root", "a/b/../c", "plain"].map(found), [None, None, None, None]);
}

#[test]
fn a_file_with_the_same_name_and_other_contents_is_noted() {
    let settings = |line| Settings::parse(&format!("Steps: 1, Version: inkwash 0.1.0, {line}"));
    let origin = settings("Model: a, Model hash: 1, Lora hashes: \"b: 2, c: 3\", Precision: f16");
    let made =
        "Model: z, Model hash: 9, Lora hashes: \"b: 2, c: 4\", Precision: f32, Emphasis: No norm";
    let expected = [
        "c is not the file that the picture was made with",
        "the picture was made in f16, and this is f32",
        "the picture has Emphasis: Original, and this model's is No norm",
    ];
    assert_eq!(differences(&origin, &settings(made), true), expected);
    assert_eq!(differences(&origin, &origin, true), [""; 0]);
}

#[test]
fn a_picture_cannot_name_files_without_end() {
    let loras = |count| recipe(&format!("Lora weights: \"{}b: 1\"", "a: 1, ".repeat(count)));
    assert!(matches!(loras(99).request(), Err(Error::NotFound { .. })));
    let refusal = loras(100).request().unwrap_err().to_string();
    assert!(
        refusal.contains("101 files for the setting `lora`, and the limit is 100"),
        "{refusal}"
    );
}

/// Each of these would take minutes if its cost grew with the square of its length.
#[test]
fn long_lines_cost_no_more_than_their_length() {
    let numbered = |item: fn(usize) -> String| (0..100_000).map(item).collect::<String>();
    let embeddings = recipe(&format!("TI hashes: \"{}z: 0\"", numbered(|i| format!("{i}: 0, "))));
    assert_eq!(embeddings.embeddings.len(), 100_001);
    let one_name = recipe(&format!("Lora weights: \"{}z: 0\"", "a, ".repeat(300_000)));
    assert_eq!(one_name.loras[0].0.name().len(), 900_001);
    let controls = recipe(&numbered(|i| format!("ControlNet {i}: [, ")));
    assert!(controls.warnings[1].ends_with("99900 more]") && controls.warnings[1].len() < 5000);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_settings_give_a_request_or_an_error_and_no_control_codes(
        pairs in prop::collection::vec((
            "Steps|Size|Sampler|Schedule type|Model|Model hash|Lora weights|Lora hashes|TI hashes|\
                Init image|ControlNet 0|Precision|Emphasis|Version|Exact prompt|a\\x1b",
            r"(inkwash |[ax/.,: 0\[\]\x1b\x9b-]|: 1|, |8|9{20}|Euler|Karras|<lora:){0,6}",
        ), 3..9),
    ) {
        let settings = pairs.iter().fold(Settings::new("", None), |s, (key, value)| s.with(key, value));
        let settings = Settings::parse(&settings.to_string());
        let recipe = Recipe::new(&settings);
        let mut messages = differences(&settings, &Settings::parse("a: 1, b: 2, Precision: f32"), true);
        let request = recipe.request().and_then(|request| request.check());
        let model = recipe.model.iter().filter_map(|model| recipe.find(model).err());
        messages.extend(request.err().into_iter().chain(model).map(|error| error.to_string()));
        for message in messages.iter().chain(&recipe.warnings) {
            prop_assert!(!message.contains(char::is_control), "{message:?}");
        }
    }
}
