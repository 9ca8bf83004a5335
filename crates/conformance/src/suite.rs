//! The groups of checks. Each stops at its first failure.

mod choices;
mod contracts;
mod custom;
mod encoded;
mod fusion;
mod gemm;
mod harsh;
mod maps;
mod patches;
mod random;
mod real;
mod simple;
mod statistics;
mod stores;
mod transformer;

pub use contracts::contracts;
pub use custom::custom_ops;
pub use encoded::{quantised, streaming};
pub use fusion::fusion;
pub use gemm::{convolution, linear, winograd_shapes};
pub use harsh::harsh_values;
pub use maps::line_art;
pub use random::random_graphs;
pub use real::real_shapes;
pub use simple::{elementwise, layout, reductions};
pub use statistics::{attention, norms};
pub use stores::{eviction, scales};
pub use transformer::{grouped_attention, rms_norm, rotary, transformer_blocks};

use inkwash_ops::Backend;

/// A group of checks.
pub type Group = fn(&dyn Backend) -> Result<(), crate::Failure>;

/// The groups of release 0.1.0. The list is fixed, so that a back end that passed it keeps passing.
pub const GROUPS: &[(&str, Group)] = ALL_GROUPS.split_at(15).0;

/// Every group with its name. Later releases append groups for what they add.
pub const ALL_GROUPS: &[(&str, Group)] = &[
    ("elementwise", elementwise),
    ("layout", layout),
    ("reductions", reductions),
    ("linear", linear),
    ("convolution", convolution),
    ("winograd_shapes", winograd_shapes),
    ("norms", norms),
    ("attention", attention),
    ("real_shapes", real_shapes),
    ("harsh_values", harsh_values),
    ("fusion", fusion),
    ("random_graphs", random_graphs),
    ("line_art", line_art),
    ("custom_ops", custom_ops),
    ("contracts", contracts),
    ("rms_norm", rms_norm),
    ("rotary", rotary),
    ("grouped_attention", grouped_attention),
    ("transformer_blocks", transformer_blocks),
    ("scales", scales),
    ("eviction", eviction),
    ("quantised", quantised),
    ("streaming", streaming),
];
