//! What a back end is given to pack.

use std::fmt;

use super::layout::{Layout, WeightKey};
use crate::{Encoding, Error, Parameter, ParameterSource, Patch, Patched, Patches, Result};

/// A weight in its source, with its patch. It has as many elements as its key says.
pub struct Unpacked<'a, L> {
    key: &'a WeightKey<L>,
    encoding: Encoding,
    stored: Parameter<'a>,
    source: &'a dyn ParameterSource,
    patches: &'a Patches,
}

impl<'a, L: Layout> Unpacked<'a, L> {
    pub(super) fn new(
        key: &'a WeightKey<L>,
        encoding: Encoding,
        source: &'a dyn ParameterSource,
        patches: &'a Patches,
    ) -> Result<Self> {
        Ok(Self { key, encoding, stored: key.stored(source)?, source, patches })
    }

    /// Its name, size and layout.
    pub fn key(&self) -> &'a WeightKey<L> {
        self.key
    }

    /// The encoding to pack it in, as [`Layout::support`] chose.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The values to pack: as stored, or as `F32` if there is a scale or a patch to apply.
    pub fn read(&self) -> Result<Patched<'a>> {
        self.read_one_of(&[self.stored.encoding()])
    }

    /// The same, and also as `F32` if the stored encoding is none of these.
    pub fn read_one_of(&self, encodings: &[Encoding]) -> Result<Patched<'a>> {
        let must_decode = !encodings.contains(&self.stored.encoding());
        self.patches.apply(self.key.name(), self.stored, must_decode)
    }

    /// Some rows of a table, one after another, with its scale and its patch applied.
    pub fn gather(&self, rows: &[usize]) -> Result<Vec<f32>> {
        let patch = self.patch().map(|patch| patch.prepare(self.stored, self.patches.multiply()));
        let (patch, width) = (patch.transpose()?, self.stored.row_length());
        let mut values = vec![0.0; rows.len() * width];
        for (values, &row) in values.chunks_mut(width.max(1)).zip(rows) {
            self.stored.try_read_rows(row, values)?;
            patch.iter().for_each(|patch| patch(row, values));
        }
        Ok(values)
    }

    /// The parameter without its patch, for a back end that merges rows as it packs them.
    pub fn stored(&self) -> Parameter<'a> {
        self.stored
    }

    /// The patch that [`stored`](Self::stored) lacks.
    pub fn patch(&self) -> Option<&'a dyn Patch> {
        self.patches.get(self.key.name()).map(|patch| &**patch)
    }

    /// The rank of its patch, if the layout [keeps the factors](Layout::bytes_with_factors).
    pub fn rank(&self) -> Option<usize> {
        let keeps =
            |&rank: &usize| self.key.layout().bytes_with_factors(self.stored, rank).is_some();
        self.patch()?.rank().filter(keeps)
    }

    /// `up`, with a row for each of the weight's, and `down`, if there is a [rank](Self::rank).
    pub fn factors(&self) -> Result<Option<[Vec<f32>; 2]>> {
        let Some((patch, rank)) = self.patch().zip(self.rank()) else { return Ok(None) };
        let (factors, sides) =
            (patch.factors(self.stored)?, [self.stored.rows(), self.stored.row_length()]);
        if factors.each_ref().map(Vec::len) != sides.map(|side| side.saturating_mul(rank)) {
            let name = self.key.name();
            return Err(Error::Tensor(format!("the patch of {name} has factors of another size")));
        }
        Ok(Some(factors))
    }

    /// Calls `pack`, then tells the source and the patch that their bytes need not stay resident.
    pub fn consume<T>(self, pack: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let packed = pack(&self)?;
        self.source.release(self.key.name());
        self.patch().inspect(|patch| patch.release());
        Ok(packed)
    }
}

impl<L> fmt::Debug for Unpacked<'_, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Unpacked({} as {:?})", self.key.name(), self.encoding)
    }
}
