//! Translates between diffusers' layer names and the original ones of LDM and OpenCLIP.

use crate::Tensors;

/// Pairs of prefixes, the original one and then diffusers'. The first pair that matches is used.
pub(crate) struct Renaming {
    blocks: Vec<[String; 2]>,
    /// The same for what follows a block's name.
    layers: &'static [[&'static str; 2]],
}

/// More than any UNet has.
const MOST_LEVELS: usize = 8;

/// OpenCLIP keeps these three projections in one tensor.
pub(crate) const FUSED_PROJECTIONS: [&str; 3] = ["q_proj", "k_proj", "v_proj"];

impl Renaming {
    /// A UNet or a ControlNet with `resnets` ResNet blocks in each down block.
    pub(crate) fn unet(resnets: usize) -> Self {
        let mut renaming = Self::new(
            &[
                ["time_embed.0.", "time_embedding.linear_1."],
                ["time_embed.2.", "time_embedding.linear_2."],
                ["time_embed.cond_proj.", "time_embedding.cond_proj."],
                ["label_emb.0.0.", "add_embedding.linear_1."],
                ["label_emb.0.2.", "add_embedding.linear_2."],
                ["input_blocks.0.0.", "conv_in."],
                ["middle_block.0.", "mid_block.resnets.0."],
                ["middle_block.1.", "mid_block.attentions.0."],
                ["middle_block.2.", "mid_block.resnets.1."],
                ["out.0.", "conv_norm_out."],
                ["out.2.", "conv_out."],
                ["middle_block_out.0.", "controlnet_mid_block."],
                ["input_hint_block.0.", "controlnet_cond_embedding.conv_in."],
                ["input_hint_block.14.", "controlnet_cond_embedding.conv_out."],
            ],
            &[
                ["in_layers.0.", "norm1."],
                ["in_layers.2.", "conv1."],
                ["emb_layers.1.", "time_emb_proj."],
                ["out_layers.0.", "norm2."],
                ["out_layers.3.", "conv2."],
                ["skip_connection.", "conv_shortcut."],
            ],
        );
        let mut add = |original: String, new: String| renaming.blocks.push([original, new]);
        for block in 0..6 {
            let original = format!("input_hint_block.{}.", 2 * block + 2);
            add(original, format!("controlnet_cond_embedding.blocks.{block}."));
        }
        // The original numbers its blocks straight through the levels.
        for number in 0..MOST_LEVELS * (resnets + 1) {
            let (level, block) = (number / (resnets + 1), number % (resnets + 1));
            let down = (format!("input_blocks.{}", number + 1), format!("down_blocks.{level}"));
            let up = (format!("output_blocks.{number}"), format!("up_blocks.{level}"));
            add(format!("zero_convs.{number}.0."), format!("controlnet_down_blocks.{number}."));
            if block == resnets {
                add(format!("{}.0.op.", down.0), format!("{}.downsamplers.0.conv.", down.1));
                // After the attention, where the level has any.
                for place in [1, 2] {
                    add(format!("{}.{place}.conv.", up.0), format!("{}.upsamplers.0.conv.", up.1));
                }
            }
            for (original, new) in [down, up] {
                add(format!("{original}.0."), format!("{new}.resnets.{block}."));
                add(format!("{original}.1."), format!("{new}.attentions.{block}."));
            }
        }
        renaming
    }

    /// A VAE with `levels` levels, each of at most `resnets` ResNet blocks.
    pub(crate) fn vae(levels: usize, resnets: usize) -> Self {
        let layers = &[
            ["nin_shortcut.", "conv_shortcut."],
            ["norm.", "group_norm."],
            ["q.", "to_q."],
            ["k.", "to_k."],
            ["v.", "to_v."],
            ["proj_out.", "to_out.0."],
        ];
        // FLUX.2's makers keep these two inside the halves.
        let moved = [
            ["encoder.quant_conv.", "quant_conv."],
            ["decoder.post_quant_conv.", "post_quant_conv."],
        ];
        let mut renaming = Self::new(&moved, layers);
        for (half, way) in [("encoder", "down"), ("decoder", "up")] {
            let mut add = |original: &str, new: &str| {
                renaming.blocks.push([format!("{half}.{original}."), format!("{half}.{new}.")]);
            };
            add("mid.block_1", "mid_block.resnets.0");
            add("mid.attn_1", "mid_block.attentions.0");
            add("mid.block_2", "mid_block.resnets.1");
            add("norm_out", "conv_norm_out");
            for level in 0..levels {
                // The original numbers the decoder's levels from its end.
                let number = if way == "up" { levels - 1 - level } else { level };
                let (original, new) = (format!("{way}.{number}"), format!("{way}_blocks.{level}"));
                add(&format!("{original}.{way}sample"), &format!("{new}.{way}samplers.0"));
                for block in 0..resnets {
                    add(&format!("{original}.block.{block}"), &format!("{new}.resnets.{block}"));
                }
            }
        }
        renaming
    }

    /// An OpenCLIP text encoder with `layers` layers.
    pub(crate) fn open_clip(layers: usize) -> Self {
        let mut renaming = Self::new(
            &[
                ["token_embedding.", "text_model.embeddings.token_embedding."],
                ["positional_embedding", "text_model.embeddings.position_embedding.weight"],
                ["ln_final.", "text_model.final_layer_norm."],
            ],
            &[
                ["ln_1.", "layer_norm1."],
                ["ln_2.", "layer_norm2."],
                ["attn.", "self_attn."],
                ["mlp.c_fc.", "mlp.fc1."],
                ["mlp.c_proj.", "mlp.fc2."],
            ],
        );
        renaming.blocks.extend((0..layers).map(|layer| {
            [
                format!("transformer.resblocks.{layer}."),
                format!("text_model.encoder.layers.{layer}."),
            ]
        }));
        renaming
    }

    pub(crate) fn new(blocks: &[[&str; 2]], layers: &'static [[&'static str; 2]]) -> Self {
        Self { blocks: blocks.iter().map(|pair| pair.map(str::to_owned)).collect(), layers }
    }

    pub(crate) fn add(&mut self, original: String, new: String) {
        self.blocks.push([original, new]);
    }

    /// The tensors under `prefix`, with diffusers' names.
    pub(crate) fn view(&self, file: &Tensors, prefix: &str) -> Tensors {
        file.view(file.under(prefix).map(|(name, entry)| (self.to_diffusers(name), entry.clone())))
    }

    /// Diffusers' name for a tensor. One that has no other stays as it is.
    pub(crate) fn to_diffusers(&self, name: &str) -> String {
        self.translate(name, 0).next().unwrap_or_else(|| name.to_owned())
    }

    /// The original names that a tensor of diffusers may have.
    pub(crate) fn to_original(&self, name: &str) -> impl Iterator<Item = String> {
        self.translate(name, 1)
    }

    fn translate(&self, name: &str, from: usize) -> impl Iterator<Item = String> {
        self.blocks.iter().filter_map(move |block| {
            let rest = name.strip_prefix(&block[from])?;
            let inner = |layer: &[&'static str; 2]| {
                Some((layer[1 - from], rest.strip_prefix(layer[from])?))
            };
            let (layer, rest) = self.layers.iter().find_map(inner).unwrap_or(("", rest));
            Some(format!("{}{layer}{rest}", block[1 - from]))
        })
    }
}
