//! The output folder. Its files are the only record, so the gallery survives a restart, and shows
//! what other programs put there.

mod entry;
mod index;
mod store;

pub(crate) use entry::{Entry, SCHEME, media_type};
pub(crate) use store::Gallery;
