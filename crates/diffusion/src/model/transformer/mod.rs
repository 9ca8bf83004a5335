//! The diffusion transformers, and the blocks that they share.

mod blocks;
mod first_block;
mod flux;
mod flux2;
mod flux3;
mod interface;
mod krea;
mod mmdit;
mod qwen_image;
mod qwen_image_2;
mod tokens;
mod z_image;

pub(crate) use flux::FluxConfig;
pub(crate) use flux2::Flux2Config;
pub(crate) use flux3::Flux3Config;
pub(crate) use interface::Transformer;
pub(crate) use krea::KreaConfig;
pub(crate) use qwen_image::QwenImageConfig;
pub(crate) use qwen_image_2::QwenImage2Config;
pub(crate) use z_image::ZImageConfig;
