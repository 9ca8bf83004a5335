//! Finds the networks in a single file, and views each under diffusers' names.

use crate::Tensors;
use crate::ldm::{FUSED_PROJECTIONS, Renaming};

/// What may come before the names of the first text encoder, and of the second.
const ENCODER_PREFIXES: [&[&str]; 2] = [
    &[
        "cond_stage_model.transformer.",
        "cond_stage_model.model.",
        "conditioner.embedders.0.transformer.",
        "conditioner.embedders.0.model.",
    ],
    &["conditioner.embedders.1.model.", "conditioner.embedders.1.transformer."],
];

/// More levels, or blocks in a row, than a VAE has. It bounds the work of renaming.
pub(super) const MOST_VAE_BLOCKS: usize = 48;
pub(super) const VAE_PREFIXES: [&str; 3] = ["first_stage_model.", "vae.", ""];

/// The first of `prefixes` that is followed by one of `marks`.
fn find<'a>(file: &Tensors, prefixes: &[&'a str], marks: &[&str]) -> Option<&'a str> {
    let has = |prefix: &&str| marks.iter().any(|mark| file.has_prefix(&format!("{prefix}{mark}")));
    prefixes.iter().copied().find(has)
}

pub(super) fn unet(file: &Tensors) -> Option<Tensors> {
    let marks = ["input_blocks.0.0.weight", "conv_in.weight"];
    let prefix = find(file, &["model.diffusion_model.", "diffusion_model.", "unet.", ""], &marks)?;
    Some(denoiser(file, prefix))
}

pub(super) fn controlnet(file: &Tensors) -> Option<Tensors> {
    let marks = ["input_hint_block.0.weight", "controlnet_cond_embedding.conv_in.weight"];
    Some(denoiser(file, find(file, &["control_model.", "controlnet.", ""], &marks)?))
}

fn denoiser(file: &Tensors, prefix: &str) -> Tensors {
    let downsamples =
        |resnets: &usize| file.has_prefix(&format!("{prefix}input_blocks.{}.0.op.", resnets + 1));
    Renaming::unet((1..8).find(downsamples).unwrap_or(2)).view(file, prefix)
}

pub(super) fn vae(file: &Tensors) -> Option<Tensors> {
    let prefix = find(file, &VAE_PREFIXES, &["decoder.conv_in.weight"])?;
    let count = |start: &str| {
        file.count_numbered(&format!("{prefix}decoder.up.{start}")).min(MOST_VAE_BLOCKS)
    };
    Some(Renaming::vae(count(""), count("0.block.")).view(file, prefix))
}

/// TAESD in diffusers' names or its original ones, with or without its encoder.
pub(super) fn tiny_vae(file: &Tensors) -> Option<Tensors> {
    let mut entries = Vec::new();
    // The original decoder's first layer has no weights, and diffusers does not count it.
    for (half, skipped, first_block) in [("encoder", 0, 1), ("decoder", 1, 3)] {
        let (own, bare, long) =
            (format!("{half}.layers."), format!("{half}."), format!("taesd_{half}."));
        let skipped = if file.has_prefix(&own) { 0 } else { skipped };
        let starts = |prefix: &&str| {
            let has = |name| file.has_prefix(&format!("{prefix}{name}"));
            *prefix == own && file.has_prefix(prefix)
                || has(format!("{skipped}.weight")) && has(format!("{first_block}.conv.4.weight"))
        };
        let Some(prefix) = [&own, &bare, &long, ""].into_iter().find(starts) else { continue };
        entries.extend(file.under(prefix).filter_map(|(name, entry)| {
            let (number, rest) = name.split_once('.')?;
            let number = number.parse::<usize>().ok()?.checked_sub(skipped)?;
            Some((format!("{own}{number}.{rest}"), entry.clone()))
        }));
    }
    Some(file.view(entries)).filter(|view| view.has_prefix("decoder.layers.2.conv."))
}

/// The candidates for the first or the second text encoder.
pub(super) fn text_encoders(file: &Tensors, index: usize) -> impl Iterator<Item = Tensors> {
    let marks = ["text_model.", "embeddings.", "token_embedding."];
    let found =
        ENCODER_PREFIXES[index].iter().filter_map(move |prefix| find(file, &[prefix], &marks));
    found.map(|prefix| text_encoder(file, prefix))
}

/// Takes transformers' names and OpenCLIP's.
fn text_encoder(file: &Tensors, prefix: &str) -> Tensors {
    let layers = file.count_numbered(&format!("{prefix}transformer.resblocks."));
    let (renaming, mut entries) = (Renaming::open_clip(layers), Vec::new());
    for (name, entry) in file.under(prefix) {
        let name = renaming.to_diffusers(name);
        if let Some((block, role)) = name.split_once("in_proj_") {
            entries.extend(FUSED_PROJECTIONS.iter().enumerate().filter_map(|(index, layer)| {
                Some((format!("{block}{layer}.{role}"), entry.part(index, 3)?))
            }));
        } else if name == "text_projection" {
            // OpenCLIP stores it transposed.
            entries.push((format!("{name}.weight"), entry.transposed()));
        } else {
            entries.push((name, entry.clone()));
        }
    }
    file.view(entries)
}
