//! What a back end declares about its weights.

use std::hash::Hash;

use crate::tensor_type::element_count;
use crate::{Conversion, Encoding, Error, Parameter, ParameterSource, Result};

/// One way in which a back end keeps a parameter, such as a GEMM's panels. It needs no device.
pub trait Layout: Clone + Eq + Hash {
    /// Whether weights are packed in the host's memory. If so, a weight that is merged at each use
    /// costs its stored bytes and its patch's. If not, it keeps the room of the unpatched weight.
    const USES_HOST_MEMORY: bool = false;

    /// What the back end does with values in this encoding. Values with a scale or a patch applied
    /// are `F32`. Answer [`Support::Refuse`] to an encoding that you do not know.
    fn support(&self, stored: Encoding) -> Support;

    /// [`support`](Self::support) for a parameter as a whole, which may have a scale or a rotation.
    fn support_for(&self, stored: Parameter<'_>) -> Support {
        self.support(stored.encoding())
    }

    /// Whether the weight can be [streamed](crate::WeightStore::set_streamed).
    fn can_stream(&self) -> bool {
        false
    }

    /// The bytes that a parameter takes under [`Support::KeepAsStored`], with its scale.
    fn bytes_as_stored(&self, stored: Parameter<'_>) -> u64 {
        stored.stored_bytes()
    }

    /// The same with a patch of this [rank](crate::Patch::rank) beside it, if the back end adds
    /// [its factors](super::Unpacked::factors) at each use. With `None` the patch is merged.
    fn bytes_with_factors(&self, _stored: Parameter<'_>, _rank: usize) -> Option<u64> {
        None
    }

    /// The bytes that so many elements take when packed in this encoding, padding included.
    fn bytes(&self, elements: usize, encoding: Encoding) -> u64;
}

/// What a back end does with an encoding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Support {
    /// It packs the values as they are encoded.
    Keep,
    /// The same, and its kernels apply the scale and the rotation, so those need no decoding
    /// either. It packs [`Unpacked::stored`](super::Unpacked::stored), unless a patch is merged.
    KeepAsStored,
    /// It packs them in this encoding. If that is another one, it is reported as a [`Conversion`].
    Convert(Encoding),
    /// It packs nothing, and decodes what it needs at each use with [`Parameter::read_rows`].
    /// A patched weight is still packed, as `F32`, unless its layout [can stream](Layout::can_stream).
    ReadFromSource,
    /// The weight stays in its source, which counts as its memory. At each use it is decoded, with
    /// its scale and its patch, into scratch memory that all such weights share.
    DecodeAtEachUse,
    /// It cannot use the encoding: [`Error::UnsupportedEncoding`].
    Refuse,
}

/// A parameter in one layout. Executables that name the same key share the weight.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct WeightKey<L> {
    name: String,
    elements: usize,
    layout: L,
}

impl<L> WeightKey<L> {
    /// The parameter of this name, to which the graph gives so many elements.
    pub fn new(name: &str, elements: usize, layout: L) -> Self {
        Self { name: name.into(), elements, layout }
    }

    /// The parameter's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.elements
    }

    /// The layout.
    pub fn layout(&self) -> &L {
        &self.layout
    }
}

impl<L: Layout> WeightKey<L> {
    /// Kernels trust the graph's sizes, and a source could answer differently than it did before.
    pub(super) fn stored<'a>(&self, source: &'a dyn ParameterSource) -> Result<Parameter<'a>> {
        let stored = source.parameter(&self.name)?;
        if element_count(stored.shape()) != self.elements {
            return Err(Error::Tensor(format!("the parameter {} has changed its size", self.name)));
        }
        Ok(stored)
    }

    /// What values of an encoding are packed in, or `None` if they are not packed.
    pub(super) fn packed_encoding(&self, encoding: Encoding) -> Result<Option<Encoding>> {
        self.answered(self.layout.support(encoding), encoding)
    }

    fn answered(&self, support: Support, encoding: Encoding) -> Result<Option<Encoding>> {
        match support {
            Support::Keep | Support::KeepAsStored => Ok(Some(encoding)),
            Support::Convert(other) => Ok(Some(other)),
            Support::ReadFromSource | Support::DecodeAtEachUse => Ok(None),
            Support::Refuse => {
                Err(Error::UnsupportedEncoding { name: self.name.clone(), encoding })
            }
        }
    }

    /// The same for a parameter with no patch, whose scale is applied before it is packed.
    pub(super) fn unpatched_encoding(&self, stored: Parameter<'_>) -> Result<Option<Encoding>> {
        match self.answered(self.layout.support_for(stored), stored.encoding())? {
            Some(_) if self.applies_scale(stored) => self.decoded_encoding().map(Some),
            encoding => Ok(encoding),
        }
    }

    /// Whether the parameter's scale and rotation are applied before it is packed.
    fn applies_scale(&self, stored: Parameter<'_>) -> bool {
        stored.is_transformed() && self.layout.support_for(stored) != Support::KeepAsStored
    }

    /// What values are packed in once a scale or a patch has been applied to them.
    pub(super) fn decoded_encoding(&self) -> Result<Encoding> {
        Ok(self.packed_encoding(Encoding::F32)?.unwrap_or(Encoding::F32))
    }

    pub(super) fn bytes(&self, encoding: Encoding) -> u64 {
        self.layout.bytes(self.elements, encoding)
    }

    pub(super) fn conversion(&self, source: &dyn ParameterSource) -> Result<Option<Conversion>> {
        let stored = self.stored(source)?;
        let (from, applies_scale) = (stored.encoding(), self.applies_scale(stored));
        let to = self.unpatched_encoding(stored)?.filter(|&to| to != from || applies_scale);
        Ok(to.map(|to| Conversion {
            name: self.name.clone(),
            from,
            to,
            applies_scale,
            stored_bytes: stored.stored_bytes(),
            packed_bytes: self.bytes(to),
        }))
    }
}
