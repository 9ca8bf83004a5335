mod choices;
mod other_tools;

use serde_json::{Value, json};

use super::*;
use crate::model::config::Config;
use crate::{Error, Result, Sampler, Schedule};

/// Config, sampler, schedule, steps; then model calls, the timesteps' sum and the first results.
type Case = (String, String, Option<String>, usize, usize, f64, Vec<f32>);

/// The sampler `own` is the config's.
fn choices(sampler: &str, schedule: Option<&str>, steps: usize) -> Choices<'static> {
    Choices {
        sampler: (sampler != "own").then(|| sampler.parse().unwrap()),
        schedule: schedule.map(|name| name.parse().unwrap()),
        steps: Some(steps),
        ..Choices::default()
    }
}

fn unet(config: Value, is_sdxl: bool) -> NoiseSchedule {
    NoiseSchedule::Discrete { config: Config::of(config), is_sdxl }
}

fn sampling(
    config: Value,
    sampler: &str,
    schedule: Option<&str>,
    steps: usize,
) -> Result<Sampling> {
    unet(config, false).sampling(choices(sampler, schedule, steps))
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
        solver.step(i, &mut sample, &output, &mut |_| source.draw(16));
        if inpaints && i + 1 < calls.end {
            (1..16).step_by(2).for_each(|j| sample[j] = solver.mix(i + 1).of(0.5, noise[j]));
        }
    }
    sample
}

fn discrete(name: &str, choices: Choices<'_>) -> Result<Sampling> {
    let configs = include_str!("../../../tests/data/scheduler-configs.json");
    let configs: Value = serde_json::from_str(configs).unwrap();
    unet(configs[name].clone(), name == "sdxl").sampling(choices)
}

fn flow(name: &str, choices: Choices<'_>) -> Result<Sampling> {
    let models: Value =
        serde_json::from_str(include_str!("../../../tests/data/flow-models.json")).unwrap();
    flow_of(&models[name], choices)
}

fn flow_of(model: &Value, choices: Choices<'_>) -> Result<Sampling> {
    let mu = match &model["mu"] {
        Value::Null => Mu::BySize,
        mu => mu.as_f64().map_or(Mu::Empirical, Mu::Fixed),
    };
    let (config, index) = (Config::of(model["scheduler"].clone()), Config::of(model.clone()));
    let (tokens, shift) = (index.get("tokens", 1)?, index.optional("shift")?);
    let flow = Flow::new(config, mu).with_sample_sigmas(&index)?;
    NoiseSchedule::Flow(flow).sampling(Choices { tokens, shift, ..choices })
}

fn assert_equal_diffusers(
    cases: &str,
    make: fn(&str, Choices<'_>) -> Result<Sampling>,
    strength: Option<f64>,
) {
    for line in cases.lines() {
        let (config, sampler, schedule, steps, calls, sum, expected): Case =
            serde_json::from_str(line).unwrap();
        let sampling =
            make(&config, Choices { strength, ..choices(&sampler, schedule.as_deref(), steps) });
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
    assert_equal_diffusers(include_str!("../../../tests/data/samplers.jsonl"), discrete, None);
}

#[test]
fn samplers_equal_diffusers_when_started_part_way_under_a_mask() {
    assert_equal_diffusers(
        include_str!("../../../tests/data/samplers-masked.jsonl"),
        discrete,
        Some(0.7),
    );
}

#[test]
fn samplers_equal_diffusers_on_flow_models() {
    assert_equal_diffusers(include_str!("../../../tests/data/flow-samplers.jsonl"), flow, None);
    assert_equal_diffusers(
        include_str!("../../../tests/data/flow-samplers-masked.jsonl"),
        flow,
        Some(0.7),
    );
}

/// Where the pictures are normal with a deviation of `SPREAD`, the exact flow takes x to `SPREAD · x`.
#[test]
fn solvers_converge_on_an_exact_flow_and_those_of_second_order_sooner() {
    const SPREAD: f32 = 0.5;
    let error = |sampler, steps| {
        let mut solver = flow("schnell", choices(sampler, None, steps)).unwrap().solver;
        let mut sample = [1.0];
        for (i, sigma) in solver.timesteps().into_iter().map(|t| t / 1000.0).enumerate() {
            let variance = ((1.0 - sigma) * SPREAD).powi(2) + sigma * sigma;
            let velocity = (sigma - (1.0 - sigma) * SPREAD * SPREAD) / variance * sample[0];
            solver.step(i, &mut sample, &[velocity], &mut |_| Vec::new());
        }
        (sample[0] - SPREAD).abs()
    };
    assert!(error("euler", 160) < error("euler", 20) / 7.0);
    for sampler in ["heun", "dpm++2m", "unipc"] {
        let (ours, eulers) = (error(sampler, 160), error("euler", 160));
        assert!(ours < eulers / 10.0, "{sampler} is off by {ours}, and euler by {eulers}");
    }
}

#[test]
fn a_flow_config_names_its_sampler_and_its_shift() {
    for (class, algorithm, name) in [
        ("FlowMatchHeunDiscreteScheduler", "", "heun"),
        ("FlowMatchLCMScheduler", "", "lcm"),
        ("UniPCMultistepScheduler", "", "unipc"),
        ("DPMSolverMultistepScheduler", "dpmsolver++", "dpm++2m"),
        ("DPMSolverMultistepScheduler", "sde-dpmsolver++", "dpm++2m-sde"),
    ] {
        let shift = if class.starts_with("Flow") { "shift" } else { "flow_shift" };
        let config = json!({
            "_class_name": class, "algorithm_type": algorithm, "use_flow_sigmas": true, shift: 3,
        });
        let sampling = flow_of(&json!({"scheduler": config}), choices("own", None, 2)).unwrap();
        assert_eq!((&*sampling.sampler.to_string(), sampling.solver.timesteps()[1]), (name, 750.0));
    }
}

#[test]
fn fixed_levels_keep_their_count_and_say_what_became_of_each_choice() {
    assert_eq!(flow("qwen-turbo", choices("own", None, 6)).unwrap().notes, [""; 0]);
    let Sampling { steps, notes, .. } =
        flow("below-one", choices("own", Some("karras"), 9)).unwrap();
    assert_eq!((steps, notes.len()), (6, 3));
    assert!(notes.iter().zip(["not 9", "shift", "karras"]).all(|(note, word)| note.contains(word)));
}

#[test]
fn a_shift_gets_a_note_exactly_where_it_moves_no_level() {
    for terminal in [None, Some(0.02)] {
        for (schedule, steps) in [(None, 1), (None, 2), (None, 3), (Some("karras"), 3)] {
            let [low, high] = [2, 5].map(|shift| {
                let model = json!({"scheduler": {"shift_terminal": terminal}, "shift": shift});
                flow_of(&model, choices("euler", schedule, steps)).unwrap()
            });
            let moves = low.solver.timesteps() != high.solver.timesteps();
            assert_eq!(low.notes.is_empty(), moves, "{terminal:?} {schedule:?} {steps}");
        }
    }
}

#[test]
fn any_flow_gives_finite_values_or_an_error_about_steps() {
    let qwen = json!({"use_dynamic_shifting": true, "shift_terminal": 0.02});
    let models = [
        json!({"scheduler": qwen}),
        json!({"scheduler": qwen, "tokens": 1 << 20}),
        json!({"scheduler": {"use_dynamic_shifting": true}, "tokens": 1 << 20, "mu": "empirical"}),
        json!({"scheduler": {"solver_type": "bh1", "use_beta_sigmas": true}}),
        json!({"shift": 0.01}),
        json!({"shift": 1000}),
    ];
    for sampler in Sampler::NAMES {
        for (model, steps) in models.iter().flat_map(|model| [1, 2, 3, 200].map(|n| (model, n))) {
            match flow_of(model, choices(sampler, None, steps)) {
                Ok(sampling) => {
                    assert!(
                        solve(sampling, false).iter().all(|x| x.is_finite()),
                        "{sampler} {model}"
                    );
                }
                Err(error) => {
                    assert!(matches!(error, Error::Setting { name: "steps", .. }), "{error}");
                    assert!(*sampler != "euler" && model["tokens"] == 1 << 20, "{sampler} {model}");
                }
            }
        }
    }
}

#[test]
fn what_has_no_meaning_for_a_flow_is_refused_by_name() {
    let multistep = json!({"_class_name": "UniPCMultistepScheduler"});
    let dynamic = json!({"use_dynamic_shifting": true, "max_image_seq_len": 256});
    for (model, sampler, schedule, mention) in [
        (json!({"scheduler": multistep}), "own", None, "use_flow_sigmas"),
        (json!({"scheduler": dynamic}), "own", None, "max_shift"),
        (json!({"scheduler": {"invert_sigmas": true}}), "heun", None, "invert_sigmas"),
        (json!({"scheduler": {"shift_terminal": 1}}), "own", None, "shift_terminal"),
        (json!({"scheduler": {"sigma_max": 14}}), "own", Some("karras"), "sigma_max"),
        (json!({"sample_sigmas": []}), "own", None, "sample_sigmas"),
        (json!({"sample_sigmas": [0.5, 1.0]}), "own", None, "sample_sigmas"),
    ] {
        let error = flow_of(&model, choices(sampler, schedule, 4)).err().unwrap();
        assert!(error.to_string().contains(mention), "{error}");
    }
    let shifted = discrete("sd", Choices { shift: Some(3.0), ..Choices::default() });
    assert!(matches!(shifted, Err(Error::Setting { name: "shift", .. })));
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
        assert_eq!(Sampler::with_schedule(sampler.label()).unwrap(), (sampler, None));
    }
    for schedule in Schedule::NAMES.iter().map(|name| name.parse::<Schedule>().unwrap()) {
        assert_eq!(schedule.label().parse().ok(), Some(schedule));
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
        ("ddim", "thresholding", json!(true)),
        ("ddim", "prediction_type", json!("sample")),
        ("ddim", "beta_schedule", json!("sigmoid")),
        ("ddim", "num_train_timesteps", json!(0)),
        ("ddim", "clip_sample_range", json!(-1)),
        ("ddpm", "variance_type", json!("learned")),
        ("euler", "interpolation_type", json!("log_linear")),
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
