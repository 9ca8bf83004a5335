//! The schedule of DPM-Solver++, UniPC and DEIS, whose timesteps are whole.

use super::levels::Levels;
use super::setup::{Setup, too_many_steps};
use super::sigmas::{Ramp, final_sigma, sigma_at, timestep_of};
use super::spacing::{Spacing, trailing};
use crate::model::config::Config;
use crate::{Result, Sampler};

pub(super) fn levels(setup: &Setup<'_>) -> Result<Levels> {
    setup.config.require_off(&["thresholding", "use_flow_sigmas"])?;
    let table = setup.alphas.sigmas();
    let (timesteps, sigmas) = match setup.ramp {
        Some(ramp) => ramped(setup, ramp, &table)?,
        None => evenly_spaced(setup, &table)?,
    };
    let narrow = |values: Vec<f64>| values.into_iter().map(|v| v as f32).collect::<Vec<_>>();
    let mut sigmas = narrow(sigmas);
    let Some(&least) = sigmas.last().filter(|_| sigmas.is_sorted_by(|a, b| a > b)) else {
        return Err(too_many_steps());
    };
    let keeps_own_end = matches!(setup.sampler, Sampler::UniPc | Sampler::Deis);
    let end = if keeps_own_end && setup.ramp.is_some() { least } else { table[0] };
    sigmas.push(if setup.sampler == Sampler::Deis { end } else { final_sigma(setup.config, end)? });
    Ok(Levels {
        timesteps: narrow(timesteps),
        sigmas,
        target: setup.target,
        starts_with_signal: true,
    })
}

/// Whether steps use the former prediction too.
pub(super) fn is_second_order(config: &Config) -> Result<bool> {
    match config.size("solver_order", 2)? {
        order @ (1 | 2) => Ok(order == 2),
        _ => Err(config.unsupported("solver_order", "choose another sampler")),
    }
}

fn ramped(setup: &Setup<'_>, ramp: Ramp, table: &[f32]) -> Result<(Vec<f64>, Vec<f64>)> {
    let sigmas = ramp.sigmas(setup.config, table[table.len() - 1], table[0], setup.steps)?;
    let cosine =
        setup.config.raw("beta_schedule").is_some_and(|curve| curve == "squaredcos_cap_v2");
    let rounds = ramp == Ramp::Karras
        && (matches!(setup.sampler, Sampler::UniPc | Sampler::Deis) || !cosine);
    let whole = if rounds { f64::round_ties_even } else { f64::trunc };
    Ok((sigmas.iter().map(|&sigma| whole(timestep_of(table, sigma))).collect(), sigmas))
}

fn evenly_spaced(setup: &Setup<'_>, table: &[f32]) -> Result<(Vec<f64>, Vec<f64>)> {
    let Setup { config, steps, spacing, .. } = *setup;
    let least_lambda = match setup.sampler {
        Sampler::UniPc | Sampler::Deis => f32::NEG_INFINITY,
        _ => config.optional("lambda_min_clipped")?.unwrap_or(f32::NEG_INFINITY),
    };
    let usable = table.partition_point(|sigma| -sigma.ln() >= least_lambda).max(1);
    let timesteps = if spacing == Spacing::Trailing {
        trailing(usable, table.len() as f64 / steps as f64)
    } else {
        // Spaced for one step more, whose timestep is the end.
        let spaced = spacing.timesteps(usable, steps + 1);
        spaced[..steps].iter().map(|t| t.round_ties_even()).collect()
    };
    let sigmas = timesteps.iter().map(|&t| sigma_at(table, t)).collect();
    Ok((timesteps, sigmas))
}
