use serde_json::{Value, json};

use super::*;
use crate::model::config::Config;
use crate::{Error, Result, Sampler, Schedule};

/// Config, sampler, schedule, steps; then model calls, the timesteps' sum and the first results.
type Case = (String, String, Option<String>, usize, usize, f64, Vec<f32>);

fn choices(sampler: &str, schedule: Option<&str>, steps: usize) -> Choices {
    Choices {
        sampler: sampler.parse().ok(),
        schedule: schedule.map(|name| name.parse().unwrap()),
        steps: Some(steps),
        ..Choices::default()
    }
}

fn sampling(
    config: Value,
    sampler: &str,
    schedule: Option<&str>,
    steps: usize,
) -> Result<Sampling> {
    Sampling::new(&Config::of(config), choices(sampler, schedule, steps))
}

/// Samples from a stand-in for a model: `0.8 x + 0.2 sin(x + t / 100)`, plus a tenth of the next
/// value if it inpaints. Then it starts from 0.5 everywhere, and keeps every second value.
fn solve(sampling: Sampling, inpaints: bool) -> Vec<f32> {
    let Sampling { mut solver, calls, steps, .. } = sampling;
    let (mut source, timesteps) = (Noise::new(steps as u64), solver.timesteps());
    let noise = source.draw(16);
    let start = |&x: &f32| match inpaints {
        true => solver.mix(calls.start).of(0.5, x),
        false => x * solver.initial_scale(),
    };
    let mut sample: Vec<f32> = noise.iter().map(start).collect();
    for i in calls.clone() {
        let input = |j: usize| sample[j % 16] / solver.input_divisor(i);
        let own = |x: f32| 0.8 * x + 0.2 * (x + timesteps[i] / 100.0).sin();
        let model = |j: usize| own(input(j)) + 0.1 * f32::from(inpaints) * input(j + 1);
        let output: Vec<f32> = (0..16).map(model).collect();
        solver.step(i, &mut sample, &output, &mut || source.draw(16));
        if inpaints && i + 1 < calls.end {
            (1..16).step_by(2).for_each(|j| sample[j] = solver.mix(i + 1).of(0.5, noise[j]));
        }
    }
    sample
}

fn assert_equal_diffusers(cases: &str, strength: Option<f64>) {
    let configs = include_str!("../../tests/data/scheduler-configs.json");
    let configs: Value = serde_json::from_str(configs).unwrap();
    for line in cases.lines() {
        let (config, sampler, schedule, steps, calls, sum, expected): Case =
            serde_json::from_str(line).unwrap();
        let choices = Choices { strength, ..choices(&sampler, schedule.as_deref(), steps) };
        let sampling = Sampling::new(&Config::of(configs[config].clone()), choices);
        let sampling = sampling.unwrap_or_else(|error| panic!("{error} in {line}"));
        let timesteps = &sampling.solver.timesteps()[sampling.calls.clone()];
        assert_eq!(timesteps.len(), calls, "{line}");
        let found_sum: f64 = timesteps.iter().copied().map(f64::from).sum();
        assert!((found_sum - sum).abs() < 0.01, "{timesteps:?} in {line}");
        // The cosine curve starts Euler near 16,000, and the rounding of that stays in the result.
        let start_rounding = 4.0 * f32::EPSILON * sampling.solver.initial_scale();
        let found = solve(sampling, strength.is_some());
        let scale = found.iter().fold(1.0, |most: f32, x| most.max(x.abs()));
        for (found, expected) in found.iter().zip(expected) {
            assert!((found - expected).abs() < 3e-5 * scale + start_rounding, "{found} in {line}");
        }
    }
}

#[test]
fn samplers_equal_diffusers() {
    assert_equal_diffusers(include_str!("../../tests/data/samplers.jsonl"), None);
}

#[test]
fn samplers_equal_diffusers_when_started_part_way_under_a_mask() {
    assert_equal_diffusers(include_str!("../../tests/data/samplers-masked.jsonl"), Some(0.7));
}

#[test]
fn a_config_names_its_sampler_and_a_label_gives_it_back() {
    for (class, algorithm, name) in [
        ("HeunDiscreteScheduler", "", "heun"),
        ("UniPCMultistepScheduler", "", "unipc"),
        ("DPMSolverMultistepScheduler", "dpmsolver++", "dpm++2m"),
        ("DPMSolverMultistepScheduler", "sde-dpmsolver++", "dpm++2m-sde"),
    ] {
        let config = json!({"_class_name": class, "algorithm_type": algorithm});
        assert_eq!(sampling(config, "own", None, 4).unwrap().sampler.to_string(), name);
    }
    for sampler in Sampler::NAMES.iter().map(|name| name.parse::<Sampler>().unwrap()) {
        assert_eq!(Sampler::from_label(sampler.label()), Some(sampler));
    }
    for schedule in Schedule::NAMES.iter().map(|name| name.parse::<Schedule>().unwrap()) {
        assert_eq!(Schedule::from_label(schedule.label()), Some(schedule));
    }
}

#[test]
fn zero_terminal_snr_is_applied_or_refused_and_never_ignored() {
    let config = || json!({"rescale_betas_zero_snr": true});
    let heun = sampling(config(), "heun", Some("trailing"), 4).unwrap();
    assert_eq!(heun.solver.initial_scale().round(), 4096.0);
    let refused = sampling(config(), "ddim", Some("trailing"), 4).err().unwrap();
    assert!(matches!(refused, Error::Setting { name: "prediction", .. }), "{refused}");
}

#[test]
fn any_step_count_gives_finite_values_or_an_error_about_steps() {
    for sampler in Sampler::NAMES {
        for schedule in ["leading", "trailing", "linspace"] {
            for steps in [0, 1, 2, 61, 501, 999, 1000, 1001] {
                match sampling(json!({"steps_offset": 1}), sampler, Some(schedule), steps) {
                    Ok(sampling) => {
                        assert!(solve(sampling, false).iter().all(|x| x.is_finite()))
                    }
                    Err(error) => {
                        assert!(matches!(error, Error::Setting { name: "steps", .. }), "{error}");
                        assert!(steps == 0 || steps > 50, "{sampler} refused {steps} steps");
                    }
                }
            }
        }
    }
}

#[test]
fn a_trailing_schedule_never_wraps_round_the_table() {
    let timesteps = sampling(json!({}), "ddim", Some("trailing"), 61).unwrap().solver.timesteps();
    assert_eq!((timesteps.len(), timesteps[60]), (61, 15.0));
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    let cases = [
        ("own", "_class_name", json!("LMSDiscreteScheduler")),
        ("ddim", "thresholding", json!(true)),
        ("ddim", "prediction_type", json!("sample")),
        ("ddim", "beta_schedule", json!("sigmoid")),
        ("ddim", "num_train_timesteps", json!(0)),
        ("ddim", "clip_sample_range", json!(-1)),
        ("ddpm", "variance_type", json!("learned")),
        ("euler", "interpolation_type", json!("log_linear")),
        ("euler", "use_beta_sigmas", json!(true)),
        ("pndm", "rescale_betas_zero_snr", json!(true)),
        ("unipc", "predict_x0", json!(false)),
        ("dpm++2m", "solver_order", json!(3)),
        ("dpm++2m", "algorithm_type", json!("dpmsolver")),
    ];
    for (sampler, key, value) in cases {
        let error = sampling(json!({key: value}), sampler, None, 4).err().unwrap();
        assert!(error.to_string().contains(key), "{error}");
    }
}
