//! A store's parameters.

use std::sync::Arc;

use inkwash_ops::cache::WeightCache;
use inkwash_ops::{ParameterSource, Patches, Result};

use crate::encoded::{Encoded, changed};
use crate::layout::{Key, Layout};
use crate::storage::Storage;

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
