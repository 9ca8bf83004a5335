//! The samplers and the noise within whole jobs.

use inkwash_diffusion::{Convention, NoiseSource, Request, Sampler, Schedule};

use crate::editing::{mask, scene};
use crate::passes::{fox, is_within, on_both, one, unet};

fn small(sampler: Sampler) -> Request {
    fox().width(16).height(16).steps(3).sampler(sampler)
}

#[test]
fn each_picture_of_a_batch_has_its_own_noise_and_history() {
    let mut pipeline = unet().pipeline();
    for sampler in [Sampler::DpmPlusPlusSde, Sampler::ErSde, Sampler::EulerCfgPlusPlus] {
        let request = small(sampler).noise(NoiseSource::Gpu).schedule(Schedule::Beta);
        let together = pipeline.generate(&request.clone().count(2).batch(4)).unwrap();
        let alone = one(&mut pipeline, request.seed(2));
        assert!(is_within(1, together[1].rgb(), alone.rgb()), "{sampler}");
    }
}

#[test]
fn formulas_run_part_way_under_a_mask_and_in_tiles() {
    on_both(|pipeline| {
        let edit = fox().steps(4).init_image(scene()).strength(0.75).mask(mask());
        let edit = edit.width(48).height(32).tile(32).schedule(Schedule::Simple);
        let [two_calls, multistep] = [Sampler::DpmPlusPlus2SAncestral, Sampler::DpmPlusPlus3MSde]
            .map(|sampler| one(pipeline, edit.clone().sampler(sampler)));
        assert_ne!(two_calls.rgb(), multistep.rgb());
    });
}

#[test]
fn cfg_plus_plus_reads_the_negative_prompt_at_any_guidance() {
    let mut pipeline = unet().pipeline();
    let request = small(Sampler::EulerCfgPlusPlus).guidance(1.0);
    let [snow, rain] =
        ["snow", "rain"].map(|text| one(&mut pipeline, request.clone().negative_prompt(text)));
    assert_ne!(snow.rgb(), rain.rgb());
    // Where both prompts are one, so are both predictions.
    let same = one(&mut pipeline, request.negative_prompt("a fox"));
    let euler = one(&mut pipeline, small(Sampler::Euler));
    assert!(is_within(1, same.rgb(), euler.rgb()));
}

#[test]
fn each_setting_of_the_noise_shapes_the_picture() {
    let mut pipeline = unet().pipeline();
    let plain = small(Sampler::DpmPlusPlus2MSde);
    let requests = [
        plain.clone().noise(NoiseSource::Gpu),
        plain.clone().eta(0.5),
        plain.clone().ensd(31337),
        plain.clone().sigmas(&[10.0, 3.0, 0.5]),
        plain.clone().convention(Convention::WebUi),
        plain,
    ];
    let pictures = requests.map(|request| one(&mut pipeline, request).rgb().to_vec());
    assert_eq!(std::collections::HashSet::from(pictures).len(), 6);
}
