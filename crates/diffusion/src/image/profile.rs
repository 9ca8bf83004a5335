//! ICC colour profiles. They are passed on from a picture to its edit, and never applied.

use std::sync::Arc;

/// What a JPEG's segments hold together.
const MOST_BYTES: usize = 255 * 65_519;

/// A profile that suits RGB levels, and that every format can hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ColourProfile(Arc<[u8]>);

impl ColourProfile {
    pub(super) fn new(icc: &[u8]) -> Option<Self> {
        Self::loss(icc).is_none().then(|| Self(icc.into()))
    }

    /// What to say of a picture whose profile a result cannot carry.
    pub(super) fn loss(icc: &[u8]) -> Option<&'static str> {
        match icc.get(16..20) {
            Some(b"RGB ") if icc.len() <= MOST_BYTES => None,
            Some(b"CMYK") => Some(
                "has a CMYK colour profile, which is not applied; for true colours, convert it to RGB",
            ),
            Some(b"GRAY") => {
                Some("has a colour profile for greys, which an RGB result cannot keep")
            }
            _ => Some("has a colour profile that cannot be kept"),
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }
}
