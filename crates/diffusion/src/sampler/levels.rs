//! The noise levels that a solver visits. They are all that it knows of a schedule and a model.

use super::mix::{Mix, Target};

#[derive(Clone)]
pub(super) struct Levels {
    /// What the model is told at each step.
    pub timesteps: Vec<f32>,
    /// One more than the timesteps: the last is where sampling ends. A flow model's is the noise's
    /// share of the sample, and any other's is the ratio of the noise to the signal.
    pub sigmas: Vec<f32>,
    pub target: Target,
    /// Whether the model's first input is the noise as it is drawn. Otherwise that is weakened by
    /// the share that a picture would have in it.
    pub starts_with_signal: bool,
}

impl Levels {
    pub(super) fn is_flow(&self) -> bool {
        self.target == Target::Flow
    }

    /// Whether each step starts below the one before.
    pub(super) fn fall(&self) -> bool {
        self.sigmas[..self.timesteps.len()].iter().chain([&0.0]).is_sorted_by(|a, b| a > b)
    }

    /// What the model expects its input to be made of.
    pub(super) fn mix(&self, i: usize) -> Mix {
        self.mix_at(self.sigmas[i])
    }

    pub(super) fn mix_at(&self, sigma: f32) -> Mix {
        if self.is_flow() {
            Mix { signal: 1.0 - sigma, noise: sigma }
        } else {
            Mix::from_sigma(sigma)
        }
    }

    /// Of the noise to the signal. It is infinite where a flow starts.
    pub(super) fn ratio(&self, i: usize) -> f32 {
        self.sigmas[i] / self.signal_beside(self.sigmas[i])
    }

    /// The signal in a sample that is scaled to have `sigma` as its noise.
    pub(super) fn signal_beside(&self, sigma: f32) -> f32 {
        if self.is_flow() { 1.0 - sigma } else { 1.0 }
    }

    /// What turns such a sample into the model's input.
    pub(super) fn input_scale(&self, sigma: f32) -> f32 {
        if self.is_flow() { 1.0 } else { self.mix_at(sigma).signal }
    }

    /// The inverse of that, as diffusers rounds it.
    pub(super) fn input_divisor(&self, sigma: f32) -> f32 {
        if self.is_flow() { 1.0 } else { (sigma.powi(2) + 1.0).sqrt() }
    }

    /// What turns noise into such a sample at the first level.
    pub(super) fn initial_scale(&self) -> f32 {
        if self.starts_with_signal { self.input_divisor(self.sigmas[0]) } else { self.sigmas[0] }
    }

    /// What such a sample is made of.
    pub(super) fn unscaled_mix(&self, sigma: f32) -> Mix {
        Mix { signal: self.signal_beside(sigma), noise: sigma }
    }
}
