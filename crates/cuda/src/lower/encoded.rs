//! The uses of weights that are quantised or streamed.

use inkwash_cuda_sys::Element;
use inkwash_ops::{NodeKind, Value};

use super::context::Lowering;
use crate::encoded::{Key, Layout};
use crate::error::Result;
use crate::precision::Precision;
use crate::program::{Decode, Lookup, Region, Work};

/// For the product of a LoRA's factors, which is too shallow to be split.
const WORKSPACE: usize = 4 << 10;

impl Lowering<'_> {
    /// These weights one after another in scratch memory, if any of them is encoded. Where a resident
    /// one would be rounded to `element`, so is a streamed one.
    pub(super) fn decoded(
        &mut self,
        names: &[String],
        elements: usize,
        element: Element,
    ) -> Result<Option<Region>> {
        let Some((joined, decodes)) = self.decodes(names, elements, element)? else {
            return Ok(None);
        };
        self.work.extend(decodes.into_iter().map(Work::Decode));
        Ok(Some(joined))
    }

    /// The same, with the work that would put them there.
    pub(super) fn decodes(
        &mut self,
        names: &[String],
        elements: usize,
        element: Element,
    ) -> Result<Option<(Region, Vec<Decode>)>> {
        let real = self.target.real;
        let layout = Layout::Matrix(Precision { real, matrices: element });
        let keys =
            Vec::from_iter(names.iter().map(|name| Key::new(name, elements, layout.clone())));
        if !keys.iter().any(self.target.is_encoded) {
            return Ok(None);
        }
        let (joined, workspace) = (self.reals(&[names.len(), elements])?, self.scratch(WORKSPACE));
        let decodes = keys.into_iter().enumerate().map(|(part, key)| {
            let (weight, target) = (self.use_of(key), joined.after(part * elements, real));
            Decode { weight, target, workspace }
        });
        Ok(Some((joined, decodes.collect())))
    }

    /// Leaves a gather to the host if its table is encoded, and says whether it did.
    pub(super) fn look_up(&mut self, gather: Value) -> bool {
        let [table, indices] = [0, 1].map(|position| self.graph[gather].operands()[position]);
        let NodeKind::Parameter(name) = self.graph[table].kind() else { return false };
        let key = Key::new(name, self.elements(table), Layout::Table);
        if !(self.target.is_encoded)(&key) {
            return false;
        }
        let (table, indices, result) =
            (self.use_of(key), self.region(indices), self.region(gather));
        self.work.push(Work::Lookup(Lookup { table, gather, indices, result }));
        true
    }

    fn use_of(&mut self, key: Key) -> usize {
        self.program.encoded.push((self.program.stages.len(), key));
        self.program.encoded.len() - 1
    }
}
