//! Euler's method on sigma (Karras et al., 2022), plain and ancestral.

use super::levels::Levels;
use super::mix::{Mix, Target};
use super::setup::Setup;
use super::sigmas::{Ramp, final_sigma, sigma_at, timestep_of};
use super::solver::{Draw, Solver, add_noise};
use super::spacing::Spacing;
use crate::{Result, Sampler};

#[derive(Clone)]
pub(super) struct Euler {
    pub levels: Levels,
    pub ancestral: bool,
}

/// The levels of plain Euler, which alone can end above 0.
pub(super) fn plain(setup: &Setup<'_>) -> Result<Levels> {
    let config = setup.config;
    config.require("interpolation_type", "linear")?;
    config.require("timestep_type", "discrete")?;
    let mut levels = ramped(setup)?;
    levels.sigmas[levels.timesteps.len()] = final_sigma(config, setup.alphas.sigmas()[0])?;
    Ok(levels)
}

/// The setup's ramp, if any, between the ends of the even spacing. They end at 0.
pub(super) fn ramped(setup: &Setup<'_>) -> Result<Levels> {
    let table = setup.alphas.sigmas();
    let mut timesteps = setup.spacing.timesteps(table.len(), setup.steps);
    let mut sigmas = Vec::from_iter(timesteps.iter().map(|&t| sigma_at(&table, (t as f32).into())));
    if let Some(ramp) = setup.ramp {
        let (most, least) = (sigmas[0] as f32, sigmas[sigmas.len() - 1] as f32);
        sigmas = ramp.sigmas(setup.config, most, least, setup.steps)?;
        timesteps = sigmas.iter().map(|&sigma| timestep_of(&table, sigma)).collect();
        if ramp == Ramp::Karras && matches!(setup.sampler, Sampler::Dpm2 | Sampler::Dpm2Ancestral) {
            timesteps.iter_mut().for_each(|t| *t = t.round_ties_even());
        }
    }
    Ok(Levels {
        timesteps: timesteps.into_iter().map(|t| t as f32).collect(),
        sigmas: sigmas.into_iter().map(|sigma| sigma as f32).chain([0.0]).collect(),
        target: setup.target,
        starts_with_signal: matches!(setup.spacing, Spacing::Leading { .. }),
    })
}

impl Solver for Euler {
    fn timesteps(&self) -> Vec<f32> {
        self.levels.timesteps.clone()
    }

    fn initial_scale(&self) -> f32 {
        self.levels.initial_scale()
    }

    fn input_divisor(&self, i: usize) -> f32 {
        self.levels.input_divisor(self.levels.sigmas[i])
    }

    fn mix(&self, i: usize) -> Mix {
        self.levels.unscaled_mix(self.levels.sigmas[i])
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
        let (now, scale) = (levels.mix(i), levels.input_scale(from));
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
