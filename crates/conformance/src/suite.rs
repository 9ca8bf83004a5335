//! The groups of checks. Each stops at its first failure.

mod choices;
mod contracts;
mod custom;
mod fusion;
mod gemm;
mod harsh;
mod maps;
mod patches;
mod random;
mod real;
mod simple;
mod statistics;

pub use contracts::contracts;
pub use custom::custom_ops;
pub use fusion::fusion;
pub use gemm::{convolution, linear, winograd_shapes};
pub use harsh::harsh_values;
pub use maps::line_art;
pub use random::random_graphs;
pub use real::real_shapes;
pub use simple::{elementwise, layout, reductions};
pub use statistics::{attention, norms};

use inkwash_ops::Backend;

/// A group of checks.
pub type Group = fn(&dyn Backend) -> Result<(), crate::Failure>;

/// Every group with its name, for running them all on one back end.
pub const GROUPS: &[(&str, Group)] = &[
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
];
