//! Euler's method on sigma (Karras et al., 2022), plain and ancestral.

use super::levels::Levels;
use super::mix::{Mix, Target};
use super::setup::Setup;
use super::sigmas::{final_sigma, sigma_at, timestep_of};
use super::solver::{Draw, Solver, add_noise};
use super::spacing::Spacing;
use crate::Result;

#[derive(Clone)]
pub(super) struct Euler {
    pub levels: Levels,
    starts_with_signal: bool,
    ancestral: bool,
}

impl Euler {
    /// The model's first input is the noise as it is drawn.
    pub(super) fn on(levels: Levels, ancestral: bool) -> Self {
        Self { levels, starts_with_signal: true, ancestral }
    }

    pub(super) fn ancestral(setup: Setup<'_>) -> Self {
        Self { ancestral: true, ..Self::evenly_spaced(&setup) }
    }

    pub(super) fn plain(setup: Setup<'_>) -> Result<Self> {
        let config = setup.config;
        config.require("interpolation_type", "linear")?;
        config.require("timestep_type", "discrete")?;
        let mut euler = Self::ramped(&setup)?;
        let Levels { timesteps, sigmas, .. } = &mut euler.levels;
        sigmas[timesteps.len()] = final_sigma(config, setup.alphas.sigmas()[0])?;
        Ok(euler)
    }

    /// With the setup's ramp, if any, between the ends of the even spacing. It ends at 0.
    pub(super) fn ramped(setup: &Setup<'_>) -> Result<Self> {
        let mut euler = Self::evenly_spaced(setup);
        let levels = &mut euler.levels;
        if let Some(ramp) = setup.ramp {
            let (most, least) = (levels.sigmas[0], levels.sigmas[levels.timesteps.len() - 1]);
            let sigmas = ramp.sigmas(setup.config, most, least, setup.steps)?;
            let table = setup.alphas.sigmas();
            levels.timesteps = sigmas.iter().map(|&s| timestep_of(&table, s) as f32).collect();
            levels.sigmas = sigmas.iter().map(|&s| s as f32).chain([0.0]).collect();
        }
        Ok(euler)
    }

    fn evenly_spaced(setup: &Setup<'_>) -> Self {
        let table = setup.alphas.sigmas();
        let timesteps = setup.spacing.timesteps(table.len(), setup.steps);
        let timesteps: Vec<f32> = timesteps.into_iter().map(|t| t as f32).collect();
        let sigmas = timesteps.iter().map(|&t| sigma_at(&table, t.into()) as f32);
        Self {
            levels: Levels {
                sigmas: sigmas.chain([0.0]).collect(),
                timesteps,
                target: setup.target,
            },
            starts_with_signal: matches!(setup.spacing, Spacing::Leading { .. }),
            ancestral: false,
        }
    }
}

impl Solver for Euler {
    fn timesteps(&self) -> Vec<f32> {
        self.levels.timesteps.clone()
    }

    fn initial_scale(&self) -> f32 {
        if self.starts_with_signal { self.input_divisor(0) } else { self.levels.sigmas[0] }
    }

    fn input_divisor(&self, i: usize) -> f32 {
        if self.levels.is_flow() { 1.0 } else { (self.levels.sigmas[i].powi(2) + 1.0).sqrt() }
    }

    fn mix(&self, i: usize) -> Mix {
        let sigma = self.levels.sigmas[i];
        Mix { signal: self.levels.signal_beside(sigma), noise: sigma }
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>) {
        let levels = &self.levels;
        let (from, mut to) = (levels.sigmas[i], levels.sigmas[i + 1]);
        let (mut fresh, mut shrink) = (0.0, 1.0);
        if self.ancestral {
            // The step overshoots to to² / from, where a flow has more signal than it should end with.
            shrink = levels.signal_beside(to) / levels.signal_beside(to * to / from);
            fresh = (to * to * (from * from - (to * shrink).powi(2)) / (from * from)).sqrt();
            to = (to * to - fresh * fresh).max(0.0).sqrt() / shrink;
        }
        let (now, scale) = (levels.mix(i), levels.input_scale(i));
        for (x, &output) in sample.iter_mut().zip(output) {
            let slope = match levels.target {
                Target::Flow => output,
                target => now.epsilon(target, *x * scale, output),
            };
            *x = shrink * (*x + (to - from) * slope);
        }
        if self.ancestral {
            add_noise(sample, fresh, draw);
        }
    }
}
