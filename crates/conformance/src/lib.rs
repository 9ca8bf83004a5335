#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod bounds;
mod case;
mod check;
mod draw;
mod failure;
mod half;
mod parameters;
mod reference;
pub mod suite;

pub use failure::Failure;
/// The op layer, whose traits a back end implements.
pub use inkwash_ops as ops;
pub use reference::Reference;

/// Declares a `#[test]` for each group of the [`suite`]. Each test makes its own back end by
/// evaluating the expression.
///
/// With `; all` after the expression, the groups are [`suite::ALL_GROUPS`]. With nothing they are
/// [`suite::GROUPS`], and with a list of names just those.
#[macro_export]
macro_rules! conformance_tests {
    ($backend:expr) => {
        $crate::conformance_tests!($backend; elementwise, layout, reductions, linear, convolution,
            winograd_shapes, norms, attention, real_shapes, harsh_values, fusion, random_graphs,
            line_art, custom_ops, contracts);
    };
    ($backend:expr; all) => {
        $crate::conformance_tests!($backend);
        $crate::conformance_tests!($backend; rms_norm, rotary, grouped_attention, transformer_blocks,
            scales, eviction, quantised, streaming);
    };
    ($backend:expr; $($group:ident),+) => {
        $(#[test]
        fn $group() -> ::std::result::Result<(), $crate::Failure> {
            $crate::suite::$group(&$backend)
        })+
    };
}
