//! Enlarges pictures with ESRGAN and its relatives.

mod builder;
mod loaded;
mod plan;
mod run;
mod tiles;

pub use builder::UpscalerBuilder;
pub use loaded::Upscaler;
