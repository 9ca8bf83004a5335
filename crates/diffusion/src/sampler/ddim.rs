//! DDIM (Song et al., 2020). With an eta of 1 it adds as much noise as DDPM does.

use super::alphas::AlphasCumprod;
use super::mix::{Mix, Target};
use super::setup::Setup;
use super::solver::{Draw, Solver, add_noise, as_floats};
use crate::Result;

/// Noise levels a fixed stride apart. DDIM and PNDM step by it even where their timesteps do not.
#[derive(Clone)]
pub(super) struct Strided {
    pub alphas: AlphasCumprod,
    pub stride: usize,
    final_alpha: f32,
}

impl Strided {
    pub(super) fn new(setup: Setup<'_>, ends_clean_by_default: bool) -> Result<Self> {
        let Setup { config, alphas, steps, .. } = setup;
        let ends_clean = config.get("set_alpha_to_one", ends_clean_by_default)?;
        let final_alpha = if ends_clean { 1.0 } else { alphas.alpha(0) };
        Ok(Self { stride: alphas.len() / steps, alphas, final_alpha })
    }

    /// The mixes at `timestep` and one stride on.
    pub(super) fn mixes(&self, timestep: usize) -> (Mix, Mix) {
        let next = timestep.checked_sub(self.stride);
        let next = next.map_or(self.final_alpha, |t| self.alphas.alpha(t));
        (Mix::from_alpha(self.alphas.alpha(timestep)), Mix::from_alpha(next))
    }
}

#[derive(Clone)]
pub(super) struct Ddim {
    timesteps: Vec<usize>,
    clip: f32,
    eta: f32,
    target: Target,
    strided: Strided,
}

impl Ddim {
    pub(super) fn new(setup: Setup<'_>, eta: f32) -> Result<Self> {
        Ok(Self {
            eta,
            timesteps: setup.whole_timesteps()?,
            clip: setup.clip_range(true)?,
            target: setup.target,
            strided: Strided::new(setup, true)?,
        })
    }
}

impl Solver for Ddim {
    fn timesteps(&self) -> Vec<f32> {
        as_floats(&self.timesteps)
    }

    fn mix(&self, i: usize) -> Mix {
        self.strided.mixes(self.timesteps[i]).0
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>) {
        let (now, mut next) = self.strided.mixes(self.timesteps[i]);
        let fresh = (self.eta > 0.0).then(|| {
            let kept = next.noise / now.noise * now.signal / next.signal;
            let share = self.eta * (1.0 - kept * kept).max(0.0).sqrt();
            let deviation = share * next.noise;
            next.noise *= (1.0 - share * share).sqrt();
            deviation
        });
        for (x, &output) in sample.iter_mut().zip(output) {
            let clean = now.clean(self.target, *x, output).clamp(-self.clip, self.clip);
            *x = next.signal * clean + next.noise * now.epsilon(self.target, *x, output);
        }
        if let Some(deviation) = fresh {
            add_noise(sample, deviation, draw);
        }
    }
}
