//! A network that adapters may change, and the names by which they know its layers.

use std::collections::HashMap;
use std::fmt;

use crate::ldm::{FUSED_PROJECTIONS, Renaming};
use crate::lora_keys::{Network, flattened};
use crate::naming::{Naming, Piece};
use crate::{Tensors, names, transformer};

/// For each [flattened] name that an adapter may use, the network's rows that it stands for, in
/// the adapter's order.
pub(super) type Layers = HashMap<String, Vec<Piece>>;

const TRANSFORMER_PREFIXES: &[&str] = &[
    "transformer_",
    "lora_transformer_",
    "lora_unet_",
    "unet_",
    "diffusion_model_",
    "model_diffusion_model_",
    "transformer_base_model_model_",
];
/// Trainers count T5 as the second encoder, or as the third, which it is in Stable Diffusion 3.
const T5_PREFIXES: &[&str] =
    &["lora_te2_", "lora_te3_", "text_encoder_2_", "text_encoders_t5xxl_transformer_"];
const QWEN_PREFIXES: &[&str] = &[
    "lora_te_",
    "lora_te1_",
    "text_encoder_",
    "text_encoders_qwen3_4b_transformer_",
    "text_encoders_qwen3_8b_transformer_",
    "text_encoders_qwen25_7b_transformer_",
    "text_encoders_qwen3vl_4b_transformer_",
    "text_encoders_qwen3vl_8b_transformer_",
];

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
    naming: Option<&'static Naming>,
}

impl<'a> LoraTarget<'a> {
    /// `prefixes` are the starts of layer names that mean this network, with underscores for dots,
    /// such as `lora_unet_` or `transformer_`. The longest prefix among all targets wins.
    ///
    /// A name with `lycoris_`, `base_model_model_` or no prefix goes to the first target that has
    /// such a layer.
    pub fn new(tensors: &'a Tensors, prefixes: &'a [&'a str]) -> Self {
        let (aliases, fused) = Default::default();
        Self { tensors, prefixes, aliases, fused, original_names: false, naming: None }
    }

    /// A diffusion transformer whose tensors have diffusers' names. If they show a known family,
    /// adapters may also use its makers' names, with projections fused or apart.
    pub fn transformer(tensors: &'a Tensors) -> Self {
        let naming = transformer::family_of(tensors, "").map(|family| &family.naming);
        Self { naming, ..Self::new(tensors, TRANSFORMER_PREFIXES) }
    }

    /// A diffusion transformer's text encoder: CLIP, T5 or one of the Qwen language models.
    pub fn text_encoder(tensors: &'a Tensors) -> Self {
        if tensors.shape("text_model.final_layer_norm.weight").is_some() {
            Self::new(tensors, Network::TextEncoder.prefixes()).original_names()
        } else if tensors.has_prefix("encoder.block.") {
            Self::new(tensors, T5_PREFIXES)
        } else {
            Self::new(tensors, QWEN_PREFIXES).aliases(&|path| names::spellings(path).collect())
        }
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
        let is_language = self.tensors.shape("model.embed_tokens.weight").is_some();
        let names = Vec::from_iter(self.tensors.names().map(|n| names::current(n, is_language)));
        let paths = Vec::from_iter(names.iter().filter_map(|name| name.strip_suffix(".weight")));
        let own = paths.iter().map(|&path| (path.to_owned(), vec![path.to_owned()]));
        let named = Vec::from_iter(own.chain(paths.iter().flat_map(|path| self.fused_at(path))));

        let mut layers = Layers::new();
        let mut add = |name: &str, parts: &[String]| {
            layers
                .entry(flattened(name))
                .or_insert_with(|| parts.iter().map(Piece::whole).collect());
        };
        named.iter().for_each(|(name, parts)| add(name, parts));
        if self.original_names {
            add_original_names(self.tensors, &paths, &mut add);
        }
        for (name, parts) in &named {
            self.aliases.iter().flat_map(|of| of(name)).for_each(|alias| add(&alias, parts));
        }
        for (alias, pieces) in self.naming.iter().flat_map(|naming| naming.aliases(self.tensors)) {
            layers.entry(flattened(&alias)).or_insert(pieces);
        }
        // Other programs hold these heads, so a LoRA that was extracted there has them.
        let is_clip = paths.iter().any(|path| path.starts_with("text_model.encoder.layers."));
        for (head, has_it) in [("text_projection", is_clip), ("lm_head", is_language)] {
            if has_it {
                layers.entry(head.into()).or_default();
            }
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
