use crate::naming::Naming;

/// A family of diffusion transformers, as its files show it.
pub(crate) struct Family {
    pub(crate) name: &'static str,
    /// Tensors that no other family has, in the makers' naming and in diffusers'.
    pub(super) marks: &'static [&'static str],
    /// Words in the names of its adapters' layers, with underscores for dots.
    pub(super) lora_words: &'static [&'static str],
    pub(crate) naming: Naming,
}
