//! A discrete schedule's settings, as each solver's constructor reads them.

use super::alphas::AlphasCumprod;
use super::mix::Target;
use super::sigmas::Ramp;
use super::spacing::Spacing;
use crate::model::config::Config;
use crate::{Error, Result, Sampler};

/// What every solver is made from.
pub(super) struct Setup<'a> {
    pub config: &'a Config,
    pub sampler: Sampler,
    pub alphas: AlphasCumprod,
    pub spacing: Spacing,
    pub ramp: Option<Ramp>,
    pub target: Target,
    pub steps: usize,
}

impl Setup<'_> {
    /// The bound on a predicted clean value, which is infinite where the config does not clip.
    pub(super) fn clip_range(&self, clips_by_default: bool) -> Result<f32> {
        self.config.require_off(&["thresholding"])?;
        if self.config.get("clip_sample", clips_by_default)? {
            self.config.positive("clip_sample_range", 1.0)
        } else {
            Ok(f32::INFINITY)
        }
    }

    /// Evenly spaced timesteps, rounded, for the samplers that look them up in the table.
    pub(super) fn whole_timesteps(&self) -> Result<Vec<usize>> {
        let mut timesteps = self.spacing.timesteps(self.alphas.len(), self.steps);
        // Rounding gives a few trailing schedules an extra timestep of -1, which diffusers then
        // reads as the noisiest level and so ruins the picture.
        timesteps.truncate(self.steps);
        let whole: Vec<usize> = timesteps.iter().map(|t| t.round_ties_even() as usize).collect();
        if whole[0] >= self.alphas.len() {
            return Err(too_many_steps());
        }
        Ok(whole)
    }
}

/// Whoever settles the steps replaces this with the most that work.
pub(super) fn too_many_steps() -> Error {
    Error::setting("steps", "this schedule has no room for so many; give fewer")
}
