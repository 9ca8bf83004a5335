//! The step cache on UNets, and the setting `fast`. Synthetic weights say nothing about its quality,
//! which `testing/parity/fast_modes.py` measures.

use inkwash_diffusion::{
    Control, Device, Error, Pipeline, PipelineBuilder, Precision, Request, Sampler, Stage,
};
use inkwash_synthetic::Checkpoint;

use crate::Folder;
use crate::editing::{mask, noted, scene};
use crate::memory::least_memory;
use crate::transformers::{largest_difference, one};

/// Thresholds that every step passes, and that none does.
pub(crate) const ALWAYS: f32 = 1e6;
pub(crate) const NEVER: f32 = 1e-9;

fn fox() -> Request {
    Request::new("a fox").width(16).height(16).steps(5).seed(1).sampler(Sampler::Euler)
}

#[test]
fn the_parts_make_up_the_whole_step_and_two_in_a_row_are_cached() {
    let [sd1, sdxl] = [Checkpoint::tiny_sd1(), Checkpoint::tiny_sdxl()].map(Folder::with_extras);
    let ddpm = Folder::of(Checkpoint::tiny_ddpm());
    let control = |folder: &Folder| Control::new(folder.path("controlnet"), scene());
    for (folder, request, cached) in [
        (&ddpm, Request::default().steps(5).seed(1), 3),
        (&sd1, fox().sampler(Sampler::Heun).steps(4), 4),
        (&sd1, fox().init_image(scene()).mask(mask()).strength(0.6), 2),
        // The step after the window is a full one, and so is the fourth after that.
        (&sd1, fox().control(control(&sd1).end(0.2)), 2),
        (&sdxl, fox().control(control(&sdxl)), 3),
    ] {
        let mut pipeline = folder.pipeline();
        let whole = one(&mut pipeline, &request);
        assert_eq!(one(&mut pipeline, &request.clone().step_cache(0.0)), whole);
        let in_parts = one(&mut pipeline, &request.clone().step_cache(NEVER));
        assert_eq!(pipeline.report().cached_steps, 0);
        assert!(largest_difference(&whole, &in_parts) <= 1);
        let quick = one(&mut pipeline, &request.step_cache(ALWAYS));
        assert_eq!(pipeline.report().cached_steps, cached);
        assert!(largest_difference(&whole, &quick) > 1);
    }
}

#[test]
fn a_cached_step_runs_only_the_outermost_layers() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let mut pipeline = folder.builder().profile(true).build().unwrap();
    let mut flops = |steps| {
        one(&mut pipeline, &fox().steps(steps).step_cache(ALWAYS));
        let timings = pipeline.report().profile.iter().filter(|one| one.stage == Stage::Steps);
        ["conv_in", "conv_out", "down_blocks", "mid_block", "up_blocks.0"].map(|start| {
            let own = timings.clone().filter(|one| one.layer.starts_with(start));
            own.map(|one| one.cost.flops).sum::<u64>()
        })
    };
    let (full, with_two_cached) = (flops(1), flops(3));
    assert_eq!([0, 1, 2, 3, 4].map(|i| with_two_cached[i] / full[i]), [3, 3, 1, 1, 1]);
}

#[test]
fn a_picture_does_not_depend_on_its_batch() {
    let mut pipeline = Folder::of(Checkpoint::tiny_sd1()).pipeline();
    let request = fox().step_cache(ALWAYS);
    let alone = one(&mut pipeline, &request.clone().seed(2));
    let (notes, second) = noted(&mut pipeline, &request.clone().count(2).batch(4));
    assert_eq!((second, pipeline.report().cached_steps), (alone.clone(), 6));
    assert!(notes.concat().contains("one at a time"), "{notes:?}");
    let row_by_row = one(&mut pipeline, &request.seed(2).batch(1));
    assert!(largest_difference(&row_by_row, &alone) <= 1);
}

#[test]
fn the_plan_counts_what_the_cache_keeps() {
    let folder = Folder::of(Checkpoint::tiny_ddpm());
    let request = Request::default().width(256).height(256).steps(2);
    let [plain, cached] =
        [0.0, ALWAYS].map(|at| least_memory(&folder, &request.clone().step_cache(at)));
    let channels = Checkpoint::tiny_ddpm().unet["block_out_channels"][0].as_u64().unwrap();
    // The probes and the deep results of two steps.
    assert!(cached >= plain + 4 * (256 * 256 * channels * 4), "{plain} and {cached}");
}

#[test]
fn few_steps_turn_it_off_with_a_note() {
    let mut pipeline = Folder::of(Checkpoint::tiny_sd1()).pipeline();
    let plain = fox().steps(2).guidance(1.0);
    for (plain, ask, why) in [
        (plain.clone().sampler(Sampler::Lcm), Request::default().step_cache(ALWAYS), "few-step"),
        (plain, Request::default().fast(true), "8 steps or fewer"),
    ] {
        let (notes, picture) = noted(&mut pipeline, &plain.clone().or(ask));
        assert!(notes[0].contains("step cache is off") && notes[0].contains(why), "{notes:?}");
        assert_eq!(picture, one(&mut pipeline, &plain));
    }
}

#[test]
fn fast_gives_way_to_a_precision_or_a_step_cache_that_is_given() {
    let folder = Folder::of(Checkpoint::tiny_ddpm());
    let fast: Request = serde_json::from_str(r#"{"fast": true, "steps": 9}"#).unwrap();
    let fast = fast.model(folder.path(""));
    let builder = || PipelineBuilder::for_request(&fast).unwrap().device(Device::Cpu);
    let note = |mut pipeline: Pipeline, request| noted(&mut pipeline, &request).0.concat();
    let chosen = note(builder().build().unwrap(), fast.clone());
    assert!(chosen.ends_with("in int8, with a step cache of 0.4"), "{chosen}");
    let given = builder().precision(Precision::F32).build().unwrap();
    let given = note(given, fast.clone().step_cache(0.0));
    assert!(given.ends_with("in f32, with no step cache"), "{given}");
}

#[test]
fn a_threshold_is_finite_and_not_negative() {
    for threshold in [-0.1, f32::NAN, f32::INFINITY] {
        let checked = fox().step_cache(threshold).check();
        assert!(matches!(checked, Err(Error::Setting { name: "step-cache", .. })));
    }
}
