//! Noise levels between the training timesteps, for the samplers that work on sigma.

use std::convert::identity;

use super::beta;
use super::spacing::linspace;
use crate::model::config::Config;
use crate::{Result, Schedule};

/// The sigma at a fractional timestep, given the rising `table` of the whole ones.
pub(super) fn sigma_at(table: &[f32], timestep: f64) -> f64 {
    let timestep = timestep.clamp(0.0, (table.len() - 1) as f64);
    let below = (timestep as usize).min(table.len() - 2);
    let (low, high) = (f64::from(table[below]), f64::from(table[below + 1]));
    low + (high - low) * (timestep - below as f64)
}

/// The fractional timestep of a sigma, interpolated on its logarithm.
pub(super) fn timestep_of(table: &[f32], sigma: f64) -> f64 {
    let (log, log_of) = (sigma.ln(), |sigma: f32| f64::from(sigma.ln()));
    let below = table.partition_point(|&s| log_of(s) <= log).clamp(1, table.len() - 1) - 1;
    let (low, high) = (log_of(table[below]), log_of(table[below + 1]));
    below as f64 + ((log - low) / (high - low)).clamp(0.0, 1.0)
}

/// A way to space sigmas, from which the timesteps then follow.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ramp {
    Karras,
    Exponential,
    /// Even in sigma itself. Only a config can ask for it.
    Beta,
}

impl Ramp {
    /// Each with the config's key that turns it on.
    pub(super) const SWITCHES: [(Self, &str); 3] = [
        (Self::Karras, "use_karras_sigmas"),
        (Self::Exponential, "use_exponential_sigmas"),
        (Self::Beta, "use_beta_sigmas"),
    ];

    pub(super) fn of(schedule: Schedule) -> Option<Self> {
        Self::SWITCHES
            .map(|(ramp, _)| ramp)
            .into_iter()
            .find(|ramp| ramp.schedule() == Some(schedule))
    }

    pub(super) fn configured(config: &Config) -> Result<Option<Self>> {
        for (ramp, key) in Self::SWITCHES {
            if config.get(key, false)? {
                return Ok(Some(ramp));
            }
        }
        Ok(None)
    }

    pub(super) fn schedule(self) -> Option<Schedule> {
        match self {
            Self::Karras => Some(Schedule::Karras),
            Self::Exponential => Some(Schedule::Exponential),
            Self::Beta => None,
        }
    }

    /// `steps` sigmas that fall from `most` to `least`, unless the config has bounds of its own.
    pub(super) fn sigmas(
        self,
        config: &Config,
        most: f32,
        least: f32,
        steps: usize,
    ) -> Result<Vec<f64>> {
        const RHO: f64 = 7.0;
        let [to_even, back]: [fn(f64) -> f64; 2] = match self {
            Self::Karras => [|sigma| sigma.powf(1.0 / RHO), |root| root.powf(RHO)],
            Self::Exponential => [f64::ln, f64::exp],
            Self::Beta => [identity; 2],
        };
        let bound =
            |key, own| if config.is_null(key) { Ok(own) } else { config.positive(key, own) };
        let (most, least) = (bound("sigma_max", most)?, bound("sigma_min", least)?);
        if most < least && steps > 1 {
            return Err(config.invalid("sigma_max", &format!("more than the least sigma, {least}")));
        }
        let (first, last) = (to_even(most.into()), to_even(least.into()));
        let place = if self == Self::Beta { beta::quantile } else { identity };
        Ok(linspace(1.0, steps)
            .map(place)
            .map(|share| back(first + share * (last - first)))
            .collect())
    }
}

/// The sigma that the last step arrives at: 0 or `least`.
pub(super) fn final_sigma(config: &Config, least: f32) -> Result<f32> {
    config.one_of("final_sigmas_type", &[("zero", 0.0), ("sigma_min", least)])
}
