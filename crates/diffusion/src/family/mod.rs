//! The model families. Each has a file that implements `Family`, and a line in `list.rs`.

mod ddpm;
mod guidance;
mod index;
mod inspect;
mod interface;
mod list;
mod sdxl;
mod stable_diffusion;
mod unet;
mod z_image;

pub(crate) use guidance::Guidance;
pub use inspect::inspect;
pub(crate) use interface::{Architecture, Call, Part, ValueRange};
pub(crate) use list::read_architecture;
