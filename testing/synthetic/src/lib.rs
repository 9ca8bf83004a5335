//! Checkpoints in diffusers' layout whose weights are hashes of their names, so that tests and
//! benchmarks store and download nothing. Their pictures look like coloured noise.
//!
//! The layouts are written apart from the models that read them, so that each checks the other.
//!
//! ```no_run
//! inkwash_synthetic::Checkpoint::sd15_f16().write("target/sd15-f16".as_ref())?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod adapters;
mod layout;
mod safetensors;

use std::path::Path;
use std::{fs, io};

use serde_json::{Value, json};

pub use layout::Weight;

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
        self.write_part(
            folder,
            "diffusion_pytorch_model",
            &config,
            layout::controlnet(&config),
            &edit,
        )
    }

    /// As [`Self::write`], after `edit` has seen each weight: for tests of damaged models.
    pub fn write_edited(&self, folder: &Path, edit: impl Fn(&mut Weight)) -> io::Result<()> {
        let write_json =
            |part: &str, name, value: &Value| write_json(&folder.join(part), name, value);
        let write_part = |part: &str, stem, config, weights| {
            self.write_part(&folder.join(part), stem, config, weights, &edit)
        };
        let mut index = json!({
            "_class_name": "DDPMPipeline",
            "unet": ["diffusers", self.unet["_class_name"]],
            "scheduler": ["diffusers", self.scheduler["_class_name"]],
        });
        write_json("scheduler", "scheduler_config.json", &self.scheduler)?;
        write_part("unet", "diffusion_pytorch_model", &self.unet, layout::unet(&self.unet))?;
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
                write_part(&format!("text_encoder{suffix}"), "model", text, layout::clip(text))?;
            }
            write_part("vae", "diffusion_pytorch_model", &self.vae, layout::vae(&self.vae))?;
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

    fn text_encoders(&self) -> impl Iterator<Item = &Value> {
        [&self.text_encoder, &self.text_encoder_2].into_iter().filter(|config| !config.is_null())
    }

    fn write_part(
        &self,
        folder: &Path,
        stem: &str,
        config: &Value,
        mut weights: Vec<Weight>,
        edit: &dyn Fn(&mut Weight),
    ) -> io::Result<()> {
        write_json(folder, "config.json", config)?;
        weights.iter_mut().for_each(edit);
        let name = format!("{stem}{}.safetensors", if self.half { ".fp16" } else { "" });
        safetensors::write(&folder.join(name), &weights, self.half)
    }
}

fn write_json(folder: &Path, name: &str, value: &Value) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(name), format!("{value:#}\n"))
}

fn merge(config: &mut Value, changes: Value) {
    for (key, value) in changes.as_object().into_iter().flatten() {
        config[key] = value.clone();
    }
}
