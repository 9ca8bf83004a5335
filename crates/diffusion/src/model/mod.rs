//! The networks, as plain functions that add nodes to a graph. Pictures are `[n, h, w, channels]`,
//! and sequences are `[n, tokens, channels]`.

mod autoencoder;
mod call;
pub(crate) mod clip;
pub(crate) mod config;
pub(crate) mod controlnet;
mod coverage;
mod cross_attention;
pub(crate) mod esrgan;
#[cfg(all(test, feature = "cuda"))]
mod gpu_estimate;
mod latent_statistics;
mod layers;
pub(crate) mod qwen;
mod rope;
mod shuffle;
pub(crate) mod sinusoid;
pub(crate) mod step_parts;
pub(crate) mod step_trend;
pub(crate) mod t5;
pub(crate) mod taesd;
pub(crate) mod transformer;
pub(crate) mod unet;
mod unet_blocks;
mod unet_config;
mod unet_depths;
pub(crate) mod vae;
mod wan_vae;
mod wrap;

pub(crate) use autoencoder::Autoencoder;
pub(crate) use call::Call;
pub(crate) use coverage::Coverage;
pub(crate) use cross_attention::keys_and_values;
pub(crate) use unet_config::{Added, UnetConfig};
pub(crate) use wrap::wrapped;
