//! What a program must know of a request's pictures before they are made, to name their files.

use std::hash::{BuildHasher, RandomState};

use super::tags::take_tags;
use crate::{NameFields, Request};

impl Request {
    /// A seed such as a request with none gets. It has 32 bits, since the generator reads no more.
    pub fn random_seed() -> u64 {
        // The standard hasher's keys come from the system.
        RandomState::new().hash_one(()) >> 32
    }

    /// Gives each seed that it needs and lacks a value that follows from `seed`, so that requests
    /// which are to be compared get the same noise.
    pub fn with_seeds_from(self, seed: u64) -> Self {
        Self { seed: self.seed.or(Some(seed)), ..self }
    }

    /// How many pictures it asks for.
    pub fn picture_count(&self) -> usize {
        self.count.unwrap_or(1)
    }

    /// What the name of picture `index`, counted from 0, may say. Give the request a seed first.
    pub fn name_fields(&self, index: usize) -> NameFields {
        let prompt = self.prompt.as_deref().unwrap_or_default();
        let model = self.model.as_deref().and_then(|model| match model.extension() {
            // A dot in a folder's name, as in `FLUX.1-dev`, starts no extension.
            Some(end) if end.as_encoded_bytes().iter().all(u8::is_ascii_alphabetic) => {
                model.file_stem()
            }
            _ => model.file_name(),
        });
        NameFields {
            seed: self.seed.map(|seed| seed.wrapping_add(index as u64)),
            prompt: take_tags(prompt).map_or_else(|_| prompt.into(), |(words, _)| words),
            model: model.unwrap_or_default().to_string_lossy().into(),
        }
    }

    /// The request for all of its pictures but the first so many, which are finished.
    pub fn without_first(self, pictures: usize) -> Self {
        let seed = self.seed.map(|seed| seed.wrapping_add(pictures as u64));
        Self { seed, count: Some(self.picture_count().saturating_sub(pictures)), ..self }
    }
}
