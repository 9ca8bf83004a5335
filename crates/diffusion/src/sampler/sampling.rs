//! Settles the sampler, the schedule and the steps, and makes the solver.

use std::ops::Range;

use super::alphas::AlphasCumprod;
use super::flow::Flow;
use super::mix::{Mix, Target};
use super::setup::Setup;
use super::sigmas::Ramp;
use super::solver::Solver;
use super::spacing::Spacing;
use super::{ddim, ddpm, dpm, euler, heun, lcm, multistep, pndm, unipc};
use crate::model::config::Config;
use crate::request::limits::running_steps;
use crate::{Error, Prediction, Result, Sampler, Schedule};

const DEFAULT_STEPS: usize = 20;

/// How a model was trained to remove noise.
#[derive(Clone, Debug)]
pub(crate) enum NoiseSchedule {
    /// On a table of timesteps, each with its beta, as the scheduler's config has it.
    Discrete(Config),
    /// By flow matching, on a straight line from the noise to the picture.
    Flow(Flow),
}

impl NoiseSchedule {
    pub(crate) fn sampling(&self, choices: Choices) -> Result<Sampling> {
        match self {
            Self::Discrete(config) => Sampling::new(config, choices),
            Self::Flow(flow) => Sampling::flow(flow, choices),
        }
    }

    pub(crate) fn alphas_cumprod(&self) -> Result<Vec<f32>> {
        let alphas = AlphasCumprod::new(self.discrete()?, Sampler::Ddim)?;
        Ok((0..alphas.len()).map(|timestep| alphas.alpha(timestep)).collect())
    }

    pub(crate) fn prediction(&self) -> Result<Prediction> {
        own_prediction(self.discrete()?)
    }

    fn discrete(&self) -> Result<&Config> {
        let Self::Discrete(config) = self else {
            let problem = "a flow model has no table of noise levels, and predicts neither \
                epsilon nor v; use a UNet model";
            return Err(Error::setting("model", problem));
        };
        Ok(config)
    }
}

/// A user's choices. What is `None` comes from the scheduler's config.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Choices {
    pub sampler: Option<Sampler>,
    pub schedule: Option<Schedule>,
    pub prediction: Option<Prediction>,
    pub steps: Option<usize>,
    /// The share of the steps that run, counted from the last.
    pub strength: Option<f64>,
    /// In place of a flow model's own.
    pub shift: Option<f32>,
    /// How many the picture has. A flow model's shift may depend on it.
    pub tokens: usize,
}

/// Every choice settled, and the solver that follows from them.
pub(crate) struct Sampling {
    pub sampler: Sampler,
    /// `None` where the sampler or the model has a schedule of its own.
    pub schedule: Option<Schedule>,
    /// `None` for a flow model.
    pub prediction: Option<Prediction>,
    pub steps: usize,
    pub solver: Box<dyn Solver>,
    /// The solver's model calls that run.
    pub calls: Range<usize>,
    /// On choices that do not act as they usually do.
    pub notes: Vec<String>,
}

impl Sampling {
    /// How many of the steps run at `strength`.
    pub(crate) fn steps_at(&self, strength: f64) -> usize {
        steps_at(self.steps, strength, self.prediction.is_none())
    }

    /// The first model call that runs at `strength`, if any does.
    pub(crate) fn first_call(&self, strength: f64) -> Option<usize> {
        let running = Some(self.steps_at(strength)).filter(|&running| running > 0)?;
        Some((self.steps - running) * self.solver.calls_per_step())
    }

    /// How many steps a schedule of this model needs for so many to be `running` at `strength`.
    pub(crate) fn steps_to_run(&self, running: usize, strength: f64) -> usize {
        let near = (running as f64 / strength) as usize;
        let runs = |&steps: &usize| steps_at(steps, strength, self.prediction.is_none()) == running;
        [near, near + 1, near - 1].into_iter().find(runs).unwrap_or(near)
    }

    /// The clean sample that the `output` of model call `i` implies.
    pub(crate) fn clean(&self, i: usize, sample: &[f32], output: &[f32]) -> Vec<f32> {
        let mix @ Mix { signal, noise } = self.solver.mix(i);
        let Some(prediction) = self.prediction else {
            return mix.all_clean(Target::Flow, sample, output);
        };
        // Some solvers keep their sample at another scale than the model sees.
        let scale = signal.hypot(noise);
        let seen = Vec::from_iter(sample.iter().map(|x| x / scale));
        let mix = Mix { signal: signal / scale, noise: noise / scale };
        mix.all_clean(prediction.into(), &seen, output)
    }

    pub(crate) fn new(config: &Config, choices: Choices) -> Result<Self> {
        use Sampler::*;
        if choices.shift.is_some() {
            let problem = "only a flow model has a shift, and this one has a table of noise \
                levels; leave this out, or choose a schedule";
            return Err(Error::setting("shift", problem));
        }
        let sampler = choices.sampler.map_or_else(|| own_sampler(config), Ok)?;
        let prediction = choices.prediction.map_or_else(|| own_prediction(config), Ok)?;
        let steps = choices.steps.unwrap_or(if sampler == Lcm { 4 } else { DEFAULT_STEPS });
        let alphas = AlphasCumprod::new(config, sampler)?;
        if steps == 0 || steps > alphas.len() {
            let problem = format!("{steps} is out of range; give 1 to {}", alphas.len());
            return Err(Error::setting("steps", problem));
        }
        let spacing = Spacing::new(config, sampler, choices.schedule)?;
        let ramp = Ramp::new(config, sampler, choices.schedule)?;
        let setup =
            Setup { config, sampler, alphas, spacing, ramp, target: prediction.into(), steps };
        let solver: Box<dyn Solver> = match sampler {
            Ddpm => Box::new(ddpm::Ddpm::new(setup)?),
            Ddim => Box::new(ddim::Ddim::new(setup)?),
            Pndm => Box::new(pndm::Pndm::new(setup)?),
            Euler => Box::new(euler::Euler::plain(setup)?),
            EulerAncestral => Box::new(euler::Euler::ancestral(setup)),
            Heun => {
                Box::new(heun::Heun::new(euler::Euler::ramped(&setup)?, setup.clip_range(false)?))
            }
            DpmPlusPlus2M | DpmPlusPlus2MSde => {
                Box::new(dpm::Dpm::new(config, multistep::levels(&setup)?, sampler)?)
            }
            UniPc => Box::new(unipc::UniPc::new(config, multistep::levels(&setup)?)?),
            Lcm => Box::new(lcm::Lcm::new(setup)?),
        };
        let schedule = ramp.and_then(Ramp::schedule).unwrap_or(spacing.schedule());
        let schedule = (sampler != Lcm).then_some(schedule);
        let skipped = steps - running_steps(steps, choices.strength.unwrap_or(1.0))?;
        let calls = skipped * solver.calls_per_step()..solver.timesteps().len();
        if calls.is_empty() {
            return Err(Error::setting("strength", "this schedule has no step so late; raise it"));
        }
        if prediction == Prediction::Epsilon && solver.mix(calls.start).signal == 0.0 {
            let problem = "with zero terminal SNR the first step is pure noise, where epsilon says nothing; use v";
            return Err(Error::setting("prediction", problem));
        }
        let prediction = Some(prediction);
        Ok(Self { sampler, schedule, prediction, steps, solver, calls, notes: Vec::new() })
    }

    fn flow(flow: &Flow, choices: Choices) -> Result<Self> {
        use Sampler::*;
        let (config, sampler) = (&flow.config, choices.sampler.unwrap_or(flow.own_sampler()?));
        if choices.prediction.is_some() {
            return Err(Error::setting("prediction", "a flow model has its own; leave this out"));
        }
        let steps = flow.sigmas.as_ref().map(Vec::len).or(choices.steps).unwrap_or(DEFAULT_STEPS);
        let ramp = flow.ramp(choices.schedule)?;
        let levels =
            flow.levels(flow.shifted(steps, choices.tokens, choices.shift)?, ramp, sampler)?;
        let solver: Box<dyn Solver> = match sampler {
            // On a flow, DDIM's step is Euler's.
            Euler | Ddim => Box::new(euler::Euler::on(levels, false)),
            EulerAncestral => Box::new(euler::Euler::on(levels, true)),
            Heun => Box::new(heun::Heun::new(euler::Euler::on(levels, false), f32::INFINITY)),
            DpmPlusPlus2M | DpmPlusPlus2MSde => Box::new(dpm::Dpm::new(config, levels, sampler)?),
            UniPc => Box::new(unipc::UniPc::new(config, levels)?),
            Lcm => Box::new(lcm::Lcm::on(levels)),
            Ddpm | Pndm => {
                let nearest = if sampler == Ddpm { EulerAncestral } else { UniPc };
                let problem = format!(
                    "{sampler} needs a table of timesteps, which a flow model does not have; give {nearest} or euler"
                );
                return Err(Error::setting("sampler", problem));
            }
        };
        let skipped = steps - steps_at(steps, choices.strength.unwrap_or(1.0), true);
        if skipped >= steps {
            return Err(Error::setting("strength", "this leaves no step to run; raise it"));
        }
        let calls = skipped * solver.calls_per_step()..solver.timesteps().len();
        let mut notes =
            flow.sigmas.as_ref().map_or(Vec::new(), |_| notes_on_fixed_levels(steps, choices));
        if choices.shift.is_some() && !flow.heeds_shift(steps, ramp)? {
            let why =
                "the first and the last noise level are fixed, and here they decide all of them";
            notes.push(format!("the shift has no effect: {why}"));
        }
        let schedule = ramp.and_then(Ramp::schedule);
        Ok(Self { sampler, schedule, prediction: None, steps, solver, calls, notes })
    }
}

/// diffusers' flow pipelines round the steps that run up, where its others round them down.
fn steps_at(steps: usize, strength: f64, is_flow: bool) -> usize {
    match is_flow {
        true => steps - (steps as f64 - steps as f64 * strength) as usize,
        false => running_steps(steps, strength).unwrap_or(0),
    }
}

fn notes_on_fixed_levels(levels: usize, choices: Choices) -> Vec<String> {
    let steps = choices.steps.filter(|&asked| asked != levels);
    let effects = [
        steps.map(|asked| format!("so it runs {levels} steps and not {asked}")),
        choices.shift.map(|_| "which the shift moves".into()),
        choices.schedule.map(|schedule| format!("which {schedule} moves")),
    ];
    let note = |effect| format!("the model was distilled for {levels} noise levels, {effect}");
    effects.into_iter().flatten().map(note).collect()
}

fn own_sampler(config: &Config) -> Result<Sampler> {
    let refuse = |key| config.unsupported(key, "choose a sampler yourself");
    match config.get("_class_name", String::new())?.as_str() {
        // DDPM needs hundreds of steps, so its models start with DDIM.
        "DDPMScheduler" | "DDIMScheduler" => Ok(Sampler::Ddim),
        "PNDMScheduler" if config.get("skip_prk_steps", false)? => Ok(Sampler::Pndm),
        "PNDMScheduler" => Err(refuse("skip_prk_steps")),
        "EulerDiscreteScheduler" => Ok(Sampler::Euler),
        "EulerAncestralDiscreteScheduler" => Ok(Sampler::EulerAncestral),
        "HeunDiscreteScheduler" => Ok(Sampler::Heun),
        "UniPCMultistepScheduler" => Ok(Sampler::UniPc),
        "DPMSolverMultistepScheduler" => dpm::own_sampler(config),
        "LCMScheduler" => Ok(Sampler::Lcm),
        _ => Err(refuse("_class_name")),
    }
}

fn own_prediction(config: &Config) -> Result<Prediction> {
    let known = [("epsilon", Prediction::Epsilon), ("v_prediction", Prediction::V)];
    config.one_of("prediction_type", &known)
}
