//! Heun's method on sigma (Karras et al., 2022): an Euler step, taken again with the mean of the
//! slopes at its two ends. Call `2k` starts step `k`, and call `2k + 1` finishes it.

use super::euler::Euler;
use super::mix::Mix;
use super::solver::{Draw, Solver};

#[derive(Clone)]
pub(super) struct Heun {
    /// Holds the schedule, by step.
    euler: Euler,
    clip: f32,
    /// The sample and the slope where the step in hand began.
    start: Vec<(f32, f32)>,
}

impl Heun {
    /// A predicted clean value is kept within `clip` of 0.
    pub(super) fn new(euler: Euler, clip: f32) -> Self {
        Self { euler, clip, start: Vec::new() }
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
        let (levels, level) = (&self.euler.levels, i.div_ceil(2));
        let (sigma, stride) =
            (levels.sigmas[level], levels.sigmas[i / 2 + 1] - levels.sigmas[i / 2]);
        let (now, scale) = (levels.mix(level), levels.input_scale(sigma));
        self.start.resize(sample.len(), (0.0, 0.0));
        for ((x, &output), start) in sample.iter_mut().zip(output).zip(&mut self.start) {
            let clean = now.clean(levels.target, *x * scale, output);
            let slope = (*x - clean.clamp(-self.clip, self.clip)) / sigma;
            if i.is_multiple_of(2) {
                *start = (*x, slope);
            }
            *x = start.0 + stride * (start.1 + slope) / 2.0;
        }
    }
}
