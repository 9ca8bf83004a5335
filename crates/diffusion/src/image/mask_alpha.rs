//! What a mask with transparency means. Editors save two opposite kinds: a picture with holes erased
//! in it, and strokes on a clear layer.

use super::{InputPicture, luma, over_white};
use crate::Result;

/// Of the pixels that show: the share that is black or white in a drawn mask, and the share that a
/// few colours cover in flat paint.
const MOST: f64 = 0.9;
const FLAT_COLOURS: usize = 4;
/// Of all pixels: clear ones up to this share are strays in a drawn mask.
const STRAYS: f64 = 0.02;
/// The same for a mask of greys or of white alone, which could also be a picture with a hole.
const FEWER_STRAYS: f64 = 0.001;
/// Two levels that differ by less are alike, as after saving a JPEG again.
const ALIKE: f32 = 0.06;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reading {
    Holes,
    Strokes,
    /// Black and white, where each clear pixel takes after its neighbours.
    Strays,
    OverBlack,
    OverWhite,
}

/// Counts of a mask's pixels.
#[derive(Default)]
struct Census {
    all: f64,
    clear: f64,
    border: f64,
    clear_border: f64,
    /// These count only the pixels that show.
    black: f64,
    white: f64,
    coloured: f64,
    /// For each of 4,096 colours, commonest first: its pixels, and those that are as in the init image.
    colours: Vec<[f64; 2]>,
}

impl Census {
    /// A pixel shows if its alpha is `threshold` or more.
    fn of(mask: &InputPicture, init: Option<&InputPicture>, threshold: f32) -> Self {
        let mut census = Self { colours: vec![[0.0; 2]; 1 << 12], ..Self::default() };
        let [width, height] = mask.size();
        let mut under =
            init.filter(|init| init.size() == mask.size()).map(|init| init.spans().flatten());
        for (at, [rgb @ .., alpha]) in mask.spans().flatten().enumerate() {
            let under = under.as_mut().and_then(Iterator::next).filter(|under| under[3] > 0.0);
            let is_border = at < width || at >= width * (height - 1) || (at + 1) % width < 2;
            census.all += 1.0;
            census.border += f64::from(is_border);
            if alpha < threshold {
                census.clear += 1.0;
                census.clear_border += f64::from(is_border);
                continue;
            }
            let grey = luma(rgb);
            census.black += f64::from(grey < 0.1);
            census.white += f64::from(grey >= 0.9);
            census.coloured += f64::from(rgb.iter().any(|level| (level - grey).abs() > ALIKE));
            let is_as_under =
                under.is_some_and(|under| (0..3).all(|i| (under[i] - rgb[i]).abs() < ALIKE));
            let colour =
                rgb.iter().fold(0, |index, level| index * 16 + (level * 15.0).round() as usize);
            census.colours[colour][0] += 1.0;
            census.colours[colour][1] += f64::from(is_as_under);
        }
        census.colours.sort_by(|a, b| b[0].total_cmp(&a[0]));
        census
    }

    fn reading(&self) -> Reading {
        let shown = self.all - self.clear;
        let sum =
            |colours: &[[f64; 2]], i: usize| colours.iter().map(|counts| counts[i]).sum::<f64>();
        let is_as_init = |colours: &[[f64; 2]]| sum(colours, 1) > MOST * sum(colours, 0);
        let is_drawn =
            self.black > 0.0 && self.white > 0.0 && self.black + self.white >= MOST * shown;
        let is_flat = sum(&self.colours[..FLAT_COLOURS], 0) >= MOST * shown;
        let is_grey = self.coloured == 0.0 && self.white > 0.0;
        // Strokes seldom cover much of the border, and holes seldom reach it. Black is the usual
        // colour of what stays, so it has to look more like strokes than others do.
        let clearness = (self.clear / self.all + self.clear_border / self.border) / 2.0;
        let is_layer = clearness > if self.black >= MOST * shown { 0.6 } else { 0.4 };
        if self.clear == 0.0 {
            Reading::OverWhite
        // White strokes over blank paper are as the init image too, so its other colours must show.
        } else if shown == 0.0 || is_as_init(&self.colours) && is_as_init(&self.colours[1..]) {
            Reading::Holes
        } else if is_drawn && self.clear <= STRAYS * self.all
            || is_grey && self.clear <= FEWER_STRAYS * self.all
        {
            Reading::Strays
        } else {
            match (is_drawn, is_layer) {
                (true, true) => Reading::OverBlack,
                (true, false) => Reading::OverWhite,
                (false, true) if is_flat => Reading::Strokes,
                (false, _) => Reading::Holes,
            }
        }
    }
}

impl InputPicture {
    /// For a mask with transparency: the greys that it means, where white is repainted, and a note
    /// on how it was read. Faint strokes count as full ones, unless the mask `is_soft`.
    pub(crate) fn mask_from_alpha(
        &self,
        init: Option<&Self>,
        is_soft: bool,
    ) -> Result<Option<(Self, String)>> {
        if !self.has_alpha() {
            return Ok(None);
        }
        let alphas = self.spans().flatten().map(|[.., alpha]| alpha);
        let (least, most) = alphas
            .fold((1.0f32, 0.0f32), |(least, most), alpha| (least.min(alpha), most.max(alpha)));
        if least == 1.0 {
            return Ok(None);
        }
        let threshold = (most / 2.0).max(f32::MIN_POSITIVE);
        let reading = Census::of(self, init, threshold).reading();
        let shown = |[rgb @ .., alpha]: [f32; 4]| (alpha >= threshold).then(|| luma(rgb));
        let mut greys = Vec::with_capacity(self.width() * self.height());
        let mut latest = self.spans().flatten().find_map(shown).unwrap_or(0.0);
        for pixel @ [rgb @ .., alpha] in self.spans().flatten() {
            // The first pixel of a row has its neighbour above it.
            if greys.len() % self.width() == 0 && !greys.is_empty() {
                latest = f32::from(greys[greys.len() - self.width()]) / 255.0;
            }
            latest = match reading {
                Reading::Holes => 1.0 - alpha,
                Reading::Strokes if is_soft => alpha,
                Reading::Strokes => alpha / most,
                Reading::Strays => shown(pixel).unwrap_or(latest),
                Reading::OverBlack => luma(rgb) * alpha,
                Reading::OverWhite => luma(over_white(pixel)),
            };
            greys.push((latest * 255.0).round() as u8);
        }
        let how = match reading {
            Reading::Holes => {
                "is read as a picture with holes, so its transparent part is the mask"
            }
            Reading::Strokes => {
                "is read as strokes on a clear layer, so its painted part is the mask"
            }
            Reading::Strays => {
                "has a few transparent pixels, which are ignored, so its white is the mask"
            }
            Reading::OverBlack => {
                "is read as black and white on a clear layer, so its white is the mask"
            }
            Reading::OverWhite => {
                "is laid over white, so its white and its transparent part are the mask"
            }
        };
        let note =
            format!("{} {how}; the setting `mask-invert` swaps that for the rest", self.name());
        Ok(Some((Self::from_grey(self.size(), greys)?.named(self.name()), note)))
    }
}
