//! Latent consistency sampling (Luo et al., 2023): jump to the clean picture, then add less noise.

use super::levels::Levels;
use super::mix::{Mix, Target};
use super::setup::{Setup, too_many_steps};
use super::solver::{Draw, Solver, add_noise, as_floats};
use crate::Result;

/// The variance that the boundary condition assumes of clean data.
const DATA_VARIANCE: f32 = 0.25;

#[derive(Clone)]
pub(super) struct Lcm {
    timesteps: Vec<f32>,
    mixes: Vec<Mix>,
    /// Of the boundary condition, which a flow model does not have.
    timestep_scaling: Option<f32>,
    clip: f32,
    target: Target,
}

impl Lcm {
    pub(super) fn on(levels: Levels) -> Self {
        let mixes = (0..levels.timesteps.len()).map(|i| levels.mix(i)).collect();
        let Levels { timesteps, target, .. } = levels;
        Self { timesteps, mixes, timestep_scaling: None, clip: f32::INFINITY, target }
    }

    pub(super) fn new(setup: Setup<'_>) -> Result<Self> {
        let (config, timesteps) = (setup.config, timesteps(&setup)?);
        Ok(Self {
            timesteps: as_floats(&timesteps),
            mixes: timesteps.iter().map(|&t| Mix::from_alpha(setup.alphas.alpha(t))).collect(),
            timestep_scaling: Some(config.positive("timestep_scaling", 10.0)?),
            clip: setup.clip_range(false)?,
            target: setup.target,
        })
    }
}

/// Evenly chosen from those that the model was distilled on.
pub(super) fn timesteps(setup: &Setup<'_>) -> Result<Vec<usize>> {
    let Setup { config, steps, .. } = *setup;
    let distilled = config.size("original_inference_steps", 50)?;
    if distilled > setup.alphas.len() {
        return Err(config.invalid("original_inference_steps", "at most num_train_timesteps"));
    }
    if steps > distilled {
        return Err(too_many_steps());
    }
    let stride = setup.alphas.len() / distilled;
    let skipped = |i: usize| (i as f64 * (distilled as f64 / steps as f64)) as usize;
    Ok((0..steps).map(|i| (distilled - skipped(i)) * stride - 1).collect())
}

impl Solver for Lcm {
    fn timesteps(&self) -> Vec<f32> {
        self.timesteps.clone()
    }

    fn mix(&self, i: usize) -> Mix {
        self.mixes[i]
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>) {
        let (of_sample, of_clean) = self.timestep_scaling.map_or((0.0, 1.0), |scaling| {
            let time = self.timesteps[i] * scaling;
            let total = time * time + DATA_VARIANCE;
            (DATA_VARIANCE / total, time / total.sqrt())
        });
        let (now, next) = (self.mixes[i], self.mixes.get(i + 1));
        let signal = next.map_or(1.0, |next| next.signal);
        for (x, &output) in sample.iter_mut().zip(output) {
            let clean = now.clean(self.target, *x, output).clamp(-self.clip, self.clip);
            *x = signal * (of_clean * clean + of_sample * *x);
        }
        if let Some(next) = next {
            add_noise(sample, next.noise, draw);
        }
    }
}
