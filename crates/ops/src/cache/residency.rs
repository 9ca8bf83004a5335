//! Decides whether a weight stays packed, in which encoding, and at what cost.

use super::layout::{Layout, Support, WeightKey};
use crate::{Encoding, ParameterSource, Patches, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Residency {
    /// Otherwise each use reads it from the source.
    pub is_packed: bool,
    /// What it is packed in, whether once or at each use.
    pub encoding: Encoding,
    /// What it takes between runs.
    pub bytes: u64,
    /// The part of `bytes` that comes out of the patches' spare memory.
    pub widening: u64,
    /// What it is copied, decoded or merged into at each use, if it is not packed.
    pub merge_bytes: u64,
}

impl Residency {
    /// Takes the weight's widening out of `spare`, if it fits there.
    pub(super) fn plan<L: Layout>(
        key: &WeightKey<L>,
        source: &dyn ParameterSource,
        patches: &Patches,
        spare: &mut u64,
        is_streamed: bool,
    ) -> Result<Self> {
        if is_streamed {
            let Self { encoding, bytes, .. } =
                Self::plan(key, source, patches, &mut { u64::MAX }, false)?;
            return Ok(Self {
                is_packed: false,
                encoding,
                bytes: 0,
                widening: 0,
                merge_bytes: bytes,
            });
        }
        let stored = key.stored(source)?;
        let packed = |encoding| Self {
            is_packed: true,
            encoding,
            bytes: key.bytes(encoding),
            widening: 0,
            merge_bytes: 0,
        };
        if key.layout().support_for(stored) == Support::DecodeAtEachUse {
            let patch = patches.get(key.name()).map_or(0, |patch| patch.bytes());
            let (bytes, decoded) = (stored.stored_bytes() + patch, packed(key.decoded_encoding()?));
            return Ok(Self { is_packed: false, bytes, merge_bytes: decoded.bytes, ..decoded });
        }
        let (layout, encoding) = (key.layout(), stored.encoding());
        let as_stored =
            |bytes| Self { is_packed: true, encoding, bytes, widening: 0, merge_bytes: 0 };
        let unpatched = match layout.support_for(stored) {
            Support::KeepAsStored => Some(as_stored(layout.bytes_as_stored(stored))),
            _ => key.unpatched_encoding(stored)?.map(packed),
        };
        let in_source = Self { is_packed: false, ..as_stored(0) };
        let Some(patch) = patches.get(key.name()) else {
            return Ok(unpatched.unwrap_or(in_source));
        };
        if let Some(bytes) = patch.rank().and_then(|rank| layout.bytes_with_factors(stored, rank)) {
            return Ok(as_stored(bytes));
        }
        let merged = packed(key.decoded_encoding()?);
        let Some(unpatched) = unpatched else {
            return Ok(if layout.can_stream() { in_source } else { merged });
        };
        let widening = merged.bytes.saturating_sub(unpatched.bytes);
        if widening <= *spare {
            *spare -= widening;
            return Ok(Self { widening, ..merged });
        }
        let bytes = if L::USES_HOST_MEMORY {
            stored.stored_bytes() + patch.bytes()
        } else {
            unpatched.bytes
        };
        Ok(Self { is_packed: false, bytes, merge_bytes: merged.bytes, ..merged })
    }
}
