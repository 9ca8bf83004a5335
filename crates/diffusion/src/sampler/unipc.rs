//! UniPC (Zhao et al., 2023), of first or second order. Each model call first corrects the step
//! that led to it, and then predicts the next.

use super::levels::Levels;
use super::mix::Mix;
use super::multistep::is_second_order;
use super::solver::{Draw, Solver};
use crate::Result;
use crate::model::config::Config;

#[derive(Clone)]
pub(super) struct UniPc {
    levels: Levels,
    /// Steps before this one are of second order, once there is a former prediction.
    first_order_from: usize,
    /// The paper's B₁(h) = h, and not its B₂(h) = eʰ − 1.
    linear_gain: bool,
    uncorrected: Vec<usize>,
    last: Option<Start>,
}

/// What a step began with.
#[derive(Clone)]
struct Start {
    sample: Vec<f32>,
    clean: Vec<f32>,
    /// The prediction before `clean`, in a step of second order.
    former_clean: Option<Vec<f32>>,
}

impl UniPc {
    pub(super) fn new(config: &Config, levels: Levels) -> Result<Self> {
        config.require("predict_x0", true)?;
        config.require_off(&["solver_p"])?;
        // Configs written for DPM-Solver and DEIS name their own variants, which diffusers maps to ours.
        let gains = [
            ("bh2", false),
            ("bh1", true),
            ("midpoint", false),
            ("heun", false),
            ("logrho", false),
        ];
        let (steps, sigmas) = (levels.timesteps.len(), &levels.sigmas);
        // A last step that is endless or empty on the log scale has no second order.
        let gentle_end = config.get("lower_order_final", true)?
            || [0.0, sigmas[steps - 1]].contains(&sigmas[steps]);
        Ok(Self {
            levels,
            first_order_from: if is_second_order(config)? {
                steps - usize::from(gentle_end)
            } else {
                0
            },
            linear_gain: config.one_of("solver_type", &gains)?,
            uncorrected: config.get("disable_corrector", Vec::new())?,
            last: None,
        })
    }

    /// Takes step `i` into `sample`: the corrector's, given the prediction at its end.
    fn advance(&self, i: usize, start: &Start, end_clean: Option<&[f32]>, sample: &mut [f32]) {
        let (now, next) = (self.mix(i), self.mix(i + 1));
        let ratio = |i: usize| f64::from(self.levels.ratio(i));
        let log_ratio = |i: usize| (ratio(i + 1) / ratio(i)).ln();
        let h = log_ratio(i);
        let gain = if self.linear_gain { h } else { h.exp_m1() };
        let removed = -h.exp_m1() as f32;
        for ((x, from), clean) in sample.iter_mut().zip(&start.sample).zip(&start.clean) {
            *x = next.noise / now.noise * from + next.signal * removed * clean;
        }
        let mut lean_to = |other: &[f32], weight: f64| {
            for ((x, other), clean) in sample.iter_mut().zip(other).zip(&start.clean) {
                *x -= next.signal * weight as f32 * (other - clean);
            }
        };
        let former = start.former_clean.as_deref().map(|clean| (clean, -log_ratio(i - 1) / h));
        match (former, end_clean) {
            (None, None) => {}
            (None, Some(end)) => lean_to(end, gain / 2.0),
            (Some((former, place)), None) => lean_to(former, gain / 2.0 / place),
            (Some((former, place)), Some(end)) => {
                // The weights that integrate a parabola through the three predictions exactly.
                let first = h.exp_m1() / h - 1.0;
                let second = 2.0 * first / h - 1.0;
                let of_former = (first - second) / (1.0 - place);
                lean_to(former, of_former / place);
                lean_to(end, first - of_former);
            }
        }
    }
}

impl Solver for UniPc {
    fn timesteps(&self) -> Vec<f32> {
        self.levels.timesteps.clone()
    }

    fn mix(&self, i: usize) -> Mix {
        self.levels.mix(i)
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], _: Draw<'_>) {
        let clean = self.mix(i).all_clean(self.levels.target, sample, output);
        let last = self.last.take();
        if let Some(last) = last.as_ref().filter(|_| !self.uncorrected.contains(&(i - 1))) {
            self.advance(i - 1, last, Some(&clean), sample);
        }
        let former_clean = last.map(|last| last.clean).filter(|_| i < self.first_order_from);
        let start = Start { sample: sample.to_vec(), clean, former_clean };
        self.advance(i, &start, None, sample);
        self.last = Some(start);
    }
}
