//! Models by hub id.

mod address;
mod cache;
mod client;
mod download;
mod failure;
mod listing;
mod names;
mod parallel;
mod partial;
mod progress;
mod proxy;
mod recent;
mod repository;
mod settings;
mod variables;
mod waiter;

pub(crate) use names::HubName;
pub use progress::Download;
pub(crate) use repository::Repository;
pub use settings::Hub;
