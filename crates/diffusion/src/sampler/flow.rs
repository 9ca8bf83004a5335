//! Euler's method for flow matching (Lipman et al., 2022). A sample at noise level σ is
//! `(1 − σ) · clean + σ · noise`, and the model predicts its velocity, `noise − clean`.

use super::alphas::{Mix, torch_linspace};
use super::solver::{Draw, Solver};
use crate::Result;
use crate::model::config::Config;

#[derive(Clone)]
pub(super) struct FlowEuler {
    /// One more than the steps: the last is 0.
    sigmas: Vec<f32>,
    /// The timestep of pure noise.
    last_timestep: f32,
}

impl FlowEuler {
    pub(super) fn new(config: &Config, steps: usize) -> Result<Self> {
        config.require("_class_name", "FlowMatchEulerDiscreteScheduler")?;
        config.require_off(&[
            "invert_sigmas",
            "shift_terminal",
            "stochastic_sampling",
            "use_beta_sigmas",
            "use_dynamic_shifting",
            "use_exponential_sigmas",
            "use_karras_sigmas",
        ])?;
        // A shift above 1 spends more of the steps at high noise (Esser et al., 2024).
        let shift = config.positive("shift", 1.0)?;
        let shifted = |sigma: f32| shift * sigma / (1.0 + (shift - 1.0) * sigma);
        let even = torch_linspace(1.0, 1.0 / steps as f64, steps);
        Ok(Self {
            sigmas: even.map(shifted).chain([0.0]).collect(),
            last_timestep: config.size("num_train_timesteps", 1000)? as f32,
        })
    }
}

impl Solver for FlowEuler {
    fn timesteps(&self) -> Vec<f32> {
        self.sigmas[..self.sigmas.len() - 1]
            .iter()
            .map(|sigma| sigma * self.last_timestep)
            .collect()
    }

    fn mix(&self, i: usize) -> Mix {
        Mix { signal: 1.0 - self.sigmas[i], noise: self.sigmas[i] }
    }

    fn step(&mut self, i: usize, sample: &mut [f32], velocity: &[f32], _: Draw<'_>) {
        let stride = self.sigmas[i + 1] - self.sigmas[i];
        sample.iter_mut().zip(velocity).for_each(|(x, velocity)| *x += stride * velocity);
    }
}
