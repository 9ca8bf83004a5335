//! Samplers: how a model's prediction moves a sample from one noise level to the next.
//!
//! They run on the host, element by element, and equal diffusers' schedulers. Tables are f32
//! because diffusers' are, and `1 - alpha` near zero noise depends on that rounding.

mod alphas;
mod beta;
mod ddim;
mod ddpm;
mod dpm;
mod euler;
mod flow;
mod heun;
mod lcm;
mod levels;
mod mix;
mod multistep;
mod noise;
mod pndm;
mod sampling;
mod setup;
mod sigmas;
mod solver;
mod spacing;
#[cfg(test)]
mod tests;
mod unipc;

pub(crate) use flow::{Flow, Mu};
pub use noise::Noise;
pub(crate) use noise::StartingNoise;
pub(crate) use sampling::{Choices, NoiseSchedule, Sampling};
pub(crate) use solver::Solver;
