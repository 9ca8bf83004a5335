//! The settings that are written into pictures, and read back from them.

mod checksum;
mod finder;
mod recipe;
pub(crate) mod search;
pub(crate) mod settings;
pub(crate) mod suggestion;

pub(crate) use checksum::Checksum;
pub(crate) use finder::Finder;
pub(crate) use recipe::differences;
pub use recipe::{NamedControl, NamedFile, Recipe};
pub use settings::Settings;
