//! PNDM's linear multistep method (Liu et al., 2022), without the Runge-Kutta warm-up.

use super::ddim::Strided;
use super::mix::{Mix, Target};
use super::setup::Setup;
use super::solver::{Draw, Solver, as_floats};
use crate::Result;

/// Adams-Bashforth weights by the number of outputs at hand, newest first.
pub(super) const WEIGHTS: [&[f32]; 4] = [
    &[1.0],
    &[3.0 / 2.0, -1.0 / 2.0],
    &[23.0 / 12.0, -16.0 / 12.0, 5.0 / 12.0],
    &[55.0 / 24.0, -59.0 / 24.0, 37.0 / 24.0, -9.0 / 24.0],
];

#[derive(Clone)]
pub(super) struct Pndm {
    timesteps: Vec<usize>,
    target: Target,
    strided: Strided,
    /// Newest first.
    outputs: Vec<Vec<f32>>,
    first_sample: Vec<f32>,
}

impl Pndm {
    pub(super) fn new(setup: Setup<'_>) -> Result<Self> {
        let mut timesteps = setup.whole_timesteps()?;
        // The first step is taken twice: once to look ahead, then with the mean of both outputs.
        if let Some(&second) = timesteps.get(1) {
            timesteps.insert(1, second);
        }
        let target = setup.target;
        let strided = Strided::new(setup, false)?;
        Ok(Self { timesteps, target, strided, outputs: Vec::new(), first_sample: Vec::new() })
    }
}

impl Solver for Pndm {
    fn timesteps(&self) -> Vec<f32> {
        as_floats(&self.timesteps)
    }

    fn mix(&self, i: usize) -> Mix {
        self.strided.mixes(self.timesteps[i]).0
    }

    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], _: Draw<'_>) {
        let mut timestep = self.timesteps[i];
        let blended: Vec<f32> = if self.first_sample.is_empty() {
            if self.outputs.is_empty() {
                self.first_sample = sample.to_vec();
            }
            self.outputs.insert(0, output.to_vec());
            self.outputs.truncate(WEIGHTS.len());
            let terms = || WEIGHTS[self.outputs.len() - 1].iter().zip(&self.outputs);
            (0..output.len())
                .map(|j| terms().map(|(weight, past)| weight * past[j]).sum())
                .collect()
        } else {
            timestep += self.strided.stride;
            sample.copy_from_slice(&std::mem::take(&mut self.first_sample));
            output.iter().zip(&self.outputs[0]).map(|(a, b)| (a + b) / 2.0).collect()
        };
        let (now, next) = self.strided.mixes(timestep);
        let growth = next.signal / now.signal;
        for (x, output) in sample.iter_mut().zip(blended) {
            let epsilon = now.epsilon(self.target, *x, output);
            *x = growth * *x + (next.noise - growth * now.noise) * epsilon;
        }
    }
}
