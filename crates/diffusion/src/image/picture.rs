//! Finished pictures, and their PNG files.

use std::io::{self, Write};
use std::path::Path;

use crate::{OutputFile, Result};

/// In bytes.
pub(crate) const ONE_PIXEL: usize = 3;

/// An 8-bit RGB picture, with the settings that made it.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    width: usize,
    height: usize,
    rgb: Vec<u8>,
    settings: String,
}

impl Picture {
    /// From grey or RGB `values` between -1 and 1.
    pub(crate) fn from_values(
        width: usize,
        height: usize,
        values: &[f32],
        settings: String,
    ) -> Self {
        let level = |v: &f32| ((v / 2.0 + 0.5).clamp(0.0, 1.0) * 255.0).round_ties_even() as u8;
        let rgb = if values.len() == width * height {
            values.iter().flat_map(|v| [level(v); 3]).collect()
        } else {
            values.iter().map(level).collect()
        };
        Self { width, height, rgb, settings }
    }

    /// Mixes in `under`, whose levels are 0 to 1. A pixel of weight 0 is `under`'s alone.
    pub(crate) fn lay_over(&mut self, under: &[[f32; 3]], weights: &[f32]) {
        for ((pixel, under), weight) in self.rgb.chunks_mut(ONE_PIXEL).zip(under).zip(weights) {
            for (level, under) in pixel.iter_mut().zip(under) {
                *level =
                    (weight * f32::from(*level) + (1.0 - weight) * under * 255.0).round() as u8;
            }
        }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Red, green and blue for each pixel, row by row from the top.
    pub fn rgb(&self) -> &[u8] {
        &self.rgb
    }

    /// The prompt and settings, in the text form that galleries read from a PNG.
    pub fn settings(&self) -> &str {
        &self.settings
    }

    /// Writes a PNG, with the settings in its `parameters` chunk, to `writer`.
    pub fn write_png(&self, writer: impl Write) -> io::Result<()> {
        let mut png = png_writer(writer, [self.width, self.height], &self.settings)?;
        png.write_image_data(&self.rgb)?;
        Ok(png.finish()?)
    }

    /// Writes a PNG file, whole or not at all. A file that is there is replaced; [`OutputFile`]
    /// has other ways.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        OutputFile::replacing(path.as_ref()).write(|file| self.write_png(file))
    }
}

/// Writes all that comes before the pixels of an RGB picture.
pub(crate) fn png_writer<W: Write>(
    writer: W,
    [width, height]: [usize; 2],
    settings: &str,
) -> io::Result<png::Writer<W>> {
    let side = |length| u32::try_from(length).map_err(io::Error::other);
    let mut encoder = png::Encoder::new(writer, side(width)?, side(height)?);
    encoder.set_color(png::ColorType::Rgb);
    let (keyword, text) = ("parameters".to_owned(), settings.to_owned());
    match text.chars().max() {
        None => {}
        Some(..='\u{ff}') => encoder.add_text_chunk(keyword, text)?,
        Some(_) => encoder.add_itxt_chunk(keyword, text)?,
    }
    Ok(encoder.write_header()?)
}

impl std::fmt::Debug for Picture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Picture({}x{}, {:?})", self.width, self.height, self.settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dot(value: f32, settings: &str) -> Picture {
        Picture::from_values(1, 1, &[value], settings.into())
    }

    #[test]
    fn settings_are_latin1_text_where_they_can_be() {
        for (settings, latin1) in [("café\nSteps: 1", true), ("東京 🦊", false)] {
            let mut file = Vec::new();
            dot(0.0, settings).write_png(&mut file).unwrap();
            let reader = png::Decoder::new(io::Cursor::new(file)).read_info().unwrap();
            let text = match latin1 {
                true => reader.info().uncompressed_latin1_text[0].text.clone(),
                false => reader.info().utf8_text[0].get_text().unwrap(),
            };
            assert_eq!(text, settings);
        }
    }
}
