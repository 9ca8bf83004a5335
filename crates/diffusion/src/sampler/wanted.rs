//! What a user asks of sampling, before and after the model has filled the gaps.

use crate::Sampler::*;
use crate::{Convention, Prediction, Sampler, Schedule};

/// A user's choices. What is `None` comes from the scheduler's config.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Choices<'a> {
    pub sampler: Option<Sampler>,
    pub schedule: Option<Schedule>,
    /// The level before each step, in place of a schedule.
    pub sigmas: Option<&'a [f64]>,
    pub prediction: Option<Prediction>,
    pub steps: Option<usize>,
    /// The share of the steps that run, counted from the last.
    pub strength: Option<f64>,
    /// In place of a flow model's own.
    pub shift: Option<f32>,
    pub eta: Option<f32>,
    pub ensd: Option<u64>,
    pub convention: Option<Convention>,
    /// How many the picture has. A flow model's shift may depend on it.
    pub tokens: usize,
}

/// What the levels and the solver are made from.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub sampler: Sampler,
    pub schedule: Option<Schedule>,
    pub sigmas: Option<&'a [f64]>,
    pub steps: usize,
    pub shift: Option<f32>,
    /// Only where it differs from the sampler's own.
    pub eta: Option<f32>,
    /// Whose levels and steps these are.
    pub rules: Convention,
    pub tokens: usize,
}

impl<'a> Wanted<'a> {
    pub(super) fn new(choices: Choices<'a>, sampler: Sampler, steps: usize, is_flow: bool) -> Self {
        let rules = match (choices.convention, sampler) {
            // The web UI steps these by whole timesteps, much as diffusers does, or lacks them.
            (Some(Convention::WebUi), Ddpm | Ddim | Pndm | UniPc | Lcm | Tcd | Deis) => {
                Convention::Diffusers
            }
            (convention, _) => convention.unwrap_or(Convention::Diffusers),
        };
        let automatic = match (rules, sampler) {
            (_, Ddim | Pndm) if choices.convention == Some(Convention::WebUi) && !is_flow => {
                Some(Schedule::Leading)
            }
            (Convention::Diffusers, _) => None,
            (Convention::ComfyUi, _) => Some(Schedule::Simple),
            _ if is_flow => None,
            (_, DpmPlusPlus2MSde | DpmPlusPlus2MSdeHeun | DpmPlusPlus3MSde) => {
                Some(Schedule::Exponential)
            }
            (_, DpmPlusPlus2M | DpmPlusPlusSde | DpmPlusPlus2SAncestral | Dpm2 | Dpm2Ancestral) => {
                Some(Schedule::Karras)
            }
            _ => Some(Schedule::Linspace),
        };
        let Choices { sigmas, shift, tokens, .. } = choices;
        let schedule = choices.schedule.or(automatic).filter(|_| sigmas.is_none());
        let eta = choices.eta.filter(|&eta| sampler.default_eta().is_some_and(|own| own != eta));
        Self { sampler, schedule, sigmas, steps, shift, eta, rules, tokens }
    }

    /// Whether the levels are spaced for one step more, and the last above 0 is then left out.
    pub(super) fn drops_last_level(&self) -> bool {
        matches!(
            (self.rules, self.sampler),
            (Convention::WebUi, Dpm2 | Dpm2Ancestral | DpmPlusPlus3MSde)
                | (Convention::ComfyUi, Dpm2 | Dpm2Ancestral | UniPc)
        )
    }

    /// Whether its noise comes from a Brownian path.
    pub(super) fn is_brownian(&self) -> bool {
        matches!(self.sampler, DpmPlusPlusSde | DpmPlusPlus2MSdeHeun | DpmPlusPlus3MSde)
            || self.sampler == DpmPlusPlus2MSde && self.rules != Convention::Diffusers
    }
}
