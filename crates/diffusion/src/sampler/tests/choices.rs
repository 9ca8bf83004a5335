//! How choices and configs are settled.

use serde_json::json;

use super::{choices, discrete, flow, flow_of, sampling, solve};
use crate::sampler::{Choices, PictureNoise};
use crate::{Convention, Error, Sampler, Schedule};

#[test]
fn any_sampler_takes_any_schedule_on_any_model() {
    let pairs = Sampler::NAMES.iter().flat_map(|a| Schedule::NAMES.iter().map(move |b| (a, b)));
    for (i, (sampler, schedule)) in pairs.enumerate() {
        for convention in Convention::NAMES {
            let (steps, strength) = [(1, None), (2, None), (5, None), (6, Some(0.5))][i % 4];
            let choices = Choices {
                strength,
                convention: convention.parse().ok(),
                ..choices(sampler, Some(schedule), steps)
            };
            for made in [discrete("sd", choices), discrete("v", choices), flow("qwen", choices)] {
                let sampling = made.unwrap_or_else(|error| panic!("{error} for {choices:?}"));
                let keeps_own = *sampler == "lcm" && sampling.notes[..].len() == 1;
                assert!(sampling.schedule == choices.schedule || keeps_own, "{choices:?}");
                let result = solve(sampling, strength.is_some());
                assert!(result.iter().all(|x| x.is_finite()), "{choices:?}");
            }
        }
    }
}

/// A model that always points at one picture leaves nothing to solve, so each sampler must end there.
#[test]
fn every_sampler_arrives_where_the_model_points() {
    for sampler in Sampler::NAMES {
        let choices = choices(sampler, Some("sgm_uniform"), 30);
        for (made, is_flow) in [(discrete("sd", choices), false), (flow("z-image", choices), true)]
        {
            let sampling = made.unwrap();
            let mut noise = PictureNoise::new(1, None, None, &sampling);
            let (mut solver, mut sample) = (sampling.solver, noise.starting([16, 16, 1]));
            sample.iter_mut().for_each(|x| *x = solver.mix(0).of(0.5, *x));
            for i in sampling.calls {
                let mix = solver.mix(i);
                let noises =
                    Vec::from_iter(sample.iter().map(|x| (x - mix.of(0.5, 0.0)) / mix.noise));
                // On the way, the sample has as much noise as the model is told.
                let variance = noises.iter().map(|x| x * x).sum::<f32>() / 256.0;
                assert!((0.7..1.4).contains(&variance), "{sampler} has {variance} in call {i}");
                let output = Vec::from_iter(noises.iter().map(|x| x - 0.5 * f32::from(is_flow)));
                solver.step(i, &mut sample, &output, &mut |fresh| noise.fresh([16, 16, 1], fresh));
            }
            assert!(sample.iter().all(|x| (x - 0.5).abs() < 1e-3), "{sampler}: {sample:?}");
        }
    }
}

#[test]
fn a_refusal_of_steps_names_the_most_that_work() {
    let huge = json!({"scheduler": {"use_dynamic_shifting": true}, "tokens": 80_000});
    for sampler in Sampler::NAMES {
        let unet = |steps| discrete("sd", choices(sampler, None, steps));
        let listed = |steps| flow("z-image", choices(sampler, Some("simple"), steps));
        let shifted = |steps| flow_of(&huge, choices(sampler, None, steps));
        for make in [&unet as &dyn Fn(_) -> _, &listed, &shifted] {
            let problem = match make(1001) {
                Err(Error::Setting { name: "steps", problem }) => problem,
                other => {
                    other.unwrap();
                    continue;
                }
            };
            let most: usize = problem.rsplit(' ').next().unwrap().parse().unwrap();
            assert!(make(most).is_ok() && make(most + 1).is_err(), "{problem}");
        }
    }
    for (sampler, most) in [("ddim", 999), ("dpm++2m", 999), ("lcm", 50)] {
        let error = discrete("sd", choices(sampler, None, 1000)).err().unwrap();
        assert!(error.to_string().ends_with(&format!("give 1 to {most}")), "{error}");
    }
}

#[test]
fn a_class_that_we_lack_runs_the_nearest_with_a_note() {
    for (config, name) in [
        (json!({"_class_name": "DPMSolverSinglestepScheduler", "solver_order": 3}), "dpm++2m"),
        (json!({"_class_name": "DPMSolverSDEScheduler"}), "dpm++sde"),
        (
            json!({"_class_name": "SASolverScheduler", "algorithm_type": "data_prediction"}),
            "dpm++2m-sde",
        ),
        (json!({"_class_name": "EDMDPMSolverMultistepScheduler", "sigma_max": 80}), "dpm++2m"),
        (json!({"_class_name": "PNDMScheduler", "skip_prk_steps": false}), "pndm"),
        (json!({"_class_name": "SomeScheduler"}), "euler"),
    ] {
        let class = config["_class_name"].as_str().unwrap();
        let on_flow = flow_of(&json!({"scheduler": config}), choices("own", None, 4));
        for own in [sampling(config.clone(), "own", None, 4).unwrap(), on_flow.unwrap()] {
            assert_eq!(own.sampler.to_string(), name);
            assert!(
                own.notes[0].contains(class) && own.notes[0].ends_with(name),
                "{:?}",
                own.notes
            );
        }
        assert_eq!(sampling(config, name, None, 4).unwrap().notes, [""; 0]);
    }
    let edm = sampling(json!({"_class_name": "EDMEulerScheduler"}), "own", None, 4).unwrap();
    assert!((edm.solver.initial_scale() - 14.6146).abs() < 1e-3);
}

#[test]
fn a_setting_without_effect_gets_a_note_and_is_not_recorded() {
    for (sampler, unused) in [("euler-a", 0), ("dpm++sde", 1), ("lcm", 1), ("euler", 2)] {
        let choices = Choices { eta: Some(0.5), ensd: Some(7), ..choices(sampler, None, 4) };
        let made = discrete("sd", choices).unwrap();
        let absent = usize::from(made.eta.is_none()) + usize::from(made.ensd.is_none());
        assert_eq!((made.notes.len(), absent), (unused, unused), "{sampler}");
    }
    let listed = Choices { sigmas: Some(&[9.0, 2.0]), ..choices("euler", Some("karras"), 4) };
    let made = discrete("sd", listed).unwrap();
    assert_eq!((made.steps, made.schedule, made.notes.len()), (2, None, 2));
    assert!(matches!(flow("flux", listed), Err(Error::Setting { name: "sigmas", .. })));
}

#[test]
fn a_variation_lies_its_share_of_the_angle_toward_the_other_seed() {
    let sampling = discrete("sd", choices("euler", None, 1)).unwrap();
    let draw =
        |seed, toward| PictureNoise::new(seed, toward, None, &sampling).starting([32, 32, 4]);
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let angle = |a: &[f32], b: &[f32]| (dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).acos();
    let (from, to, between) = (draw(1, None), draw(2, None), draw(1, Some((2, 0.3))));
    assert!((angle(&from, &between) / angle(&from, &to) - 0.3).abs() < 0.01);
    assert!((dot(&between, &between) / dot(&from, &from) - 1.0).abs() < 0.05);
    assert_eq!([draw(1, Some((2, 1.0))), draw(1, Some((1, 0.5)))], [to, from]);
}
