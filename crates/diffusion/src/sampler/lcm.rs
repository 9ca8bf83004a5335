//! Latent consistency sampling (Luo et al., 2023): jump to the clean picture, then add less noise.

use super::alphas::{AlphasCumprod, Mix};
use super::setup::Setup;
use super::solver::{Draw, Solver, add_noise, as_floats};
use crate::{Error, Prediction, Result};

/// The variance that the boundary condition assumes of clean data.
const DATA_VARIANCE: f32 = 0.25;

#[derive(Clone)]
pub(super) struct Lcm {
    timesteps: Vec<usize>,
    timestep_scaling: f32,
    clip: f32,
    prediction: Prediction,
    alphas: AlphasCumprod,
}

impl Lcm {
    pub(super) fn new(setup: Setup<'_>) -> Result<Self> {
        let Setup { config, steps, .. } = setup;
        let distilled = config.size("original_inference_steps", 50)?;
        if distilled > setup.alphas.len() {
            return Err(config.invalid("original_inference_steps", "at most num_train_timesteps"));
        }
        if steps > distilled {
            let problem =
                format!("lcm takes at most {distilled} steps with this model; give fewer");
            return Err(Error::setting("steps", problem));
        }
        let stride = setup.alphas.len() / distilled;
        let skipped = |i: usize| (i as f64 * (distilled as f64 / steps as f64)) as usize;
        Ok(Self {
            timesteps: (0..steps).map(|i| (distilled - skipped(i)) * stride - 1).collect(),
            timestep_scaling: config.positive("timestep_scaling", 10.0)?,
            clip: setup.clip_range(false)?,
            prediction: setup.prediction,
            alphas: setup.alphas,
        })
    }
}

impl Solver for Lcm {
    fn timesteps(&self) -> Vec<f32> {
        as_floats(&self.timesteps)
    }

    fn mix(&self, i: usize) -> Mix {
        Mix::from_alpha(self.alphas.alpha(self.timesteps[i]))
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>) {
        let time = self.timesteps[i] as f32 * self.timestep_scaling;
        let total = time * time + DATA_VARIANCE;
        let (of_sample, of_clean) = (DATA_VARIANCE / total, time / total.sqrt());
        let mix = |&timestep: &usize| Mix::from_alpha(self.alphas.alpha(timestep));
        let (now, next) = (mix(&self.timesteps[i]), self.timesteps.get(i + 1).map(mix));
        let signal = next.map_or(1.0, |next| next.signal);
        for (x, &output) in sample.iter_mut().zip(output) {
            let clean = now.clean(self.prediction, *x, output).clamp(-self.clip, self.clip);
            *x = signal * (of_clean * clean + of_sample * *x);
        }
        if let Some(next) = next {
            add_noise(sample, next.noise, draw);
        }
    }
}
