//! Stable Diffusion 1.x as one file, in the original naming.

use std::io;
use std::path::Path;

use crate::checkpoint::Checkpoint;
use crate::layout::{self, number};
use crate::safetensors::{self, Encoding};

impl Checkpoint {
    /// Writes a model with Stable Diffusion 1.x's four levels as one f16 file.
    pub fn write_single_file(&self, file: &Path) -> io::Result<()> {
        let mut unet = layout::unet(&self.unet);
        let (mut vae, mut clip) = (layout::vae(&self.vae), layout::clip(&self.text_encoder));
        let level = number(&self.unet["layers_per_block"]) + 1;
        for weight in &mut unet {
            weight.name = format!("model.diffusion_model.{}", unet_name(&weight.name, level));
        }
        for weight in &mut vae {
            weight.name = format!("first_stage_model.{}", vae_name(&weight.name));
            // The original attention's projections are 1×1 convolutions.
            if weight.shape.len() == 2 {
                weight.shape.extend([1, 1]);
            }
        }
        for weight in &mut clip {
            weight.name.insert_str(0, "cond_stage_model.transformer.");
        }
        safetensors::write(file, &[unet, vae, clip].concat(), Encoding::F16)
    }
}

/// The original numbers its blocks through all levels, with `level` of them to each.
fn unet_name(name: &str, level: usize) -> String {
    let mut name = name.to_string();
    let mut rename = |from: &str, to: &str| {
        if let Some(rest) = name.strip_prefix(&format!("{from}.")) {
            name = format!("{to}.{rest}");
        }
    };
    for (from, to) in [
        ("time_embedding.linear_1", "time_embed.0"),
        ("time_embedding.linear_2", "time_embed.2"),
        ("conv_in", "input_blocks.0.0"),
        ("mid_block.resnets.0", "middle_block.0"),
        ("mid_block.attentions.0", "middle_block.1"),
        ("mid_block.resnets.1", "middle_block.2"),
        ("conv_norm_out", "out.0"),
        ("conv_out", "out.2"),
    ] {
        rename(from, to);
    }
    for i in 0..4 {
        for j in 0..level {
            let at = i * level + j;
            for (slot, kind) in ["resnets", "attentions"].into_iter().enumerate() {
                let (down, up) = (format!("down_blocks.{i}"), format!("up_blocks.{i}"));
                rename(&format!("{down}.{kind}.{j}"), &format!("input_blocks.{}.{slot}", at + 1));
                rename(&format!("{up}.{kind}.{j}"), &format!("output_blocks.{at}.{slot}"));
            }
        }
        // The first level on the way up has no attention before its upsampler.
        let (end, slot) = ((i + 1) * level, if i == 0 { 1 } else { 2 });
        let (down, up) = (format!("input_blocks.{end}"), format!("output_blocks.{}", end - 1));
        rename(&format!("down_blocks.{i}.downsamplers.0.conv"), &format!("{down}.0.op"));
        rename(&format!("up_blocks.{i}.upsamplers.0"), &format!("{up}.{slot}"));
    }
    if name.contains("transformer_blocks") {
        return name;
    }
    let resnet = [
        ("norm1", "in_layers.0"),
        ("conv1", "in_layers.2"),
        ("time_emb_proj", "emb_layers.1"),
        ("norm2", "out_layers.0"),
        ("conv2", "out_layers.3"),
        ("conv_shortcut", "skip_connection"),
    ];
    replace_each(name, &resnet)
}

fn vae_name(name: &str) -> String {
    // The original counts the decoder's levels from the picture's side.
    let reverse =
        |name: String, i| name.replace(&format!("up_blocks.{i}"), &format!("up.{}", 3 - i));
    let names = [
        ("mid_block.resnets.0", "mid.block_1"),
        ("mid_block.resnets.1", "mid.block_2"),
        ("mid_block.attentions.0", "mid.attn_1"),
        ("group_norm", "norm"),
        ("to_out.0", "proj_out"),
        (".to_", "."),
        ("down_blocks", "down"),
        ("resnets", "block"),
        ("samplers.0", "sample"),
        ("conv_shortcut", "nin_shortcut"),
        ("conv_norm_out", "norm_out"),
    ];
    replace_each((0..4).fold(name.to_string(), reverse), &names)
}

fn replace_each(name: String, pairs: &[(&str, &str)]) -> String {
    pairs.iter().fold(name, |name, (from, to)| name.replace(from, to))
}
