//! DPM-Solver++ (Lu et al., 2022), multistep, of first or second order, for the ODE and the SDE.

use super::alphas::Mix;
use super::multistep::{is_second_order, schedule};
use super::setup::Setup;
use super::solver::{Draw, Solver, add_noise};
use crate::{Prediction, Result, Sampler};

#[derive(Clone)]
pub(super) struct Dpm {
    timesteps: Vec<f32>,
    /// One more than the timesteps: the last is where sampling ends.
    sigmas: Vec<f32>,
    /// Steps before this one are of second order, once there is a former prediction.
    first_order_from: usize,
    heun: bool,
    stochastic: bool,
    prediction: Prediction,
    former_clean: Option<Vec<f32>>,
}

impl Dpm {
    pub(super) fn new(setup: Setup<'_>) -> Result<Self> {
        let (config, stochastic) = (setup.config, setup.sampler == Sampler::DpmPlusPlus2MSde);
        config.require_off(&["use_lu_lambdas"])?;
        // Configs written for DEIS and UniPC name their own variants, which diffusers maps to ours.
        if !stochastic {
            config.one_of("algorithm_type", &[("dpmsolver++", ()), ("deis", ()), (SDE, ())])?;
        }
        let solvers = [
            ("midpoint", false),
            ("heun", true),
            ("logrho", false),
            ("bh1", false),
            ("bh2", false),
        ];
        let (timesteps, sigmas) = schedule(&setup)?;
        let steps = timesteps.len();
        let gentle_end = sigmas[steps] == 0.0
            || config.get("euler_at_final", false)?
            || (config.get("lower_order_final", true)? && steps < 15);
        Ok(Self {
            timesteps,
            sigmas,
            first_order_from: if is_second_order(&setup)? {
                steps - usize::from(gentle_end)
            } else {
                0
            },
            heun: config.one_of("solver_type", &solvers)?,
            stochastic,
            prediction: setup.prediction,
            former_clean: None,
        })
    }
}

/// The `algorithm_type` of a config that is for the SDE.
pub(super) const SDE: &str = "sde-dpmsolver++";

impl Solver for Dpm {
    fn timesteps(&self) -> Vec<f32> {
        self.timesteps.clone()
    }

    fn mix(&self, i: usize) -> Mix {
        Mix::from_sigma(self.sigmas[i])
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>) {
        let (from, to) = (self.sigmas[i], self.sigmas[i + 1]);
        let (now, next) = (self.mix(i), self.mix(i + 1));
        let clean = now.all_clean(self.prediction, sample, output);
        // The SDE drops the old noise twice as fast, and makes up for it with fresh noise.
        let (rate, kept) = if self.stochastic { (2.0, to / from) } else { (1.0, 1.0) };
        let removed = 1.0 - kept * to / from;
        for (x, clean) in sample.iter_mut().zip(&clean) {
            *x = kept * next.noise / now.noise * *x + next.signal * removed * clean;
        }
        if let Some(former) = self.former_clean.as_ref().filter(|_| i < self.first_order_from) {
            let (stride, former_stride) = ((from / to).ln(), (self.sigmas[i - 1] / from).ln());
            let slope_weight =
                if self.heun { stride - removed / rate } else { 0.5 * removed * stride };
            let weight = next.signal * slope_weight / former_stride;
            for (x, (clean, former)) in sample.iter_mut().zip(clean.iter().zip(former)) {
                *x += weight * (clean - former);
            }
        }
        if self.stochastic {
            add_noise(sample, next.noise * removed.max(0.0).sqrt(), draw);
        }
        self.former_clean = Some(clean);
    }
}
