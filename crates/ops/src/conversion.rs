use std::fmt;

use crate::Encoding;

/// A parameter that a back end does not use as it is stored.
/// [`WeightStore::conversions`](crate::WeightStore::conversions) lists them.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conversion {
    /// The parameter's name.
    pub name: String,
    /// The encoding in the source.
    pub from: Encoding,
    /// The encoding on the device.
    pub to: Encoding,
    /// Whether its [scale](crate::Parameter::with_scale) is multiplied into the values.
    pub applies_scale: bool,
    /// Its size in the source, with its scale.
    pub stored_bytes: u64,
    /// Its size on the device.
    pub packed_bytes: u64,
}

impl Conversion {
    /// Whether each value takes more bits on the device than in the source.
    pub fn widens(&self) -> bool {
        let Self { from, to, .. } = self;
        to.block_bytes() * from.block_elements() > from.block_bytes() * to.block_elements()
    }
}

impl fmt::Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, from, to, .. } = self;
        let scaled = if self.applies_scale { "scaled " } else { "" };
        write!(f, "`{name}` is converted from {scaled}{from:?} to {to:?}")
    }
}
