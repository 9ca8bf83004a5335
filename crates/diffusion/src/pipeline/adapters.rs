//! Opens the LoRAs and the ControlNets that a request names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inkwash_weights::{Kind, Lora, LoraStack};

use super::loaded::Loaded;
use crate::metadata::{Finder, search};
use crate::model::Coverage;
use crate::model::controlnet::ControlNetConfig;
use crate::runtime::Adapted;
use crate::{Error, Request, Result};

/// What a pipeline remembers of them from one request to the next.
pub(super) struct Adapters {
    pub finder: Finder,
    stack: LoraStack,
    controlnets: HashMap<PathBuf, Arc<ControlNet>>,
}

/// A model's networks with a request's LoRAs.
pub(super) struct Loras {
    /// The request's own, and then the prompt's.
    pub list: Vec<AppliedLora>,
    pub backbone: Adapted,
    pub text: Vec<Adapted>,
}

pub(super) struct AppliedLora {
    pub name: String,
    pub fingerprint: String,
    pub scale: f32,
}

pub(super) struct ControlNet {
    pub name: String,
    pub fingerprint: String,
    pub config: ControlNetConfig,
    /// What its weights are named under, among the backbone's.
    pub scope: String,
}

impl Loras {
    pub(super) fn none(model: &Loaded) -> Self {
        let text = model.text.iter().map(Adapted::plain).collect();
        Self { list: Vec::new(), backbone: Adapted::plain(&model.backbone), text }
    }
}

impl Adapters {
    pub(super) fn new(finder: Finder) -> Self {
        Self { finder, stack: LoraStack::default(), controlnets: HashMap::new() }
    }

    /// Checks that every tensor of every file has its place, and changes no weight yet. `tags` are
    /// the prompt's names and scales.
    pub(super) fn loras(
        &mut self,
        model: &Loaded,
        request: &Request,
        tags: &[(String, f32)],
    ) -> Result<Loras> {
        let mut named = Vec::new();
        for lora in &request.lora {
            let (path, is_on_hub) = self.finder.locate(&lora.file)?;
            let local = if path.is_dir() { path.file_name() } else { path.file_stem() };
            let name = if is_on_hub { lora.file.as_os_str() } else { local.unwrap_or_default() };
            named.push((name.to_string_lossy().into_owned(), path, lora.scale));
        }
        let model_dirs = &self.finder.model_dirs;
        for (name, scale) in tags {
            let path = search::weights_for("lora", name, model_dirs, &[]).next();
            let missing = || Error::not_found("LoRA", name, model_dirs, "lora");
            named.push((name.clone(), path.ok_or_else(missing)?, *scale));
        }
        let (mut files, mut loras) = (Vec::new(), Loras::none(model));
        for (name, path, scale) in named {
            let lora = Lora::open(path)?;
            loras.list.push(AppliedLora { name, fingerprint: lora.fingerprint(), scale });
            files.push((lora, scale));
        }
        let architecture = &model.architecture;
        let parts = [&architecture.backbone_part].into_iter().chain(architecture.text_parts());
        let networks = [&model.backbone].into_iter().chain(&model.text);
        let targets =
            parts.zip(networks).map(|(part, network)| (part.lora_names)(network.tensors()));
        let mut patches = self.stack.apply(&files, &Vec::from_iter(targets))?.into_iter();
        loras.backbone.patches = patches.next().unwrap_or_default();
        // A text encoder runs once for a request, so nothing is gained by keeping it merged.
        loras
            .text
            .iter_mut()
            .zip(patches)
            .for_each(|(text, own)| text.patches = own.with_spare_memory(0));
        Ok(loras)
    }

    /// A file or a folder is opened again for each request, since it may have been replaced. That
    /// reads only headers, and weights that are unchanged stay packed.
    pub(super) fn controlnet(&mut self, model: &Loaded, path: &Path) -> Result<Arc<ControlNet>> {
        if let Some(known) = self.controlnets.get(path).filter(|_| !path.exists()) {
            return Ok(known.clone());
        }
        let files = self.finder.open(path, Kind::ControlNet)?;
        let config = model.architecture.backbone.controlnet(&files, &model.name)?;
        let tensors = config.tensors(&files, "")?;
        let (name, scope) = (files.name().into(), model.backbone.attach(&tensors));
        let net = Arc::new(ControlNet { name, fingerprint: tensors.fingerprint(), config, scope });
        self.controlnets.insert(path.into(), net.clone());
        Ok(net)
    }
}
