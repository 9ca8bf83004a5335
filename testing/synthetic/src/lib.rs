//! Checkpoints in diffusers' layout whose weights are hashes of their names, so that tests and
//! benchmarks store and download nothing. Their pictures look like coloured noise.
//!
//! The layouts are written apart from the models that read them, so that each checks the other.
//!
//! ```no_run
//! inkwash_synthetic::Checkpoint::sd15_f16().write("target/sd15-f16".as_ref())?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod adapters;
mod checkpoint;
mod flow;
mod folder;
mod layout;
mod listing;
mod qwen_tokenizer;
mod safetensors;
mod single_file;
mod t5_tokenizer;
mod upscaler;
mod weight;
mod z_image;
mod z_image_layout;

pub use checkpoint::Checkpoint;
pub use flow::FlowModel;
pub use upscaler::{write_tiny_upscalers, write_upscalers};
pub use weight::Weight;
pub use z_image::ZImage;
