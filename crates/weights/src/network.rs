//! What a text encoder or a VAE has to be, to suit a denoiser.

use std::fmt;

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Clip,
    T5,
    Qwen3,
    Qwen25Vl,
    Qwen3Vl,
    Vae,
    TinyVae,
    Flux2Vae,
    WanVae,
    QwenImage21Vae,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Network {
    pub(crate) class: Class,
    /// A text encoder's hidden size, or a VAE's latent channels.
    pub(crate) width: usize,
}

/// Each with its name in transformers or diffusers, and ours. The first that starts a name counts.
const CLASSES: [(Class, &str, &str); 10] = [
    (Class::Clip, "CLIPTextModel", "CLIP"),
    (Class::T5, "T5EncoderModel", "T5"),
    (Class::Qwen3Vl, "Qwen3VL", "Qwen3-VL"),
    (Class::Qwen3, "Qwen3", "Qwen3"),
    (Class::Qwen25Vl, "Qwen2_5_VL", "Qwen2.5-VL"),
    (Class::TinyVae, "AutoencoderTiny", "TAESD"),
    (Class::Flux2Vae, "AutoencoderKLFlux2", "FLUX.2's VAE"),
    (Class::QwenImage21Vae, "AutoencoderKLQwenImage21", "Qwen-Image 2.1's VAE"),
    (Class::WanVae, "AutoencoderKLQwenImage", "Qwen-Image's or Wan's VAE"),
    (Class::Vae, "AutoencoderKL", "a VAE"),
];

/// Where the hub has each network as one file.
const PUBLISHED: [(Class, usize, &str); 11] = [
    (Class::Clip, 768, "comfyanonymous/flux_text_encoders/clip_l.safetensors"),
    (Class::T5, 4096, "comfyanonymous/flux_text_encoders/t5xxl_fp16.safetensors"),
    (Class::Qwen3, 2560, "Comfy-Org/z_image_turbo/split_files/text_encoders/qwen_3_4b.safetensors"),
    (
        Class::Qwen3,
        4096,
        "Comfy-Org/flux2-klein-9B/split_files/text_encoders/qwen_3_8b.safetensors",
    ),
    (
        Class::Qwen25Vl,
        3584,
        "Comfy-Org/Qwen-Image_ComfyUI/split_files/text_encoders/qwen_2.5_vl_7b.safetensors",
    ),
    (Class::Qwen3Vl, 2560, "Comfy-Org/Krea-2/text_encoders/qwen3vl_4b_bf16.safetensors"),
    (Class::Qwen3Vl, 4096, "Comfy-Org/Qwen-Image-2.1/text_encoders/qwen3vl_8b_bf16.safetensors"),
    (Class::Vae, 16, "Comfy-Org/z_image_turbo/split_files/vae/ae.safetensors"),
    (Class::Flux2Vae, 32, "Comfy-Org/flux2-dev/split_files/vae/flux2-vae.safetensors"),
    (Class::WanVae, 16, "Comfy-Org/Qwen-Image_ComfyUI/split_files/vae/qwen_image_vae.safetensors"),
    (Class::QwenImage21Vae, 64, "Comfy-Org/Qwen-Image-2.1/vae/qwen_image_2.1_vae_bf16.safetensors"),
];

impl Class {
    fn names(self) -> [&'static str; 2] {
        let found = CLASSES.iter().find(|(class, ..)| *class == self);
        found.map_or([""; 2], |&(_, theirs, ours)| [theirs, ours])
    }

    /// How its class's name starts in a config.
    pub(crate) fn config_name(self) -> &'static str {
        self.names()[0]
    }

    pub(crate) fn is_text_encoder(self) -> bool {
        !self.config_name().starts_with("Autoencoder")
    }

    /// With no width where the tensor that tells it is missing.
    pub(crate) fn of_width(self, width: Option<usize>) -> Network {
        Network { class: self, width: width.unwrap_or(0) }
    }
}

impl Network {
    /// The network that a `config.json` describes, if it is of a known class.
    pub(crate) fn of_config(config: &Value) -> Option<Self> {
        let name = config["_class_name"].as_str().or(config["architectures"][0].as_str());
        // A whole CLIP or T5 holds its encoder too.
        let class = match config["model_type"].as_str() {
            Some("clip" | "clip_text_model") => Class::Clip,
            Some("t5") => Class::T5,
            _ => CLASSES.iter().find(|(_, start, _)| name.is_some_and(|n| n.starts_with(start)))?.0,
        };
        let keys = ["hidden_size", "d_model", "latent_channels", "z_dim"];
        let size = |config: &Value| keys.iter().find_map(|key| config[key].as_u64());
        let width = size(&config["text_config"]).or(size(config));
        let default = || PUBLISHED.iter().find(|known| known.0 == class).map(|known| known.1);
        Some(class.of_width(width.and_then(|width| width.try_into().ok()).or_else(default)))
    }

    /// Whether it is the `wanted` one, whose width may not be known.
    pub(crate) fn suits(self, wanted: Self) -> bool {
        self.class == wanted.class && [0, self.width].contains(&wanted.width)
    }

    /// A file on the hub that holds it, or else one of its class.
    pub(crate) fn published(self) -> Option<&'static str> {
        let of_class = PUBLISHED.iter().filter(|(class, ..)| *class == self.class);
        of_class.min_by_key(|(_, width, _)| *width != self.width).map(|(.., file)| *file)
    }
}

impl fmt::Display for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([_, name], width) = (self.class.names(), self.width);
        match self.class.is_text_encoder() {
            true if width == 0 => write!(formatter, "a {name} text encoder"),
            true => write!(formatter, "a {name} text encoder of width {width}"),
            false => write!(formatter, "{name} with {width} latent channels"),
        }
    }
}
