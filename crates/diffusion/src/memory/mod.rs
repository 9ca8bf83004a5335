//! What a job will take of the device's memory and the host's, what it may take, and two ways
//! to take less: the VAE in strips, and streamed weights.

mod budget;
mod estimate;
mod pictures;
mod split;
mod streaming;
mod vae;

pub(crate) use budget::Budget;
pub(crate) use estimate::{Estimate, Phase, Residency, Usage};
pub(crate) use streaming::Streamer;
pub(crate) use vae::VaeRun;
