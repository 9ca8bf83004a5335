//! DPM-Solver++ (Lu et al., 2022), multistep, of first or second order, for the ODE and the SDE.

use super::levels::Levels;
use super::mix::Mix;
use super::multistep::is_second_order;
use super::solver::{Draw, Solver, add_noise};
use crate::model::config::Config;
use crate::{Result, Sampler};

#[derive(Clone)]
pub(super) struct Dpm {
    levels: Levels,
    /// Steps before this one are of second order, once there is a former prediction.
    first_order_from: usize,
    heun: bool,
    stochastic: bool,
    former_clean: Option<Vec<f32>>,
}

impl Dpm {
    pub(super) fn new(config: &Config, levels: Levels, sampler: Sampler) -> Result<Self> {
        let stochastic = sampler == Sampler::DpmPlusPlus2MSde;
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
        let (steps, sigmas) = (levels.timesteps.len(), &levels.sigmas);
        let gentle_end = sigmas[steps] == 0.0
            || config.get("euler_at_final", false)?
            || (config.get("lower_order_final", true)? && steps < 15);
        Ok(Self {
            levels,
            first_order_from: if is_second_order(config)? {
                steps - usize::from(gentle_end)
            } else {
                0
            },
            heun: config.one_of("solver_type", &solvers)?,
            stochastic,
            former_clean: None,
        })
    }
}

/// The `algorithm_type` of a config that is for the SDE.
pub(super) const SDE: &str = "sde-dpmsolver++";

impl Solver for Dpm {
    fn timesteps(&self) -> Vec<f32> {
        self.levels.timesteps.clone()
    }

    fn mix(&self, i: usize) -> Mix {
        self.levels.mix(i)
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>) {
        let (from, to) = (self.levels.ratio(i), self.levels.ratio(i + 1));
        let (now, next) = (self.mix(i), self.mix(i + 1));
        let clean = now.all_clean(self.levels.target, sample, output);
        // The SDE drops the old noise twice as fast, and makes up for it with fresh noise.
        let (rate, kept) = if self.stochastic { (2.0, to / from) } else { (1.0, 1.0) };
        let removed = 1.0 - kept * to / from;
        for (x, clean) in sample.iter_mut().zip(&clean) {
            *x = kept * next.noise / now.noise * *x + next.signal * removed * clean;
        }
        if let Some(former) = self.former_clean.as_ref().filter(|_| i < self.first_order_from) {
            // A flow's first stride is endless, which leaves its prediction no weight here.
            let (stride, former_stride) =
                ((from / to).ln(), (self.levels.ratio(i - 1) / from).ln());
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
