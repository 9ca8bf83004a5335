//! Tells which network a single file holds, and of which family.

use super::{configs, parts};
use crate::contents::Contents;
use crate::stable_diffusion::Family;
use crate::{Kind, Tensors};

/// The family of a UNet or a ControlNet, or else a description of the network.
pub(super) fn family(tensors: &Tensors) -> Result<Family, &'static str> {
    let has_added_embedding = tensors.has_prefix("add_embedding.");
    match (configs::context_width(tensors), has_added_embedding) {
        (Some(1280), true) => Err("the SDXL refiner"),
        // The smallest ControlNets for SDXL have no attention.
        (None, true) => Ok(Family::Sdxl),
        (width, _) => width
            .and_then(Family::of_width)
            .filter(|&family| (family == Family::Sdxl) == has_added_embedding)
            .ok_or("a network of an unknown family"),
    }
}

/// Describes a UNet or a ControlNet as `kind`, unless its family or a `fault` makes it unusable.
fn recognise_denoiser(tensors: &Tensors, kind: Kind, fault: Option<&'static str>) -> Contents {
    match (family(tensors).map(Family::name), fault) {
        (Err(noun), _) => Contents::other(noun),
        (Ok(family), Some(noun)) => Contents::new(Kind::Other, Some(family)).with_noun(noun),
        (Ok(family), None) => Contents::new(kind, Some(family)),
    }
}

pub(crate) fn recognise_checkpoint(file: &Tensors) -> Option<Contents> {
    // A ControlNet has the same first layers as a UNet.
    let unet = parts::unet(file).filter(|unet| !unet.has_prefix("controlnet_cond_embedding."))?;
    let fault = if parts::text_encoders(file, 0).next().is_none() {
        Some("a UNet with no text encoder")
    } else {
        file.has_prefix("edm_").then_some("a model with an EDM noise schedule")
    };
    let contents = recognise_denoiser(&unet, Kind::Checkpoint, fault);
    let inpaints = contents.kind == Kind::Checkpoint && unet.axis("conv_in.weight", 1) == Some(9);
    Some(if inpaints { contents.with_noun("an inpainting checkpoint") } else { contents })
}

pub(crate) fn recognise_controlnet(file: &Tensors) -> Option<Contents> {
    let fault = file.shape("difference").map(|_| "a ControlNet stored as a difference");
    Some(recognise_denoiser(&parts::controlnet(file)?, Kind::ControlNet, fault))
}

/// A VAE, TAESD or a text encoder by itself.
pub(crate) fn recognise_part(file: &Tensors) -> Option<Contents> {
    let vae = Contents::new(Kind::Vae, None);
    let is_encoder = file.shape("text_model.final_layer_norm.weight").is_some();
    (parts::vae(file).map(|_| vae.clone()))
        .or_else(|| parts::tiny_vae(file).map(|_| vae.with_noun("a tiny VAE (TAESD)")))
        .or_else(|| is_encoder.then(|| Contents::other("a text encoder")))
}
