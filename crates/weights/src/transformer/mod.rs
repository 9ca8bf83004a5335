//! What is known of each family of diffusion transformers. Each has a file, and a line in `list.rs`.

mod family;
mod flux;
mod flux2;
mod flux3;
mod krea;
mod list;
mod qwen_image;
mod qwen_image21;
mod z_image;

pub(crate) use family::{Family, Shapes};
pub(crate) use list::{family_of, lora_family};
