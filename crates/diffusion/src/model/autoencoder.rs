//! The autoencoder, which turns pixels into the denoiser's latents and back: a VAE, or TAESD.

use inkwash_ops::Graph;
use inkwash_weights::Tensors;

use super::coverage::Coverage;
use super::latent_statistics::halves;
use super::taesd::{self, TaesdConfig};
use super::vae::{self, VaeConfig};
use super::wan_vae::{self, WanVaeConfig};
use crate::Result;
use crate::model::config::Config;

#[derive(Clone, Debug)]
pub(crate) enum Autoencoder {
    Vae(VaeConfig),
    Wan(WanVaeConfig),
    Taesd(TaesdConfig),
}

impl Autoencoder {
    // diffusers' classes. Each has latents of its own.
    pub(crate) const KL: &str = "AutoencoderKL";
    pub(crate) const FLUX2: &str = "AutoencoderKLFlux2";
    pub(crate) const QWEN_IMAGE: &str = "AutoencoderKLQwenImage";
    pub(crate) const QWEN_IMAGE_21: &str = "AutoencoderKLQwenImage21";

    pub(crate) fn new(config: &Config) -> Result<Self> {
        type Reader = fn(&Config) -> Result<Autoencoder>;
        let classes: [(&str, Reader); 5] = [
            (Self::KL, |config| VaeConfig::new(config).map(Self::Vae)),
            (Self::FLUX2, |config| VaeConfig::flux2(config).map(Self::Vae)),
            (Self::QWEN_IMAGE, |config| WanVaeConfig::qwen_image(config).map(Self::Wan)),
            (Self::QWEN_IMAGE_21, |config| WanVaeConfig::qwen_image_21(config).map(Self::Wan)),
            ("AutoencoderTiny", |config| TaesdConfig::new(config).map(Self::Taesd)),
        ];
        config.one_of("_class_name", &classes)?(config)
    }

    pub(crate) fn is_tiny(&self) -> bool {
        matches!(self, Self::Taesd(_))
    }

    pub(crate) fn latent_channels(&self) -> usize {
        match self {
            Self::Vae(config) => config.latent_channels(),
            Self::Wan(config) => config.latent_channels,
            Self::Taesd(config) => config.latent_channels,
        }
    }

    /// Red, green and blue, and for some autoencoders alpha.
    pub(crate) fn picture_channels(&self) -> usize {
        match self {
            Self::Wan(config) => config.picture_channels,
            Self::Vae(_) | Self::Taesd(_) => 3,
        }
    }

    /// How many pixels one latent stands for, along each side.
    pub(crate) fn scale_factor(&self) -> usize {
        match self {
            Self::Vae(config) => config.scale_factor(),
            Self::Wan(config) => config.scale_factor(),
            Self::Taesd(config) => config.scale_factor(),
        }
    }

    /// For a picture of so many pixels.
    pub(crate) fn encoder(&self, height: usize, width: usize) -> Result<Graph> {
        match self {
            Self::Vae(config) => vae::encoder(config, height, width),
            Self::Wan(config) => wan_vae::encoder(config, height, width),
            Self::Taesd(config) => taesd::encoder(config, height, width),
        }
    }

    /// For so many latents.
    pub(crate) fn decoder(&self, height: usize, width: usize) -> Result<Graph> {
        match self {
            Self::Vae(config) => vae::decoder(config, height, width),
            Self::Wan(config) => wan_vae::decoder(config, height, width),
            Self::Taesd(config) => taesd::decoder(config, height, width),
        }
    }

    /// The latents' means, from the encoder's output; and their deviations, unless they are exact.
    pub(crate) fn distribution(&self, encoded: Vec<f32>) -> (Vec<f32>, Option<Vec<f32>>) {
        let (means, deviations) = match self {
            Self::Vae(config) => config.distribution(&encoded),
            Self::Wan(config) => halves(&encoded, config.latent_channels),
            Self::Taesd(_) => return (encoded, None),
        };
        (means, Some(deviations))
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

    fn view(&self, stored: Tensors) -> Tensors {
        if matches!(self, Self::Wan(_)) { stored.for_first_frame() } else { stored }
    }
}
