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
}

impl Levels {
    pub(super) fn is_flow(&self) -> bool {
        self.target == Target::Flow
    }

    /// What the model expects its input to be made of.
    pub(super) fn mix(&self, i: usize) -> Mix {
        let sigma = self.sigmas[i];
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
    pub(super) fn input_scale(&self, i: usize) -> f32 {
        if self.is_flow() { 1.0 } else { self.mix(i).signal }
    }
}
