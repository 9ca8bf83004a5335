//! The levels and the solver of a model that was trained on a table of timesteps.

use super::alphas::AlphasCumprod;
use super::levels::Levels;
use super::mix::Target;
use super::on_levels::solver_on;
use super::setup::{Setup, too_many_steps};
use super::sigmas::Ramp;
use super::solver::{Solver, as_floats};
use super::spacing::Spacing;
use super::table::Table;
use super::wanted::Wanted;
use super::{ddim, ddpm, euler, lcm, multistep, pndm, schedules};
use crate::Sampler::*;
use crate::model::config::Config;
use crate::{Convention, Result, Schedule};

/// The solver, and its schedule's name if that has one.
pub(super) fn solver(
    config: &Config,
    is_sdxl: bool,
    target: Target,
    wanted: &Wanted<'_>,
) -> Result<(Box<dyn Solver>, Option<Schedule>)> {
    let Wanted { sampler, steps, rules, .. } = *wanted;
    let ramp = ramp(config, wanted)?;
    let listed = listed(wanted, ramp);
    let is_spaced = listed.is_none() && wanted.sigmas.is_none();
    let looks_up = is_spaced && matches!(sampler, Ddpm | Ddim | Pndm | Lcm);
    let alphas = AlphasCumprod::new(config, sampler, looks_up)?;
    let table =
        Table::Discrete { sigmas: alphas.sigmas(), rounds: rules == Convention::ComfyUi, is_sdxl };
    if !is_spaced {
        let levels = from_table(&table, target, listed, wanted)?;
        return Ok((solver_on(levels, table, config, f32::INFINITY, wanted)?, listed));
    }
    if steps > alphas.len() {
        return Err(too_many_steps());
    }
    let spacing = Spacing::new(config, sampler, wanted.schedule)?;
    let schedule = Some(ramp.and_then(Ramp::schedule).unwrap_or(spacing.schedule()));
    let setup = Setup { config, sampler, alphas, spacing, ramp, target, steps };
    let clip = if sampler == Heun { setup.clip_range(false)? } else { f32::INFINITY };
    let levels = match sampler {
        Ddpm => return Ok((Box::new(ddpm::Ddpm::new(setup)?), schedule)),
        Ddim => {
            return Ok((Box::new(ddim::Ddim::new(setup, wanted.eta.unwrap_or(0.0))?), schedule));
        }
        Pndm => return Ok((Box::new(pndm::Pndm::new(setup)?), schedule)),
        Lcm => return Ok((Box::new(lcm::Lcm::new(setup)?), None)),
        Tcd => {
            let timesteps = as_floats(&lcm::timesteps(&setup)?);
            let sigmas = timesteps.iter().chain([&0.0]).map(|&t| table.sigma(t)).collect();
            Levels { timesteps, sigmas, target, starts_with_signal: true }
        }
        Euler => euler::plain(&setup)?,
        DpmPlusPlus2M | DpmPlusPlus2MSde | UniPc | Deis => multistep::levels(&setup)?,
        _ => euler::ramped(&setup)?,
    };
    Ok((solver_on(levels, table, config, clip, wanted)?, schedule.filter(|_| sampler != Tcd)))
}

/// The one that is asked for, or else the config's, if diffusers would read that for this sampler.
fn ramp(config: &Config, wanted: &Wanted<'_>) -> Result<Option<Ramp>> {
    match wanted.schedule.and_then(Ramp::of) {
        None if !matches!(wanted.sampler, Ddpm | Ddim | Pndm | EulerAncestral | Lcm | Tcd) => {
            Ramp::configured(config)
        }
        asked => Ok(asked),
    }
}

/// The schedule, unless diffusers defines it for this sampler.
fn listed(wanted: &Wanted<'_>, ramp: Option<Ramp>) -> Option<Schedule> {
    use Schedule::{Exponential, Karras, Leading, Linspace, Trailing};
    let has_ramps = matches!(
        wanted.sampler,
        Euler | Heun | Lms | Dpm2 | Dpm2Ancestral | DpmPlusPlus2M | DpmPlusPlus2MSde | UniPc | Deis
    );
    match wanted.schedule {
        schedule if wanted.rules != Convention::Diffusers || wanted.sigmas.is_some() => schedule,
        schedule if wanted.sampler == Tcd => schedule,
        None | Some(Leading | Trailing | Linspace | Karras | Exponential) => {
            ramp.and_then(Ramp::schedule).filter(|_| !has_ramps)
        }
        schedule => schedule,
    }
}

fn from_table(
    table: &Table,
    target: Target,
    schedule: Option<Schedule>,
    wanted: &Wanted<'_>,
) -> Result<Levels> {
    let given = wanted.sigmas.unwrap_or_default().iter().map(|&sigma| sigma as f32);
    let sigmas = match schedule {
        Some(schedule) => schedules::sigmas(table, schedule, wanted)?,
        None => given.chain([0.0]).collect(),
    };
    let starts_at_top = sigmas[0] >= table.range()[1] * (1.0 - 1e-5);
    let levels = table.levels(sigmas, target, wanted.rules == Convention::ComfyUi && starts_at_top);
    levels.fall().then_some(levels).ok_or_else(too_many_steps)
}
