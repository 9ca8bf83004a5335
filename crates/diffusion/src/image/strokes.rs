//! The strokes of a drawing that a user brings.

use ::image::ColorType;
use inkwash_lineart::{Maps, Pictures, Sketch};

use crate::{InputPicture, Result};

impl InputPicture {
    /// The [strokes](Sketch::strokes) of a scan or a photo of a drawing, at its own size.
    pub fn strokes(&self) -> Result<Maps> {
        let [width, height] = self.size();
        let sketch = Sketch::new();
        // For a phone's photo, a copy as floats would take as long as finding the strokes.
        Ok(match self.pixels.color() {
            ColorType::L8 | ColorType::Rgb8 | ColorType::Rgba8 => {
                sketch.strokes(&Pictures::single(width, height, self.pixels.as_bytes())?)?
            }
            _ => sketch.strokes(&Pictures::single(width, height, &self.to_rgb())?)?,
        })
    }
}
