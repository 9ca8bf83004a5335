//! What every sampler implements.

use dyn_clone::DynClone;

use super::mix::Mix;

/// Standard normal noise that a step adds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fresh {
    /// The generator's next.
    Independent,
    /// How a Brownian path over the levels `within` moves `between` two of them. Both pairs fall.
    Brownian { within: [f32; 2], between: [f32; 2] },
}

/// Draws it in the sample's shape.
pub(crate) type Draw<'a> = &'a mut dyn FnMut(Fresh) -> Vec<f32>;

/// A sampler's state for one picture. Clone a fresh one for each picture.
pub(crate) trait Solver: DynClone + Send {
    /// The timestep of each model call.
    fn timesteps(&self) -> Vec<f32>;

    /// How many model calls a strength skips for each step that it skips.
    fn calls_per_step(&self) -> usize {
        1
    }

    /// How many copies of the sample it holds, beyond the few that any solver may.
    fn further_copies(&self) -> u64 {
        0
    }

    /// What the starting noise is multiplied by.
    fn initial_scale(&self) -> f32 {
        1.0
    }

    /// What the sample is divided by before model call `i`.
    fn input_divisor(&self, _i: usize) -> f32 {
        1.0
    }

    /// How a picture and noise make up the sample before model call `i`.
    fn mix(&self, i: usize) -> Mix;

    /// Is shown the negative prompt's output of model call `i`, if that runs, before the step.
    fn see_negative(&mut self, _i: usize, _sample: &[f32], _output: &[f32]) {}

    /// Moves `sample` on, given the output of model call `i`. The first call may be any step's first.
    fn step(&mut self, i: usize, sample: &mut [f32], output: &[f32], draw: Draw<'_>);
}

dyn_clone::clone_trait_object!(Solver);

pub(super) fn as_floats(timesteps: &[usize]) -> Vec<f32> {
    timesteps.iter().map(|&t| t as f32).collect()
}

pub(super) fn add_noise(sample: &mut [f32], deviation: f32, draw: Draw<'_>) {
    sample.iter_mut().zip(draw(Fresh::Independent)).for_each(|(x, noise)| *x += deviation * noise);
}
