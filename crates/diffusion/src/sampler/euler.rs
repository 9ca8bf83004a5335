//! Euler's method on sigma (Karras et al., 2022), plain and ancestral.

use super::alphas::Mix;
use super::setup::Setup;
use super::sigmas::{final_sigma, sigma_at, timestep_of};
use super::solver::{Draw, Solver, add_noise};
use super::spacing::Spacing;
use crate::{Prediction, Result};

#[derive(Clone)]
pub(super) struct Euler {
    timesteps: Vec<f32>,
    /// One more than the timesteps: the last is where sampling ends.
    pub sigmas: Vec<f32>,
    starts_with_signal: bool,
    ancestral: bool,
    prediction: Prediction,
}

impl Euler {
    pub(super) fn ancestral(setup: Setup<'_>) -> Self {
        Self { ancestral: true, ..Self::evenly_spaced(&setup) }
    }

    pub(super) fn plain(setup: Setup<'_>) -> Result<Self> {
        let config = setup.config;
        config.require("interpolation_type", "linear")?;
        config.require("timestep_type", "discrete")?;
        let mut euler = Self::ramped(&setup)?;
        euler.sigmas[euler.timesteps.len()] = final_sigma(config, setup.alphas.sigmas()[0])?;
        Ok(euler)
    }

    /// With the setup's ramp, if any, between the ends of the even spacing. It ends at 0.
    pub(super) fn ramped(setup: &Setup<'_>) -> Result<Self> {
        let mut euler = Self::evenly_spaced(setup);
        if let Some(ramp) = setup.ramp {
            let (most, least) = (euler.sigmas[0], euler.sigmas[euler.timesteps.len() - 1]);
            let sigmas = ramp.sigmas(setup.config, most, least, setup.steps)?;
            let table = setup.alphas.sigmas();
            euler.timesteps = sigmas.iter().map(|&s| timestep_of(&table, s) as f32).collect();
            euler.sigmas = sigmas.iter().map(|&s| s as f32).chain([0.0]).collect();
        }
        Ok(euler)
    }

    fn evenly_spaced(setup: &Setup<'_>) -> Self {
        let table = setup.alphas.sigmas();
        let timesteps = setup.spacing.timesteps(table.len(), setup.steps);
        let timesteps: Vec<f32> = timesteps.into_iter().map(|t| t as f32).collect();
        let sigmas = timesteps.iter().map(|&t| sigma_at(&table, t.into()) as f32);
        Self {
            sigmas: sigmas.chain([0.0]).collect(),
            timesteps,
            starts_with_signal: matches!(setup.spacing, Spacing::Leading { .. }),
            ancestral: false,
            prediction: setup.prediction,
        }
    }
}

impl Solver for Euler {
    fn timesteps(&self) -> Vec<f32> {
        self.timesteps.clone()
    }

    fn initial_scale(&self) -> f32 {
        if self.starts_with_signal { self.input_divisor(0) } else { self.sigmas[0] }
    }

    fn input_divisor(&self, i: usize) -> f32 {
        (self.sigmas[i].powi(2) + 1.0).sqrt()
    }

    fn mix(&self, i: usize) -> Mix {
        Mix { signal: 1.0, noise: self.sigmas[i] }
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>) {
        let (from, mut to) = (self.sigmas[i], self.sigmas[i + 1]);
        let mut fresh = 0.0;
        if self.ancestral {
            fresh = (to * to * (from * from - to * to) / (from * from)).sqrt();
            to = (to * to - fresh * fresh).max(0.0).sqrt();
        }
        let now = Mix::from_sigma(from);
        for (x, &output) in sample.iter_mut().zip(output) {
            *x += (to - from) * now.epsilon(self.prediction, *x * now.signal, output);
        }
        if self.ancestral {
            add_noise(sample, fresh, draw);
        }
    }
}
