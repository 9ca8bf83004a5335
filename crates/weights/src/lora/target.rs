//! A network that adapters may change, and the names by which they know its layers.

use std::collections::HashMap;
use std::fmt;

use crate::ldm::{FUSED_PROJECTIONS, Renaming};
use crate::lora_keys::flattened;
use crate::{Tensors, names};

/// For each [flattened] name that an adapter may use, the network's layer, or the layers that are
/// fused under that name.
pub(super) type Layers = HashMap<String, Vec<String>>;

type Aliases<'a> = &'a dyn Fn(&str) -> Vec<String>;

/// One of a model's networks, as [`LoraStack::apply`](crate::LoraStack::apply) needs to know it.
///
/// An adapter may always name a layer by the network's own path for it, with dots or underscores.
#[derive(Clone)]
pub struct LoraTarget<'a> {
    pub(super) tensors: &'a Tensors,
    pub(super) prefixes: &'a [&'a str],
    aliases: Vec<Aliases<'a>>,
    fused: Vec<(&'a str, &'a [&'a str])>,
    original_names: bool,
}

impl<'a> LoraTarget<'a> {
    /// `prefixes` are the starts of layer names that mean this network, with underscores for dots,
    /// such as `lora_unet_` or `transformer_`. The longest prefix among all targets wins.
    ///
    /// A name with `lycoris_`, `base_model_model_` or no prefix goes to the first target that has
    /// such a layer.
    pub fn new(tensors: &'a Tensors, prefixes: &'a [&'a str]) -> Self {
        Self { tensors, prefixes, aliases: Vec::new(), fused: Vec::new(), original_names: false }
    }

    /// Adds further names for layers. `aliases` gets the dotted path of each layer, and of each
    /// [fused](Self::fused) one, and returns other dotted paths for it. An alias never hides a
    /// layer's own name.
    #[must_use]
    pub fn aliases(mut self, aliases: &'a dyn Fn(&str) -> Vec<String>) -> Self {
        self.aliases.push(aliases);
        self
    }

    /// Says that an adapter's layer whose path ends with `name_ending` stands for the layers that
    /// end with `parts` instead, stacked by rows in that order. They may differ in height.
    #[must_use]
    pub fn fused(mut self, name_ending: &'a str, parts: &'a [&'a str]) -> Self {
        self.fused.push((name_ending, parts));
        self
    }

    /// Adds LDM's names for a UNet's layers, or OpenCLIP's for a CLIP text encoder's.
    #[must_use]
    pub fn original_names(self) -> Self {
        Self { original_names: true, ..self }
    }

    /// Underscores cannot be parsed back into a path, so the names are made from the network.
    pub(super) fn layers(&self) -> Layers {
        let names = Vec::from_iter(self.tensors.names().map(names::current));
        let paths = Vec::from_iter(names.iter().filter_map(|name| name.strip_suffix(".weight")));
        let own = paths.iter().map(|&path| (path.to_owned(), vec![path.to_owned()]));
        let named = Vec::from_iter(own.chain(paths.iter().flat_map(|path| self.fused_at(path))));

        let mut layers = Layers::new();
        let mut add = |name: &str, parts: &[String]| {
            layers.entry(flattened(name)).or_insert_with(|| parts.to_vec());
        };
        named.iter().for_each(|(name, parts)| add(name, parts));
        if self.original_names {
            add_original_names(self.tensors, &paths, &mut add);
        }
        for (name, parts) in &named {
            self.aliases.iter().flat_map(|of| of(name)).for_each(|alias| add(&alias, parts));
        }
        layers
    }

    /// The fused layers whose first part is the layer at `path`, each with all its parts.
    fn fused_at(&self, path: &str) -> impl Iterator<Item = (String, Vec<String>)> {
        self.fused.iter().filter_map(move |(ending, parts)| {
            let block = path.strip_suffix(parts.first()?)?;
            let parts = parts.iter().map(|part| format!("{block}{part}"));
            (block.is_empty() || block.ends_with('.'))
                .then(|| (format!("{block}{ending}"), parts.collect()))
        })
    }
}

fn add_original_names(tensors: &Tensors, paths: &[&str], add: &mut impl FnMut(&str, &[String])) {
    let encoder_layers = ["text_model.encoder.layers.", "encoder.layers."]
        .map(|prefix| tensors.count_numbered(prefix));
    let renaming = match encoder_layers {
        [0, 0] => Renaming::unet(tensors.count_numbered("down_blocks.0.resnets.")),
        [prefixed, bare] => Renaming::open_clip(prefixed.max(bare)),
    };
    for &path in paths {
        let weight = format!("{path}.weight");
        for spelling in renaming.to_original(&weight).chain([weight.clone()]) {
            let name = spelling.trim_end_matches(".weight");
            add(name, &[path.to_owned()]);
            if let Some((block, _)) = flattened(name).split_once("_attn_q_proj") {
                let parts = FUSED_PROJECTIONS.map(|part| path.replace("q_proj", part));
                add(&format!("{block}_attn_in_proj"), &parts);
            }
        }
    }
}

impl fmt::Debug for LoraTarget<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("LoraTarget");
        fields.field("tensors", self.tensors).field("prefixes", &self.prefixes);
        fields.finish_non_exhaustive()
    }
}
