//! The suite itself is tested from both sides: a plain f32 back end passes, and the same back end
//! fails once it has a fault.

mod faults;
mod plain;

inkwash_conformance::conformance_tests!(plain::Plain::default(); elementwise, layout, reductions,
    linear, norms, attention, harsh_values, random_graphs, custom_ops, rms_norm, rotary,
    grouped_attention, transformer_blocks);

mod reference {
    inkwash_conformance::conformance_tests!(inkwash_conformance::Reference; convolution, fusion,
        contracts, scales, eviction);
}
