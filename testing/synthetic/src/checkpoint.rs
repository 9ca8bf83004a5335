//! The configs of the UNet models, and their folders.

use std::path::Path;
use std::{fs, io};

use serde_json::{Value, json};

use crate::folder::{merge, write_json};
use crate::layout;
use crate::safetensors::{self, Encoding};
use crate::weight::Weight;

/// A model's configs. A test may change them before it writes the folder.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// `unet/config.json`.
    pub unet: Value,
    /// `scheduler/scheduler_config.json`.
    pub scheduler: Value,
    /// `text_encoder/config.json`; null for a pixel-space model.
    pub text_encoder: Value,
    /// `text_encoder_2/config.json`; null but for SDXL.
    pub text_encoder_2: Value,
    /// `vae/config.json`; null for a pixel-space model.
    pub vae: Value,
    /// The tokenizer's pad token.
    pub pad_token: &'static str,
    /// Whether weights are f16, in `.fp16.` files, or f32.
    pub half: bool,
}

impl Checkpoint {
    /// Stable Diffusion 1.5 at full size in f16: 2.1 GB.
    pub fn sd15_f16() -> Self {
        let (down, up) = ("CrossAttnDownBlock2D", "CrossAttnUpBlock2D");
        Self {
            unet: json!({
                "_class_name": "UNet2DConditionModel", "sample_size": 64,
                "in_channels": 4, "out_channels": 4, "layers_per_block": 2,
                "block_out_channels": [320, 640, 1280, 1280], "norm_num_groups": 32,
                "attention_head_dim": 8, "cross_attention_dim": 768,
                "down_block_types": [down, down, down, "DownBlock2D"],
                "up_block_types": ["UpBlock2D", up, up, up],
            }),
            scheduler: json!({
                "_class_name": "PNDMScheduler", "skip_prk_steps": true, "steps_offset": 1,
                "beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012,
                "set_alpha_to_one": false, "clip_sample": false,
            }),
            text_encoder: json!({
                "model_type": "clip_text_model", "hidden_act": "quick_gelu", "vocab_size": 49408,
                "hidden_size": 768, "intermediate_size": 3072,
                "num_attention_heads": 12, "num_hidden_layers": 12,
            }),
            text_encoder_2: Value::Null,
            vae: json!({
                "_class_name": "AutoencoderKL", "layers_per_block": 2,
                "block_out_channels": [128, 256, 512, 512], "norm_num_groups": 32,
                "down_block_types": vec!["DownEncoderBlock2D"; 4],
                "up_block_types": vec!["UpDecoderBlock2D"; 4],
            }),
            pad_token: "<|endoftext|>",
            half: true,
        }
    }

    /// Stable Diffusion 1.x with a narrow UNet and VAE. A single file carries no config, so the
    /// text encoder, the heads and the norm groups are the published ones.
    pub fn small_sd1() -> Self {
        let mut small = Self::sd15_f16();
        small.unet["block_out_channels"] = json!([64, 64, 128, 128]);
        small.vae["block_out_channels"] = json!([32, 64, 64, 64]);
        small
    }

    /// Stable Diffusion 1.x's topology, but narrow, in f32.
    pub fn tiny_sd1() -> Self {
        let mut tiny = Self { half: false, ..Self::sd15_f16() };
        let unet = json!({
            "sample_size": 16, "block_out_channels": [32, 64, 96, 96], "norm_num_groups": 8,
            "attention_head_dim": 4, "cross_attention_dim": 32,
        });
        let text_encoder = json!({
            "hidden_size": 32, "intermediate_size": 96,
            "num_attention_heads": 4, "num_hidden_layers": 3,
        });
        merge(&mut tiny.unet, unet);
        merge(&mut tiny.text_encoder, text_encoder);
        merge(&mut tiny.vae, json!({"block_out_channels": [16, 32, 32, 32], "norm_num_groups": 8}));
        tiny
    }

    /// [`Self::tiny_sd1`] as a latent consistency model, with a guidance embedding.
    pub fn tiny_lcm() -> Self {
        let mut tiny = Self::tiny_sd1();
        tiny.unet["time_cond_proj_dim"] = json!(32);
        tiny.scheduler["_class_name"] = json!("LCMScheduler");
        tiny
    }

    /// [`Self::tiny_sd1`] as an inpainting model, with nine input channels.
    pub fn tiny_inpaint() -> Self {
        let mut tiny = Self::tiny_sd1();
        tiny.unet["in_channels"] = json!(9);
        tiny
    }

    /// [`Self::tiny_sd1`] with SD 2.x's ways and transformers of several depths, in f16.
    pub fn tiny_sd2() -> Self {
        let mut tiny = Self { pad_token: "!", half: true, ..Self::tiny_sd1() };
        let unet = json!({
            "attention_head_dim": [2, 4, 6, 6], "use_linear_projection": true,
            "transformer_layers_per_block": [2, 1, 1, 2],
        });
        let scheduler = json!({"_class_name": "DDIMScheduler", "prediction_type": "v_prediction"});
        merge(&mut tiny.unet, unet);
        merge(&mut tiny.scheduler, scheduler);
        tiny.text_encoder["hidden_act"] = json!("gelu");
        tiny
    }

    /// SDXL's topology, but narrow, in f16.
    pub fn tiny_sdxl() -> Self {
        let mut tiny = Self { half: true, ..Self::tiny_sd1() };
        let (down, up) = ("CrossAttnDownBlock2D", "CrossAttnUpBlock2D");
        let unet = json!({
            "block_out_channels": [32, 64, 96], "attention_head_dim": [2, 4, 6],
            "down_block_types": ["DownBlock2D", down, down], "up_block_types": [up, up, "UpBlock2D"],
            "transformer_layers_per_block": [1, 1, 2], "use_linear_projection": true,
            "cross_attention_dim": 80, "addition_embed_type": "text_time",
            "addition_time_embed_dim": 8, "projection_class_embeddings_input_dim": 88,
        });
        let second = json!({
            "architectures": ["CLIPTextModelWithProjection"], "hidden_act": "gelu",
            "hidden_size": 48, "projection_dim": 40, "num_hidden_layers": 4,
        });
        let scheduler =
            json!({"_class_name": "EulerDiscreteScheduler", "timestep_spacing": "leading"});
        tiny.text_encoder_2 = tiny.text_encoder.clone();
        merge(&mut tiny.unet, unet);
        merge(&mut tiny.text_encoder_2, second);
        merge(&mut tiny.scheduler, scheduler);
        tiny.vae["scaling_factor"] = json!(0.13025);
        tiny
    }

    /// [`Self::tiny_sdxl`] as an inpainting model, whose scheduler has no offset.
    pub fn tiny_sdxl_inpaint() -> Self {
        let mut tiny = Self::tiny_sdxl();
        tiny.unet["in_channels"] = json!(9);
        tiny.scheduler["steps_offset"] = json!(0);
        tiny
    }

    /// [`Self::tiny_sd1`] as tiny-sd is distilled: one layer to a level, and no middle block.
    pub fn tiny_sd1_distilled() -> Self {
        let mut tiny = Self::tiny_sd1();
        merge(&mut tiny.unet, json!({"layers_per_block": 1, "mid_block_type": null}));
        tiny
    }

    /// [`Self::tiny_sdxl`] as SSD-1B is distilled: depths by layer, and one ResNet block in the middle.
    pub fn tiny_sdxl_distilled() -> Self {
        let mut tiny = Self::tiny_sdxl();
        let unet = json!({
            "mid_block_type": "UNetMidBlock2D", "transformer_layers_per_block": [[1], 1, [1, 2]],
            "reverse_transformer_layers_per_block": [[2, 1, 3], [2, 1, 1], 1],
        });
        merge(&mut tiny.unet, unet);
        tiny
    }

    /// Writes [`Self::tiny_sd1`]'s ControlNet with the config of the shuffle one.
    pub fn write_tiny_shuffle(folder: &Path) -> io::Result<()> {
        let mut tiny = Self::tiny_sd1();
        tiny.unet["global_pool_conditions"] = true.into();
        tiny.write_controlnet(folder, |_| {})
    }

    /// SDXL at full size in f16: 6.9 GB.
    pub fn sdxl_f16() -> Self {
        let Self { text_encoder, vae, .. } = Self::sd15_f16();
        let mut full = Self { text_encoder, vae, ..Self::tiny_sdxl() };
        let unet = json!({
            "sample_size": 128, "block_out_channels": [320, 640, 1280], "norm_num_groups": 32,
            "attention_head_dim": [5, 10, 20], "transformer_layers_per_block": [1, 2, 10],
            "cross_attention_dim": 2048, "addition_time_embed_dim": 256,
            "projection_class_embeddings_input_dim": 2816,
        });
        let second = json!({
            "hidden_size": 1280, "intermediate_size": 5120, "projection_dim": 1280,
            "num_attention_heads": 20, "num_hidden_layers": 32,
        });
        merge(&mut full.unet, unet);
        merge(&mut full.text_encoder_2, second);
        full.vae["scaling_factor"] = json!(0.13025);
        full
    }

    /// A narrow unconditional model in pixel space, with the ways of the DDPM paper's.
    pub fn tiny_ddpm() -> Self {
        Self {
            unet: json!({
                "_class_name": "UNet2DModel", "sample_size": 16,
                "in_channels": 3, "out_channels": 3, "layers_per_block": 1,
                "block_out_channels": [16, 32, 32], "norm_num_groups": 8, "norm_eps": 1e-6,
                "attention_head_dim": null, "downsample_padding": 0,
                "flip_sin_to_cos": false, "freq_shift": 1,
                "down_block_types": ["DownBlock2D", "AttnDownBlock2D", "DownBlock2D"],
                "up_block_types": ["UpBlock2D", "AttnUpBlock2D", "UpBlock2D"],
            }),
            scheduler: json!({"_class_name": "DDPMScheduler", "variance_type": "fixed_large"}),
            text_encoder: Value::Null,
            vae: Value::Null,
            ..Self::tiny_sd1()
        }
    }

    /// Writes the model into `folder`, which is made if need be.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        self.write_edited(folder, |_| {})
    }

    /// Writes a ControlNet for this model into `folder`, after `edit` has seen each weight.
    pub fn write_controlnet(&self, folder: &Path, edit: impl Fn(&mut Weight)) -> io::Result<()> {
        let mut config = self.unet.clone();
        let is_narrow = config["block_out_channels"][0].as_u64() < Some(320);
        let hint = if is_narrow { [8, 16, 16, 32] } else { [16, 32, 96, 256] };
        let own = json!({
            "_class_name": "ControlNetModel", "in_channels": 4,
            "conditioning_embedding_out_channels": hint,
        });
        merge(&mut config, own);
        for key in ["sample_size", "out_channels", "up_block_types", "time_cond_proj_dim"] {
            config.as_object_mut().map(|keys| keys.remove(key));
        }
        write_json(folder, "config.json", &config)?;
        self.write_weights(folder, "diffusion_pytorch_model", layout::controlnet(&config), &edit)
    }

    /// As [`Self::write`], after `edit` has seen each weight: for tests of damaged models.
    pub fn write_edited(&self, folder: &Path, edit: impl Fn(&mut Weight)) -> io::Result<()> {
        let write = |part: &str, stem, weights| {
            self.write_weights(&folder.join(part), stem, weights, &edit)
        };
        write("unet", "diffusion_pytorch_model", layout::unet(&self.unet))?;
        for (text, part) in self.text_encoders().zip(["text_encoder", "text_encoder_2"]) {
            write(part, "model", layout::clip(text))?;
        }
        if !self.text_encoder.is_null() {
            write("vae", "diffusion_pytorch_model", layout::vae(&self.vae))?;
        }
        self.write_configs(folder)
    }

    /// Writes the folder without its weights.
    pub fn write_configs(&self, folder: &Path) -> io::Result<()> {
        let write_json =
            |part: &str, name, value: &Value| write_json(&folder.join(part), name, value);
        let mut index = json!({
            "_class_name": "DDPMPipeline",
            "unet": ["diffusers", self.unet["_class_name"]],
            "scheduler": ["diffusers", self.scheduler["_class_name"]],
        });
        write_json("scheduler", "scheduler_config.json", &self.scheduler)?;
        write_json("unet", "config.json", &self.unet)?;
        if !self.text_encoder.is_null() {
            let parts = json!({
                "_class_name": "StableDiffusionPipeline",
                "text_encoder": ["transformers", "CLIPTextModel"],
                "tokenizer": ["transformers", "CLIPTokenizer"],
                "vae": ["diffusers", "AutoencoderKL"],
            });
            merge(&mut index, parts);
            let names = [("", self.pad_token), ("_2", "!")];
            for (text, (suffix, pad_token)) in self.text_encoders().zip(names) {
                let tokenizer = json!({"pad_token": pad_token, "model_max_length": 77});
                write_json(&format!("tokenizer{suffix}"), "tokenizer_config.json", &tokenizer)?;
                write_json(&format!("text_encoder{suffix}"), "config.json", text)?;
            }
            write_json("vae", "config.json", &self.vae)?;
        }
        if !self.text_encoder_2.is_null() {
            let parts = json!({
                "_class_name": "StableDiffusionXLPipeline",
                "text_encoder_2": ["transformers", "CLIPTextModelWithProjection"],
                "tokenizer_2": ["transformers", "CLIPTokenizer"],
            });
            merge(&mut index, parts);
        }
        // Last, so that a folder with an index is whole.
        write_json("", "model_index.json", &index)
    }

    pub(crate) fn text_encoders(&self) -> impl Iterator<Item = &Value> {
        [&self.text_encoder, &self.text_encoder_2].into_iter().filter(|config| !config.is_null())
    }

    fn write_weights(
        &self,
        folder: &Path,
        stem: &str,
        mut weights: Vec<Weight>,
        edit: &dyn Fn(&mut Weight),
    ) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        weights.iter_mut().for_each(edit);
        let (variant, encoding) =
            if self.half { (".fp16", Encoding::F16) } else { ("", Encoding::F32) };
        safetensors::write(&folder.join(format!("{stem}{variant}.safetensors")), &weights, encoding)
    }
}
