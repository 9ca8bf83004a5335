//! The configs of Z-Image, and its folder.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use crate::folder::{merge, write_json};
use crate::safetensors::{self, Encoding};
use crate::weight::Weight;
use crate::{adapters, layout, qwen_tokenizer, z_image_layout};

/// Z-Image's configs. A test may change them before it writes the folder, whose weights are bf16.
#[derive(Clone, Debug)]
pub struct ZImage {
    /// `transformer/config.json`.
    pub transformer: Value,
    /// `scheduler/scheduler_config.json`.
    pub scheduler: Value,
    /// `text_encoder/config.json`.
    pub text_encoder: Value,
    /// `vae/config.json`.
    pub vae: Value,
}

impl ZImage {
    /// The published widths with few layers and a small vocabulary, for profiling: 2 GB.
    pub fn wide() -> Self {
        Self {
            transformer: json!({
                "_class_name": "ZImageTransformer2DModel", "in_channels": 16,
                "all_patch_size": [2], "all_f_patch_size": [1],
                "dim": 3840, "n_heads": 30, "n_kv_heads": 30, "cap_feat_dim": 2560,
                "n_layers": 2, "n_refiner_layers": 1, "norm_eps": 1e-5, "qk_norm": true,
                "axes_dims": [32, 48, 48], "axes_lens": [1536, 512, 512],
                "rope_theta": 256.0, "t_scale": 1000.0,
            }),
            scheduler: json!({
                "_class_name": "FlowMatchEulerDiscreteScheduler", "num_train_timesteps": 1000,
                "shift": 3.0, "use_dynamic_shifting": false,
            }),
            text_encoder: json!({
                "architectures": ["Qwen3ForCausalLM"], "model_type": "qwen3", "vocab_size": 512,
                "hidden_size": 2560, "intermediate_size": 9728, "num_hidden_layers": 2,
                "num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128,
                "hidden_act": "silu", "attention_bias": false, "rms_norm_eps": 1e-6,
                "rope_theta": 1000000, "rope_scaling": null, "max_position_embeddings": 40960,
                "use_sliding_window": false, "tie_word_embeddings": true, "torch_dtype": "bfloat16",
            }),
            vae: json!({
                "_class_name": "AutoencoderKL", "latent_channels": 16, "layers_per_block": 2,
                "block_out_channels": [128, 256, 512, 512], "norm_num_groups": 32,
                "down_block_types": vec!["DownEncoderBlock2D"; 4],
                "up_block_types": vec!["UpDecoderBlock2D"; 4],
                "scaling_factor": 0.3611, "shift_factor": 0.1159, "force_upcast": true,
                "use_quant_conv": false, "use_post_quant_conv": false,
            }),
        }
    }

    /// Z-Image-Turbo at its published size, but for a small vocabulary: 20 GB.
    pub fn turbo() -> Self {
        let mut turbo = Self::wide();
        merge(&mut turbo.transformer, json!({"n_layers": 30, "n_refiner_layers": 2}));
        turbo.text_encoder["num_hidden_layers"] = json!(36);
        turbo
    }

    /// A small model with the published head size and rotary axes.
    pub fn tiny() -> Self {
        let mut tiny = Self::wide();
        let transformer = json!({"dim": 384, "n_heads": 3, "n_kv_heads": 3, "cap_feat_dim": 96});
        let text_encoder = json!({
            "hidden_size": 96, "intermediate_size": 160, "num_hidden_layers": 3,
            "num_attention_heads": 4, "num_key_value_heads": 2,
        });
        merge(&mut tiny.transformer, transformer);
        merge(&mut tiny.text_encoder, text_encoder);
        merge(&mut tiny.vae, json!({"block_out_channels": [16, 32, 32, 32], "norm_num_groups": 8}));
        tiny
    }

    /// [`Self::tiny`] with other widths, depths and constants, which a loader must not assume.
    pub fn narrow() -> Self {
        let mut narrow = Self::tiny();
        let transformer = json!({
            "dim": 96, "n_heads": 2, "n_kv_heads": 2, "cap_feat_dim": 40,
            "n_layers": 3, "n_refiner_layers": 2, "axes_dims": [8, 24, 16], "rope_theta": 100.0,
        });
        let text_encoder = json!({
            "hidden_size": 40, "intermediate_size": 72, "num_hidden_layers": 4,
            "num_attention_heads": 3, "num_key_value_heads": 1, "head_dim": 32, "rope_theta": 10000,
        });
        merge(&mut narrow.transformer, transformer);
        merge(&mut narrow.text_encoder, text_encoder);
        narrow.scheduler["shift"] = json!(6.0);
        narrow
    }

    /// Writes the model into `folder`, which is made if need be.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        self.write_edited(folder, |_| {})
    }

    /// Writes the LoRAs `ink.safetensors` and `wash.safetensors` into `folder`.
    pub fn write_extras(&self, folder: &Path) -> io::Result<()> {
        adapters::write_transformer_loras(folder, &z_image_layout::transformer(&self.transformer))
    }

    /// As [`Self::write`], after `edit` has seen each weight: for tests of damaged models.
    pub fn write_edited(&self, folder: &Path, edit: impl Fn(&mut Weight)) -> io::Result<()> {
        let write_part = |part: &str, stem: &str, config, layout: fn(&Value) -> Vec<Weight>| {
            let (folder, mut weights) = (folder.join(part), layout(config));
            weights.iter_mut().for_each(&edit);
            write_json(&folder, "config.json", config)?;
            safetensors::write(
                &folder.join(format!("{stem}.safetensors")),
                &weights,
                Encoding::Bf16,
            )
        };
        let stem = "diffusion_pytorch_model";
        write_part("transformer", stem, &self.transformer, z_image_layout::transformer)?;
        write_part("text_encoder", "model", &self.text_encoder, z_image_layout::qwen3)?;
        write_part("vae", stem, &self.vae, layout::vae)?;
        write_json(&folder.join("scheduler"), "scheduler_config.json", &self.scheduler)?;
        qwen_tokenizer::write(&folder.join("tokenizer"))?;
        let index = json!({
            "_class_name": "ZImagePipeline",
            "transformer": ["diffusers", self.transformer["_class_name"]],
            "scheduler": ["diffusers", self.scheduler["_class_name"]],
            "text_encoder": ["transformers", "Qwen3Model"],
            "tokenizer": ["transformers", "Qwen2Tokenizer"],
            "vae": ["diffusers", "AutoencoderKL"],
        });
        // Last, so that a folder with an index is whole.
        write_json(folder, "model_index.json", &index)
    }
}
