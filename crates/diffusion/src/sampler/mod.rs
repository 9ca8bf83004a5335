//! Samplers: how a model's prediction moves a sample from one noise level to the next.
//!
//! They run on the host, element by element. Some equal diffusers' schedulers down to the keys of
//! their configs, and have a file each. The others are formulas that see only noise levels. Tables
//! are f32 because diffusers' are, and `1 - alpha` near zero noise depends on that rounding.

mod alphas;
mod beta;
mod brownian;
mod class;
mod ddim;
mod ddpm;
mod discrete;
mod dpm;
mod euler;
mod flow;
mod formula;
mod generator;
mod heun;
mod kinds;
mod lcm;
mod levels;
mod mix;
mod multistep;
mod noise;
mod notes;
mod on_levels;
mod picture_noise;
mod pndm;
mod sampling;
mod schedules;
mod setup;
mod sigmas;
mod solver;
mod spacing;
mod strength;
mod table;
#[cfg(test)]
mod tests;
mod unipc;
mod wanted;

pub(crate) use flow::{Flow, Mu};
pub use noise::Noise;
pub(crate) use picture_noise::PictureNoise;
pub(crate) use sampling::{NoiseSchedule, Sampling};
pub(crate) use solver::Solver;
pub(crate) use wanted::Choices;
