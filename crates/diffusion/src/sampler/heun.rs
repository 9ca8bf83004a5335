//! Heun's method on sigma (Karras et al., 2022): an Euler step, taken again with the mean of the
//! slopes at its two ends. Call `2k` starts step `k`, and call `2k + 1` finishes it.

use super::alphas::Mix;
use super::euler::Euler;
use super::setup::Setup;
use super::solver::{Draw, Solver};
use crate::{Prediction, Result};

#[derive(Clone)]
pub(super) struct Heun {
    /// Holds the schedule, by step.
    euler: Euler,
    clip: f32,
    prediction: Prediction,
    /// The sample and the slope where the step in hand began.
    start: Vec<(f32, f32)>,
}

impl Heun {
    pub(super) fn new(setup: Setup<'_>) -> Result<Self> {
        Ok(Self {
            euler: Euler::ramped(&setup)?,
            clip: setup.clip_range(false)?,
            prediction: setup.prediction,
            start: Vec::new(),
        })
    }
}

impl Solver for Heun {
    /// The last step ends without noise, where there is no slope to take.
    fn timesteps(&self) -> Vec<f32> {
        self.euler.timesteps().into_iter().flat_map(|t| [t; 2]).skip(1).collect()
    }

    fn calls_per_step(&self) -> usize {
        2
    }

    fn initial_scale(&self) -> f32 {
        self.euler.initial_scale()
    }

    fn input_divisor(&self, i: usize) -> f32 {
        self.euler.input_divisor(i.div_ceil(2))
    }

    fn mix(&self, i: usize) -> Mix {
        self.euler.mix(i.div_ceil(2))
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], _: Draw<'_>) {
        let sigmas = &self.euler.sigmas;
        let (sigma, stride) = (sigmas[i.div_ceil(2)], sigmas[i / 2 + 1] - sigmas[i / 2]);
        let now = Mix::from_sigma(sigma);
        self.start.resize(sample.len(), (0.0, 0.0));
        for ((x, &output), start) in sample.iter_mut().zip(output).zip(&mut self.start) {
            let clean = now.clean(self.prediction, *x * now.signal, output);
            let slope = (*x - clean.clamp(-self.clip, self.clip)) / sigma;
            if i.is_multiple_of(2) {
                *start = (*x, slope);
            }
            *x = start.0 + stride * (start.1 + slope) / 2.0;
        }
    }
}
