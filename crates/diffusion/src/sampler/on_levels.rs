//! Any sampler's solver on any levels.

use super::dpm::Dpm;
use super::euler::Euler;
use super::formula::Formula;
use super::heun::Heun;
use super::lcm::Lcm;
use super::levels::Levels;
use super::solver::Solver;
use super::table::Table;
use super::unipc::UniPc;
use super::wanted::Wanted;
use crate::model::config::Config;
use crate::{Convention, Result, Sampler};

/// `clip` bounds the clean values that Heun's method predicts.
pub(super) fn solver_on(
    levels: Levels,
    table: Table,
    config: &Config,
    clip: f32,
    wanted: &Wanted<'_>,
) -> Result<Box<dyn Solver>> {
    let is_diffusers = wanted.rules == Convention::Diffusers && wanted.eta.is_none();
    Ok(match (wanted.sampler, is_diffusers) {
        (Sampler::UniPc, _) => Box::new(UniPc::new(config, levels)?),
        (Sampler::Lcm, _) => Box::new(Lcm::on(levels)),
        // Between any two levels DDIM's step is Euler's, and DDPM's is the ancestral one.
        (Sampler::Euler, _) | (Sampler::Ddim, true) => Box::new(Euler { levels, ancestral: false }),
        (Sampler::Ddpm, _) | (Sampler::EulerAncestral, true) => {
            Box::new(Euler { levels, ancestral: true })
        }
        (Sampler::Heun, true) => Box::new(Heun::new(Euler { levels, ancestral: false }, clip)),
        (Sampler::DpmPlusPlus2M | Sampler::DpmPlusPlus2MSde, true) => {
            Box::new(Dpm::new(config, levels, wanted.sampler)?)
        }
        _ => Box::new(Formula::new(levels, table, config, wanted)?),
    })
}
