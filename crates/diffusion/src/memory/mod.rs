//! What a job will take of the device's memory and the host's, what it may take, and the VAE in
//! strips for when it does not fit whole.

mod budget;
mod estimate;
mod split;
mod vae;

pub(crate) use budget::Budget;
pub(crate) use estimate::{Estimate, Phase, Residency, Usage};
pub(crate) use vae::VaeRun;
