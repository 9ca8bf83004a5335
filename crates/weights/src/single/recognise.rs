//! Tells which network a single file holds, and of which family.

use super::{configs, parts, text_encoder, vae};
use crate::contents::Contents;
use crate::network::{Class, Network};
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

/// Whether it would be a checkpoint if it had a text encoder.
pub(super) fn is_lone_unet(file: &Tensors) -> bool {
    let is_unet = parts::unet(file).is_some_and(|unet| unet.shape("conv_out.weight").is_some());
    is_unet && parts::text_encoders(file, 0).next().is_none() && !file.has_prefix("edm_")
}

pub(crate) fn recognise_controlnet(file: &Tensors) -> Option<Contents> {
    let fault = file.shape("difference").map(|_| "a ControlNet stored as a difference");
    Some(recognise_denoiser(&parts::controlnet(file)?, Kind::ControlNet, fault))
}

/// A VAE, TAESD or a text encoder by itself.
pub(crate) fn recognise_part(file: &Tensors) -> Option<Contents> {
    if let Some((config, _)) = vae::find(file) {
        let vae = Contents::new(Kind::Vae, None);
        return Some(match Network::of_config(&config)? {
            Network { class: Class::TinyVae, .. } => vae.with_noun("a tiny VAE (TAESD)"),
            Network { class: Class::Vae, width: ..=4 } => vae,
            network => vae.with_noun(network),
        });
    }
    Some(match text_encoder::find(file).into_iter().next()? {
        Ok((config, _)) => {
            Contents::new(Kind::TextEncoder, None).with_noun(Network::of_config(&config)?)
        }
        Err(noun) => Contents::other(noun),
    })
}
