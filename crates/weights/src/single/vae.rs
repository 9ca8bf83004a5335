//! A VAE of any design, by itself or beside a transformer.

use serde_json::Value;

use super::{configs, parts, wan};
use crate::Tensors;

/// Its config, and its tensors under diffusers' names.
pub(super) fn find(file: &Tensors) -> Option<(Value, Tensors)> {
    let plain = || parts::vae(file).map(|vae| (config(&vae), vae));
    let tiny = || parts::tiny_vae(file).map(|vae| (configs::tiny_vae(&vae), vae));
    parts::VAE_PREFIXES
        .iter()
        .find_map(|prefix| wan::find(file, prefix))
        .or_else(plain)
        .or_else(tiny)
}

fn config(vae: &Tensors) -> Value {
    let mut config = configs::vae(Some(vae), None);
    if vae.has_prefix("bn.") {
        config["_class_name"] = "AutoencoderKLFlux2".into();
        let encoder = configs::widths(vae, "encoder.down_blocks.");
        if !encoder.is_empty() {
            config["decoder_block_out_channels"] = config["block_out_channels"].take();
            config["block_out_channels"] = encoder.into();
        }
    }
    config
}
