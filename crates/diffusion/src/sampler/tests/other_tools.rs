//! Against tables that k-diffusion, the web UI and ComfyUI made.

use serde::Deserialize;

use super::{discrete, flow};
use crate::sampler::brownian::BrownianPath;
use crate::sampler::generator::Generator;
use crate::sampler::{Choices, PictureNoise, Sampling};
use crate::{NoiseSource, Sampler, Schedule};

const SHAPE: [usize; 3] = [4, 2, 2];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    by: String,
    model: String,
    sampler: Sampler,
    schedule: Option<Schedule>,
    sigmas: Option<Vec<f64>>,
    steps: usize,
    strength: Option<f64>,
    #[serde(default)]
    hires: bool,
    eta: Option<f32>,
    ensd: Option<u64>,
    noise: Option<NoiseSource>,
    variation: Option<(u64, f32)>,
    calls: usize,
    timesteps: f64,
    result: Vec<f32>,
}

fn sampling(case: &Case) -> Sampling {
    let make = if ["z-image", "flux"].contains(&&*case.model) { flow } else { discrete };
    let choices = Choices {
        sampler: Some(case.sampler),
        schedule: case.schedule,
        sigmas: case.sigmas.as_deref(),
        steps: Some(case.steps),
        strength: case.strength,
        eta: case.eta,
        ensd: case.ensd,
        convention: case.by.parse().ok(),
        ..Choices::default()
    };
    let first = make(&case.model, choices).unwrap();
    let Some(strength) = case.strength.filter(|_| case.hires) else { return first };
    let steps = Some(first.steps_to_run(case.steps, strength));
    let mut second = make(&case.model, Choices { steps, ..choices }).unwrap();
    second.hold_to(case.steps);
    second
}

/// The model is `0.8 x + 0.2 sin(x + t / 100)`, and `0.9 x` for the negative prompt. With a
/// strength it starts from 0.5 everywhere.
fn solve(case: &Case, sampling: &Sampling) -> Vec<f32> {
    let mut noise = PictureNoise::new(case.steps as u64, case.variation, case.noise, sampling);
    let (mut solver, mut sample) = (sampling.solver.clone(), noise.starting(SHAPE));
    let (timesteps, start) = (solver.timesteps(), solver.mix(sampling.calls.start));
    for x in &mut sample {
        *x = if case.strength.is_some() { start.of(0.5, *x) } else { *x * solver.initial_scale() };
    }
    for i in sampling.calls.clone() {
        let inputs = || sample.iter().map(|x| x / solver.input_divisor(i));
        let output =
            Vec::from_iter(inputs().map(|x| 0.8 * x + 0.2 * (x + timesteps[i] / 100.0).sin()));
        let negative = Vec::from_iter(inputs().map(|x| 0.9 * x));
        solver.see_negative(i, &sample, &negative);
        solver.step(i, &mut sample, &output, &mut |fresh| noise.fresh(SHAPE, fresh));
    }
    sample
}

#[test]
fn samplers_and_schedules_equal_the_tools_that_define_them() {
    let mut wrong = Vec::new();
    for line in include_str!("../../../tests/data/tool-samplers.jsonl").lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let sampling = sampling(&case);
        let timesteps = &sampling.solver.timesteps()[sampling.calls.clone()];
        let sum: f64 = timesteps.iter().copied().map(f64::from).sum();
        let found = solve(&case, &sampling);
        let scale = found.iter().fold(1.0, |most: f32, x| most.max(x.abs()));
        let errors = found.iter().zip(&case.result).map(|(a, b)| (a - b).abs() / scale);
        let error = errors.max_by(f32::total_cmp).unwrap();
        // A level that is a millionth off moves a Brownian path by a thousandth. ComfyUI's levels
        // are further off than the others', since it makes its table in f64.
        let name = case.sampler.to_string();
        let most = match name.starts_with("dpm++") && name.contains("sde") && case.eta != Some(0.0)
        {
            true if case.by == "comfyui" => 5e-3,
            true => 2e-3,
            false => 5e-5,
        };
        if timesteps.len() != case.calls
            || (sum - case.timesteps).abs() > 0.02
            || error > most
            || error.is_nan()
        {
            wrong.push(format!("{} calls, {sum}, off by {error} in {line}", timesteps.len()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn assert_near(found: impl Iterator<Item = f32>, expected: &[f32], line: &str) {
    let found = Vec::from_iter(found);
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-5), "{found:?} in {line}");
}

#[test]
fn gpu_noise_equals_the_web_uis() {
    for line in include_str!("../../../tests/data/noise-gpu.jsonl").lines() {
        let (seed, len, draws): (u64, usize, Vec<Vec<f32>>) = serde_json::from_str(line).unwrap();
        let mut generator = Generator::new(NoiseSource::Gpu, seed);
        for expected in draws {
            assert_near(generator.draw(len).into_iter().step_by(len / 4), &expected, line);
        }
    }
}

#[test]
fn a_brownian_path_equals_torchsdes() {
    type Line = (NoiseSource, u64, [f32; 2], Vec<[f32; 2]>, Vec<Vec<f32>>);
    for line in include_str!("../../../tests/data/noise-brownian.jsonl").lines() {
        let (source, seed, within, spans, draws): Line = serde_json::from_str(line).unwrap();
        let mut path = BrownianPath::new(source, seed, within, 16);
        for (span, expected) in spans.into_iter().zip(draws) {
            assert_near(path.between(span).into_iter().take(3), &expected, line);
        }
    }
}
