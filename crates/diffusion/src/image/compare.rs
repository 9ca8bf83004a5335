//! Lining a picture up with one that was made from it.

use super::{Frame, InputPicture, over_white};

/// The areas within which results keep their input's shape: most models', and SDXL's.
const AREAS: [usize; 2] = [768 * 768, 1024 * 1024];

impl InputPicture {
    /// As [`to_rgb`](Self::to_rgb), but fitted as a pipeline fits it to make a picture of
    /// `result`'s size, with a note if that changes it. A size that a pipeline would choose by
    /// itself is taken to have been so chosen.
    pub fn fitted_to(&self, result: &Self) -> (Vec<f32>, Option<String>) {
        let chosen = AREAS.map(|area| Frame::around(self.size(), [None; 2], area, 8));
        let frame = chosen.into_iter().find(|frame| frame.size == result.size());
        let frame = frame.unwrap_or(Frame::of_size(result.size()));
        (frame.fit(self, over_white).into_flattened(), frame.note(self))
    }
}
