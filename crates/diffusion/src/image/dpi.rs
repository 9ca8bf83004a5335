//! How large a picture prints.

pub(super) const INCHES_IN_A_METRE: f64 = 1.0 / 0.0254;
pub(super) const CENTIMETRES_IN_AN_INCH: f64 = 2.54;

/// Dots per inch, across and down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Dpi([f64; 2]);

// It never holds NaN.
impl Eq for Dpi {}

impl Dpi {
    /// `None` unless every format can hold it. Files that do not know theirs often say 0.
    pub(super) fn new(dots: [f64; 2]) -> Option<Self> {
        dots.iter().all(|dots| (0.5..=f64::from(u16::MAX)).contains(dots)).then_some(Self(dots))
    }

    pub(super) fn get(self) -> [f64; 2] {
        self.0
    }

    /// After a quarter turn.
    pub(super) fn turned(self) -> Self {
        Self([self.0[1], self.0[0]])
    }
}
