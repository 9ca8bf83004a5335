use serde_json::Value;

use crate::Tensors;
use crate::naming::Naming;
use crate::network::Network;

/// Every family's heads have this size.
pub(super) const HEAD: usize = 128;

/// A family of diffusion transformers, as its files show it.
pub(crate) struct Family {
    pub(crate) name: &'static str,
    /// Tensors that no other family has, in the makers' naming and in diffusers'.
    pub(super) marks: &'static [&'static str],
    /// Words in the names of its adapters' layers, with underscores for dots.
    pub(super) lora_words: &'static [&'static str],
    /// A repository on the hub that has its tokenizer, and needs no signing in.
    pub(crate) tokenizer: &'static str,
    /// Its published configs, at the sizes of tensors that have diffusers' names.
    pub(crate) configs: fn(&Shapes<'_>) -> Configs,
    pub(crate) naming: Naming,
}

pub(crate) struct Configs {
    /// What `model_index.json` has besides the parts.
    pub(crate) index: Value,
    pub(crate) scheduler: Value,
    pub(crate) transformer: Value,
    /// In the order of their parts' names.
    pub(crate) text_encoders: Vec<Network>,
    pub(crate) vae: Network,
}

/// The sizes of a transformer's layers. Those of a missing layer are `None`.
pub(crate) struct Shapes<'a>(pub(crate) &'a Tensors);

impl Shapes<'_> {
    pub(super) fn outputs(&self, layer: &str) -> Option<usize> {
        self.0.axis(&format!("{layer}.weight"), 0)
    }

    pub(super) fn inputs(&self, layer: &str) -> Option<usize> {
        self.0.axis(&format!("{layer}.weight"), 1)
    }

    /// How many heads a layer's outputs make.
    pub(super) fn heads(&self, layer: &str) -> Option<usize> {
        Some(self.outputs(layer)? / HEAD)
    }

    /// A layer's inputs over its outputs.
    pub(super) fn ratio(&self, layer: &str) -> Option<f64> {
        Some(self.inputs(layer)? as f64 / self.outputs(layer)? as f64)
    }

    pub(super) fn blocks(&self, stack: &str) -> usize {
        self.0.count_numbered(&format!("{stack}."))
    }
}

impl std::fmt::Debug for Family {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}
