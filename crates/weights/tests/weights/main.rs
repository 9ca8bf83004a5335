//! Every file here is made by its test, except those that `../data/README.md` describes.

#[cfg(unix)]
mod changed_files;
mod distilled;
mod embeddings;
mod facts;
mod files;
mod folders;
#[cfg(feature = "hub")]
mod hub;
mod lora_extras;
mod lora_targets;
mod loras;
mod methods;
#[cfg(feature = "hub")]
mod mock_hub;
mod mutations;
mod pickles;
mod predictions;
mod quantised;
mod safetensors;
mod single_files;
mod transformers;
