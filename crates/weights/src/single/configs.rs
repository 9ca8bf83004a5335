//! The configs of a single file: its family's published values, with the sizes that its tensors
//! have. A key that is left out has diffusers' default.

use serde_json::{Value, json};

use super::blocks;
use super::training::Training;
use crate::Tensors;
use crate::stable_diffusion::Family;

pub(super) const TOKEN_EMBEDDING: &str = "text_model.embeddings.token_embedding.weight";

pub(super) fn index(family: Family) -> Value {
    let mut index = json!({
        "_class_name": "StableDiffusionPipeline",
        "scheduler": ["diffusers", "DPMSolverMultistepScheduler"],
        "text_encoder": ["transformers", "CLIPTextModel"],
        "tokenizer": ["transformers", "CLIPTokenizer"],
        "unet": ["diffusers", "UNet2DConditionModel"],
        "vae": ["diffusers", "AutoencoderKL"],
    });
    if family == Family::Sdxl {
        index["_class_name"] = "StableDiffusionXLPipeline".into();
        index["force_zeros_for_empty_prompt"] = true.into();
        index["text_encoder_2"] = json!(["transformers", "CLIPTextModelWithProjection"]);
        index["tokenizer_2"] = index["tokenizer"].clone();
    }
    index
}

/// The class is ours to choose, since a single file names no sampler.
pub(super) fn scheduler(family: Family, training: &Training) -> Value {
    let mut config = json!({
        "_class_name": "DPMSolverMultistepScheduler",
        "beta_start": 0.00085,
        "beta_end": 0.012,
        "beta_schedule": "scaled_linear",
        "num_train_timesteps": 1000,
        "clip_sample": false,
        "set_alpha_to_one": false,
        "skip_prk_steps": true,
        "steps_offset": 1,
        "prediction_type": training.prediction,
        "rescale_betas_zero_snr": training.zero_terminal_snr,
    });
    if family == Family::Sdxl {
        config["timestep_spacing"] = "leading".into();
    }
    config
}

/// The config of a text encoder, and that of its tokenizer.
pub(super) fn text_encoder(family: Family, index: usize, tensors: Option<&Tensors>) -> [Value; 2] {
    let (layers, activation, pad) = match (family, index) {
        // Its file has a 24th layer, which the UNet was not trained on.
        (Family::Sd2, _) => (23, "gelu", "!"),
        (_, 0) => (12, "quick_gelu", "<|endoftext|>"),
        _ => (32, "gelu", "!"),
    };
    let width = family.text_width(index);
    let class = if index == 0 { "CLIPTextModel" } else { "CLIPTextModelWithProjection" };
    let encoder = json!({
        "architectures": [class],
        "hidden_act": activation,
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "projection_dim": if family == Family::Sd2 { 512 } else { width },
        "num_attention_heads": width / 64,
        "num_hidden_layers": layers,
        "max_position_embeddings": 77,
        "layer_norm_eps": 1e-5,
        "eos_token_id": 2,
        "vocab_size": tensors.and_then(|tensors| tensors.axis(TOKEN_EMBEDDING, 0)).unwrap_or(49408),
    });
    [encoder, json!({"model_max_length": 77, "pad_token": pad})]
}

/// The output channels of each of the levels whose names start with `start`.
pub(super) fn widths(tensors: &Tensors, start: &str) -> Vec<usize> {
    let width = |level| tensors.axis(&format!("{start}{level}.resnets.0.conv1.weight"), 0);
    (0..tensors.count_numbered(start)).map(|level| width(level).unwrap_or(0)).collect()
}

/// The width of the text context that a UNet or a ControlNet attends to.
pub(super) fn context_width(tensors: &Tensors) -> Option<usize> {
    tensors.axis(tensors.names().find(|name| name.ends_with(".attn2.to_k.weight"))?, 1)
}

/// What a UNet and a ControlNet share, apart from their blocks.
fn denoiser(tensors: &Tensors, family: Family) -> Value {
    let widths = widths(tensors, "down_blocks.");
    let heads = |width: &usize| if family == Family::Sd1 { 8 } else { (width / 64).max(1) };
    let mut config = json!({
        "in_channels": tensors.axis("conv_in.weight", 1),
        "block_out_channels": widths,
        "attention_head_dim": Value::from_iter(widths.iter().map(heads)),
        "cross_attention_dim": family.width(),
        "use_linear_projection": family != Family::Sd1,
        "norm_num_groups": 32,
    });
    if let Some(width) = tensors.axis("add_embedding.linear_1.weight", 1) {
        config["addition_embed_type"] = "text_time".into();
        config["addition_time_embed_dim"] = 256.into();
        config["projection_class_embeddings_input_dim"] = width.into();
    }
    config
}

pub(super) fn unet(tensors: &Tensors, family: Family, training: &Training) -> Value {
    let mut config = denoiser(tensors, family);
    blocks::describe(&mut config, tensors, true);
    config["_class_name"] = "UNet2DConditionModel".into();
    config["out_channels"] = tensors.axis("conv_out.weight", 0).into();
    config["time_cond_proj_dim"] = tensors.axis("time_embedding.cond_proj.weight", 1).into();
    config["upcast_attention"] = (family == Family::Sd2 && training.predicts_v()).into();
    config["sample_size"] = match family {
        Family::Sdxl => 128,
        // The models of SD 2.x that use v-prediction are the ones for 768×768.
        Family::Sd2 if training.predicts_v() => 96,
        _ => 64,
    }
    .into();
    config
}

pub(super) fn controlnet(tensors: &Tensors, family: Family) -> Value {
    let axis = |layer: &str, axis| {
        tensors.axis(&format!("controlnet_cond_embedding.{layer}.weight"), axis)
    };
    let blocks = tensors.count_numbered("controlnet_cond_embedding.blocks.");
    let widening = (1..blocks).step_by(2).map(|block| axis(&format!("blocks.{block}"), 0));
    let mut config = denoiser(tensors, family);
    blocks::describe(&mut config, tensors, false);
    config["_class_name"] = "ControlNetModel".into();
    config["conditioning_channels"] = axis("conv_in", 1).into();
    config["conditioning_embedding_out_channels"] =
        [axis("conv_in", 0)].into_iter().chain(widening).collect();
    config
}

/// A VAE by itself has no family, and so no `scaling_factor`.
pub(super) fn vae(tensors: Option<&Tensors>, family: Option<Family>) -> Value {
    let (mut widths, mut resnets, mut latent_channels) = (vec![128, 256, 512, 512], 2, Some(4));
    if let Some(tensors) = tensors {
        widths = self::widths(tensors, "decoder.up_blocks.").into_iter().rev().collect();
        resnets = tensors.count_numbered("decoder.up_blocks.0.resnets.").saturating_sub(1);
        latent_channels = tensors.axis("decoder.conv_in.weight", 1);
    }
    let mut config = json!({
        "_class_name": "AutoencoderKL",
        "down_block_types": vec!["DownEncoderBlock2D"; widths.len()],
        "up_block_types": vec!["UpDecoderBlock2D"; widths.len()],
        "block_out_channels": widths,
        "layers_per_block": resnets,
        "latent_channels": latent_channels,
        "norm_num_groups": 32,
    });
    if let Some(family) = family {
        config["scaling_factor"] = if family == Family::Sdxl { 0.13025 } else { 0.18215 }.into();
    }
    config
}

pub(super) fn tiny_vae(tensors: &Tensors) -> Value {
    let axis = |axis| tensors.axis("decoder.layers.0.weight", axis);
    let widths = [axis(0); 4];
    json!({
        "_class_name": "AutoencoderTiny",
        "encoder_block_out_channels": widths,
        "decoder_block_out_channels": widths,
        "num_encoder_blocks": [1, 3, 3, 3],
        "num_decoder_blocks": [3, 3, 3, 1],
        "latent_channels": axis(1),
        "scaling_factor": 1.0,
        "force_upcast": false,
    })
}
