//! Weights that do not fit a device pass through its scratch memory, ahead of the computation.
//!
//! The caller names them in [`WeightStore::set_streamed`](crate::WeightStore::set_streamed), taking
//! as few from the front of [`order`] as it must. The back end adds their [`slots`] to its
//! [memory plan](crate::plan), and copies each into its slot while earlier launches run.

use std::collections::HashSet;

use crate::Graph;
use crate::plan::Buffer;

/// The slots in use at one time hold at most so many of the largest weight: one is being read, and
/// the next is being copied. Smaller weights get further ahead.
const RING: u64 = 2;

/// The graphs' matrices, filters and tables, in the order in which they should give up their place
/// on the device.
///
/// Those that only the graphs run `once` use come first. Any number from the front of the others is
/// spread evenly over its graph, so that each copy has as much computation as possible to hide behind.
pub fn order(once: &[&Graph], repeated: &[&Graph]) -> Vec<String> {
    let mut seen = HashSet::new();
    let [repeated, once] = [repeated, once].map(|graphs| {
        let parameters = graphs.iter().flat_map(|graph| graph.parameters());
        let large = parameters.filter(|(name, shape)| shape.len() > 1 && seen.insert(*name));
        let mut names = Vec::from_iter(large.map(|(name, _)| name).enumerate());
        names.sort_by_key(|(position, _)| position.reverse_bits());
        names
    });
    once.into_iter().chain(repeated).map(|(_, name)| name.into()).collect()
}

/// The slot of each copy, given the launch that reads it and its bytes, in the order of the launches.
///
/// A copy may start once every launch before the first of [`Buffer::alive`] has ended, and must end
/// before the last starts.
pub fn slots(reads: &[(usize, u64)]) -> Vec<Buffer> {
    let ring = reads.iter().map(|&(_, bytes)| bytes).max().unwrap_or(0).saturating_mul(RING);
    let (mut oldest, mut held, mut start) = (0, 0u64, 0);
    let slots = reads.iter().map(|&(launch, bytes)| {
        held = held.saturating_add(bytes);
        while held > ring {
            let (reader, freed) = reads[oldest];
            (oldest, held, start) = (oldest + 1, held - freed, reader.saturating_add(1));
        }
        Buffer { bytes, alive: start.min(launch)..=launch }
    });
    slots.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::GraphBuilder;

    fn graph(matrices: &[&str]) -> Graph {
        let mut g = GraphBuilder::new();
        let mut sum = g.parameter("bias", &[2]);
        for name in matrices {
            let matrix = g.parameter(name, &[2, 2]);
            sum = g.add(sum, matrix);
        }
        g.output("sum", sum);
        g.finish().unwrap()
    }

    #[test]
    fn weights_that_are_used_once_go_first_and_the_rest_are_spread() {
        let (once, step) = (graph(&["text", "1"]), graph(&["0", "1", "2", "3", "4", "5"]));
        assert_eq!(order(&[&once], &[&step, &step]), ["text", "0", "4", "2", "1", "5", "3"]);
    }

    #[test]
    fn a_copy_starts_as_soon_as_the_ring_has_room() {
        let alive = |reads: &[_]| Vec::from_iter(slots(reads).into_iter().map(|slot| slot.alive));
        assert_eq!(alive(&[(1, 8), (4, 8), (6, 8), (9, 8)]), [0..=1, 0..=4, 2..=6, 5..=9]);
        assert_eq!(alive(&[(1, 8), (2, 2), (3, 2), (4, 2), (5, 8)])[3..], [0..=4, 2..=5]);
        // One launch may read more than the ring holds.
        assert_eq!(alive(&[(3, 8); 3]), [0..=3, 0..=3, 3..=3]);
        assert_eq!(alive(&[]), []);
    }
}
