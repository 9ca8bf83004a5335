//! What a formula knows of the step that it takes, and the parts that formulas share.

use super::sum::{Sum, Term, clean, sample};
use crate::sampler::levels::Levels;
use crate::sampler::solver::Fresh;
use crate::sampler::table::Table;

pub(super) enum Move {
    Direct(Sum),
    /// By way of a second model call, at this `level`. `onward` counts its calls from that one.
    Via {
        level: f64,
        there: Sum,
        onward: Sum,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub levels: &'a Levels,
    pub table: &'a Table,
    pub index: usize,
    /// How many steps ran before it. A strength makes that fewer than `index`.
    pub done: usize,
    pub from: f64,
    pub to: f64,
    pub eta: f64,
    /// The levels that the Brownian path spans, if the noise comes from one.
    pub path: Option<[f32; 2]>,
}

impl Step<'_> {
    /// Where a step began, so many steps ago.
    pub(super) fn level(&self, steps_ago: usize) -> f64 {
        self.levels.sigmas[self.index - steps_ago].into()
    }

    pub(super) fn signal(&self, level: f64) -> f64 {
        if self.levels.is_flow() { 1.0 - level } else { 1.0 }
    }

    /// Of the noise to the signal.
    pub(super) fn ratio(&self, level: f64) -> f64 {
        level / self.signal(level)
    }

    /// The level that lies halfway from the start to `end`, on the logarithm of that ratio.
    pub(super) fn halfway(&self, end: f64) -> f64 {
        let ratio = (self.ratio(self.from) * self.ratio(end)).sqrt();
        if self.levels.is_flow() { ratio / (1.0 + ratio) } else { ratio }
    }

    /// Euler's method from `start` to a `level`, toward a clean `target`.
    pub(super) fn toward(&self, level: f64, start: Sum, target: Sum) -> Sum {
        let kept = level / self.from;
        kept * start + (1.0 - kept) * target
    }

    /// How the sample moved with the level, so many steps ago, where each step is one call.
    pub(super) fn slope(&self, steps_ago: usize) -> Sum {
        (sample(steps_ago) - clean(steps_ago)) / self.level(steps_ago)
    }

    /// Fresh noise for the way from the start to a `level`. None is drawn for a deviation of 0.
    pub(super) fn noise(&self, deviation: f64, level: f64) -> Sum {
        let between = [self.from as f32, level as f32];
        let fresh =
            self.path.map_or(Fresh::Independent, |within| Fresh::Brownian { within, between });
        if deviation > 0.0 { deviation * Sum::from(Term::Noise(fresh)) } else { Sum::default() }
    }

    /// The share of the noise at one `ratio` that is fresh, after an ancestral step from another.
    pub(super) fn fresh_share(&self, [from, to]: [f64; 2]) -> f64 {
        self.eta * (1.0 - (to / from).powi(2)).max(0.0).sqrt()
    }

    /// The level below `to` that an ancestral step from `from` goes down to.
    pub(super) fn overshoot(&self, [from, to]: [f64; 2]) -> f64 {
        match self.levels.is_flow() {
            true => to * (1.0 + (to / from - 1.0) * self.eta),
            false => to * (1.0 - self.fresh_share([from, to]).powi(2)).sqrt(),
        }
    }

    /// Brings a sample `at` a level below the step's end back up to that.
    pub(super) fn renoised(&self, sample: Sum, at: f64) -> Sum {
        let shrink = self.signal(self.to) / self.signal(at);
        let variance = self.to.powi(2) - (at * shrink).powi(2);
        shrink * sample + self.noise(variance.max(0.0).sqrt(), self.to)
    }
}
