//! The autoencoder, which turns pixels into latents and back: a VAE, or TAESD.

use inkwash_ops::Graph;

use super::coverage::Coverage;
use super::taesd::{self, TaesdConfig};
use super::vae::{self, VaeConfig};
use crate::Result;
use crate::model::config::Config;

#[derive(Clone, Debug)]
pub(crate) enum Autoencoder {
    Vae(VaeConfig),
    Taesd(TaesdConfig),
}

impl Autoencoder {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        match config
            .one_of("_class_name", &[("AutoencoderKL", false), ("AutoencoderTiny", true)])?
        {
            false => VaeConfig::new(config).map(Self::Vae),
            true => TaesdConfig::new(config).map(Self::Taesd),
        }
    }

    pub(crate) fn is_tiny(&self) -> bool {
        matches!(self, Self::Taesd(_))
    }

    pub(crate) fn latent_channels(&self) -> usize {
        match self {
            Self::Vae(config) => config.latent_channels,
            Self::Taesd(config) => config.latent_channels,
        }
    }

    /// How many pixels one latent stands for, along each side.
    pub(crate) fn scale_factor(&self) -> usize {
        match self {
            Self::Vae(config) => config.scale_factor(),
            Self::Taesd(config) => config.scale_factor(),
        }
    }

    /// For a picture of so many pixels.
    pub(crate) fn encoder(&self, height: usize, width: usize) -> Result<Graph> {
        match self {
            Self::Vae(config) => vae::encoder(config, height, width),
            Self::Taesd(config) => taesd::encoder(config, height, width),
        }
    }

    /// For so many latents.
    pub(crate) fn decoder(&self, height: usize, width: usize) -> Result<Graph> {
        match self {
            Self::Vae(config) => vae::decoder(config, height, width),
            Self::Taesd(config) => taesd::decoder(config, height, width),
        }
    }

    /// The latents' means, from the encoder's output; and their deviations, unless they are exact.
    pub(crate) fn distribution(&self, encoded: Vec<f32>) -> (Vec<f32>, Option<Vec<f32>>) {
        match self {
            Self::Vae(config) => {
                let (means, deviations) = config.distribution(&encoded);
                (means, Some(deviations))
            }
            Self::Taesd(_) => (encoded, None),
        }
    }
}

impl Coverage for Autoencoder {
    fn graphs(&self) -> Result<Vec<Graph>> {
        let side = self.scale_factor();
        Ok(vec![self.decoder(1, 1)?, self.encoder(side, side)?])
    }

    fn layer_prefixes(&self) -> &'static [&'static str] {
        &["decoder.", "encoder.", "post_quant_conv.", "quant_conv."]
    }
}
