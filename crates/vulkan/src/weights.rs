//! A store's parameters. Each is uploaded as its file stores it, and decoded on the device: at
//! once, or at each use if it is quantised.

use std::sync::Arc;

use inkwash_ops::cache::{Unpacked, WeightCache};
use inkwash_ops::{ParameterSource, Patches, Result};

use crate::call::Id;
use crate::encoded::{Encoded, changed};
use crate::gpu::Gpu;
use crate::layout::{Key, Layout};
use crate::storage::{Kind, Storage};

pub(crate) struct Weights {
    pub cache: WeightCache<Layout, Storage>,
    pub patches: Patches,
    /// Counts the times that patches have changed a weight.
    pub revision: u64,
}

impl Weights {
    pub(crate) fn new(source: Arc<dyn ParameterSource>) -> Self {
        Self { cache: WeightCache::new(source), patches: Patches::default(), revision: 0 }
    }

    /// How a weight is uploaded, whether it is loaded or not.
    pub(crate) fn encoded(&self, key: &Key) -> Result<Encoded> {
        let patch = self.patches.get(key.name()).map(|patch| &**patch);
        let encoded = Encoded::new(self.cache.source().parameter(key.name())?, patch);
        if encoded.elements() == key.elements() { Ok(encoded) } else { Err(changed(key)) }
    }
}

pub(crate) fn pack(gpu: &Gpu, weight: &Unpacked<'_, Layout>) -> Result<Storage> {
    let (layout, encoded) = (weight.key().layout(), Encoded::new(weight.stored(), weight.patch()));
    let new = |(kind, elements)| Storage::new(&gpu.device, kind, elements);
    let uploaded = new(encoded.room())?;
    encoded.upload(weight, &uploaded, &gpu.device, 0)?;
    if layout.reads(&encoded) || layout.keeps(&encoded) {
        return Ok(uploaded);
    }
    let target = new((layout.kind_for(&encoded), layout.elements(encoded.elements())))?;
    let (mut storages, mut sizes) = (vec![target.clone(), uploaded], Vec::new());
    let calls = layout.decode(&encoded, [Id(0), Id(1)], |words| {
        sizes.push(words);
        Id(1 + sizes.len())
    });
    for words in sizes {
        storages.push(new((Kind::F32, words))?);
    }
    gpu.run_now(|recorder| gpu.record_all(recorder, &calls, |Id(id)| &storages[id]))?;
    Ok(target)
}
