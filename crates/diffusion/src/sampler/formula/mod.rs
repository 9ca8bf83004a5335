//! Samplers as k-diffusion and ComfyUI define them. Each is a formula that gives the next sample as
//! a weighted sum, and one solver evaluates them all.

mod multi;
mod single;
mod step;
mod sum;

use std::convert::identity;

use self::multi::Correction;
use self::step::{Move, Step};
use self::sum::{Sum, Term, clean};
use super::brownian;
use super::levels::Levels;
use super::mix::Mix;
use super::setup::too_many_steps;
use super::solver::{Draw, Solver};
use super::table::Table;
use super::wanted::Wanted;
use crate::Sampler::{self, *};
use crate::model::config::Config;
use crate::{Convention, Result};

/// The most model calls that a formula reads, which is LMS's order.
const MOST_CALLS: usize = 4;
/// With fewer steps than this, diffusers' DEIS lowers its order toward the end.
const FEW_STEPS: usize = 15;
/// A formula on the ratio of noise to signal cannot start from a flow's pure noise. ComfyUI starts
/// it so far along the flow.
const HEAD_START: f32 = 1e-4;

#[derive(Clone)]
pub(super) struct Formula {
    sampler: Sampler,
    rules: Convention,
    eta: f64,
    /// DEIS's, and whether it falls toward the end.
    order: (usize, bool),
    levels: Levels,
    table: Table,
    path: Option<[f32; 2]>,
    /// The level and the timestep of each model call.
    calls: Vec<(f32, f32)>,
    /// The step that ran first.
    first: Option<usize>,
    /// The sample and the clean sample of the latest calls, newest first.
    past: Vec<[Vec<f32>; 2]>,
    negative: Option<Vec<f32>>,
}

impl Formula {
    pub(super) fn new(
        mut levels: Levels,
        table: Table,
        config: &Config,
        wanted: &Wanted<'_>,
    ) -> Result<Self> {
        let (Wanted { sampler, rules, .. }, steps) = (*wanted, levels.timesteps.len());
        let least = levels.sigmas.iter().copied().rfind(|&sigma| sigma > 0.0).unwrap_or(0.0);
        let path = wanted.is_brownian().then_some([levels.sigmas[0], least]);
        let is_on_ratio = wanted.is_brownian() || matches!(sampler, DpmPlusPlus2MSde | ErSde);
        if is_on_ratio && levels.ratio(0).is_infinite() {
            let start = table.sigma((1.0 - HEAD_START) * table.len() as f32 - 1.0);
            levels.sigmas[0] = start.min(1f32.next_down());
            levels.timesteps[0] = table.timestep(levels.sigmas[0]);
        }
        if !levels.fall() {
            return Err(too_many_steps());
        }
        let order = match (sampler, rules) {
            (Deis, Convention::Diffusers) => (
                config.count("solver_order", 2, 3)?,
                config.get("lower_order_final", true)? && steps < FEW_STEPS,
            ),
            _ => (3, false),
        };
        let mut formula = Self {
            sampler,
            rules,
            eta: wanted.eta.or(sampler.default_eta()).unwrap_or(0.0).into(),
            order,
            levels,
            table,
            path,
            calls: Vec::new(),
            first: None,
            past: Vec::new(),
            negative: None,
        };
        for index in 0..steps {
            formula.calls.push((formula.levels.sigmas[index], formula.levels.timesteps[index]));
            if let Move::Via { level, .. } = formula.movement(index, 0) {
                formula.calls.push((level as f32, formula.table.timestep(level as f32)));
            }
        }
        Ok(formula)
    }

    /// Step `index`, after `done` others.
    fn movement(&self, index: usize, done: usize) -> Move {
        let Self { ref levels, ref table, eta, path, rules, .. } = *self;
        let [from, to] = [index, index + 1].map(|i| f64::from(levels.sigmas[i]));
        let step = Step { levels, table, index, done, from, to, eta, path };
        let is_comfy = rules == Convention::ComfyUi;
        match self.sampler {
            // Only LMS extrapolates to where there is no noise, and not in ComfyUI.
            Lms if to > 0.0 || !is_comfy => multi::extrapolated(step, MOST_CALLS, identity),
            _ if to == 0.0 => Move::Direct(clean(0)),
            Heun => single::heun(step),
            Dpm2 | Dpm2Ancestral => single::dpm_2(step),
            DpmPlusPlus2SAncestral => single::dpm_plus_plus_2s(step),
            DpmPlusPlusSde => single::dpm_plus_plus_sde(step),
            EulerCfgPlusPlus => single::euler_cfg_plus_plus(step),
            Tcd => single::tcd(step),
            DpmPlusPlus2M => multi::dpm_plus_plus_2m(step),
            DpmPlusPlus2MSde => multi::dpm_plus_plus_sde(step, Correction::Midpoint),
            DpmPlusPlus2MSdeHeun => multi::dpm_plus_plus_sde(step, Correction::Heun),
            DpmPlusPlus3MSde => multi::dpm_plus_plus_sde(step, Correction::ThirdOrder),
            ResMultistep => multi::res(step),
            ErSde => multi::er_sde(step),
            Pndm => multi::pndm(step),
            Deis => {
                let (order, falls) = self.order;
                let order = if falls { order.min(levels.timesteps.len() - index) } else { order };
                multi::extrapolated(
                    step,
                    order,
                    if is_comfy { multi::diffusion_time } else { f64::ln },
                )
            }
            _ => single::euler(step),
        }
    }

    fn clean(&self, i: usize, sample: &[f32], output: &[f32]) -> Vec<f32> {
        let (levels, level) = (&self.levels, self.calls[i].0);
        let (mix, scale) = (levels.mix_at(level), levels.input_scale(level));
        sample
            .iter()
            .zip(output)
            .map(|(x, &output)| mix.clean(levels.target, x * scale, output))
            .collect()
    }

    /// In f64, since large weights of both signs meet.
    fn evaluate(&self, sum: Sum, draw: Draw<'_>) -> Vec<f64> {
        let mut total = vec![0.0; self.past[0][0].len()];
        for (term, weight) in sum.0 {
            let values = match term {
                Term::Sample(ago) => &self.past[ago][0],
                Term::Clean(ago) => &self.past[ago][1],
                Term::Negative => self.negative.as_ref().unwrap_or(&self.past[0][1]),
                Term::Noise(fresh) => &draw(fresh),
            };
            total.iter_mut().zip(values).for_each(|(total, &x)| *total += weight * f64::from(x));
        }
        total
    }
}

impl Solver for Formula {
    fn timesteps(&self) -> Vec<f32> {
        self.calls.iter().map(|&(_, timestep)| timestep).collect()
    }

    fn calls_per_step(&self) -> usize {
        self.calls.len().div_ceil(self.levels.timesteps.len())
    }

    fn further_copies(&self) -> u64 {
        2 * MOST_CALLS as u64 + self.path.map_or(0, |_| brownian::COPIES)
    }

    fn initial_scale(&self) -> f32 {
        self.levels.initial_scale()
    }

    fn input_divisor(&self, i: usize) -> f32 {
        self.levels.input_divisor(self.calls[i].0)
    }

    fn mix(&self, i: usize) -> Mix {
        self.levels.unscaled_mix(self.calls[i].0)
    }

    fn see_negative(&mut self, i: usize, sample: &[f32], output: &[f32]) {
        self.negative = (self.sampler == EulerCfgPlusPlus).then(|| self.clean(i, sample, output));
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>) {
        let index = i / self.calls_per_step();
        if self.first.is_none() && self.rules == Convention::ComfyUi {
            // Its path spans only the steps that run.
            self.path.iter_mut().filter(|_| index > 0).for_each(|path| path[0] = self.calls[i].0);
        }
        let done = index - *self.first.get_or_insert(index);
        self.past.insert(0, [sample.to_vec(), self.clean(i, sample, output)]);
        self.past.truncate(MOST_CALLS);
        let mut sum = match self.movement(index, done) {
            Move::Via { there, .. } if i.is_multiple_of(2) => there,
            Move::Via { onward: sum, .. } | Move::Direct(sum) => sum,
        };
        // diffusers hands on what the model would read, which differs where noise is left.
        if i + 1 == self.calls.len() && self.rules == Convention::Diffusers {
            sum = f64::from(self.levels.input_scale(self.levels.sigmas[index + 1])) * sum;
        }
        sample.iter_mut().zip(self.evaluate(sum, draw)).for_each(|(x, new)| *x = new as f32);
    }
}
