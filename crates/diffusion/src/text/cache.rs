//! The text encoders' latest outputs, so that a prompt that comes again needs no encoder.

use inkwash_ops::Tensor;

use super::encoder::Run;
use crate::runtime::Adapted;

const MOST_ENTRIES: usize = 16;
/// Of inputs and outputs. A pair of long prompts for a 4B language model takes 10 MiB.
const MOST_BYTES: usize = 24 << 20;

/// It is keyed by all that shapes an output: the weights with their LoRAs, the graph and its inputs.
#[derive(Default)]
pub(crate) struct EmbeddingCache {
    /// The most recently used is last.
    entries: Vec<Entry>,
}

struct Entry {
    network: Adapted,
    run: Run,
    outputs: Vec<Tensor>,
}

impl Entry {
    fn answers(&self, network: &Adapted, run: &Run) -> bool {
        let inputs = |run: &Run| Vec::from_iter(run.inputs.iter().map(Tensor::to_f64));
        self.network.has_same_weights(network)
            && self.run.graph.same_computation(&run.graph)
            && inputs(&self.run) == inputs(run)
    }

    fn bytes(&self) -> usize {
        self.run.inputs.iter().chain(&self.outputs).map(|tensor| 4 * tensor.ty().elements()).sum()
    }
}

impl EmbeddingCache {
    pub(crate) fn get(&mut self, network: &Adapted, run: &Run) -> Option<Vec<Tensor>> {
        let index = self.entries.iter().rposition(|entry| entry.answers(network, run))?;
        self.entries[index..].rotate_left(1);
        self.entries.last().map(|entry| entry.outputs.clone())
    }

    pub(crate) fn insert(&mut self, network: &Adapted, run: &Run, outputs: &[Tensor]) {
        self.entries.push(Entry {
            network: network.clone(),
            run: run.clone(),
            outputs: outputs.into(),
        });
        let bytes = |entries: &[Entry]| entries.iter().map(Entry::bytes).sum::<usize>();
        while self.entries.len() > MOST_ENTRIES || bytes(&self.entries) > MOST_BYTES {
            self.entries.remove(0);
        }
    }
}
