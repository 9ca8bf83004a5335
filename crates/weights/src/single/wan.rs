//! The VAEs of Wan's design: Qwen-Image's, and Qwen-Image 2.1's, which nests its blocks in levels.

use serde_json::{Value, json};

use super::parts::MOST_VAE_BLOCKS;
use crate::Tensors;
use crate::ldm::Renaming;

/// The VAE under `prefix`, with diffusers' names, and its config.
pub(super) fn find(file: &Tensors, prefix: &str) -> Option<(Value, Tensors)> {
    let has = |name: &str| file.has_prefix(&format!("{prefix}{name}"));
    if !has("decoder.head.0.gamma") && !has("decoder.norm_out.gamma") {
        return None;
    }
    let tensors = renaming(file, prefix).view(file, prefix);
    Some((config(&tensors), tensors))
}

fn renaming(file: &Tensors, prefix: &str) -> Renaming {
    let count =
        |start: &str| file.count_numbered(&format!("{prefix}{start}.")).min(MOST_VAE_BLOCKS);
    let resamples = |block: &str| file.has_prefix(&format!("{prefix}{block}.resample."));
    let layers = &[
        ["residual.0.", "norm1."],
        ["residual.2.", "conv1."],
        ["residual.3.", "norm2."],
        ["residual.6.", "conv2."],
        ["shortcut.", "conv_shortcut."],
    ];
    let mut renaming =
        Renaming::new(&[["conv1.", "quant_conv."], ["conv2.", "post_quant_conv."]], layers);
    for (half, way) in [("encoder", "down"), ("decoder", "up")] {
        let mut add = |original: &str, new: &str| {
            renaming.add(format!("{half}.{original}."), format!("{half}.{new}."));
        };
        add("conv1", "conv_in");
        add("middle.0", "mid_block.resnets.0");
        add("middle.1", "mid_block.attentions.0");
        add("middle.2", "mid_block.resnets.1");
        add("head.0", "norm_out");
        add("head.2", "conv_out");
        let (mut level, mut resnet) = (0, 0);
        for number in 0..count(&format!("{half}.{way}samples")) {
            let block = format!("{way}samples.{number}");
            let nested = count(&format!("{half}.{block}.{way}samples"));
            for inner in 0..nested {
                let original = format!("{block}.{way}samples.{inner}");
                match resamples(&format!("{half}.{original}")) {
                    true => add(&original, &format!("{way}_blocks.{number}.{way}sampler")),
                    false => add(&original, &format!("{way}_blocks.{number}.resnets.{inner}")),
                }
            }
            // Wan numbers its blocks straight through, and diffusers groups only the decoder's.
            if way == "down" {
                add(&block, &format!("down_blocks.{number}"));
            } else if resamples(&format!("{half}.{block}")) {
                add(&block, &format!("up_blocks.{level}.upsamplers.0"));
                (level, resnet) = (level + 1, 0);
            } else {
                add(&block, &format!("up_blocks.{level}.resnets.{resnet}"));
                resnet += 1;
            }
        }
    }
    renaming
}

fn config(tensors: &Tensors) -> Value {
    let axis = |layer: &str, axis| tensors.axis(&format!("{layer}.weight"), axis);
    let levels = tensors.count_numbered("decoder.up_blocks.");
    let resnets = tensors.count_numbered("decoder.up_blocks.0.resnets.").saturating_sub(1);
    let is_nested = tensors.has_prefix("decoder.up_blocks.0.upsampler.");
    let width = |level| axis(&format!("decoder.up_blocks.{level}.resnets.0.conv1"), 0);
    let decoder_base = axis("decoder.conv_out", 1);
    let multiple = |level| width(level)?.checked_div(decoder_base?);
    let halves_time = |level| {
        let upsampler = if is_nested { "upsampler" } else { "upsamplers.0" };
        tensors.has_prefix(&format!("decoder.up_blocks.{level}.{upsampler}.time_conv."))
    };
    let mut config = json!({
        "_class_name": "AutoencoderKLQwenImage",
        "base_dim": axis("encoder.conv_in", 0).or(decoder_base),
        "dim_mult": Value::from_iter((0..levels).rev().map(multiple)),
        "num_res_blocks": resnets,
        "temperal_downsample": Value::from_iter((0..levels.saturating_sub(1)).rev().map(halves_time)),
        "z_dim": axis("decoder.conv_in", 1),
    });
    if is_nested {
        config["_class_name"] = "AutoencoderKLQwenImage21".into();
        config["decoder_base_dim"] = decoder_base.into();
        config["in_channels"] = axis("encoder.conv_in", 1).into();
        config["out_channels"] = axis("decoder.conv_out", 0).into();
    }
    config
}
