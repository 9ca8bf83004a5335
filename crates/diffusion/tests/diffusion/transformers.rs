//! What every family of transformers does alike. `testing/parity` compares their pictures with
//! diffusers'.

use std::ops::ControlFlow;

use inkwash_diffusion::{
    Control, Error, Event, InputPicture, Picture, Pipeline, Recipe, Request, Sampler, Schedule,
    Stage,
};
use inkwash_synthetic::{FlowModel, ZImage};

use crate::Folder;
use crate::editing::{drawn, noted};
use crate::memory::least_memory;
use crate::step_cache::{ALWAYS, NEVER};
use crate::watched::Watched;

const WIDTH: usize = 64;
const HEIGHT: usize = 32;

struct Family {
    /// Of a synthetic model.
    name: &'static str,
    /// Makes a request run its negative prompt.
    guide: fn(Request) -> Request,
    edits: bool,
    /// In a prompt.
    most_tokens: usize,
}

const GUIDED: fn(Request) -> Request = |request| request.guidance(2.0);
const TRULY_GUIDED: fn(Request) -> Request = |request| request.true_guidance(2.0);
const FAMILIES: [Family; 7] = [
    Family { name: "z-image", guide: GUIDED, edits: false, most_tokens: 512 },
    Family { name: "flux-schnell", guide: TRULY_GUIDED, edits: false, most_tokens: 256 },
    Family { name: "klein-base", guide: GUIDED, edits: true, most_tokens: 512 },
    Family { name: "flux3-base", guide: GUIDED, edits: true, most_tokens: 8192 },
    Family { name: "qwen-image", guide: GUIDED, edits: false, most_tokens: 1024 },
    Family { name: "qwen-image-21", guide: GUIDED, edits: true, most_tokens: 8192 },
    Family { name: "krea", guide: GUIDED, edits: false, most_tokens: 512 },
];

/// Gives `check` each family, its model with two LoRAs, and a small request that is guided.
fn for_each_family(check: impl Fn(&Family, &Folder, Request)) {
    for family in &FAMILIES {
        println!("checking {}", family.name);
        let folder = Folder(tempfile::tempdir().unwrap());
        let (path, z_image) = (folder.0.path(), ZImage::narrow());
        match FlowModel::named(family.name) {
            Some(model) => model.write(path).and_then(|()| model.write_extras(path)).unwrap(),
            None => z_image.write(path).and_then(|()| z_image.write_extras(path)).unwrap(),
        }
        let request = Request::new("a fox").negative_prompt("blurry, ".repeat(20));
        let request = request.width(WIDTH).height(HEIGHT).steps(2).seed(1);
        check(family, &folder, (family.guide)(request));
    }
}

impl Family {
    /// With a reference picture, if the family takes any.
    fn referring(&self, request: Request) -> Request {
        if self.edits { request.reference_image(scene()).reference_size(64) } else { request }
    }
}

fn scene_at(x: usize, y: usize) -> [u8; 3] {
    [x * 4, y * 7, x * y % 251].map(|level| level as u8)
}

fn scene() -> InputPicture {
    drawn(WIDTH, HEIGHT, scene_at)
}

pub(crate) fn one(pipeline: &mut Pipeline, request: &Request) -> Picture {
    pipeline.generate(request).unwrap().remove(0)
}

pub(crate) fn largest_difference(a: &Picture, b: &Picture) -> u8 {
    a.rgb().iter().zip(b.rgb()).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

#[test]
fn a_batch_gives_the_pictures_that_its_seeds_give_alone() {
    for_each_family(|family, folder, request| {
        let request = family.referring(request).sampler(Sampler::EulerAncestral);
        let mut pipeline = folder.pipeline();
        let together = pipeline.generate(&request.clone().count(3).batch(4)).unwrap();
        assert_eq!(pipeline.report().steps.len(), 4, "two steps of two pictures, and two of one");
        assert!(largest_difference(&together[0], &together[1]) > 10);
        for (picture, seed) in together.iter().zip(1..) {
            assert!(
                largest_difference(picture, &one(&mut pipeline, &request.clone().seed(seed))) <= 1
            );
        }
    });
}

#[test]
fn the_step_cache_leaves_out_the_later_blocks() {
    for_each_family(|family, folder, request| {
        let mut request = family.referring(request);
        let mut pipeline = folder.builder().profile(true).build().unwrap();
        let (notes, _) = noted(&mut pipeline, &request.clone().step_cache(ALWAYS));
        if notes.concat().contains("off for a few-step model") {
            assert_eq!(pipeline.report().cached_steps, 0);
            // This leaves two steps to run.
            request = request.steps(10).init_image(scene()).strength(0.2);
            let (notes, _) = noted(&mut pipeline, &request.clone().fast(true));
            assert!(notes.concat().contains("off for a few-step model"), "{notes:?}");
        }
        let [whole, in_parts, quick] = [0.0, NEVER, ALWAYS].map(|threshold| {
            let picture = one(&mut pipeline, &request.clone().step_cache(threshold));
            let report = pipeline.report();
            let timings = report.profile.iter().filter(|one| one.stage == Stage::Steps);
            (picture, report.cached_steps, timings.map(|one| one.cost.flops).sum::<u64>())
        });
        assert_eq!([whole.1, in_parts.1, quick.1], [0, 0, 1]);
        assert!(largest_difference(&whole.0, &in_parts.0) <= 1);
        assert!(quick.2 < whole.2 * 4 / 5, "{} of {}", quick.2, whole.2);
    });
}

#[test]
fn a_mask_keeps_the_other_pixels() {
    let in_mask = |x, y| (13..50).contains(&x) && y >= 7;
    for_each_family(|family, folder, request| {
        let mask = drawn(WIDTH, HEIGHT, |x, y| [u8::from(in_mask(x, y)) * 255; 3]);
        let request = family.referring(request).init_image(scene()).mask(mask);
        let made = one(&mut folder.pipeline(), &request);
        for (i, pixel) in made.rgb().chunks(3).enumerate() {
            let (x, y) = (i % WIDTH, i / WIDTH);
            assert_eq!(pixel != scene_at(x, y), in_mask(x, y), "at {x}, {y}");
        }
    });
}

#[test]
fn loras_add_up_in_any_order_and_leave_no_trace() {
    for_each_family(|_, folder, request| {
        let mut pipeline = folder.pipeline();
        let mut with = |loras: &[(&str, f32)]| {
            let add = |request: Request, &(name, scale): &(&str, f32)| {
                request.lora(folder.path(&format!("{name}.safetensors")), scale)
            };
            one(&mut pipeline, &loras.iter().fold(request.clone(), add))
        };
        let (plain, ink) = (with(&[]), with(&[("ink", 1.0)]));
        let both = with(&[("ink", 1.0), ("wash", 0.5)]);
        assert!(largest_difference(&plain, &ink) > 10 && largest_difference(&ink, &both) > 10);
        let shuffled = with(&[("wash", 0.5), ("ink", 0.25), ("ink", 0.75)]);
        assert!(largest_difference(&both, &shuffled) <= 1);
        assert_eq!(with(&[]), plain);
    });
}

#[test]
fn a_pictures_settings_repeat_it() {
    for_each_family(|family, folder, request| {
        let (mut pipeline, [first, second]) =
            (folder.pipeline(), ["a.png", "b.png"].map(|name| folder.path(name)));
        one(&mut pipeline, &request).save(&first).unwrap();
        let mut request = request.sampler(Sampler::Lcm).shift(2.5);
        request =
            request.steps(4).init_image_file(&first).lora(folder.path("ink.safetensors"), 0.5);
        if family.edits {
            request = request.reference_image_file(&first).reference_size(96);
        }
        let unshifted = one(&mut pipeline, &request.clone().shift(1.0));
        assert!(largest_difference(&unshifted, &one(&mut pipeline, &request)) > 10);
        let made = one(&mut pipeline, &request.schedule(Schedule::Karras));
        made.save(&second).unwrap();

        let recipe = Recipe::from_png(&second).unwrap();
        assert_eq!(recipe.warnings, [""; 0]);
        assert_eq!(one(&mut pipeline, &recipe.request().unwrap()), made);
    });
}

#[test]
fn progress_counts_each_step_and_any_stage_can_be_cancelled() {
    for_each_family(|family, folder, request| {
        let request = family.referring(request).init_image(scene()).steps(4).strength(0.5);
        let mut pipeline = folder.pipeline();
        for stop in [Stage::Encode, Stage::Prompt, Stage::Steps, Stage::Decode] {
            let outcome = pipeline.generate_with(&request, |event| match event {
                Event::Busy { stage, .. } if stage == stop => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            });
            assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?} in {stop:?}");
        }
        let (mut steps, mut pictures) = (Vec::new(), Vec::new());
        let watch = |event| {
            match event {
                Event::Step { done, total, .. } => steps.push((done, total)),
                Event::Picture { picture, .. } => pictures.push(picture),
                _ => {}
            }
            ControlFlow::Continue(())
        };
        pipeline.generate_with(&request, watch).unwrap();
        assert_eq!(steps, [(0, 2), (1, 2), (2, 2)]);
        assert_eq!(pictures, folder.pipeline().generate(&request).unwrap());
    });
}

#[test]
fn the_least_memory_drops_the_text_encoder_and_gives_the_same_picture() {
    for_each_family(|family, folder, request| {
        let request = family.referring(request).init_image(scene()).strength(0.5);
        let (device, limit) = (Watched::counting(), least_memory(folder, &request));
        let mut pipeline =
            folder.builder().backend(device.clone()).max_memory(limit).build().unwrap();
        let frugal = one(&mut pipeline, &request);
        let log = device.take_log();
        let first_step = log.iter().position(|entry| entry.starts_with("latents")).unwrap();
        let encoded = log.iter().rposition(|entry| entry.starts_with("tokens")).unwrap();
        assert!(log[encoded..first_step].iter().any(|entry| entry == "drop"), "{log:?}");
        assert!(largest_difference(&frugal, &one(&mut folder.pipeline(), &request)) <= 1);
    });
}

#[test]
fn what_a_family_cannot_honour_is_refused_by_name() {
    for_each_family(|family, folder, request| {
        // It is refused before it is looked for.
        let controlnet = folder.path("absent");
        let (mut pipeline, fox) = (folder.pipeline(), || request.clone());
        let (long, most) =
            ("1 ".repeat(family.most_tokens), format!("at most {}", family.most_tokens));
        let mut cases = vec![
            (fox().width(40), "width", "try 32 or"),
            (fox().clip_skip(2), "clip-skip", "leave"),
            (fox().embedding("word.safetensors"), "embedding", "leave"),
            (fox().sigmas(&[14.6, 1.0]), "sigmas", "at most 1"),
            (fox().control(Control::new(&controlnet, scene())), "controlnet", "reference"),
            (fox().init_image(scene()).strength(0.0), "strength", "raise it"),
            (fox().prompt(&long), "prompt", &most),
            (fox().negative_prompt(&long), "negative-prompt", &most),
        ];
        let referring = fox().reference_image(scene());
        cases.push(match family.edits {
            true => {
                (referring.reference_image(scene()).reference_size(4096), "reference-size", "fewer")
            }
            false => (referring, "reference-image", "klein"),
        });
        for (request, setting, remedy) in cases {
            let error = pipeline.generate(&request).unwrap_err();
            let is_named = matches!(error, Error::Setting { name, .. } if name == setting);
            assert!(is_named && error.to_string().contains(remedy), "{error}");
        }
        assert!(pipeline.signal_levels().unwrap_err().to_string().contains("flow model"));
    });
}

#[test]
fn flux3_edits_a_picture_of_any_size_in_place() {
    let [flux3, z_image] = [(); 2].map(|()| Folder(tempfile::tempdir().unwrap()));
    FlowModel::named("flux3-base").unwrap().write(flux3.0.path()).unwrap();
    ZImage::narrow().write(z_image.0.path()).unwrap();
    // diffusers lists a language model here that rewrites the prompt.
    let index = flux3.path("modular_model_index.json");
    let listed = r#"{"prompt_upsampler": ["transformers", "Qwen3_5ForCausalLM"],"#;
    std::fs::write(&index, std::fs::read_to_string(&index).unwrap().replacen('{', listed, 1))
        .unwrap();
    let (odd, edited) = (drawn(71, 53, scene_at), flux3.path("edited.png"));
    let request = Request::new("a fox").steps(1).guidance(1.0).seed(1).reference_image(odd.clone());

    let mut pipeline = flux3.pipeline();
    let picture = one(&mut pipeline, &request);
    assert_eq!([picture.width(), picture.height()], [71, 53]);
    picture.save(&edited).unwrap();
    let recipe = Recipe::from_png(&edited).unwrap();
    assert_eq!(recipe.warnings, [""; 0]);

    let (said, _) = noted(&mut pipeline, &request.init_image(odd.clone().named("init")));
    for words in [
        "upsampler is not run",
        "picture is 71×53, and is cropped to 64×48",
        "init is 71×53, and is cropped to 64×48",
    ] {
        assert!(said.iter().any(|note| note.contains(words)), "{said:?}");
    }

    let mut other =
        recipe.fill_in(Request::default().model(z_image.0.path()).reference_image(odd)).unwrap();
    other = other.width(32).height(32);
    let (said, _) = noted(&mut z_image.pipeline(), &other);
    assert!(
        said.iter().any(|note| note.contains("cannot use the picture's reference-image")),
        "{said:?}"
    );
}
