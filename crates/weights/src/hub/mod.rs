//! Models by hub id.

mod cache;
mod client;
mod download;
mod listing;
mod names;
mod progress;
mod repository;
mod settings;

pub(crate) use names::HubName;
pub use progress::Download;
pub(crate) use repository::Repository;
pub use settings::Hub;
