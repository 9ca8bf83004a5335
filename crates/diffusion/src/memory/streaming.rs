//! A network that is larger than the device: which of its weights are copied in at each use.

use std::sync::Arc;

use inkwash_ops::{Backend, Graph, streaming};

use super::estimate::Phase;
use crate::Result;
use crate::runtime::{Adapted, Store};

/// A network, and the graphs that it runs before it is dropped.
pub(crate) struct Streamer<'a> {
    backend: &'a Arc<dyn Backend>,
    network: &'a Adapted,
    graphs: Vec<&'a Graph>,
    order: Vec<String>,
}

/// Some streamed weights, and what the network then takes.
pub(crate) struct Streamed {
    pub names: Vec<String>,
    pub phase: Phase,
}

impl<'a> Streamer<'a> {
    pub(crate) fn new(
        backend: &'a Arc<dyn Backend>,
        network: &'a Adapted,
        once: &[&'a Graph],
        repeated: &[&'a Graph],
    ) -> Self {
        let (graphs, order) = ([once, repeated].concat(), streaming::order(once, repeated));
        Self { backend, network, graphs, order }
    }

    /// The least that the network can run in. Slots may take more than a small one's weights do.
    pub(crate) fn least(&self) -> Result<Streamed> {
        let (none, all) = (self.first(0)?, self.first(self.order.len())?);
        let bytes = |one: &Streamed| one.phase.weights + one.phase.scratch;
        Ok(if bytes(&all) < bytes(&none) { all } else { none })
    }

    /// The fewest streamed weights with which it `fits`, as it must with [the least](Self::least).
    pub(crate) fn fewest(&self, fits: impl Fn(Phase) -> bool) -> Result<Streamed> {
        let none = self.first(0)?;
        if fits(none.phase) {
            return Ok(none);
        }
        let (mut too_few, mut enough) = (0, self.first(self.order.len())?);
        while too_few + 1 < enough.names.len() {
            let middle = self.first(too_few.midpoint(enough.names.len()))?;
            match fits(middle.phase) {
                true => enough = middle,
                false => too_few = middle.names.len(),
            }
        }
        Ok(enough)
    }

    fn first(&self, count: usize) -> Result<Streamed> {
        let names = self.order[..count].to_vec();
        let store = Store::new(self.backend, &self.network.streaming(&names))?;
        Ok(Streamed { names, phase: Phase::of(&store, self.graphs.iter().copied())? })
    }
}
