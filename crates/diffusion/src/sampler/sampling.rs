//! Settles the sampler, the schedule and the steps, and makes the solver.

use std::ops::Range;

use super::alphas::AlphasCumprod;
use super::flow::Flow;
use super::mix::{Mix, Target};
use super::on_levels::solver_on;
use super::solver::Solver;
use super::strength::Rounding;
use super::wanted::{Choices, Wanted};
use super::{class, discrete, notes};
use crate::model::config::Config;
use crate::request::limits::{MOST_STEPS, running_steps};
use crate::{Convention, Error, Prediction, Result, Sampler, Schedule};

const DEFAULT_STEPS: usize = 20;
const CONSISTENCY_STEPS: usize = 4;

/// How a model was trained to remove noise.
#[derive(Clone, Debug)]
pub(crate) enum NoiseSchedule {
    /// On a table of timesteps, each with its beta, as the scheduler's config has it.
    Discrete { config: Config, is_sdxl: bool },
    /// By flow matching, on a straight line from the noise to the picture.
    Flow(Flow),
}

impl NoiseSchedule {
    pub(crate) fn sampling(&self, choices: Choices<'_>) -> Result<Sampling> {
        let (is_flow, mut notes) = (self.flow().is_some(), Vec::new());
        let prediction = self.settle_prediction(choices)?;
        let sampler = choices.sampler.map(Ok).unwrap_or_else(|| {
            let (own, note) = class::own_sampler(self.config(), is_flow)?;
            notes.extend(note);
            Ok::<_, Error>(own)
        })?;
        let is_brief = !is_flow && matches!(sampler, Sampler::Lcm | Sampler::Tcd);
        let fixed = choices
            .sigmas
            .or(self.flow().and_then(|flow| flow.sigmas.as_deref()))
            .map(<[f64]>::len);
        let default = if is_brief { CONSISTENCY_STEPS } else { DEFAULT_STEPS };
        let steps = fixed.or(choices.steps).unwrap_or(default);
        let wanted = Wanted::new(choices, sampler, steps, is_flow);
        let make = |steps| self.solver(prediction, &Wanted { steps, ..wanted });
        let (solver, schedule) = match (steps > 0).then(|| make(steps)) {
            Some(Ok(made)) => made,
            None | Some(Err(Error::Setting { name: "steps", .. })) => {
                return Err(refusal_of_steps(&wanted, |n| fixed.is_none() && make(n).is_ok()));
            }
            Some(Err(error)) => return Err(error),
        };
        let rounding = match (wanted.rules, is_flow) {
            (Convention::WebUi, _) => Rounding::DownPlusOne,
            (_, true) => Rounding::Up,
            (_, false) => Rounding::Down,
        };
        let strength = choices.strength.unwrap_or(1.0);
        if rounding == Rounding::Down {
            running_steps(steps, strength)?;
        }
        let running = choices.strength.map_or(steps, |strength| rounding.running(steps, strength));
        let calls = (steps - running) * solver.calls_per_step()..solver.timesteps().len();
        if running == 0 || calls.is_empty() {
            return Err(Error::setting("strength", "this leaves no step to run; raise it"));
        }
        if prediction == Some(Prediction::Epsilon) && solver.mix(calls.start).signal == 0.0 {
            let problem = "with zero terminal SNR the first step is pure noise, where epsilon says nothing; use v";
            return Err(Error::setting("prediction", problem));
        }
        let heeds_ensd = sampler.adds_noise(wanted.eta) && !wanted.is_brownian();
        notes.extend(notes::on_levels(schedule, self.flow(), &*solver, choices, &wanted)?);
        notes.extend(notes::on_noise(sampler, heeds_ensd, choices));
        Ok(Sampling {
            sampler,
            schedule,
            prediction,
            steps,
            eta: wanted.eta,
            ensd: choices.ensd.filter(|&delta| delta > 0 && heeds_ensd),
            convention: choices.convention.filter(|&tool| tool != Convention::Diffusers),
            solver,
            calls,
            notes,
            rounding,
            most_running: steps,
        })
    }

    pub(crate) fn alphas_cumprod(&self) -> Result<Vec<f32>> {
        let alphas = AlphasCumprod::new(&class::adapted(self.discrete()?)?, Sampler::Ddim, true)?;
        Ok((0..alphas.len()).map(|timestep| alphas.alpha(timestep)).collect())
    }

    pub(crate) fn prediction(&self) -> Result<Prediction> {
        let known = [("epsilon", Prediction::Epsilon), ("v_prediction", Prediction::V)];
        self.discrete()?.one_of("prediction_type", &known)
    }

    fn config(&self) -> &Config {
        match self {
            Self::Discrete { config, .. } | Self::Flow(Flow { config, .. }) => config,
        }
    }

    fn discrete(&self) -> Result<&Config> {
        let Self::Discrete { config, .. } = self else {
            let problem = "a flow model has no table of noise levels, and predicts neither \
                epsilon nor v; use a UNet model";
            return Err(Error::setting("model", problem));
        };
        Ok(config)
    }

    fn flow(&self) -> Option<&Flow> {
        let Self::Flow(flow) = self else { return None };
        Some(flow)
    }

    /// It also refuses the choices that are for the other kind of model.
    fn settle_prediction(&self, choices: Choices<'_>) -> Result<Option<Prediction>> {
        match self {
            Self::Flow(_) if choices.prediction.is_some() => {
                Err(Error::setting("prediction", "a flow model has its own; leave this out"))
            }
            Self::Flow(flow) => flow.check().map(|()| None),
            Self::Discrete { .. } if choices.shift.is_some() => {
                let problem = "only a flow model has a shift, and this one has a table of noise \
                    levels; leave this out, or choose a schedule";
                Err(Error::setting("shift", problem))
            }
            Self::Discrete { .. } => {
                choices.prediction.map_or_else(|| self.prediction(), Ok).map(Some)
            }
        }
    }

    fn solver(
        &self,
        prediction: Option<Prediction>,
        wanted: &Wanted<'_>,
    ) -> Result<(Box<dyn Solver>, Option<Schedule>)> {
        let config = &class::adapted(self.config())?;
        match self {
            Self::Discrete { is_sdxl, .. } => discrete::solver(
                config,
                *is_sdxl,
                prediction.map_or(Target::Flow, Target::from),
                wanted,
            ),
            Self::Flow(flow) => {
                let (levels, schedule) = flow.levels(wanted)?;
                Ok((
                    solver_on(levels, flow.table(wanted)?, config, f32::INFINITY, wanted)?,
                    schedule,
                ))
            }
        }
    }
}

/// Every choice settled, and the solver that follows from them.
pub(crate) struct Sampling {
    pub sampler: Sampler,
    /// `None` where the sampler, the model or the user has levels of their own.
    pub schedule: Option<Schedule>,
    /// `None` for a flow model.
    pub prediction: Option<Prediction>,
    pub steps: usize,
    /// These three are `None` where they change nothing.
    pub eta: Option<f32>,
    pub ensd: Option<u64>,
    pub convention: Option<Convention>,
    pub solver: Box<dyn Solver>,
    /// The solver's model calls that run.
    pub calls: Range<usize>,
    /// On choices that do not act as they usually do.
    pub notes: Vec<String>,
    rounding: Rounding,
    most_running: usize,
}

impl Sampling {
    /// How many of the steps run at `strength`.
    pub(crate) fn steps_at(&self, strength: f64) -> usize {
        self.rounding.running(self.steps, strength).min(self.most_running)
    }

    /// The first model call that runs at `strength`, if any does.
    pub(crate) fn first_call(&self, strength: f64) -> Option<usize> {
        let running = Some(self.steps_at(strength)).filter(|&running| running > 0)?;
        Some((self.steps - running) * self.solver.calls_per_step())
    }

    /// How many steps a schedule of this model needs for so many to be `running` at `strength`.
    pub(crate) fn steps_to_run(&self, running: usize, strength: f64) -> usize {
        self.rounding.steps_to_run(running, strength)
    }

    /// The web UI's second pass runs just so many steps, where its rounding would give one more.
    pub(crate) fn hold_to(&mut self, running: usize) {
        if self.rounding == Rounding::DownPlusOne && running < self.steps {
            let first = (self.steps - running) * self.solver.calls_per_step();
            self.calls.start = first.clamp(self.calls.start, self.calls.end - 1);
            self.most_running = running;
        }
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
}

/// It names the most steps that work, which a bisection finds.
fn refusal_of_steps(wanted: &Wanted<'_>, works: impl Fn(usize) -> bool) -> Error {
    let Wanted { sampler, steps, .. } = *wanted;
    let (mut most, mut too_many) =
        (0, if steps == 0 { MOST_STEPS + 1 } else { steps.min(MOST_STEPS + 1) });
    while too_many - most > 1 {
        let middle = most.midpoint(too_many);
        *(if works(middle) { &mut most } else { &mut too_many }) = middle;
    }
    if most == 0 {
        let problem = format!("{sampler} cannot tell these noise levels apart; give euler");
        return Error::setting("sampler", problem);
    }
    let cause = format!("{steps} is out of range for {sampler} with this model and schedule");
    Error::setting("steps", format!("{cause}; give 1 to {most}"))
}
