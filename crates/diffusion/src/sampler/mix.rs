//! What a sample is made of, and what a model's output says about its parts.

use crate::Prediction;

/// What a model was trained to output.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Epsilon,
    V,
    /// `ε − clean`, where the signal and the noise add up to 1.
    Flow,
}

impl From<Prediction> for Target {
    fn from(prediction: Prediction) -> Self {
        match prediction {
            Prediction::Epsilon => Self::Epsilon,
            Prediction::V => Self::V,
        }
    }
}

/// A sample as `signal · clean + noise · ε`.
#[derive(Clone, Copy)]
pub(crate) struct Mix {
    pub signal: f32,
    pub noise: f32,
}

impl Mix {
    pub(super) fn from_alpha(alpha: f32) -> Self {
        Self { signal: alpha.sqrt(), noise: (1.0 - alpha).sqrt() }
    }

    pub(super) fn from_sigma(sigma: f32) -> Self {
        let signal = 1.0 / (sigma * sigma + 1.0).sqrt();
        Self { signal, noise: sigma * signal }
    }

    pub(crate) fn of(self, clean: f32, epsilon: f32) -> f32 {
        self.signal * clean + self.noise * epsilon
    }

    /// The clean value that a model's output implies.
    pub(super) fn clean(self, target: Target, sample: f32, output: f32) -> f32 {
        match target {
            Target::Epsilon => (sample - self.noise * output) / self.signal,
            Target::V => self.signal * sample - self.noise * output,
            Target::Flow => sample - self.noise * output,
        }
    }

    pub(super) fn all_clean(self, target: Target, sample: &[f32], output: &[f32]) -> Vec<f32> {
        sample.iter().zip(output).map(|(&x, &output)| self.clean(target, x, output)).collect()
    }

    /// The noise that a model's output implies.
    pub(super) fn epsilon(self, target: Target, sample: f32, output: f32) -> f32 {
        match target {
            Target::Epsilon => output,
            Target::V => self.signal * output + self.noise * sample,
            Target::Flow => sample + self.signal * output,
        }
    }
}
