//! Which noise each of a request's pictures gets.

use std::hash::{BuildHasher, RandomState};

use crate::Request;

impl Request {
    /// Moves the starting noise toward that of this seed, by the
    /// [`variation_strength`](Self::variation_strength). Random by default.
    pub fn variation_seed(self, seed: u64) -> Self {
        Self { variation_seed: Some(seed), ..self }
    }

    /// From 0, the default, to 1, which is the variation seed's own starting noise. Above 0, all of a
    /// request's pictures have the same [`seed`](Self::seed), and picture `i` has the variation seed plus `i`.
    pub fn variation_strength(self, share: f32) -> Self {
        Self { variation_strength: Some(share), ..self }
    }

    /// The seed of the picture with this index, if the request has a seed.
    pub fn picture_seed(&self, index: usize) -> Option<u64> {
        let stride = u64::from(!self.varies());
        Some(self.seed?.wrapping_add(stride * index as u64))
    }

    /// The variation seed and the strength of a picture of a [seeded](Self::seeded) request.
    pub(crate) fn variation(&self, index: usize) -> Option<(u64, f32)> {
        let seed = self.variation_seed.filter(|_| self.varies())?;
        Some((seed.wrapping_add(index as u64), self.variation_strength?))
    }

    fn varies(&self) -> bool {
        self.variation_strength.is_some_and(|share| share > 0.0)
    }

    /// With a random value for each seed that it needs and lacks.
    pub(crate) fn seeded(mut self) -> Self {
        self.seed.get_or_insert_with(random_seed);
        if self.varies() {
            self.variation_seed.get_or_insert_with(random_seed);
        }
        self
    }

    /// For `count` of a seeded request's pictures, from the one with the index `first`.
    pub(crate) fn for_pictures(&self, first: usize, count: usize) -> Self {
        let variation_seed = self.variation(first).map(|(seed, _)| seed).or(self.variation_seed);
        Self { seed: self.picture_seed(first), variation_seed, count: Some(count), ..self.clone() }
    }
}

/// 32 bits, since the generator reads no more. The standard hasher's keys come from the system.
fn random_seed() -> u64 {
    RandomState::new().hash_one(()) >> 32
}
