//! The forms in which shaders read parameters, and which encodings stay on the device as stored.

use inkwash_ops::cache::{self, Support, WeightKey};
use inkwash_ops::{Encoding, Parameter};

use crate::call::{Call, Id};
use crate::encoded::Encoded;
use crate::scaled;
use crate::storage::Kind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub role: Role,
    /// `None` if the shader that reads it takes f32, f16 and bf16 alike.
    pub kind: Option<Kind>,
    /// A kernel's outputs, channels and taps, if the last two are to be swapped.
    pub kernel: Option<[usize; 3]>,
    /// Whether it is a [`scaled`] value, whose kind is f16.
    pub is_scaled: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// A GEMM's weights, which may be decoded or streamed just before it.
    Gemm,
    /// A table that is larger than what is gathered from it.
    Table,
    /// Anything else, which is small.
    Plain,
}

pub(crate) type Key = WeightKey<Layout>;

impl Layout {
    pub(crate) fn plain(kind: Kind) -> Self {
        Self { role: Role::Plain, kind: Some(kind), kernel: None, is_scaled: false }
    }

    /// The kind that a shader gets.
    pub(crate) fn kind_for(&self, encoded: &Encoded) -> Kind {
        self.kind.or(encoded.plain_kind()).unwrap_or(Kind::F32)
    }

    /// The room for a weight of so many elements.
    pub(crate) fn elements(&self, elements: usize) -> usize {
        elements + if self.is_scaled { scaled::HEADER } else { 0 }
    }

    /// Whether a shader can read it with no decoding.
    pub(crate) fn reads(&self, encoded: &Encoded) -> bool {
        encoded.plain_kind() == Some(self.kind_for(encoded))
            && self.kernel.is_none()
            && !self.is_scaled
    }

    /// Whether it stays on the device as it is, and is decoded at each use.
    pub(crate) fn keeps(&self, encoded: &Encoded) -> bool {
        self.role == Role::Gemm && encoded.is_quantised()
    }

    /// The calls that make the target from the encoded source, and their scratch memory, which
    /// `temporary` gives in words.
    pub(crate) fn decode(
        &self,
        encoded: &Encoded,
        [target, source]: [Id; 2],
        mut temporary: impl FnMut(usize) -> Id,
    ) -> Vec<Call> {
        let call = |searches| encoded.decode(self.kernel, searches);
        if !self.is_scaled {
            return vec![call(false).operands([Some(target), Some(source), None])];
        }
        // Decoding twice moves fewer bytes than going through f32, and needs no room for that.
        let groups = call(true).groups as usize;
        let [maxima, largest] = [groups, 1].map(&mut temporary);
        vec![
            call(true).operands([Some(maxima), Some(source), None]),
            scaled::search(groups, 1, [largest, maxima]),
            call(false).operands([target, source, largest]),
        ]
    }
}

impl cache::Layout for Layout {
    fn support(&self, stored: Encoding) -> Support {
        match (self.role, self.kind) {
            (Role::Table, _) => Support::ReadFromSource,
            (_, Some(kind)) => Support::Convert(kind.encoding()),
            (_, None) if Kind::of(stored).is_some() => Support::Keep,
            (_, None) => Support::Convert(Encoding::F32),
        }
    }

    fn support_for(&self, stored: Parameter<'_>) -> Support {
        match self.keeps(&Encoded::with_rank(stored, 0)) {
            true => Support::KeepAsStored,
            false => self.support(stored.encoding()),
        }
    }

    /// A table that can stream stays in its file even with a patch.
    fn can_stream(&self) -> bool {
        self.role != Role::Plain
    }

    fn bytes_as_stored(&self, stored: Parameter<'_>) -> u64 {
        Encoded::with_rank(stored, 0).bytes()
    }

    fn bytes_with_factors(&self, stored: Parameter<'_>, rank: usize) -> Option<u64> {
        let encoded = Encoded::with_rank(stored, rank);
        self.keeps(&encoded).then(|| encoded.bytes())
    }

    fn bytes(&self, elements: usize, encoding: Encoding) -> u64 {
        Kind::of(encoding).unwrap_or(Kind::F32).bytes(self.elements(elements))
    }
}
