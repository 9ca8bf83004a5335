//! The order in which many requests load the fewest weights.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};

use crate::Request;

/// Sorts requests by their model, then by their LoRAs and ControlNets, and then by their size. Groups
/// come as their first requests did. It keeps a few numbers for each request, and not the request.
#[derive(Debug, Default)]
pub struct LoadOrder {
    hasher: RandomState,
    /// The first request with each key.
    firsts: HashMap<u64, usize>,
    /// Each request's groups, and its number.
    requests: Vec<([usize; 3], usize)>,
}

impl LoadOrder {
    /// Adds request number `index`. `engine` is whatever else makes a program build a new pipeline,
    /// such as the device.
    pub fn add(&mut self, index: usize, request: &Request, engine: impl Hash) {
        let tags = request.check_for_any_model().map(|texts| texts.loras).unwrap_or_default();
        let model = self.hasher.hash_one((engine, request.model_files()));
        let loras = format!("{:?} {tags:?}", request.lora);
        let adapters = self.hasher.hash_one((model, loras, &request.controlnet));
        let size = self.hasher.hash_one((adapters, request.width, request.height));
        let groups = [model, adapters, size].map(|key| *self.firsts.entry(key).or_insert(index));
        self.requests.push((groups, index));
    }

    /// The requests' numbers, in the order to run them in.
    pub fn finish(mut self) -> Vec<usize> {
        self.requests.sort_unstable();
        self.requests.into_iter().map(|(_, index)| index).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_that_share_weights_come_together_and_keep_their_order() {
        let jobs = [
            ("b", "x"),
            ("a", "x"),
            ("b", "<lora:ink>"),
            ("b", "y"),
            ("a", "y"),
            ("b", "z <lora:ink>"),
        ];
        let mut order = LoadOrder::default();
        for (index, (model, prompt)) in jobs.into_iter().enumerate() {
            order.add(index, &Request::new(prompt).model(model), ());
        }
        assert_eq!(order.finish(), [0, 3, 2, 5, 1, 4]);
    }
}
