//! A second pass, tiles and patterns. `testing/parity` compares a pattern with diffusers'.

use image::imageops::{FilterType, resize};
use inkwash_diffusion::denoiser::Rows;
use inkwash_diffusion::{Control, Event, Noise, Sampler, Seamless, Upscaler};
use inkwash_synthetic::Checkpoint;

use crate::Folder;
use crate::editing::drawn;
use crate::events::events;
use crate::memory::least_memory;
use crate::passes::*;
use crate::step_cache::NEVER;
use crate::watched::Watched;

#[test]
fn hires_equals_image_to_image_from_the_first_picture() {
    on_both(|pipeline| {
        let first = fox().width(32).height(16).count(2).sampler(Sampler::EulerAncestral);
        let small = pipeline.generate(&first).unwrap();
        let (mut found, mut progress) = (Vec::new(), (0, 0));
        for event in events(pipeline, &first.clone().hires(2.0).hires_steps(1).hires_strength(0.25))
        {
            match event {
                Event::Picture { picture, .. } => found.push(picture),
                Event::Step { done, total, .. } => progress = (done, total),
                _ => {}
            }
        }
        assert_eq!((found.len(), progress), (2, (6, 6)));
        for ((seed, small), found) in (1..).zip(&small).zip(found) {
            let second = first.clone().count(1).seed(seed).width(64).height(32).steps(4);
            let expected = one(pipeline, second.init_image(input(small)).strength(0.25));
            assert_eq!(found.rgb(), expected.rgb());
        }
    });
}

#[test]
fn the_steps_of_a_second_pass_are_those_that_run() {
    on_both(|pipeline| {
        for (steps, strength) in [(1, 0.3), (3, 0.7), (7, 0.35), (3, 0.1), (5, 1.0), (29, 0.29)] {
            let request = fox().width(16).height(16).hires(2.0).hires_strength(strength);
            let dry = pipeline.dry_run(&request.hires_steps(steps)).unwrap();
            assert_eq!(dry.steps, 2 + steps as u64, "at {strength}");
        }
    });
}

#[test]
fn hires_keeps_the_mask_and_the_controlnet_and_takes_an_upscaler() {
    let folder = unet();
    inkwash_synthetic::write_tiny_upscalers(folder.0.path()).unwrap();
    let mut pipeline = folder.builder().model_dir(folder.0.path()).build().unwrap();
    let control = Control::new(folder.path("controlnet"), photo(48, 32));
    let first = fox().width(24).height(16).control(control).mask(boxed([24, 16], [0..16, 0..16]));
    let first = first.init_image(photo(24, 16).with_dpi(Some([150.0; 2])));
    let small = input(&one(&mut pipeline, first.clone()));
    let upscaler = Upscaler::builder("compact-x3").model_dir(folder.0.path());
    let large = upscaler.engine(pipeline.engine()).build().unwrap().upscale(&small).unwrap();
    let second = first.clone().width(48).height(32).steps(4).strength(0.5);
    let expected = one(&mut pipeline, second.init_image(input(&large)));
    let found = one(&mut pipeline, first.hires(2.0).hires_upscaler("compact-x3"));
    assert_eq!((found.rgb(), found.dpi()), (expected.rgb(), Some([300.0; 2])));
}

#[test]
fn a_latent_upscaler_skips_the_vae() {
    let (folder, device) = (unet(), Watched::new(None));
    let mut pipeline = folder.builder().backend(device.clone()).build().unwrap();
    let request = fox().width(16).height(16).hires(1.5).hires_upscaler("Latent");
    assert_eq!(size(&one(&mut pipeline, request.clone())), [24, 24]);
    assert!(!device.take_log().iter().any(|entry| entry.starts_with("pixels")));
    let request = request.width(32).height(32);
    assert_eq!(size(&one(&mut flow("klein-base").pipeline(), request)), [48, 48]);
}

#[test]
fn a_latent_upscaler_is_bilinear() {
    // This model's latents are its pixels, and one step of a hundred changes them little.
    let mut pipeline = Folder::of(Checkpoint::tiny_ddpm()).pipeline();
    let first = inkwash_diffusion::Request::default().width(16).height(16).steps(2).seed(1);
    let first = first.sampler(Sampler::Ddim);
    let small = image::RgbImage::from_raw(16, 16, one(&mut pipeline, first.clone()).rgb().into());
    let expected = resize(&small.unwrap(), 32, 32, FilterType::Triangle);
    let second = first.hires(2.0).hires_upscaler("latent").hires_steps(1).hires_strength(0.01);
    assert!(is_within(10, one(&mut pipeline, second).rgb(), &expected));
}

#[test]
fn two_passes_run_in_the_memory_that_their_refusal_names() {
    let folder = unet();
    let request = fox().width(32).height(64).steps(1).hires(2.0).count(2).batch(1);
    let frugal = folder.builder().max_memory(least_memory(&folder, &request));
    let found = frugal.build().unwrap().generate(&request).unwrap();
    let expected = folder.pipeline().generate(&request).unwrap();
    assert!(is_within(2, found[1].rgb(), expected[1].rgb()));
}

#[test]
fn a_tile_that_covers_the_picture_changes_nothing() {
    on_both(|pipeline| {
        let request = fox().init_image(photo(48, 32)).guidance(2.0);
        assert_eq!(one(pipeline, request.clone().tile(48)).rgb(), one(pipeline, request).rgb());
    });
}

#[test]
fn tiles_that_do_not_overlap_are_denoised_each_by_itself() {
    // With a flow model's mean latents and next to no noise, a tile's own run starts alike.
    let mut pipeline = flow("klein-base").pipeline();
    let request = fox().steps(1000).shift(0.01).strength(0.001).guidance(2.0);
    let found =
        one(&mut pipeline, request.clone().init_image(photo(64, 32)).tile(32).tile_overlap(0));
    for left in [0, 32] {
        let alone = request.clone().init_image(drawn(32, 32, |x, y| photo_at(x + left, y)));
        let alone = one(&mut pipeline, alone);
        assert!(pixels(&alone).all(|(x, y, pixel)| is_within(1, &pixel, &at(&found, x + left, y))));
    }
}

#[test]
fn overlapping_tiles_equal_a_blend_of_the_denoisers_predictions() {
    use inkwash_diffusion::denoiser::{DenoiserOptions, Inputs, LATENTS, TIMESTEP};
    let mut pipeline = Folder::of(Checkpoint::tiny_ddpm()).pipeline();
    let request = inkwash_diffusion::Request::default().width(24).height(16).seed(1).steps(1);
    let request = request.sampler(Sampler::Ddim).schedule(inkwash_diffusion::Schedule::Trailing);
    let found = one(&mut pipeline, request.tile(16).tile_overlap(8));

    let noise = Noise::new(1).draw_channels_last([16, 24, 3]);
    let mut denoiser = pipeline.denoiser(DenoiserOptions::new(16, 16).batch(1)).unwrap();
    let (mut sums, mut weights) = (vec![0.0; noise.len()], vec![0.0; noise.len()]);
    for left in [0, 8] {
        let index = |i: usize| i / 48 * 72 + 3 * left + i % 48;
        let tile = Rows::new([1, 16, 16, 3], (0..768).map(|i| noise[index(i)]).collect()).unwrap();
        let inputs =
            Inputs::new().with(LATENTS, tile).with(TIMESTEP, Rows::new([1], vec![999.0]).unwrap());
        for (i, value) in denoiser.predict(inputs).unwrap().values().iter().enumerate() {
            let weight = (i % 48 / 3 + 1).min(16 - i % 48 / 3) as f32;
            (sums[index(i)], weights[index(i)]) =
                (sums[index(i)] + weight * value, weights[index(i)] + weight);
        }
    }
    let alpha = pipeline.signal_levels().unwrap()[999];
    let clean = (0..noise.len())
        .map(|i| (noise[i] - (1.0 - alpha).sqrt() * sums[i] / weights[i]) / alpha.sqrt());
    let expected = pipeline.decode(&Rows::new([1, 16, 24, 3], clean.collect()).unwrap()).unwrap();
    assert!(found.rgb().iter().any(|level| (1..255).contains(level)));
    assert!(is_within(1, found.rgb(), expected[0].rgb()));
}

#[test]
fn each_tile_gets_its_own_hint_in_any_batch_and_with_the_step_cache() {
    let folder = unet();
    let mut pipeline = folder.pipeline();
    let request = |right: u8| {
        let map = drawn(48, 24, |x, y| if x < 24 { photo_at(x, y) } else { [right; 3] });
        let control = Control::new(folder.path("controlnet"), map);
        fox().guidance(2.0).control(control).tile(24).tile_overlap(0)
    };
    let [dark, light] = [0, 255].map(|right| one(&mut pipeline, request(right)));
    let differs = |left: bool| {
        pixels(&dark).any(|(x, y, pixel)| (x < 24) == left && pixel != at(&light, x, y))
    };
    assert_eq!([differs(true), differs(false)], [false, true]);
    for same in [request(0).count(2).batch(4), request(0).batch(1), request(0).step_cache(NEVER)] {
        assert!(is_within(1, one(&mut pipeline, same).rgb(), dark.rgb()));
    }
}

#[test]
fn with_tiles_memory_grows_only_by_the_picture_itself() {
    let mut pipeline = unet().pipeline();
    let mut planned = |side| {
        let request = fox().width(side).height(side).tile(256);
        pipeline.dry_run(&request).unwrap().host_memory
    };
    // Two copies of the picture as floats, and some of its latents.
    assert!(planned(4096) - planned(256) <= 27 * 4096 * 4096);
}

#[test]
fn a_pattern_moves_with_its_init_image() {
    // This mask holds every latent and shows nearly every pixel, and TAESD draws no noise.
    let folder = unet();
    let mut pipeline = folder.builder().vae(folder.path("taesd")).build().unwrap();
    let mask = drawn(64, 64, |x, y| [u8::from(x % 8 + y % 8 > 0) * 255; 3]);
    let request = fox().mask(mask);
    let mut error = |request: &inkwash_diffusion::Request, [right, down]: [usize; 2]| {
        let moved = |x: usize, y: usize| [(x + right) % 64, (y + down) % 64];
        let init = drawn(64, 64, |x, y| photo_at(moved(x, y)[0], moved(x, y)[1]));
        let [a, b] =
            [photo(64, 64), init].map(|init| one(&mut pipeline, request.clone().init_image(init)));
        let errors = pixels(&b)
            .map(|(x, y, pixel)| pixel[0].abs_diff(at(&a, moved(x, y)[0], moved(x, y)[1])[0]));
        errors.max().unwrap()
    };
    let across = request.clone().seamless(Seamless::X);
    let tiled = request.seamless(Seamless::Xy).tile(48).tile_overlap(16);
    let (wrapped, cut) =
        (error(&across, [32, 0]).max(error(&tiled, [32, 32])), error(&across, [0, 32]));
    assert!(wrapped <= 1 && cut > 4, "{wrapped} {cut}");
}

#[test]
fn a_pattern_is_the_same_with_the_vae_in_strips() {
    let mut checkpoint = Checkpoint::tiny_sd1();
    checkpoint.vae["layers_per_block"] = 1.into();
    let (folder, device) = (Folder::of(checkpoint), Watched::counting());
    let request = fox().steps(1).width(64).height(640).seamless(Seamless::Xy);
    let frugal =
        folder.builder().backend(device.clone()).max_memory(least_memory(&folder, &request));
    let found = one(&mut frugal.build().unwrap(), request.clone());
    assert!(device.take_log().iter().any(|entry| entry.starts_with("strip")));
    assert!(is_within(1, found.rgb(), one(&mut folder.pipeline(), request).rgb()));
}

#[test]
fn a_transformer_refuses_a_pattern_and_tiles_with_a_reference() {
    let mut pipeline = flow("klein-base").pipeline();
    assert!(refusal(&mut pipeline, fox().seamless(Seamless::X)).contains("no convolutions"));
    let request = fox().reference_image(photo(64, 64)).tile(32);
    assert!(refusal(&mut pipeline, request).contains("the whole reference"));
}
