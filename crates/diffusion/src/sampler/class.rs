//! The sampler that a scheduler's config stands for.

use super::dpm::SDE;
use crate::model::config::Config;
use crate::{Result, Sampler};

const KEY: &str = "_class_name";

const CLASSES: [(&str, Sampler); 17] = [
    // DDPM needs hundreds of steps, so its models start with DDIM.
    ("DDPMScheduler", Sampler::Ddim),
    ("DDIMScheduler", Sampler::Ddim),
    ("PNDMScheduler", Sampler::Pndm),
    ("EulerDiscreteScheduler", Sampler::Euler),
    ("EulerAncestralDiscreteScheduler", Sampler::EulerAncestral),
    ("HeunDiscreteScheduler", Sampler::Heun),
    ("KDPM2DiscreteScheduler", Sampler::Dpm2),
    ("KDPM2AncestralDiscreteScheduler", Sampler::Dpm2Ancestral),
    ("LMSDiscreteScheduler", Sampler::Lms),
    ("LCMScheduler", Sampler::Lcm),
    ("TCDScheduler", Sampler::Tcd),
    // Flow models have these too.
    ("DPMSolverMultistepScheduler", Sampler::DpmPlusPlus2M),
    ("UniPCMultistepScheduler", Sampler::UniPc),
    ("DEISMultistepScheduler", Sampler::Deis),
    // Only they have these.
    ("FlowMatchEulerDiscreteScheduler", Sampler::Euler),
    ("FlowMatchHeunDiscreteScheduler", Sampler::Heun),
    ("FlowMatchLCMScheduler", Sampler::Lcm),
];

fn name(config: &Config) -> Result<String> {
    config.get(KEY, String::new())
}

fn known(name: &str) -> Option<Sampler> {
    CLASSES.into_iter().find(|(class, _)| *class == name).map(|(_, sampler)| sampler)
}

/// Whether a flow model's config is for one of the schedulers that UNets have too.
pub(super) fn is_multistep(config: &Config) -> Result<bool> {
    let class = known(&name(config)?);
    Ok(matches!(class, Some(Sampler::DpmPlusPlus2M | Sampler::UniPc | Sampler::Deis))
        || class.is_none() && config.get("use_flow_sigmas", false)?)
}

/// The config's sampler. Where that is only the nearest that we have, a note says so.
pub(super) fn own_sampler(config: &Config, is_flow: bool) -> Result<(Sampler, Option<String>)> {
    let class = name(config)?;
    let mut lacking = known(&class).is_none().then(|| class.clone());
    let sampler = match known(&class).unwrap_or_else(|| Sampler::nearest(&class)) {
        Sampler::Euler if is_flow && config.get("stochastic_sampling", false)? => Sampler::Lcm,
        Sampler::DpmPlusPlus2M if config.get("algorithm_type", String::new())? == SDE => {
            Sampler::DpmPlusPlus2MSde
        }
        Sampler::Pndm if lacking.is_none() && !config.get("skip_prk_steps", false)? => {
            lacking = Some(format!("{class} with Runge-Kutta steps"));
            Sampler::Pndm
        }
        sampler => sampler,
    };
    let note = lacking.filter(|class| !class.is_empty()).map(|class| {
        format!("the model's scheduler, {class:?}, is not implemented, so this runs the nearest, {sampler}")
    });
    Ok((sampler, note))
}

/// The config, with what a class that we lack means otherwise set to what ours can run.
pub(super) fn adapted(config: &Config) -> Result<Config> {
    let (class, mut config) = (name(config)?, config.clone());
    if class.is_empty() || known(&class).is_some() {
        return Ok(config);
    }
    config.set("solver_order", config.size("solver_order", 2)?.min(2));
    if config.raw("algorithm_type").is_some_and(|algorithm| algorithm != SDE) {
        config.set("algorithm_type", "dpmsolver++");
    }
    // EDM's classes have no betas, and the UNets that name them were trained on Stable Diffusion's.
    if class.starts_with("EDM") && config.raw("beta_end").is_none() {
        config.set("beta_schedule", "scaled_linear");
        config.set("beta_start", 0.00085);
        config.set("beta_end", 0.012);
        config.set("sigma_min", serde_json::Value::Null);
        config.set("sigma_max", serde_json::Value::Null);
    }
    Ok(config)
}
