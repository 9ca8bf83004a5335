//! Fits the LoRAs and the ControlNets that a request names to a model.

use inkwash_weights::{LoraStack, Tensors};

use super::adapter_files::{AdapterFiles, AppliedLora};
use super::loaded::Loaded;
use crate::metadata::Finder;
use crate::model::controlnet::ControlNetConfig;
use crate::runtime::Adapted;
use crate::{Control, ControlKind, Result};

/// What a pipeline remembers of them from one request to the next.
pub(super) struct Adapters {
    pub finder: Finder,
    stack: LoraStack,
}

/// A model's networks with a request's LoRAs.
pub(super) struct Loras {
    /// The request's own, and then the prompt's.
    pub list: Vec<AppliedLora>,
    pub backbone: Adapted,
    pub text: Vec<Adapted>,
}

pub(super) struct ControlNet {
    pub name: String,
    pub fingerprint: String,
    pub config: ControlNetConfig,
    pub tensors: Tensors,
    /// What its weights are named under, among the backbone's.
    pub scope: String,
}

impl Loras {
    pub(super) fn none(model: &Loaded) -> Self {
        let text = model.text.iter().map(Adapted::plain).collect();
        Self { list: Vec::new(), backbone: Adapted::plain(&model.backbone), text }
    }

    /// Refuses if a LoRA's file has been written over since it was opened.
    pub(super) fn check_intact(&self) -> Result<()> {
        Ok(self.list.iter().try_for_each(|applied| applied.lora.tensors().check_intact())?)
    }
}

impl Adapters {
    pub(super) fn new(finder: Finder) -> Self {
        Self { finder, stack: LoraStack::default() }
    }

    /// Checks that every tensor of every file has its place, and changes no weight yet.
    pub(super) fn apply(&mut self, model: &Loaded, list: Vec<AppliedLora>) -> Result<Loras> {
        let scaled = list.iter().map(|AppliedLora { lora, scales, .. }| {
            (lora.clone(), [vec![scales.denoiser], vec![scales.text; model.text.len()]].concat())
        });
        let architecture = &model.architecture;
        let parts = [&architecture.backbone_part].into_iter().chain(architecture.text_parts());
        let networks = [&model.backbone].into_iter().chain(&model.text);
        let targets =
            parts.zip(networks).map(|(part, network)| (part.lora_names)(network.tensors()));
        let patches = self.stack.apply_each(&Vec::from_iter(scaled), &Vec::from_iter(targets))?;
        let (mut patches, mut loras) = (patches.into_iter(), Loras { list, ..Loras::none(model) });
        loras.backbone.patches = patches.next().unwrap_or_default();
        // A text encoder runs once for a request, so nothing is gained by keeping it merged.
        loras
            .text
            .iter_mut()
            .zip(patches)
            .for_each(|(text, own)| text.patches = own.with_spare_memory(0));
        Ok(loras)
    }
}

impl ControlNet {
    /// Opening reads only headers, and weights that are unchanged stay packed.
    pub(super) fn open(
        files: &AdapterFiles<'_>,
        model: &Loaded,
        control: &Control,
    ) -> Result<Self> {
        let backbone = &model.architecture.backbone;
        let (name, mut config, tensors) = files.controlnet(&control.model, &|config, name| {
            backbone.require_fit(config, [name, &model.name])
        })?;
        if control.kind != ControlKind::Auto {
            config.pools = control.kind == ControlKind::Shuffle;
        }
        let (fingerprint, scope) = (tensors.fingerprint(), model.backbone.attach(&tensors));
        Ok(Self { name, fingerprint, config, tensors, scope })
    }
}
