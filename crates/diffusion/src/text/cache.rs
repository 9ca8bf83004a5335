//! The text encoders' latest outputs, so that a prompt that comes again needs no encoder.

use std::hash::{BuildHasher, Hasher, RandomState};

use inkwash_ops::{Graph, NodeKind, Tensor};

use super::encoder::Run;
use crate::runtime::Adapted;

const MOST_ENTRIES: usize = 16;
/// Of outputs and constants. The latest entry stays whatever its size, since its job holds the same
/// memory. A pair of long prompts for one layer of a 4B language model takes 10 MiB.
const MOST_BYTES: usize = 24 << 20;

/// It is keyed by all that shapes an output: the weights with their LoRAs, the graph and its inputs.
#[derive(Default)]
pub(crate) struct EmbeddingCache {
    /// The most recently used is last.
    entries: Vec<Entry>,
    /// Its keys are random, so nobody can choose two inputs that share a hash.
    hasher: RandomState,
}

struct Entry {
    network: Adapted,
    graph: Graph,
    /// Their hash, since a reference picture takes 12 MiB.
    inputs: u64,
    outputs: Vec<Tensor>,
}

impl Entry {
    fn bytes(&self) -> usize {
        let nodes = self.graph.nodes().iter();
        let constants = nodes.filter(|node| matches!(node.kind(), NodeKind::Constant(_)));
        let constants: usize = constants.map(|node| node.ty().elements()).sum();
        4 * (constants + self.outputs.iter().map(|tensor| tensor.ty().elements()).sum::<usize>())
    }
}

impl EmbeddingCache {
    pub(crate) fn get(&mut self, network: &Adapted, run: &Run) -> Option<Vec<Tensor>> {
        let inputs = self.hash(&run.inputs);
        let index = self.entries.iter().rposition(|entry| {
            entry.inputs == inputs
                && entry.network.has_same_weights(network)
                && entry.graph.same_computation(&run.graph)
        })?;
        self.entries[index..].rotate_left(1);
        self.entries.last().map(|entry| entry.outputs.clone())
    }

    pub(crate) fn insert(&mut self, network: &Adapted, run: &Run, outputs: &[Tensor]) {
        self.entries.push(Entry {
            network: network.clone(),
            graph: run.graph.clone(),
            inputs: self.hash(&run.inputs),
            outputs: outputs.into(),
        });
        let bytes = |entries: &[Entry]| entries.iter().map(Entry::bytes).sum::<usize>();
        while self.entries.len() > MOST_ENTRIES
            || self.entries.len() > 1 && bytes(&self.entries) > MOST_BYTES
        {
            self.entries.remove(0);
        }
    }

    /// The graph fixes their types and shapes.
    fn hash(&self, inputs: &[Tensor]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        for input in inputs {
            input.as_i32().into_iter().flatten().for_each(|&id| hasher.write_i32(id));
            input.as_f32().into_iter().flatten().for_each(|x| hasher.write_u32(x.to_bits()));
        }
        hasher.finish()
    }
}
