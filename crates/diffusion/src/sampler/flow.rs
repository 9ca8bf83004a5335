//! The noise levels of flow matching (Lipman et al., 2022). A sample at level σ is
//! `(1 − σ) · clean + σ · noise`, and the model predicts its velocity, `noise − clean`.

use super::class;
use super::levels::Levels;
use super::mix::Target;
use super::schedules;
use super::setup::too_many_steps;
use super::sigmas::Ramp;
use super::table::Table;
use super::wanted::Wanted;
use crate::model::config::Config;
use crate::request::limits::MOST_STEPS;
use crate::{Convention, Error, Result, Sampler, Schedule};

/// UniPC needs a first stride of finite length, so diffusers starts it with this much signal.
const UNIPC_LEAST_SIGNAL: f32 = 1e-6;

/// A flow model's schedule: even steps, or the model's own, moved towards high noise by a shift
/// (Esser et al., 2024).
#[derive(Clone, Debug)]
pub(crate) struct Flow {
    /// The scheduler's.
    pub config: Config,
    pub mu: Mu,
    /// The levels that a distilled model was trained on, before any shift.
    pub sigmas: Option<Vec<f64>>,
}

/// The logarithm of the shift, where the config has `use_dynamic_shifting`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mu {
    /// A line through two points of the config, by the picture's tokens.
    BySize,
    /// FLUX.2's fit to the picture's tokens and the steps.
    Empirical,
    Fixed(f64),
}

impl Flow {
    pub(crate) fn new(config: Config, mu: Mu) -> Self {
        Self { config, mu, sigmas: None }
    }

    /// With the `sample_sigmas` of a model's `index`, if it has any.
    pub(crate) fn with_sample_sigmas(self, index: &Config) -> Result<Self> {
        const KEY: &str = "sample_sigmas";
        let Some(sigmas) = index.optional::<Vec<f64>>(KEY)? else { return Ok(self) };
        let falls = sigmas.iter().chain([&0.0]).is_sorted_by(|a, b| a > b);
        if !(falls && (1..=MOST_STEPS).contains(&sigmas.len()) && sigmas[0] <= 1.0) {
            return Err(index.invalid(KEY, "falling noise levels, at most 1 and above 0"));
        }
        Ok(Self { sigmas: Some(sigmas), ..self })
    }

    /// Refuses what no sampler here would honour.
    pub(super) fn check(&self) -> Result<()> {
        let config = &self.config;
        config.require_off(&["invert_sigmas", "scale_factors", "thresholding"])?;
        config.require("final_sigmas_type", "zero")?;
        if class::is_multistep(config)? {
            if !config.get("use_flow_sigmas", false)? {
                return Err(config.invalid("use_flow_sigmas", "true, since this is a flow model"));
            }
            // These classes take their ramps from a UNet's table.
            config.require_off(&Ramp::SWITCHES.map(|(_, key)| key))?;
        }
        Ok(())
    }

    /// All the model's levels, as ComfyUI lists them.
    pub(super) fn table(&self, wanted: &Wanted<'_>) -> Result<Table> {
        Ok(Table::Flow {
            len: if self.config.get("use_dynamic_shifting", false)? { 10_000 } else { 1000 },
            shift: self.shift_for(wanted)?,
            scale: self.config.size("num_train_timesteps", 1000)? as f32,
        })
    }

    /// What the sampler visits, and the schedule's name if it has one.
    pub(super) fn levels(&self, wanted: &Wanted<'_>) -> Result<(Levels, Option<Schedule>)> {
        let (table, mut schedule) = (self.table(wanted)?, wanted.schedule);
        let mut sigmas = match (wanted.sigmas, self.listed(wanted)) {
            (Some([first, ..]), _) if *first > 1.0 => {
                let problem = format!("{first} is too much for a flow model; give at most 1");
                return Err(Error::setting("sigmas", problem));
            }
            (Some(given), _) => given.iter().map(|&sigma| sigma as f32).chain([0.0]).collect(),
            (None, Some(listed)) => schedules::sigmas(&table, listed, wanted)?,
            (None, None) => {
                let (mut shifted, steps) = (self.shifted(wanted)?, wanted.steps);
                if let Some(ramp) = self.ramp(wanted)? {
                    let (most, least) = (shifted[0] as f32, shifted[steps - 1] as f32);
                    (shifted, schedule) =
                        (ramp.sigmas(&self.config, most, least, steps)?, ramp.schedule());
                }
                Vec::from_iter(shifted.into_iter().map(|sigma| sigma as f32).chain([0.0]))
            }
        };
        if sigmas[0] > 1.0 {
            return Err(self.config.invalid("sigma_max", "at most 1, since this is a flow model"));
        }
        if wanted.sampler == Sampler::UniPc {
            sigmas[0] = sigmas[0].min(1.0 - UNIPC_LEAST_SIGNAL);
        }
        let starts_with_signal = wanted.rules == Convention::Diffusers || sigmas[0] == 1.0;
        let levels = table.levels(sigmas, Target::Flow, starts_with_signal);
        // Only Euler's method can take a step of no length.
        if wanted.sampler != Sampler::Euler && !levels.fall() {
            return Err(too_many_steps());
        }
        Ok((levels, schedule))
    }

    /// The schedule, if it chooses from the [table](Self::table) and does not move the model's own.
    fn listed(&self, wanted: &Wanted<'_>) -> Option<Schedule> {
        let is_moved = wanted.rules == Convention::Diffusers;
        wanted.schedule.filter(|&schedule| !is_moved || Ramp::of(schedule).is_none())
    }

    fn ramp(&self, wanted: &Wanted<'_>) -> Result<Option<Ramp>> {
        wanted.schedule.map_or_else(|| Ramp::configured(&self.config), |asked| Ok(Ramp::of(asked)))
    }

    /// The model's own level before each step.
    fn shifted(&self, wanted: &Wanted<'_>) -> Result<Vec<f64>> {
        let (shift, steps) = (self.shift_for(wanted)?, wanted.steps);
        let even = || (0..steps).map(|i| (steps - i) as f64 / steps as f64).collect();
        let sigmas: Vec<f64> = self.sigmas.clone().unwrap_or_else(even);
        // The signal, 1 − σ, keeps its digits under a large shift.
        let signal = |sigma: f64| (1.0 - sigma) / (1.0 - sigma + shift * sigma);
        let last = signal(sigmas[sigmas.len() - 1]);
        let stretch = self.terminal()?.filter(|_| last > 0.0).map_or(1.0, |end| (1.0 - end) / last);
        Ok(sigmas.into_iter().map(|sigma| 1.0 - signal(sigma) * stretch).collect())
    }

    /// A shift moves neither pure noise nor a terminal level, and a ramp follows from its ends.
    pub(super) fn heeds_shift(&self, wanted: &Wanted<'_>) -> Result<bool> {
        let (steps, ramp) = (wanted.steps, self.ramp(wanted)?);
        if self.listed(wanted).is_some() {
            return Ok(steps > 1);
        }
        let starts_lower = self.sigmas.as_ref().is_some_and(|sigmas| sigmas[0] < 1.0);
        let end_is_set = self.terminal()?.is_some();
        Ok(match steps {
            1 => starts_lower && !end_is_set,
            _ => starts_lower || !end_is_set || (steps > 2 && ramp.is_none()),
        })
    }

    /// The level that the last step starts from, if the config sets one.
    fn terminal(&self) -> Result<Option<f64>> {
        const KEY: &str = "shift_terminal";
        match self.config.optional::<f64>(KEY)? {
            Some(end) if !(0.0..1.0).contains(&end) => Err(self.config.invalid(KEY, "0 to 1")),
            end => Ok(end.filter(|&end| end > 0.0)),
        }
    }

    fn shift_for(&self, wanted: &Wanted<'_>) -> Result<f64> {
        if let Some(shift) = wanted.shift {
            return Ok(shift.into());
        }
        let (config, steps, tokens) = (&self.config, wanted.steps, wanted.tokens as f64);
        if !config.get("use_dynamic_shifting", false)? {
            let key = if class::is_multistep(config)? { "flow_shift" } else { "shift" };
            return Ok(config.positive(key, 1.0)?.into());
        }
        let mu = match self.mu {
            Mu::BySize => {
                let base =
                    (config.get("base_image_seq_len", 256.0)?, config.get("base_shift", 0.5)?);
                let max =
                    (config.get("max_image_seq_len", 4096.0)?, config.get("max_shift", 1.15)?);
                line(base, max, tokens)
            }
            Mu::Empirical => empirical_mu(tokens, steps as f64),
            Mu::Fixed(mu) => mu,
        };
        let shift =
            config.one_of("time_shift_type", &[("exponential", mu.exp()), ("linear", mu)])?;
        if !(shift > 0.0 && shift.is_finite()) {
            return Err(config.invalid("max_shift", "values that give this size a shift above 0"));
        }
        Ok(shift)
    }
}

/// The makers fitted a line for 10 steps and one for 200. Large pictures take the second alone.
fn empirical_mu(tokens: f64, steps: f64) -> f64 {
    let few = (10.0, 8.738_095_24e-5 * tokens + 1.898_333_33);
    let many = (200.0, 0.000_169_27 * tokens + 0.456_666_66);
    if tokens > 4300.0 { many.1 } else { line(few, many, steps) }
}

/// The height at `x` of the line through two points.
fn line(a: (f64, f64), b: (f64, f64), x: f64) -> f64 {
    a.1 + (b.1 - a.1) * (x - a.0) / (b.0 - a.0)
}
