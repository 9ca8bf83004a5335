//! The shape of a UNet, from the config of a `UNet2DModel` or a `UNet2DConditionModel`.

use super::layers::Norm;
use super::sinusoid::Sinusoid;
use super::unet_depths::Depths;
use crate::model::config::Config;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct UnetConfig {
    pub in_channels: usize,
    pub out_channels: usize,
    /// Height and width of the samples that it was trained on.
    pub sample_size: Option<[usize; 2]>,
    /// From the largest resolution to the smallest.
    pub levels: Vec<Level>,
    /// What follows each ResNet block there. A distilled UNet has one block, or none.
    pub middle: Vec<Attention>,
    pub norm: Norm,
    /// Whether downsampling pads all sides, or only the bottom and the right.
    pub pads_evenly: bool,
    pub timestep: Sinusoid,
    pub time_width: usize,
    /// The width of LCM's guidance embedding.
    pub guidance_width: Option<usize>,
    /// The width of the text encoding; `None` for an unconditional model.
    pub context_width: Option<usize>,
    pub added: Option<Added>,
}

/// What SDXL adds to the time embedding: the prompt's pooled vector, and the picture's sizes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Added {
    pub pooled_width: usize,
    /// Of each size.
    pub size: Sinusoid,
}

impl Added {
    /// The original height and width, the crop's top and left, and the height and width.
    pub(crate) const SIZES: usize = 6;

    fn new(config: &Config, timestep: Sinusoid) -> Result<Option<Self>> {
        if config.raw("addition_embed_type").is_none() {
            return Ok(None);
        }
        config.require("addition_embed_type", "text_time")?;
        let size = Sinusoid { width: config.size("addition_time_embed_dim", 256)?, ..timestep };
        let key = "projection_class_embeddings_input_dim";
        match config.size(key, 2816)?.saturating_sub(Self::SIZES * size.width) {
            0 => Err(config.invalid(key, "room for six sizes and a pooled vector")),
            pooled_width => Ok(Some(Self { pooled_width, size })),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub channels: usize,
    /// What follows each ResNet block. The way up has one more.
    pub down: Vec<Attention>,
    pub up: Vec<Attention>,
}

/// What follows a ResNet block.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Attention {
    None,
    /// One self-attention layer.
    Plain {
        heads: usize,
    },
    /// Transformer blocks that also attend to the text.
    Text {
        heads: usize,
        depth: usize,
    },
}

impl Attention {
    /// With so many transformer blocks, if it has any. `None` removes those.
    fn of_depth(self, depth: Option<usize>) -> Self {
        match self {
            Self::Text { heads, .. } => {
                depth.map_or(Self::None, |depth| Self::Text { heads, depth })
            }
            other => other,
        }
    }
}

const UNIMPLEMENTED: &[&str] = &[
    "attn_norm_num_groups",
    "center_input_sample",
    "class_embed_type",
    "cross_attention_norm",
    "dual_cross_attention",
    "encoder_hid_dim",
    "encoder_hid_dim_type",
    "mid_block_only_cross_attention",
    "num_attention_heads",
    "num_class_embeds",
    "only_cross_attention",
    "resnet_skip_time_act",
    "time_embedding_act_fn",
    "timestep_post_act",
];

/// What differs between the two classes.
struct Class {
    channels: usize,
    widths: [usize; 4],
    /// What the name of a block with attention starts with, and which levels have one.
    attention_prefix: &'static str,
    attends: [bool; 4],
}

const CONDITIONAL: Class = Class {
    channels: 4,
    widths: [320, 640, 1280, 1280],
    attention_prefix: "CrossAttn",
    attends: [true, true, true, false],
};

const UNCONDITIONAL: Class = Class {
    channels: 3,
    widths: [224, 448, 672, 896],
    attention_prefix: "Attn",
    attends: [false, true, true, true],
};

impl UnetConfig {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let classes = [("UNet2DConditionModel", true), ("UNet2DModel", false)];
        let conditional = config.one_of("_class_name", &classes)?;
        let class = if conditional { CONDITIONAL } else { UNCONDITIONAL };
        refuse_unimplemented(config)?;

        let widths = config.sizes("block_out_channels", &class.widths)?;
        let len = widths.len();
        let attention = match conditional {
            true => text_attention(config, &widths)?,
            false => plain_attention(config, &widths)?,
        };
        let layers = config.depths("layers_per_block", 2, len)?;
        let down = attending(config, &class, "down_block_types", "Down", len)?;
        let up = attending(config, &class, "up_block_types", "Up", len)?;
        let depths = Depths::new(config, len)?;
        let mut levels = Vec::new();
        for (i, (&channels, &own)) in widths.iter().zip(&attention).enumerate() {
            let layer = |on: bool, depth: Result<_>| match on {
                true => depth.map(|depth| own.of_depth(depth)),
                false => Ok(Attention::None),
            };
            let way_down = (0..layers[i]).map(|j| layer(down[i], depths.down(i, j)));
            let way_up = (0..=layers[i]).map(|j| layer(up[len - 1 - i], depths.up(len - 1 - i, j)));
            let (down, up) = (way_down.collect::<Result<_>>()?, way_up.collect::<Result<_>>()?);
            levels.push(Level { channels, down, up });
        }
        let middle = middle(config, attention[len - 1], &depths)?;
        let size = config.raw("sample_size").map(|_| config.size_each("sample_size", 1, 2));
        let context_width = conditional.then(|| config.size("cross_attention_dim", 1280));
        let timestep = Sinusoid {
            width: widths[0],
            shift: config.get("freq_shift", 0.0)?,
            cosines_first: config.get("flip_sin_to_cos", true)?,
        };
        if !conditional {
            config.require_off(&["addition_embed_type"])?;
        }
        Ok(Self {
            in_channels: config.size("in_channels", class.channels)?,
            out_channels: config.size("out_channels", class.channels)?,
            sample_size: size.transpose()?.map(|size| [size[0], size[1]]),
            levels,
            middle,
            norm: Norm::new(config, config.positive("norm_eps", 1e-5)?, &widths)?,
            pads_evenly: match config.get("downsample_padding", 1)? {
                padding @ (0 | 1) => padding == 1,
                _ => return Err(config.invalid("downsample_padding", "0 or 1")),
            },
            timestep,
            time_width: config.optional_size("time_embedding_dim")?.unwrap_or(widths[0] * 4),
            guidance_width: config.optional_size("time_cond_proj_dim")?,
            context_width: context_width.transpose()?,
            added: Added::new(config, timestep)?,
        })
    }

    /// Without even padding a side is halved downwards, and could reach 0.
    pub(super) fn require_room(&self, height: usize, width: usize) -> Result<()> {
        let least = if self.pads_evenly { 0 } else { 1 << (self.levels.len() - 1) };
        let sides = [("width", width), ("height", height)];
        let Some((name, side)) = sides.into_iter().find(|(_, side)| *side < least) else {
            return Ok(());
        };
        let problem = format!(
            "the UNet would get {side} positions on this side, and with downsample_padding 0 it \
             needs {least}; give a larger size"
        );
        Err(Error::setting(name, problem))
    }

    /// Whether it is an inpainting model, which reads a sample, a mask and a masked sample.
    pub(crate) fn reads_mask(&self) -> bool {
        self.in_channels == 2 * self.out_channels + 1
    }
}

fn refuse_unimplemented(config: &Config) -> Result<()> {
    config.require_off(UNIMPLEMENTED)?;
    config.one_of("act_fn", &[("silu", ()), ("swish", ())])?;
    for (key, value) in [
        ("attention_type", "default"),
        ("downsample_type", "conv"),
        ("resnet_time_scale_shift", "default"),
        ("time_embedding_type", "positional"),
        ("upsample_type", "conv"),
    ] {
        config.require(key, value)?;
    }
    for (key, value) in [
        ("conv_in_kernel", 3),
        ("conv_out_kernel", 3),
        ("mid_block_scale_factor", 1),
        ("resnet_out_scale_factor", 1),
    ] {
        config.require(key, value)?;
    }
    // A null removes the norms.
    if config.is_null("norm_num_groups") {
        return Err(config.unsupported("norm_num_groups", "use a model that has it"));
    }
    Ok(())
}

/// The middle block's layers, given the last level's `attention`.
fn middle(config: &Config, attention: Attention, depths: &Depths<'_>) -> Result<Vec<Attention>> {
    const KEY: &str = "mid_block_type";
    let first = match attention {
        _ if config.is_null(KEY) => return Ok(Vec::new()),
        Attention::Text { .. } => {
            if !config
                .one_of(KEY, &[("UNetMidBlock2DCrossAttn", true), ("UNetMidBlock2D", false)])?
            {
                return Ok(vec![Attention::None]);
            }
            attention.of_depth(depths.middle()?)
        }
        _ => {
            config.require(KEY, "UNetMidBlock2D")?;
            if config.get("add_attention", true)? { attention } else { Attention::None }
        }
    };
    Ok(vec![first, Attention::None])
}

/// Which of the blocks that `key` lists have attention.
fn attending(
    config: &Config,
    class: &Class,
    key: &str,
    way: &str,
    len: usize,
) -> Result<Vec<bool>> {
    let plain = format!("{way}Block2D");
    let attentive = format!("{}{plain}", class.attention_prefix);
    let mut default = class.attends.map(|on| if on { attentive.as_str() } else { plain.as_str() });
    if way == "Up" {
        default.reverse();
    }
    config.each_of(key, &default, len, &[(&plain, false), (&attentive, true)])
}

/// In this class `attention_head_dim` is, despite its name, the number of heads.
fn text_attention(config: &Config, widths: &[usize]) -> Result<Vec<Attention>> {
    let heads = config.size_each("attention_head_dim", 8, widths.len())?;
    require_divisors(config, &heads, widths)?;
    Ok(heads.into_iter().map(|heads| Attention::Text { heads, depth: 1 }).collect())
}

fn plain_attention(config: &Config, widths: &[usize]) -> Result<Vec<Attention>> {
    let head_widths = match config.is_null("attention_head_dim") {
        true => widths.to_vec(),
        false => config.size_each("attention_head_dim", 8, widths.len())?,
    };
    require_divisors(config, &head_widths, widths)?;
    Ok(widths
        .iter()
        .zip(head_widths)
        .map(|(w, head)| Attention::Plain { heads: w / head })
        .collect())
}

fn require_divisors(config: &Config, divisors: &[usize], widths: &[usize]) -> Result<()> {
    if widths.iter().zip(divisors).all(|(width, &divisor)| width.is_multiple_of(divisor)) {
        return Ok(());
    }
    Err(config.invalid("attention_head_dim", "a divisor of block_out_channels"))
}
