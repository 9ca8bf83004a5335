//! The configs of `AutoencoderKLQwenImage` and `AutoencoderKLQwenImage21`.

use super::statistics;
use crate::Result;
use crate::model::config::Config;

const WIDEST: usize = 1 << 15;

#[derive(Clone, Debug)]
pub(crate) struct WanVaeConfig {
    pub latent_channels: usize,
    pub picture_channels: usize,
    pub(super) encoder_base: usize,
    pub(super) decoder_base: usize,
    /// Each level's width over the base, from the largest resolution to the smallest.
    pub(super) multipliers: Vec<usize>,
    pub(super) layers: usize,
    pub(super) has_shortcuts: bool,
    pub(super) latents_mean: Vec<f32>,
    pub(super) latents_std: Vec<f32>,
    /// For each level but the last, whether it halves a video's frames too.
    halves_frames: Vec<bool>,
}

impl WanVaeConfig {
    pub(crate) fn qwen_image(config: &Config) -> Result<Self> {
        config.require("input_channels", 3)?;
        Self::new(config, &[1, 2, 4, 4], statistics::QWEN_IMAGE)
    }

    pub(crate) fn qwen_image_21(config: &Config) -> Result<Self> {
        config.require_off(&["patch_size"])?;
        let picture_channels = config.get("in_channels", 4)?;
        if !matches!(picture_channels, 3 | 4) {
            return Err(config.invalid("in_channels", "3 or 4"));
        }
        if config.get("out_channels", 4)? != picture_channels {
            return Err(config.invalid("out_channels", "as many as in_channels"));
        }
        let plain = Self::new(config, &[1, 2, 4, 8, 8], statistics::QWEN_IMAGE_21)?;
        let decoder_base = match config.is_null("decoder_base_dim") {
            true => plain.encoder_base,
            false => base_width(config, "decoder_base_dim", 144, &plain.multipliers)?,
        };
        let has_shortcuts = config.get("is_residual", true)?;
        if has_shortcuts && !plain.shortcuts_fit() {
            return Err(config.invalid("dim_mult", "widths that the levels' shortcuts can join"));
        }
        Ok(Self { picture_channels, decoder_base, has_shortcuts, ..plain })
    }

    /// Reads the keys that both classes have, given the defaults in which they differ.
    fn new(config: &Config, multipliers: &[usize], [mean, std]: [&[f32]; 2]) -> Result<Self> {
        config.require("attn_scales", serde_json::json!([]))?;
        let default_halvings = Vec::from_iter((1..multipliers.len()).map(|level| level > 1));
        let halves_frames = config.get("temperal_downsample", default_halvings)?;
        let multipliers = config.sizes("dim_mult", multipliers)?;
        if halves_frames.len() + 1 != multipliers.len() {
            return Err(config.invalid("temperal_downsample", "one entry fewer than dim_mult"));
        }
        let latent_channels = config.size("z_dim", mean.len())?;
        let each_channel = |key, default: &[f32], what, is_valid: fn(&f32) -> bool| {
            let values = config.get(key, default.to_vec())?;
            match values.len() == latent_channels && values.iter().all(is_valid) {
                true => Ok(values),
                false => Err(config.invalid(key, &format!("{what} for each of z_dim's channels"))),
            }
        };
        let base = base_width(config, "base_dim", 96, &multipliers)?;
        Ok(Self {
            latents_mean: each_channel("latents_mean", mean, "a number", |v| v.is_finite())?,
            latents_std: each_channel("latents_std", std, "a number above 0", |v| {
                v.is_finite() && *v > 0.0
            })?,
            layers: config.depths("num_res_blocks", 2, 1)?[0],
            picture_channels: 3,
            encoder_base: base,
            decoder_base: base,
            has_shortcuts: false,
            latent_channels,
            multipliers,
            halves_frames,
        })
    }

    /// How many pixels one latent stands for, along each side.
    pub(crate) fn scale_factor(&self) -> usize {
        1 << self.halves_frames.len()
    }

    /// How many of a video's frames become one as the encoder leaves `level`. `None` for the last
    /// level, which does not halve the picture either.
    pub(super) fn frame_factor(&self, level: usize) -> Option<usize> {
        self.halves_frames.get(level).map(|&halves| if halves { 2 } else { 1 })
    }

    /// Whether each shortcut averages or repeats a whole number of values.
    fn shortcuts_fit(&self) -> bool {
        let (widths, last) = (&self.multipliers, self.multipliers.len() - 1);
        let factor = |level| self.frame_factor(level).map_or(1, |frames| 4 * frames);
        (0..=last).all(|level| {
            let before = level.checked_sub(1).map_or(1, |before| widths[before]);
            let after = widths[last.min(level + 1)];
            (before * factor(level)).is_multiple_of(widths[level])
                && (level == 0 || (widths[level] * factor(level - 1)).is_multiple_of(after))
        })
    }
}

/// The decoder halves a level's width, so that needs two channels.
fn base_width(config: &Config, key: &str, default: usize, multipliers: &[usize]) -> Result<usize> {
    let base = config.size(key, default)?;
    match multipliers.iter().all(|multiplier| (2..=WIDEST).contains(&(base * multiplier))) {
        true => Ok(base),
        false => {
            Err(config.invalid(key, &format!("levels of 2 to {WIDEST} channels, with dim_mult")))
        }
    }
}
