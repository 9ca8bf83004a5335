//! Memory for a network that runs outside a request's plan.

use std::sync::Arc;

use inkwash_ops::{Graph, NodeKind};

use crate::Result;
use crate::memory::{Budget, Phase, Streamer, Usage};
use crate::runtime::{Adapted, MemoryLimits, Network, Store, Stores};

/// Refuses `graphs` unless they fit beside the `kept` networks. Others are evicted if need be.
/// Returns the network with as much of its LoRAs kept merged as there is room for, or on a GPU that
/// is too small, with the fewest weights streamed.
pub(super) fn make_room(
    stores: &mut Stores,
    limits: MemoryLimits,
    (adapted, graphs): (&Adapted, &[&Graph]),
    kept: &[&Arc<Network>],
) -> Result<Adapted> {
    let (budget, network) = (Budget::new(stores, limits), &adapted.network);
    let total = |adapted| Phase::of(&Store::new(&stores.backend, adapted)?, graphs.iter().copied());
    let plain = adapted.merged_within(0);
    let (unmerged, merged) = (total(&plain)?, total(adapted)?);
    let values: u64 = graphs.iter().map(|graph| value_bytes(graph)).sum();
    let usage = |stores: &Stores, own: Phase| Usage {
        device: stores.bytes_besides(network) + own.weights + own.scratch + values,
        host: 0,
    };
    if budget.excess(&[usage(stores, merged)]) > 0 {
        stores.evict_all_but(kept);
    }
    let fits = |own: Phase| budget.excess(&[usage(stores, own)]) == 0;
    let refusal = |own: Phase| budget.refusal([&[usage(stores, own)][..]]);
    let (fitted, scratch) = if fits(unmerged) {
        let wanted = merged.weights.saturating_sub(unmerged.weights);
        let limit =
            budget.merging_limit(usage(stores, unmerged), wanted, stores.merging_limit(network));
        (adapted.merged_within(limit.min(adapted.patches.spare_memory())), merged.scratch)
    } else if stores.backend.uses_host_memory() {
        return Err(refusal(unmerged));
    } else {
        let streamer = Streamer::new(&stores.backend, &plain, &[], graphs);
        let least = streamer.least()?.phase;
        let fewest = if fits(least) { streamer.fewest(fits)? } else { return Err(refusal(least)) };
        (plain.streaming(&fewest.names), fewest.phase.scratch)
    };
    stores.scratch = stores.scratch.max(scratch);
    Ok(fitted)
}

/// What a graph's inputs and constants take on the device.
fn value_bytes(graph: &Graph) -> u64 {
    let constants =
        graph.nodes().iter().filter(|node| matches!(node.kind(), NodeKind::Constant(_)));
    let types = graph.inputs().iter().map(|slot| slot.ty()).chain(constants.map(|node| node.ty()));
    types.map(|ty| 4 * ty.elements() as u64).sum()
}
