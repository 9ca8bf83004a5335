//! Text drawn in black, for the axes of a contact sheet.

use std::convert::Infallible;

use embedded_graphics::mono_font::iso_8859_1::FONT_10X20;
use embedded_graphics::mono_font::{MonoFont, MonoTextStyle};
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::{DrawTarget, Drawable, OriginDimensions, Pixel, Point, Size};
use embedded_graphics::text::{Baseline, Text};

const FONT: &MonoFont<'_> = &FONT_10X20;
const LETTER: [usize; 2] =
    [FONT.character_size.width as usize, FONT.character_size.height as usize];
/// On each side.
const MARGIN: usize = 5;
const MOST_LINES: usize = 8;

pub(super) struct Label {
    /// Before it is scaled, with its margins.
    size: [usize; 2],
    scale: usize,
    ink: Vec<bool>,
}

impl Label {
    /// How many letters fit into `width` pixels.
    pub(super) fn letters_in(width: usize, scale: usize) -> usize {
        (width / scale).saturating_sub(2 * MARGIN) / LETTER[0]
    }

    /// In lines of at most so many `letters`. The font has Latin-1, and shows a `?` for the rest.
    pub(super) fn new(text: &str, letters: usize, scale: usize) -> Self {
        let lines = wrapped(text, letters);
        let longest = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
        let size = [longest * LETTER[0] + 2 * MARGIN, lines.len() * LETTER[1] + 2 * MARGIN];
        let mut label = Self { size, scale, ink: vec![false; size[0] * size[1]] };
        let (corner, style) =
            (Point::new_equal(MARGIN as i32), MonoTextStyle::new(FONT, BinaryColor::On));
        let Ok(_) =
            Text::with_baseline(&lines.join("\n"), corner, style, Baseline::Top).draw(&mut label);
        label
    }

    /// The width and the height.
    pub(super) fn extent(&self) -> [usize; 2] {
        self.size.map(|side| side * self.scale)
    }

    /// Draws on line `y` of a box `height` high, in whose middle the label stands. `line` has the
    /// box's width.
    pub(super) fn draw(&self, line: &mut [u8], channels: usize, y: usize, height: usize) {
        let [own_width, own_height] = self.extent();
        let Some(y) = y.checked_sub((height - own_height) / 2).filter(|&y| y < own_height) else {
            return;
        };
        let ink = &self.ink[y / self.scale * self.size[0]..][..self.size[0]];
        let left = (line.len() / channels - own_width) / 2;
        for (x, pixel) in line.chunks_mut(channels).skip(left).take(own_width).enumerate() {
            if ink[x / self.scale] {
                pixel[..3].fill(0);
            }
        }
    }
}

impl OriginDimensions for Label {
    fn size(&self) -> Size {
        Size::new(self.size[0] as u32, self.size[1] as u32)
    }
}

impl DrawTarget for Label {
    type Color = BinaryColor;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<BinaryColor>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(Point { x, y }, colour) in pixels {
            if let Some(ink) = self.ink.get_mut(y as usize * self.size[0] + x as usize) {
                *ink = colour.is_on();
            }
        }
        Ok(())
    }
}

/// Breaks at spaces where it can. Text that is too long keeps both ends, since either may be what
/// tells it from its neighbours.
fn wrapped(text: &str, letters: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        for part in Vec::from_iter(word.chars()).chunks(letters) {
            match lines.last_mut().filter(|line| line.chars().count() + part.len() < letters) {
                Some(line) => line.extend([' '].iter().chain(part)),
                None => lines.push(part.iter().collect()),
            }
        }
    }
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES / 2 - 1..lines.len() - MOST_LINES / 2, ["...".into()]);
    }
    lines
}
