//! The bookkeeping of a [`WeightStore`](crate::WeightStore), for any back end.
//!
//! A [`WeightCache`] knows which weights are packed, shares them between executables, counts their
//! bytes, applies scales and patches, and evicts. A back end supplies two things: a [`Layout`],
//! which declares what it does with each encoding, and a function that packs an [`Unpacked`] weight.

mod layout;
mod residency;
mod unpacked;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

pub use layout::{Layout, Support, WeightKey};
use residency::Residency;
pub use unpacked::Unpacked;

use crate::{Conversion, Error, ParameterSource, Patches, Result};

/// An executable's claim on one weight. While it or a clone lives, the weight is not evicted.
#[derive(Debug, Clone)]
pub struct WeightHandle(Arc<u64>);

/// Weights in the layouts `L`, each packed into a `P`.
pub struct WeightCache<L, P> {
    source: Arc<dyn ParameterSource>,
    patches: Patches,
    streamed: HashSet<String>,
    /// In the order of their first use, which is the order in which they get spare memory.
    entries: BTreeMap<u64, Entry<L, P>>,
    ids: HashMap<WeightKey<L>, u64>,
    next_id: u64,
}

struct Entry<L, P> {
    key: WeightKey<L>,
    handle: WeightHandle,
    residency: Residency,
    is_streamed: bool,
    packed: Option<P>,
    /// The patches have changed, and `packed` has not followed yet.
    is_stale: bool,
}

/// The memory that some weights would take.
#[derive(Debug)]
pub struct Estimate<L> {
    new_bytes: u64,
    merge_bytes: HashMap<WeightKey<L>, u64>,
}

impl<L: Layout> Estimate<L> {
    /// The bytes that loading them would add to the cache.
    pub fn new_bytes(&self) -> u64 {
        self.new_bytes
    }

    /// The scratch memory that one of them is merged or streamed into at each use; 0 if it needs none.
    pub fn merge_bytes(&self, key: &WeightKey<L>) -> u64 {
        self.merge_bytes.get(key).copied().unwrap_or(0)
    }
}

impl<L: Layout, P> WeightCache<L, P> {
    /// An empty cache, with no patches.
    pub fn new(source: Arc<dyn ParameterSource>) -> Self {
        let (patches, streamed, entries, ids) = Default::default();
        Self { source, patches, streamed, entries, ids, next_id: 0 }
    }

    /// Where the parameters come from.
    pub fn source(&self) -> &dyn ParameterSource {
        &*self.source
    }

    /// Whether the weight is loaded.
    pub fn contains(&self, key: &WeightKey<L>) -> bool {
        self.ids.contains_key(key)
    }

    /// Weights of these names that are loaded from now on are not packed, if their layout
    /// [can stream](Layout::can_stream).
    pub fn set_streamed(&mut self, names: &[String]) {
        self.streamed = names.iter().cloned().collect();
    }

    /// Whether the weight is streamed, or would be if it were loaded.
    pub fn is_streamed(&self, key: &WeightKey<L>) -> bool {
        match self.ids.get(key) {
            Some(id) => self.entries[id].is_streamed,
            None => key.layout().can_stream() && self.streamed.contains(key.name()),
        }
    }

    fn plan(&self, key: &WeightKey<L>, patches: &Patches, spare: &mut u64) -> Result<Residency> {
        Residency::plan(key, self.source(), patches, spare, self.is_streamed(key))
    }

    /// The bytes that all loaded weights take.
    pub fn bytes(&self) -> u64 {
        self.entries.values().map(|entry| entry.residency.bytes).sum()
    }

    /// What [`load`](Self::load) would take for these keys. It reads no values.
    pub fn estimate(&self, keys: &[WeightKey<L>]) -> Result<Estimate<L>> {
        let mut estimate = Estimate { new_bytes: 0, merge_bytes: HashMap::new() };
        let mut spare = self.spare_memory();
        for key in distinct(keys) {
            let residency = match self.ids.get(key) {
                Some(id) => self.entries[id].residency,
                None => self
                    .plan(key, &self.patches, &mut spare)
                    .inspect(|new| estimate.new_bytes += new.bytes)?,
            };
            estimate.merge_bytes.insert(key.clone(), residency.merge_bytes);
        }
        Ok(estimate)
    }

    /// Those of these weights, loaded or not, that are not used as they are stored.
    pub fn conversions(&self, keys: &[WeightKey<L>]) -> Result<Vec<Conversion>> {
        distinct(keys).filter_map(|key| key.conversion(self.source()).transpose()).collect()
    }

    /// A handle for each key. `pack` is called for each weight that has to be packed and is not yet.
    /// After an error the cache is as it was.
    pub fn load(
        &mut self,
        keys: &[WeightKey<L>],
        mut pack: impl FnMut(&Unpacked<'_, L>) -> Result<P>,
    ) -> Result<Vec<WeightHandle>> {
        let (first_new, mut spare) = (self.next_id, self.spare_memory());
        let handles = keys.iter().map(|key| match self.ids.get(key) {
            Some(id) => Ok(self.entries[id].handle.clone()),
            None => self.insert(key, &mut spare, &mut pack),
        });
        let handles: Result<_> = handles.collect();
        handles.inspect_err(|_| self.evict(|entry| *entry.handle.0 >= first_new))
    }

    fn insert(
        &mut self,
        key: &WeightKey<L>,
        spare: &mut u64,
        pack: impl FnOnce(&Unpacked<'_, L>) -> Result<P>,
    ) -> Result<WeightHandle> {
        let residency = self.plan(key, &self.patches, spare)?;
        let weight = Unpacked::new(key, residency.encoding, self.source(), &self.patches)?;
        let packed = residency.is_packed.then(|| weight.consume(pack)).transpose()?;
        let (id, handle) = (self.next_id, WeightHandle(Arc::new(self.next_id)));
        let entry = Entry {
            key: key.clone(),
            handle: handle.clone(),
            residency,
            is_streamed: self.is_streamed(key),
            packed,
            is_stale: false,
        };
        self.entries.insert(id, entry);
        self.ids.insert(key.clone(), id);
        self.next_id += 1;
        Ok(handle)
    }

    /// The packed weight, or `None` if each use must read it through [`unpacked`](Self::unpacked).
    ///
    /// That is so for [`Support::ReadFromSource`], [`Support::DecodeAtEachUse`] and a streamed weight, and for a patched
    /// weight that is wider than the unpatched one and does not fit in the [spare memory](Patches::with_spare_memory).
    pub fn get(&self, handle: &WeightHandle) -> Result<Option<&P>> {
        Ok(self.entry(handle)?.packed.as_ref())
    }

    /// The weight as its source and its patch give it.
    pub fn unpacked(&self, handle: &WeightHandle) -> Result<Unpacked<'_, L>> {
        let entry = self.entry(handle)?;
        Unpacked::new(&entry.key, entry.residency.encoding, self.source(), &self.patches)
    }

    fn entry(&self, handle: &WeightHandle) -> Result<&Entry<L, P>> {
        let entry = self.entries.get(&handle.0);
        match entry.filter(|entry| Arc::ptr_eq(&entry.handle.0, &handle.0)) {
            None => Err(Error::ForeignValue),
            Some(entry) if entry.is_stale => Err(Error::Device(
                "the weights were lost when their patches failed; make a new store".into(),
            )),
            Some(entry) => Ok(entry),
        }
    }

    /// Replaces the patches, and says whether that changes any weight. A changed weight cannot be
    /// used until [`repack`](Self::repack) or [`overwrite`](Self::overwrite) has made it again.
    pub fn set_patches(&mut self, patches: &Patches) -> Result<bool> {
        let mut spare = patches.spare_memory();
        let plan = |entry: &Entry<L, P>| {
            let name = entry.key.name();
            match patches.get(name).or(self.patches.get(name)) {
                Some(_) => self.plan(&entry.key, patches, &mut spare),
                None => Ok(entry.residency),
            }
        };
        let residencies = self.entries.values().map(plan).collect::<Result<Vec<_>>>()?;
        let former = std::mem::replace(&mut self.patches, patches.clone());
        for (entry, residency) in self.entries.values_mut().zip(residencies) {
            let name = entry.key.name();
            if patches.differs(&former, name) || residency != entry.residency {
                former.get(name).inspect(|patch| patch.release());
                (entry.residency, entry.is_stale) = (residency, true);
            }
        }
        Ok(self.entries.values().any(|entry| entry.is_stale))
    }

    /// Packs the changed weights again, into new memory.
    pub fn repack(&mut self, mut pack: impl FnMut(&Unpacked<'_, L>) -> Result<P>) -> Result<()> {
        // All are freed first, so that the old and the new set never take memory together.
        self.entries.values_mut().filter(|e| e.is_stale).for_each(|entry| entry.packed = None);
        for entry in self.entries.values_mut().filter(|entry| entry.is_stale) {
            let Residency { encoding, is_packed, .. } = entry.residency;
            let weight = Unpacked::new(&entry.key, encoding, &*self.source, &self.patches)?;
            entry.packed = is_packed.then(|| weight.consume(&mut pack)).transpose()?;
            entry.is_stale = false;
        }
        Ok(())
    }

    /// Writes the changed weights over their old values, so that their addresses stay valid. It is
    /// for layouts that pack every encoding into the same one.
    pub fn overwrite(
        &mut self,
        mut write: impl FnMut(&Unpacked<'_, L>, &P) -> Result<()>,
    ) -> Result<()> {
        for entry in self.entries.values_mut().filter(|entry| entry.is_stale) {
            let Some(packed) = &entry.packed else { continue };
            Unpacked::new(&entry.key, entry.residency.encoding, &*self.source, &self.patches)?
                .consume(|weight| write(weight, packed))?;
            entry.is_stale = false;
        }
        Ok(())
    }

    /// Drops the weights that have no handle.
    pub fn evict_unused(&mut self) {
        self.evict(|entry| Arc::strong_count(&entry.handle.0) == 1);
    }

    fn evict(&mut self, goes: impl Fn(&Entry<L, P>) -> bool) {
        for (_, entry) in self.entries.extract_if(.., |_, entry| goes(entry)) {
            self.ids.remove(&entry.key);
            entry.release_source(&*self.source, &self.patches);
        }
    }

    /// The bytes that more weights may spend on staying merged.
    fn spare_memory(&self) -> u64 {
        let spent = self.entries.values().map(|entry| entry.residency.widening);
        self.patches.spare_memory().saturating_sub(spent.sum())
    }
}

fn distinct<L: Layout>(keys: &[WeightKey<L>]) -> impl Iterator<Item = &WeightKey<L>> {
    let mut seen = HashSet::new();
    keys.iter().filter(move |&key| seen.insert(key))
}

impl<L, P> Entry<L, P> {
    /// The source outlives the cache, and would keep resident what was read from it at each use.
    fn release_source(&self, source: &dyn ParameterSource, patches: &Patches) {
        if !self.residency.is_packed {
            source.release(self.key.name());
            patches.get(self.key.name()).inspect(|patch| patch.release());
        }
    }
}

impl<L, P> Drop for WeightCache<L, P> {
    fn drop(&mut self) {
        self.entries.values().for_each(|entry| entry.release_source(&*self.source, &self.patches));
    }
}

impl<L, P> fmt::Debug for WeightCache<L, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WeightCache({} weights)", self.entries.len())
    }
}
