//! Opens the adapters that a request names, each once for its snapshot. It needs no model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use inkwash_weights::{Embedding, Kind, Lora, Tensors, UpscalerNetwork};

use crate::metadata::{Finder, search};
use crate::model::Coverage;
use crate::model::config::Config;
use crate::model::controlnet::ControlNetConfig;
use crate::request::tags::{Scales, Tag};
use crate::{AdapterSnapshot, Request, Result, Settings};

/// A key of a picture's settings.
pub(super) const DORA_RULE: &str = "DoRA scale";

pub(super) struct AdapterFiles<'a> {
    finder: &'a Finder,
    snapshot: AdapterSnapshot,
}

pub(super) struct AppliedLora {
    pub name: String,
    pub fingerprint: String,
    pub scales: Scales,
    pub lora: Lora,
    /// Whether it is a DoRA that is merged as the first release did, which [`DORA_RULE`] records.
    pub has_first_rule: bool,
}

/// A network with its name, and what its tensors are.
type Named<T> = (String, T, Tensors);

impl<'a> AdapterFiles<'a> {
    pub(super) fn of(request: &Request, finder: &'a Finder) -> Self {
        let snapshot = request.snapshot.clone().unwrap_or_else(AdapterSnapshot::without_copies);
        Self { finder, snapshot }
    }

    /// Opens those of the request's that need no download, and refuses any other name of weights
    /// that is neither here nor can be on the hub. Returns the names that may be there.
    pub(super) fn open_local<'r>(
        &self,
        request: &'r Request,
    ) -> Result<Vec<(&'static str, &'r Path)>> {
        let (tags, mut on_the_hub) = (request.check_for_any_model()?.loras, Vec::new());
        for (setting, name) in request.weight_names() {
            match setting {
                _ if !self.once(setting, name, || self.finder.is_local(setting, name))? => {
                    on_the_hub.push((setting, name));
                }
                "lora" => drop(self.given_lora(name)?),
                "embedding" => drop(self.given_embedding(name)?),
                "controlnet" => drop(self.controlnet(name, &|_, _| Ok(()))?),
                "hires-upscaler" => drop(self.upscaler(name)?),
                _ => {}
            }
        }
        tags.iter().try_for_each(|tag| self.tagged_lora(&tag.name).map(drop))?;
        Ok(on_the_hub)
    }

    /// The request's own, and then those of the prompt's `tags`.
    pub(super) fn loras(&self, request: &Request, tags: &[Tag]) -> Result<Vec<AppliedLora>> {
        let origin = Settings::of_pairs(request.origin.as_deref().unwrap_or_default());
        let has_first_rule = origin.is_early() || origin.get(DORA_RULE).is_some();
        let applied = |(name, lora): (String, Lora), scales| {
            let fingerprint = lora.fingerprint();
            // A picture that the first release made with a DoRA has to give itself.
            let is_its_own =
                origin.get("Lora hashes").is_some_and(|all| all.contains(&fingerprint));
            let former = match has_first_rule && is_its_own && scales != Scales::both(1.0) {
                true => lora.with_scale_inside_norms()?,
                false => None,
            };
            let (has_first_rule, lora) = (former.is_some(), former.unwrap_or(lora));
            Ok(AppliedLora { name, fingerprint, scales, lora, has_first_rule })
        };
        let given =
            request.lora.iter().map(|own| applied(self.given_lora(&own.file)?, own.scales()));
        let tagged = tags
            .iter()
            .map(|Tag { name, scales }| applied((name.clone(), self.tagged_lora(name)?), *scales));
        given.chain(tagged).collect()
    }

    /// With the name that a picture gives it.
    fn given_lora(&self, given: &Path) -> Result<(String, Lora)> {
        self.once("given LoRA", given, || {
            let (path, is_on_hub) = self.finder.locate("lora", given)?;
            let local = if path.is_dir() { path.file_name() } else { path.file_stem() };
            let name = if is_on_hub { given.as_os_str() } else { local.unwrap_or_default() };
            Ok((name.to_string_lossy().into_owned(), self.lora_at(&path)?))
        })
    }

    fn tagged_lora(&self, name: &str) -> Result<Lora> {
        let open = || self.lora_at(&self.finder.require_in_model_dirs("lora", name)?);
        self.once("tagged LoRA", name.as_ref(), open)
    }

    fn lora_at(&self, path: &Path) -> Result<Lora> {
        let lora = Lora::open(path)?;
        Ok(self.snapshot.copy(lora.tensors(), || lora.detached()).unwrap_or(lora))
    }

    pub(super) fn given_embedding(&self, name: &Path) -> Result<Embedding> {
        let open = || self.embedding_at(&self.finder.locate("embedding", name)?.0);
        self.once("given embedding", name, open)
    }

    /// For `embedding:name` in a prompt.
    pub(super) fn prompted_embedding(&self, name: &str) -> Result<Embedding> {
        let open = || self.embedding_at(&self.finder.require_in_model_dirs("embedding", name)?);
        self.once("prompted embedding", name.as_ref(), open)
    }

    pub(super) fn embedding_at(&self, path: &Path) -> Result<Embedding> {
        self.once("embedding file", path, || {
            let file = Embedding::open(path)?;
            Ok(self.snapshot.copy(file.tensors(), || file.detached()).unwrap_or(file))
        })
    }

    /// The files in the model folders that may be embeddings.
    pub(super) fn possible_embeddings(&self) -> Result<Arc<[PathBuf]>> {
        let list = || Ok(search::possible_embeddings(&self.finder.model_dirs).into());
        self.once("list of embeddings", "".as_ref(), list)
    }

    /// `require_fit` gets the config and the name, before any weights are downloaded.
    pub(super) fn controlnet(
        &self,
        name: &Path,
        require_fit: &dyn Fn(&ControlNetConfig, &str) -> Result<()>,
    ) -> Result<Named<ControlNetConfig>> {
        let net: Named<_> = self.once("ControlNet", name, || {
            let files = self.finder.open(name, Kind::ControlNet)?;
            let config = ControlNetConfig::new(&Config::read(&files, "", "config.json")?)?;
            require_fit(&config, files.name())?;
            let tensors = self.kept(config.tensors(&files, "")?);
            Ok((files.name().to_owned(), config, tensors))
        })?;
        require_fit(&net.1, &net.0).map(|()| net)
    }

    pub(super) fn upscaler(&self, name: &Path) -> Result<Named<UpscalerNetwork>> {
        self.once("upscaler", name, || {
            let file = self.finder.open(name, Kind::Upscaler)?;
            let (network, tensors) = file.upscaler()?;
            Ok((file.name().to_owned(), network, self.kept(tensors)))
        })
    }

    fn kept(&self, tensors: Tensors) -> Tensors {
        self.snapshot.copy(&tensors, || tensors.detached()).unwrap_or(tensors)
    }

    fn once<T: Clone + Send + 'static>(
        &self,
        what: &'static str,
        name: &Path,
        open: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.snapshot.get((what, name, &self.finder.model_dirs), open)
    }
}
