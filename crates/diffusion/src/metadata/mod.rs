//! The settings that are written into pictures, and read back from them.

mod recipe;
pub(crate) mod search;
pub(crate) mod settings;

pub(crate) use recipe::differences;
pub use recipe::{NamedControl, NamedFile, Recipe};
pub use settings::Settings;
