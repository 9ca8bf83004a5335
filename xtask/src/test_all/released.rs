//! Checks that nothing breaks which the commits of `ci/released.txt` have released.

mod api;
mod commits;
mod examples;
mod exports;
mod item;
mod promises;
pub(crate) mod rustdoc;
mod signature;

pub(super) use api::check as api;
pub(super) use commits::are_unchanged;
pub(super) use examples::check as examples;
