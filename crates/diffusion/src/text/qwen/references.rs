//! Reference pictures as Qwen3-VL's processor prepares them, and their place in a chat.

use std::ops::RangeInclusive;

use inkwash_ops::Tensor;
use inkwash_weights::Model;

use crate::image::over_white;
use crate::model::config::Config;
use crate::model::qwen::{Grid, MERGE, PATCH, Shown, Token};
use crate::text::encoder::Reference;
use crate::{Error, Result};

/// It is repeated for each of a picture's tokens.
pub(super) const IMAGE_PAD: &str = "<|image_pad|>";
/// The pixels along a side of one token.
const TOKEN_SIDE: usize = PATCH * MERGE;

pub(super) struct Processor {
    mean: [f32; 3],
    deviation: [f32; 3],
    /// The areas, in pixels, at which transformers leaves a picture's size alone.
    areas: RangeInclusive<usize>,
}

impl Processor {
    /// What the part does not say is as Qwen3-VL was published.
    pub(super) fn load(model: &Model, part: &str) -> Result<Self> {
        let config = Config::read_optional(model, part, "preprocessor_config.json")?;
        let config = config.unwrap_or_default();
        config.require("patch_size", PATCH)?;
        config.require("merge_size", MERGE)?;
        config.require("do_rescale", true)?;
        config.require("do_normalize", true)?;
        if (config.positive("rescale_factor", 1.0 / 255.0)? * 255.0 - 1.0).abs() > 1e-6 {
            return Err(config.unsupported("rescale_factor", "use a model with 1/255"));
        }
        let deviation: [f32; 3] = config.get("image_std", [0.5; 3])?;
        if !deviation.iter().all(|&deviation| deviation > 0.0) {
            return Err(config.invalid("image_std", "three numbers above 0"));
        }
        let size = config.section("size")?;
        let area = |older_key, key, default| match config.optional(older_key)? {
            Some(area) => Ok(area),
            None => size.get(key, default),
        };
        let areas = area("min_pixels", "shortest_edge", 1 << 16)?
            ..=area("max_pixels", "longest_edge", 1 << 24)?;
        Ok(Self { mean: config.get("image_mean", [0.5; 3])?, deviation, areas })
    }

    /// The vision tower's input. It sees the picture over white, in 8 bits.
    pub(super) fn prepare(
        &self,
        Reference { size: [width, height], pixels }: &Reference,
        notes: &mut Vec<String>,
    ) -> Result<(Grid, Tensor)> {
        let grid = Grid([height / TOKEN_SIDE, width / TOKEN_SIDE]);
        if grid.tokens() == 0 || grid.tokens() * TOKEN_SIDE * TOKEN_SIDE != pixels.len() {
            let problem =
                format!("it is {width}×{height}; give sides in multiples of {TOKEN_SIDE}");
            return Err(Error::setting("reference-image", problem));
        }
        // transformers would resize it again, and its tokens would no longer match its latents.
        if !self.areas.contains(&pixels.len()) {
            let [least, most] = [self.areas.start(), self.areas.end()].map(|area| area.isqrt());
            notes.push(format!(
                "a reference is read at {width}×{height}, and the text encoder was made for \
                 {least}² to {most}² pixels"
            ));
        }
        let normalised = |&pixel| {
            let levels = over_white(pixel).map(|level| (level * 255.0).round() / 255.0);
            [0, 1, 2].map(|i| (levels[i] - self.mean[i]) / self.deviation[i])
        };
        Ok((grid, grid.input(&Vec::from_iter(pixels.iter().map(normalised)))?))
    }
}

/// What comes before the prompt for so many pictures.
pub(super) fn markers(count: usize) -> String {
    let marker = |number| format!("<image{number}><|vision_start|>{IMAGE_PAD}<|vision_end|>");
    Vec::from_iter((1..=count).map(marker)).join(" ")
}

/// Gives each token its position, and repeats `image_pad` for each of `grids` in turn.
///
/// A picture's tokens share one time and count their rows and columns from it. The text goes on
/// after the largest of those.
pub(super) fn place(
    ids: &[u32],
    image_pad: Option<u32>,
    grids: &[Grid],
) -> (Vec<Token>, Vec<Shown>) {
    let (mut tokens, mut shown, mut next) = (Vec::new(), Vec::new(), 0);
    for &id in ids {
        let grid = grids.get(shown.len()).filter(|_| Some(id) == image_pad);
        shown.extend(grid.map(|&grid| Shown { start: tokens.len(), grid }));
        let [rows, columns] = grid.map_or([1, 1], |grid| grid.0);
        let position = |i| [next, next + i / columns, next + i % columns];
        tokens.extend((0..rows * columns).map(|i| Token { id, position: position(i) }));
        next += rows.max(columns);
    }
    (tokens, shown)
}
