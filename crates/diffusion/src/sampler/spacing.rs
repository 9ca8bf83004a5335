//! Evenly spaced timesteps. The arithmetic is NumPy's, since a last bit decides how halves round.

use crate::model::config::Config;
use crate::{Result, Sampler, Schedule};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spacing {
    Leading { offset: usize },
    Trailing,
    Linspace,
}

impl Spacing {
    pub(super) fn new(config: &Config, sampler: Sampler, asked: Option<Schedule>) -> Result<Self> {
        let leading = Self::Leading { offset: config.get::<u16>("steps_offset", 0)?.into() };
        let mut known =
            [("linspace", Self::Linspace), ("leading", leading), ("trailing", Self::Trailing)];
        if matches!(sampler, Sampler::Ddpm | Sampler::Ddim | Sampler::Pndm) {
            known.swap(0, 1);
        }
        match asked {
            Some(Schedule::Leading) => Ok(leading),
            Some(Schedule::Trailing) => Ok(Self::Trailing),
            Some(Schedule::Linspace) => Ok(Self::Linspace),
            _ => config.one_of("timestep_spacing", &known),
        }
    }

    pub(super) fn schedule(self) -> Schedule {
        match self {
            Self::Leading { .. } => Schedule::Leading,
            Self::Trailing => Schedule::Trailing,
            Self::Linspace => Schedule::Linspace,
        }
    }

    /// `steps` falling timesteps out of `len`. Only `Linspace` gives fractions.
    pub(super) fn timesteps(self, len: usize, steps: usize) -> Vec<f64> {
        match self {
            Self::Leading { offset } => {
                (0..steps).rev().map(|i| (i * (len / steps) + offset) as f64).collect()
            }
            Self::Trailing => trailing(len, len as f64 / steps as f64),
            Self::Linspace => linspace((len - 1) as f64, steps).rev().collect(),
        }
    }
}

/// `round(arange(end, 0, -stride)) - 1`, which rounding can make one longer than intended.
pub(super) fn trailing(end: usize, stride: f64) -> Vec<f64> {
    let end = end as f64;
    let delta = (end - stride) - end;
    let len = (end / stride).ceil() as usize;
    (0..len).map(|i| (end + i as f64 * delta).round_ties_even() - 1.0).collect()
}

/// `len` values from 0 to `end`; a single one is 0.
pub(super) fn linspace(end: f64, len: usize) -> impl DoubleEndedIterator<Item = f64> {
    let step = end / (len - 1).max(1) as f64;
    (0..len).map(move |i| if i > 0 && i == len - 1 { end } else { i as f64 * step })
}
