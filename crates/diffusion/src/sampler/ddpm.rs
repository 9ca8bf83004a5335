//! DDPM (Ho et al., 2020): each step draws from the posterior given the predicted clean picture.

use super::alphas::AlphasCumprod;
use super::mix::{Mix, Target};
use super::setup::Setup;
use super::solver::{Draw, Solver, add_noise, as_floats};
use crate::Result;

#[derive(Clone)]
pub(super) struct Ddpm {
    timesteps: Vec<usize>,
    clip: f32,
    /// Use the forward process's variance and not the posterior's.
    large_variance: bool,
    target: Target,
    alphas: AlphasCumprod,
}

impl Ddpm {
    pub(super) fn new(setup: Setup<'_>) -> Result<Self> {
        let variances = [("fixed_small", false), ("fixed_small_log", false), ("fixed_large", true)];
        // Configs written for DPM-Solver have a null here, which diffusers takes as the small one.
        let large_variance = !setup.config.is_null("variance_type")
            && setup.config.one_of("variance_type", &variances)?;
        Ok(Self {
            timesteps: setup.whole_timesteps()?,
            clip: setup.clip_range(true)?,
            large_variance,
            target: setup.target,
            alphas: setup.alphas,
        })
    }
}

impl Solver for Ddpm {
    fn timesteps(&self) -> Vec<f32> {
        as_floats(&self.timesteps)
    }

    fn mix(&self, i: usize) -> Mix {
        Mix::from_alpha(self.alphas.alpha(self.timesteps[i]))
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>) {
        let alpha = self.alphas.alpha(self.timesteps[i]);
        let next_alpha = self.timesteps.get(i + 1).map_or(1.0, |&t| self.alphas.alpha(t));
        let beta = 1.0 - alpha / next_alpha;
        let noise_kept = (1.0 - next_alpha) / (1.0 - alpha);
        let of_clean = next_alpha.sqrt() * beta / (1.0 - alpha);
        let of_sample = (alpha / next_alpha).sqrt() * noise_kept;
        let now = Mix::from_alpha(alpha);
        for (x, &output) in sample.iter_mut().zip(output) {
            let clean = now.clean(self.target, *x, output).clamp(-self.clip, self.clip);
            *x = of_clean * clean + of_sample * *x;
        }
        if self.timesteps[i] > 0 {
            let variance = if self.large_variance { beta } else { noise_kept * beta };
            add_noise(sample, variance.sqrt(), draw);
        }
    }
}
