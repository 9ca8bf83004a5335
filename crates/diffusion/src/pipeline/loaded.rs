//! A model whose configs are checked and whose files are open.

use std::path::PathBuf;
use std::sync::Arc;

use inkwash_ops::CompileOptions;
use inkwash_weights::{Kind, Model};

use super::finder::Finder;
use super::settled::Settled;
use crate::family::{Architecture, Part, read_architecture};
use crate::runtime::Network;
use crate::{Engine, Error, Precision, Request, Result};

pub(super) struct Loaded {
    pub name: String,
    pub fingerprint: String,
    pub architecture: Architecture,
    pub backbone: Arc<Network>,
    pub text: Vec<Arc<Network>>,
    pub vae: Option<Arc<Network>>,
    /// The name and the fingerprint of a VAE that is not the model's own.
    pub other_vae: Option<(String, String)>,
    /// The width of the backbone's activations.
    pub precision: Precision,
    /// The model and the VAE as the user named them.
    given: [Option<PathBuf>; 2],
}

impl Loaded {
    /// A request that is `expected` is checked before any weights are downloaded.
    pub(super) fn open(
        engine: &Engine,
        finder: &Finder,
        path: PathBuf,
        vae_path: Option<PathBuf>,
        expected: Option<&Request>,
    ) -> Result<Self> {
        let model = finder.open(&path, Kind::Checkpoint)?;
        let other_vae = vae_path.as_ref().map(|vae| finder.open(vae, Kind::Vae)).transpose()?;
        let architecture = read_architecture(&model, other_vae.as_ref())?;
        expected.map_or(Ok(()), |request| Settled::check(&architecture, model.name(), request))?;

        let open = |model: &Model, part: &Part| -> Result<_> {
            let options = CompileOptions::default();
            let options = if part.needs_f32 { options.full_precision() } else { options };
            Ok(engine.network(part.name, part.config.tensors(model, part.name)?, options))
        };
        // The smallest downloads come first.
        let vae = architecture
            .vae
            .as_ref()
            .map(|(_, part)| open(other_vae.as_ref().unwrap_or(&model), part));
        let vae = vae.transpose()?;
        let text = architecture
            .text_parts()
            .iter()
            .map(|part| open(&model, part))
            .collect::<Result<_>>()?;
        let backbone = open(&model, &architecture.backbone_part)?;
        let is_half = engine.backend().uses_half() && !architecture.backbone_part.needs_f32;
        Ok(Self {
            name: model.name().into(),
            fingerprint: backbone.tensors().fingerprint(),
            other_vae: (other_vae.zip(vae.as_ref()))
                .map(|(model, vae)| (model.name().into(), vae.tensors().fingerprint())),
            precision: if is_half { Precision::F16 } else { Precision::F32 },
            given: [Some(path), vae_path],
            architecture,
            backbone,
            text,
            vae,
        })
    }

    /// Refuses a request that names another model or VAE.
    pub(super) fn check_meant_by(&self, request: &Request) -> Result<()> {
        let named = [("model", &request.model), ("vae", &request.vae)].into_iter().zip(&self.given);
        for ((setting, named), own) in named {
            if let Some(named) = named.as_ref().filter(|&named| Some(named) != own.as_ref()) {
                let problem = format!(
                    "this pipeline was not built with {}; build one for this request, or leave this out",
                    named.display()
                );
                return Err(Error::setting(setting, problem));
            }
        }
        Ok(())
    }
}
