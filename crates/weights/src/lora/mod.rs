//! LoRA and its relatives, in every naming.

mod file;
mod layer;
mod merge;
mod peft_config;
mod stack;
mod target;

pub use file::Lora;
pub use stack::LoraStack;
pub use target::LoraTarget;
