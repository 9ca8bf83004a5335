//! Fitting pictures to a size: scale with Lanczos, then crop about the centre. Sizes are `[width, height]`.

use super::rect::Rect;
use super::{InputPicture, lanczos, over_white};

/// The size of a result, and how every input picture is brought to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frame {
    pub size: [usize; 2],
    /// What a picture is scaled to cover before it is cropped to `size`. It is the same for all,
    /// so that a mask stays on its picture.
    covered: [usize; 2],
    fitting: Fitting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fitting {
    Centre,
    /// The crop starts at this pixel of what is covered.
    At([usize; 2]),
    /// For pictures that have the right shape but for rounding, and must lose no pixel.
    Stretch,
}

impl Frame {
    pub(crate) fn of_size(size: [usize; 2]) -> Self {
        Self { size, covered: size, fitting: Fitting::Centre }
    }

    pub(crate) fn stretched(size: [usize; 2]) -> Self {
        Self { fitting: Fitting::Stretch, ..Self::of_size(size) }
    }

    /// Only this `part` of a frame that is all that it covers.
    pub(super) fn part(self, part: Rect) -> Self {
        Self { size: part.size(), fitting: Fitting::At(part.start), ..self }
    }

    /// For a result that is cropped further, to `size`.
    pub(crate) fn cropped(self, size: [usize; 2]) -> Self {
        if size == self.size { self } else { Self::of_size(size) }
    }

    /// Shows the same of each picture, at another `size`.
    pub(crate) fn enlarged(self, size: [usize; 2]) -> Self {
        if self.fitting == Fitting::Stretch {
            return Self::stretched(size);
        }
        let ratio = |axis: usize| size[axis] as f64 / self.size[axis] as f64;
        let covered = self.covered.map(|side| (side as f64 * ratio(0).max(ratio(1))).round());
        Self { size, covered: [0, 1].map(|axis| size[axis].max(covered[axis] as usize)), ..self }
    }

    /// For a result of an earlier frame, which that has cropped already.
    pub(crate) fn for_result(self) -> Self {
        Self { covered: self.size, ..self }
    }

    /// Keeps the shape of `picture`, within the side that is `given` or else within `area`.
    /// A side is 0 if the picture is too narrow to have a `multiple` there.
    pub(crate) fn around(
        picture: [usize; 2],
        given: [Option<usize>; 2],
        area: usize,
        multiple: usize,
    ) -> Self {
        let [width, height] = picture.map(|side| side as f64);
        let scale = match given {
            [Some(width), Some(height)] => return Self::of_size([width, height]),
            [Some(given), None] => given as f64 / width,
            [None, Some(given)] => given as f64 / height,
            [None, None] => (area as f64 / (width * height)).sqrt().min(1.0),
        };
        let scaled = [width * scale, height * scale];
        // A side that is whole but for rounding must not lose a multiple.
        let size = scaled.map(|side| (side + 1e-6) as usize / multiple * multiple);
        match given {
            [None, None] => {
                Self { covered: scaled.map(|side| side.round() as usize), ..Self::of_size(size) }
            }
            _ => Self::of_size([0, 1].map(|axis| given[axis].unwrap_or(size[axis]))),
        }
    }

    fn scaled(self, picture: [usize; 2]) -> [usize; 2] {
        if self.fitting == Fitting::Stretch {
            return self.size;
        }
        let ratio = |axis: usize| self.covered[axis] as f64 / picture[axis] as f64;
        let scaled = picture.map(|side| side as f64 * ratio(0).max(ratio(1)));
        [0, 1].map(|axis| (scaled[axis].round() as usize).max(self.covered[axis]))
    }

    /// Where the crop starts in a picture that is `scaled`.
    fn start(self, scaled: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| match self.fitting {
            Fitting::At(start) => (scaled[axis] - self.covered[axis]) / 2 + start[axis],
            Fitting::Centre | Fitting::Stretch => (scaled[axis] - self.size[axis]) / 2,
        })
    }

    /// How many times larger `picture` becomes.
    pub(crate) fn scale(self, picture: &InputPicture) -> f64 {
        self.scaled(picture.size())[0] as f64 / picture.width() as f64
    }

    /// Where a `part` of `picture` comes to lie, unless it is cropped away.
    pub(super) fn place(self, picture: &InputPicture, part: Rect) -> Option<Rect> {
        let (own, scaled) = (picture.size(), self.scaled(picture.size()));
        // Scaling may move an edge by up to one of the picture's own pixels.
        let (part, start) = (part.grown(usize::from(own != scaled), own), self.start(scaled));
        let placed = Rect::along(|i| {
            [part.start[i] * scaled[i] / own[i], (part.end[i] * scaled[i]).div_ceil(own[i])]
                .map(|at| at.saturating_sub(start[i]).min(self.size[i]))
        });
        (!placed.size().contains(&0)).then_some(placed)
    }

    /// What fitting does to `picture`, if anything.
    pub(crate) fn note(self, picture: &InputPicture) -> Option<String> {
        picture.note_on_fitting(self.scaled(picture.size()), self.size)
    }

    /// The fitted picture's levels, from 0 to 1. `read` picks them from red, green, blue and alpha.
    pub(crate) fn fit<const N: usize>(
        self,
        picture: &InputPicture,
        read: impl Fn([f32; 4]) -> [f32; N],
    ) -> Vec<[f32; N]> {
        let scaled = self.scaled(picture.size());
        lanczos::scale_part(
            picture,
            scaled,
            Rect::of_size(self.size).moved(self.start(scaled)),
            read,
        )
    }

    /// As [`Self::fit`], for all four channels. Unless it `keeps_alpha`, the picture is laid over white.
    pub(crate) fn fit_rgba(self, picture: &InputPicture, keeps_alpha: bool) -> Vec<[f32; 4]> {
        let join = |[red, green, blue]: [f32; 3], alpha| [red, green, blue, alpha];
        if !keeps_alpha {
            return self.fit(picture, over_white).into_iter().map(|rgb| join(rgb, 1.0)).collect();
        }
        // Colours count by their alpha, so that hidden ones do not bleed into the rest.
        let weighted =
            self.fit(picture, |[rgb @ .., alpha]| join(rgb.map(|level| level * alpha), alpha));
        let straight = |[rgb @ .., alpha]: [f32; 4]| {
            join(rgb.map(|level| if alpha > 0.0 { (level / alpha).min(1.0) } else { 0.0 }), alpha)
        };
        weighted.into_iter().map(straight).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grey(width: usize, levels: &[u8]) -> InputPicture {
        let rgb = levels.iter().flat_map(|&level| [level; 3]).collect();
        InputPicture::from_rgb(width, levels.len() / width, rgb).unwrap()
    }

    fn fitted(frame: Frame, picture: &InputPicture) -> Vec<f32> {
        frame.fit(picture, |[red, ..]| [red]).iter().map(|[red]| red * 255.0).collect()
    }

    #[test]
    fn a_picture_keeps_its_shape_within_the_area_or_the_given_side() {
        for (picture, given, size) in [
            ([2480, 3508], [None, None], [640, 912]),
            ([1000, 1000], [None, None], [768, 768]),
            ([101, 70], [None, None], [96, 64]),
            ([101, 7], [None, None], [96, 0]),
            ([300, 200], [Some(600), None], [600, 400]),
            ([300, 200], [None, Some(64)], [96, 64]),
            ([300, 200], [Some(8), Some(16)], [8, 16]),
        ] {
            assert_eq!(Frame::around(picture, given, 768 * 768, 8).size, size);
        }
    }

    #[test]
    fn a_small_picture_is_only_cropped() {
        let picture = grey(5, &[1, 2, 3, 4, 5]);
        let frame = Frame { covered: [5, 1], ..Frame::of_size([3, 1]) };
        assert_eq!(fitted(frame, &picture), [2.0, 3.0, 4.0]);
        assert_eq!(frame.note(&picture).unwrap(), "picture is 5×1, and is cropped to 3×1");
        assert_eq!(Frame::of_size([5, 1]).note(&picture), None);
    }

    #[test]
    fn a_hidden_colour_does_not_bleed() {
        let picture = InputPicture::from_rgba(2, 1, vec![255, 0, 0, 255, 0, 255, 0, 0]).unwrap();
        let frame = Frame::of_size([1, 1]);
        let two_rows =
            InputPicture::from_rgba(2, 2, [255, 0, 0, 255, 0, 255, 0, 0].repeat(2)).unwrap();
        assert_eq!(frame.fit_rgba(&two_rows, true), [[1.0, 0.0, 0.0, 0.5]]);
        assert_eq!(frame.fit_rgba(&two_rows, false), [[1.0, 0.5, 0.5, 1.0]]);
        assert_eq!(
            Frame::of_size([2, 1]).fit_rgba(&picture, true),
            [[1.0, 0.0, 0.0, 1.0], [0.0; 4]]
        );
    }

    #[test]
    fn scaling_equals_pillows_lanczos() {
        let picture = grey(7, &[90, 120, 200, 60, 70, 180, 100].repeat(7));
        let down = [128.998, 110.181, 121.17];
        let up =
            [89.582, 93.359, 150.302, 201.838, 113.48, 33.979, 76.147, 168.821, 151.932, 90.41];
        for expected in [&down[..], &up[..]] {
            let found = fitted(Frame::of_size([expected.len(), 1]), &picture);
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.01), "{found:?}");
        }
    }
}
