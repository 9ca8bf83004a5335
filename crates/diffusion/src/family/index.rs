//! A model's `model_index.json`, and the reading that all families share.

use inkwash_weights::Model;

use crate::Result;
use crate::model::Autoencoder;
use crate::model::config::Config;

/// Parts that do not shape the picture.
const IGNORED_PARTS: [&str; 3] = ["feature_extractor", "image_encoder", "safety_checker"];
/// A lone VAE file's tensors do not tell these, so they come from the model's own VAE.
const FAMILY_VAE_KEYS: [&str; 7] = [
    "batch_norm_eps",
    "latents_mean",
    "latents_std",
    "scaling_factor",
    "shift_factor",
    "use_post_quant_conv",
    "use_quant_conv",
];

pub(super) struct Index<'a> {
    pub model: &'a Model,
    /// A VAE in place of the model's own.
    pub other_vae: Option<&'a Model>,
    pub config: Config,
}

impl<'a> Index<'a> {
    pub(super) fn read(model: &'a Model, other_vae: Option<&'a Model>) -> Result<Self> {
        let config = match Config::read_optional(model, "", "model_index.json")? {
            Some(config) => config,
            None => Config::read_optional(model, "", "modular_model_index.json")?
                .map_or_else(|| Config::read(model, "", "model_index.json"), Ok)?,
        };
        Ok(Self { model, other_vae, config })
    }

    /// The class that the index gives for a part, if it has that part.
    pub(super) fn class(&self, part: &str) -> Option<&str> {
        self.config.raw(part)?[1].as_str()
    }

    pub(super) fn part_config(&self, part: &str) -> Result<Config> {
        Config::read(self.model, part, "config.json")
    }

    pub(super) fn scheduler_config(&self) -> Result<Config> {
        Config::read(self.model, "scheduler", "scheduler_config.json")
    }

    /// A part that we would leave out, such as a third text encoder, would change the picture.
    pub(super) fn refuse_parts_besides(&self, known: &[&str]) -> Result<()> {
        let is_known = |name: &&str| {
            *name == "scheduler" || known.contains(name) || IGNORED_PARTS.contains(name)
        };
        let unknown = self.config.keys().find(|name| self.class(name).is_some() && !is_known(name));
        unknown.map_or(Ok(()), |name| {
            Err(self.config.unsupported(name, "use a model without that part"))
        })
    }

    /// As [`Self::vae_of`], for the class that most families have.
    pub(super) fn vae(&self, channels: usize) -> Result<(Autoencoder, Config)> {
        self.vae_of(Autoencoder::KL, channels)
    }

    /// The VAE that is used, and its config. It must be of the family's `class`, and have the
    /// denoiser's latent `channels`. TAESD may stand in for an `AutoencoderKL`.
    pub(super) fn vae_of(&self, class: &str, channels: usize) -> Result<(Autoencoder, Config)> {
        let mut file = Config::read(self.other_vae.unwrap_or(self.model), "vae", "config.json")?;
        let is_tiny = Autoencoder::new(&file)?.is_tiny();
        let found = file.get("_class_name", Autoencoder::KL.to_owned())?;
        if class != if is_tiny { Autoencoder::KL } else { &found } {
            let expected =
                format!("{class}, whose latents this model makes; use the model's own VAE");
            return Err(file.invalid("_class_name", &expected));
        }
        if self.other_vae.is_some_and(Model::is_file) && !is_tiny {
            let own = Config::read_optional(self.model, "vae", "config.json")?.unwrap_or_default();
            for key in FAMILY_VAE_KEYS {
                own.raw(key).into_iter().for_each(|value| file.set(key, value.clone()));
            }
        }
        let vae = Autoencoder::new(&file)?;
        if vae.latent_channels() != channels {
            let key = if matches!(vae, Autoencoder::Wan(_)) { "z_dim" } else { "latent_channels" };
            let share = if class == Autoencoder::FLUX2 { "a quarter of " } else { "" };
            return Err(file.invalid(key, &format!("{share}the denoiser's {channels}")));
        }
        Ok((vae, file))
    }
}
