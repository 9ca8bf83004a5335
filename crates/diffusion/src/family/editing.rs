//! The sizes that editing models bring their reference pictures to. Sizes are `[width, height]`.

/// How a family takes reference pictures.
#[derive(Clone, Copy)]
pub(crate) struct Editing {
    pub place: fn(Given) -> Placement,
    /// Whether the last reference gives the result its size. Otherwise the first does.
    pub follows_last: bool,
}

/// One of a request's references.
#[derive(Clone, Copy)]
pub(crate) struct Given {
    pub size: [usize; 2],
    /// The setting `reference-size`.
    pub side: Option<usize>,
    /// Whether the result can grow with it, and be cropped back: no other picture has a say in the size.
    pub may_grow: bool,
    /// What the model needs its sides to be a multiple of.
    pub multiple: usize,
}

/// A reference is scaled, and then cropped or mirrored outwards about its centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    pub scaled: [usize; 2],
    /// What the model sees. A side is 0 if the picture is too narrow.
    pub canvas: [usize; 2],
}

/// The side of the square whose area the makers give a reference.
const USUAL_SIDE: usize = 1024;

impl Given {
    fn scale_to(self, side: usize) -> f64 {
        ((side * side) as f64 / (self.size[0] * self.size[1]) as f64).sqrt()
    }

    /// Stretched to whole multiples, whether that is larger or smaller.
    pub(super) fn stretched(self) -> Placement {
        let (side, ratio) =
            (self.side.unwrap_or(USUAL_SIDE), self.size[0] as f64 / self.size[1] as f64);
        let width = ((side * side) as f64 * ratio).sqrt();
        let multiples = |side: f64| (side / self.multiple as f64).round_ties_even() as usize;
        let canvas = [width, width / ratio].map(|side| multiples(side) * self.multiple);
        Placement { scaled: canvas, canvas }
    }

    /// Cropped to whole multiples. It is enlarged only on request.
    pub(super) fn cropped(self) -> Placement {
        let scale =
            self.side.map_or(self.scale_to(USUAL_SIDE).min(1.0), |side| self.scale_to(side));
        let scaled = self.size.map(|side| (side as f64 * scale) as usize);
        Placement { scaled, canvas: scaled.map(|side| side / self.multiple * self.multiple) }
    }

    /// Mirrored outwards to whole multiples, within a square of 2,048's area and sides of 64 to 4,096.
    pub(super) fn mirrored(self) -> Placement {
        const SIDES: [usize; 2] = [64, 4096];
        let side = self.side.unwrap_or(2 * USUAL_SIDE);
        let longest = SIDES[1] as f64 / self.size[0].max(self.size[1]) as f64;
        let mut scale = self.scale_to(side).min(longest);
        if self.side.is_none() {
            scale = scale.min(1.0);
        }
        loop {
            let scaled =
                self.size.map(|side| ((side as f64 * scale).round_ties_even() as usize).max(1));
            let canvas =
                scaled.map(|side| side.next_multiple_of(self.multiple).clamp(SIDES[0], SIDES[1]));
            if canvas[0] * canvas[1] <= side.max(SIDES[0]).pow(2) {
                return Placement { scaled, canvas };
            }
            scale *= 0.995;
        }
    }
}
