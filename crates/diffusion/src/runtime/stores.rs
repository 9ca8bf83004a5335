//! Which networks are resident on the device.

use std::sync::Arc;

use inkwash_ops::{Backend, Graph};

use super::monitor::Monitor;
use super::network::Network;
use super::store::{Adapted, Store};
use crate::Result;

/// Past this many unused ControlNets, their store is dropped whole.
const MOST_IDLE_ATTACHED: usize = 3;

pub(crate) struct Stores {
    pub backend: Arc<dyn Backend>,
    /// The most recently used is last.
    stores: Vec<Store>,
    /// The work space that the device has kept from earlier jobs, in bytes.
    pub scratch: u64,
}

impl Stores {
    pub(super) fn new(backend: &Arc<dyn Backend>) -> Self {
        Self { backend: backend.clone(), stores: Vec::new(), scratch: 0 }
    }

    /// The network's store with these LoRAs. It is empty if the network is not resident.
    pub(crate) fn get(
        &mut self,
        adapted: &Adapted,
        monitor: &mut Monitor<'_>,
    ) -> Result<&mut Store> {
        let store = monitor.loading(|monitor| {
            let former = self.position(&adapted.network).map(|index| self.stores.remove(index));
            match former.filter(|store| store.adapted.streamed == adapted.streamed) {
                Some(mut store) => store.adapt(adapted, monitor).map(|()| store),
                None => Store::new(&self.backend, adapted),
            }
        })?;
        let last = self.stores.len();
        self.stores.push(store);
        Ok(&mut self.stores[last])
    }

    /// The memory that all packed weights take.
    pub(crate) fn bytes(&self) -> u64 {
        self.stores.iter().map(Store::bytes).sum()
    }

    /// The memory that all other networks than `network` take.
    pub(crate) fn bytes_besides(&self, network: &Arc<Network>) -> u64 {
        self.bytes() - self.position(network).map_or(0, |index| self.stores[index].bytes())
    }

    /// The limit under which a resident network's LoRAs were merged, if there was one.
    pub(crate) fn merging_limit(&self, network: &Arc<Network>) -> Option<u64> {
        let limit = self.stores[self.position(network)?].adapted.patches.spare_memory();
        (limit != u64::MAX).then_some(limit)
    }

    /// Frees a network's packed weights.
    pub(crate) fn evict(&mut self, network: &Arc<Network>) {
        self.stores.retain(|store| !Arc::ptr_eq(&store.adapted.network, network));
    }

    /// Evicts every network that is not among `kept`.
    pub(crate) fn evict_all_but(&mut self, kept: &[&Arc<Network>]) {
        self.stores
            .retain(|store| kept.iter().any(|kept| Arc::ptr_eq(kept, &store.adapted.network)));
    }

    /// Evicts networks until the weights that a job does not use take at most `room`. `used` has the
    /// job's networks, each with its graphs. Other networks go first, least recently used first.
    pub(crate) fn evict_idle(
        &mut self,
        used: &[(&Arc<Network>, Vec<&Graph>)],
        room: u64,
    ) -> Result<()> {
        let graphs_of = |store: &Store| {
            let own = used.iter().find(|(network, _)| Arc::ptr_eq(network, &store.adapted.network));
            own.map(|(_, graphs)| &graphs[..])
        };
        self.stores.retain(|store| match graphs_of(store) {
            Some(graphs) => store.attached_besides(graphs) <= MOST_IDLE_ATTACHED,
            // No new pipeline can open a file that has been replaced.
            None => store.adapted.network.tensors().is_current(),
        });
        if self.bytes() <= room {
            return Ok(());
        }
        let mut idle = Vec::new();
        for store in &self.stores {
            let bytes = store.bytes_besides(graphs_of(store).unwrap_or_default())?;
            idle.push((graphs_of(store).is_some(), store.adapted.network.clone(), bytes));
        }
        idle.retain(|(.., bytes)| *bytes > 0);
        idle.sort_by_key(|(is_used, ..)| *is_used);
        let mut total: u64 = idle.iter().map(|(.., bytes)| bytes).sum();
        for (_, network, bytes) in idle {
            if total > room {
                self.evict(&network);
                total -= bytes;
            }
        }
        Ok(())
    }

    fn position(&self, network: &Arc<Network>) -> Option<usize> {
        self.stores.iter().position(|store| Arc::ptr_eq(&store.adapted.network, network))
    }
}
