//! Files with one tensor of each sort, under the published names.

use inkwash_ops::ParameterSource;
use inkwash_weights::{Embedding, Kind, Lora, Model};
use serde_json::{Value, json};

use crate::files::{
    Floats, assert_says, filled, float_file, floats, folder, opened, safetensors, values,
};

const BIAS: &str = "output_blocks.11.1.transformer_blocks.0.norm1.bias";

fn under(prefix: &str, tensors: Vec<Floats>) -> Vec<Floats> {
    tensors
        .into_iter()
        .map(|(name, shape, values)| (format!("{prefix}{name}"), shape, values))
        .collect()
}

/// Two levels of 64 and 128 channels. SDXL's has its added embedding and two transformer layers.
fn denoiser(context: usize, channels: usize) -> Vec<Floats> {
    let depth = usize::from(context == 2048);
    let key = |block| format!("{block}.transformer_blocks.{depth}.attn2.to_k.weight");
    let mut tensors = vec![
        filled("input_blocks.0.0.weight", &[1, channels], 1.0),
        filled("input_blocks.1.0.in_layers.2.weight", &[64], 2.0),
        filled("input_blocks.2.0.emb_layers.1.bias", &[1], 3.0),
        filled("input_blocks.3.0.op.bias", &[1], 4.0),
        filled("input_blocks.4.0.in_layers.2.weight", &[128], 0.0),
        filled(&key("input_blocks.4.1"), &[1, context], 0.0),
        filled(&key("middle_block.1"), &[1, context], 0.0),
        filled("output_blocks.2.2.conv.bias", &[1], 5.0),
        filled("out.2.weight", &[4], 6.0),
    ];
    tensors.extend((depth == 1).then(|| filled("label_emb.0.0.weight", &[1, 2816], 0.0)));
    tensors
}

fn vae() -> Vec<Floats> {
    vec![
        filled("decoder.conv_in.weight", &[1, 4], 0.0),
        filled("decoder.up.0.block.0.conv1.weight", &[32], 1.0),
        filled("decoder.up.0.block.2.nin_shortcut.bias", &[1], 2.0),
        filled("decoder.up.1.block.0.conv1.weight", &[64], 0.0),
        filled("decoder.up.1.block.2.norm1.bias", &[1], 0.0),
        filled("decoder.mid.attn_1.q.weight", &[1, 1, 1, 1], 3.0),
        filled("encoder.down.0.downsample.conv.bias", &[1], 4.0),
    ]
}

fn open_clip() -> Vec<Floats> {
    let counting = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
    vec![
        filled("token_embedding.weight", &[2, 1], 7.0),
        filled("positional_embedding", &[1], 8.0),
        floats("transformer.resblocks.1.attn.in_proj_weight", &[3, 2], &counting),
        floats("transformer.resblocks.1.attn.in_proj_bias", &[6], &counting),
        floats("text_projection", &[2, 3], &counting),
    ]
}

pub(crate) fn checkpoint(context: usize, channels: usize, more: Vec<Floats>) -> Vec<u8> {
    let clip = || vec![filled("embeddings.token_embedding.weight", &[2, 1], 9.0)];
    let encoders = match context {
        768 => under("cond_stage_model.transformer.", clip()),
        1024 => under("cond_stage_model.model.", open_clip()),
        _ => [
            under("conditioner.embedders.0.transformer.text_model.", clip()),
            under("conditioner.embedders.1.model.", open_clip()),
        ]
        .concat(),
    };
    float_file(
        &[under("model.diffusion_model.", denoiser(context, channels)), encoders, more].concat(),
    )
}

fn model(file: &[u8]) -> Model {
    opened(file, Model::from_path).unwrap()
}

fn config(model: &Model, part: &str, file: &str) -> Value {
    model.config(part, file).unwrap().parse().unwrap()
}

#[track_caller]
fn assert_has(model: &Model, part: &str, settings: Value, firsts: &[(&str, f32)]) {
    let (config, tensors) = (config(model, part, "config.json"), model.tensors(part).unwrap());
    for (key, value) in settings.as_object().unwrap() {
        assert_eq!(config[key], *value, "{key}");
    }
    for (name, first) in firsts {
        assert_eq!(values(&tensors, name)[0], *first, "{name}");
    }
}

#[test]
fn a_checkpoint_is_seen_as_its_familys_folder() {
    let extras = vec![
        filled("model_ema.diffusion_modelinput_blocks00weight", &[1], -1.0),
        filled("cond_stage_model.transformer.text_model.embeddings.position_ids", &[1], 0.9999),
    ];
    let sd1 = model(&checkpoint(768, 4, [under("first_stage_model.", vae()), extras].concat()));
    sd1.require(Kind::Checkpoint).unwrap();
    assert_eq!((sd1.name(), sd1.prediction_note()), ("file", None));
    let unet = json!({
        "block_out_channels": [64, 128], "layers_per_block": 2, "attention_head_dim": [8, 8],
        "down_block_types": ["DownBlock2D", "CrossAttnDownBlock2D"], "sample_size": 64,
        "cross_attention_dim": 768, "use_linear_projection": false, "in_channels": 4,
    });
    let names = [
        ("conv_in.weight", 1.0),
        ("down_blocks.0.resnets.0.conv1.weight", 2.0),
        ("down_blocks.0.resnets.1.time_emb_proj.bias", 3.0),
        ("down_blocks.0.downsamplers.0.conv.bias", 4.0),
        ("up_blocks.0.upsamplers.0.conv.bias", 5.0),
        ("conv_out.weight", 6.0),
    ];
    assert_has(&sd1, "unet", unet, &names);
    let table = "text_model.embeddings.token_embedding.weight";
    assert_has(&sd1, "text_encoder", json!({"hidden_act": "quick_gelu"}), &[(table, 9.0)]);
    assert_has(&sd1, "vae", json!({"scaling_factor": 0.18215}), &[]);
    let scheduler = config(&sd1, "scheduler", "scheduler_config.json");
    assert_eq!(scheduler["_class_name"], "DPMSolverMultistepScheduler");

    let sdxl = model(&checkpoint(2048, 9, vec![]));
    let unet = json!({
        "in_channels": 9, "attention_head_dim": [1, 2], "transformer_layers_per_block": [1, 2],
        "addition_embed_type": "text_time", "projection_class_embeddings_input_dim": 2816,
    });
    assert_has(&sdxl, "unet", unet, &[]);
    assert_has(&sdxl, "text_encoder", json!({"hidden_size": 768}), &[(table, 9.0)]);
    assert_has(&sdxl, "text_encoder_2", json!({"num_hidden_layers": 32}), &[(table, 7.0)]);
    assert_eq!(config(&sdxl, "tokenizer_2", "tokenizer_config.json")["pad_token"], "!");
    assert_eq!(config(&sdxl, "vae", "config.json")["scaling_factor"], 0.13025);
    assert_says(sdxl.tensors("vae"), &["has no vae inside; give a VAE separately"]);
}

#[test]
fn what_a_merge_left_in_a_checkpoint_does_not_mislead() {
    let table = "text_model.embeddings.token_embedding.weight";
    let hint = vec![filled("input_hint_block.0.weight", &[1], 3.0)];
    let leftovers = vec![
        filled("lora_te_text_model_encoder_layers_0_mlp_fc1.lora_up.weight", &[1], 0.0),
        filled("model.diffusion_model.motion_modules.0.weight", &[1], 0.0),
        filled(&format!("cond_stage_model.transformer.{table}"), &[1, 768], 1.0),
        filled("cond_stage_model.model.token_embedding.weight", &[1, 1024], 2.0),
    ];
    let unet = under("model.diffusion_model.", denoiser(1024, 4));
    let control = under("control_model.", [denoiser(1024, 4), hint].concat());
    let both = model(&float_file(&[unet, control, leftovers].concat()));
    both.require(Kind::Checkpoint).and(both.require(Kind::ControlNet)).unwrap();
    assert_eq!(config(&both, "", "model_index.json")["_class_name"], "StableDiffusionPipeline");
    assert_has(&both, "text_encoder", json!({}), &[(table, 2.0)]);
    let first = [("controlnet_cond_embedding.conv_in.weight", 3.0)];
    assert_has(&both, "", json!({"_class_name": "ControlNetModel"}), &first);
}

#[test]
fn open_clips_projections_are_split_and_transposed() {
    let turbo = [
        under("model.diffusion_model.", denoiser(1024, 4)),
        under("conditioner.embedders.0.model.", open_clip()),
    ];
    for file in [checkpoint(1024, 4, vec![]), float_file(&turbo.concat())] {
        let position = [("text_model.embeddings.position_embedding.weight", 8.0)];
        assert_has(&model(&file), "text_encoder", json!({"num_hidden_layers": 23}), &position);
        let encoder = model(&file).tensors("text_encoder").unwrap();
        for (each, first) in [("q", 0.0), ("k", 2.0), ("v", 4.0)] {
            for role in ["weight", "bias"] {
                let name = format!("text_model.encoder.layers.1.self_attn.{each}_proj.{role}");
                assert_eq!(values(&encoder, &name), [first, first + 1.0]);
            }
        }
        assert_eq!(encoder.shape("text_projection.weight"), Some(&[3, 2][..]));
        assert_eq!(values(&encoder, "text_projection.weight"), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    }
}

#[test]
fn the_prediction_follows_the_markers_or_the_spread_of_a_bias() {
    let spread =
        |by: f32| floats(&format!("model.diffusion_model.{BIAS}"), &[2], &[5.0 - by, 5.0 + by]);
    let marker = |name| filled(name, &[0], 0.0);
    for (context, channels, more, prediction, zero_snr, note) in [
        (1024, 4, vec![spread(0.091)], "v_prediction", false, Some("suggest v")),
        (1024, 4, vec![spread(0.089)], "epsilon", false, Some("suggest epsilon")),
        (1024, 9, vec![spread(1.0)], "epsilon", false, Some("suggest epsilon")),
        (768, 4, vec![spread(1.0)], "epsilon", false, None),
        (768, 4, vec![marker("v_pred")], "v_prediction", false, Some("predicting v")),
        (
            2048,
            4,
            vec![marker("v_pred"), marker("ztsnr")],
            "v_prediction",
            true,
            Some("zero terminal"),
        ),
    ] {
        let model = model(&checkpoint(context, channels, more));
        let scheduler = config(&model, "scheduler", "scheduler_config.json");
        assert_eq!(scheduler["prediction_type"], prediction);
        assert_eq!(scheduler["rescale_betas_zero_snr"], zero_snr);
        assert_eq!(model.prediction_is_guessed(), context == 1024);
        assert_eq!(
            model.prediction_note().map(|said| said.contains(note.unwrap())),
            note.map(|_| true)
        );
    }
}

#[test]
fn vaes_and_controlnets_load_in_either_naming() {
    let names = [
        ("decoder.up_blocks.1.resnets.0.conv1.weight", 1.0),
        ("decoder.up_blocks.1.resnets.2.conv_shortcut.bias", 2.0),
        ("decoder.mid_block.attentions.0.to_q.weight", 3.0),
        ("encoder.down_blocks.0.downsamplers.0.conv.bias", 4.0),
    ];
    let settings =
        json!({"block_out_channels": [32, 64], "layers_per_block": 2, "scaling_factor": null});
    let hint = vec![
        filled("input_hint_block.0.weight", &[16, 3], 1.0),
        filled("input_hint_block.4.weight", &[32], 2.0),
        filled("zero_convs.3.0.bias", &[1], 3.0),
        filled("middle_block_out.0.bias", &[1], 4.0),
    ];
    let control_names = [
        ("controlnet_cond_embedding.blocks.1.weight", 2.0),
        ("controlnet_down_blocks.3.bias", 3.0),
        ("controlnet_mid_block.bias", 4.0),
    ];
    let control =
        json!({"_class_name": "ControlNetModel", "conditioning_embedding_out_channels": [16, 32]});
    for (kind, prefix, tensors, settings, names) in [
        (Kind::Vae, "first_stage_model.", vae(), settings, &names[..]),
        (
            Kind::ControlNet,
            "control_model.",
            [denoiser(2048, 4), hint].concat(),
            control,
            &control_names,
        ),
    ] {
        let view = model(&float_file(&tensors)).tensors("").unwrap();
        let copy = |name| floats(name, view.shape(name).unwrap(), &values(&view, name));
        for tensors in [view.names().map(copy).collect(), under(prefix, tensors.clone()), tensors] {
            let model = model(&float_file(&tensors));
            model.require(kind).unwrap();
            assert_has(&model, "", settings.clone(), names);
        }
    }
}

#[test]
fn the_shuffle_controlnet_is_told_by_its_name() {
    let hint = vec![filled("input_hint_block.0.weight", &[1], 3.0)];
    let file = float_file(&[denoiser(768, 4), hint].concat());
    for (name, pools) in [
        ("control_v11e_sd15_shuffle_fp16.safetensors", true),
        ("sd15_Shuffle/diffusion_pytorch_model.safetensors", true),
        ("shuffle/control_v11p_sd15_canny.pth", false),
    ] {
        let model = Model::from_path(folder(&[(name, &file)]).path().join(name)).unwrap();
        assert_eq!(config(&model, "", "config.json")["global_pool_conditions"], pools, "{name}");
    }
}

#[test]
fn taesd_loads_whole_or_as_its_decoder() {
    for (prefix, skipped) in
        [("decoder.layers.", 0), ("decoder.", 1), ("taesd_decoder.", 1), ("", 1)]
    {
        let first = filled(&format!("{skipped}.weight"), &[64, 4], 1.0);
        let block = filled(&format!("{}.conv.4.weight", skipped + 2), &[1], 2.0);
        let tiny = model(&float_file(&under(prefix, vec![first, block])));
        let names = [("decoder.layers.0.weight", 1.0), ("decoder.layers.2.conv.4.weight", 2.0)];
        assert_has(
            &tiny,
            "vae",
            json!({"_class_name": "AutoencoderTiny", "latent_channels": 4}),
            &names,
        );
    }
}

#[test]
fn a_scale_of_an_unknown_kind_is_refused_under_its_new_name_too() {
    for scale in ["weight_scale_inv", "weight.scale", "scale"] {
        let file = safetensors(&[
            ("decoder.conv_in.weight", "F8_E4M3", &[1], &[0x38]),
            ("decoder.conv_in.input_scale", "F32", &[], &[0; 4]),
            ("decoder.norm_out.weight", "F8_E4M3", &[1], &[0x38]),
            (&format!("decoder.norm_out.{scale}"), "F32", &[], &[0; 4]),
        ]);
        let vae = model(&file).tensors("").unwrap();
        assert_eq!(values(&vae, "decoder.conv_in.weight"), [1.0]);
        assert_says(vae.parameter("decoder.conv_norm_out.weight"), &[scale, "use a copy in"]);
    }
}

#[test]
fn a_file_in_the_wrong_place_says_what_it_is_and_what_to_do() {
    let one = |name| float_file(&[filled(name, &[1, 768], 0.0)]);
    let hint = vec![filled("input_hint_block.0.weight", &[1], 0.0)];
    let refiner = [denoiser(1280, 4), vec![filled("label_emb.0.0.weight", &[1], 0.0)]].concat();
    for (file, what, remedy) in [
        (
            checkpoint(2048, 9, vec![]),
            "an inpainting checkpoint for SDXL",
            "; use it as a checkpoint",
        ),
        (float_file(&vae()), "a VAE", "; use it as a VAE"),
        (
            float_file(&[denoiser(768, 4), hint].concat()),
            "a ControlNet for SD 1.x",
            "; use it as a ControlNet",
        ),
        (one("lora_unet_mid_attn2_to_k.diff"), "a LoRA for SD 1.x", "; use it as a LoRA"),
        (one("emb_params"), "an embedding for SD 1.x", "; use it as an embedding"),
        (one("double_blocks.0.img_attn.qkv.weight"), "a model for FLUX", "; use another file"),
        (float_file(&refiner), "the SDXL refiner", "; use another file"),
        (float_file(&denoiser(768, 4)), "a UNet with no text encoder", "; use another file"),
        (
            checkpoint(2048, 4, vec![filled("edm_mean", &[1], 0.0)]),
            "EDM noise",
            "; use another file",
        ),
    ] {
        assert!(model(&file).facts().unwrap()[0].1.contains(what), "{what}");
        let tries = [
            ("; use it as a checkpoint", model(&file).config("", "model_index.json").map(drop)),
            ("; use it as a checkpoint", model(&file).require(Kind::Checkpoint)),
            ("; use it as a VAE", model(&file).require(Kind::Vae)),
            ("; use it as a ControlNet", model(&file).require(Kind::ControlNet)),
            ("; use it as a LoRA", opened(&file, Lora::open).map(drop)),
            ("; use it as an embedding", opened(&file, Embedding::open).map(drop)),
        ];
        for (right_use, outcome) in tries {
            match right_use == remedy {
                true => outcome.unwrap(),
                false => assert_says(outcome, &["file.safetensors is", what, remedy]),
            }
        }
    }
    let folder = folder(&[("config.json", br#"{"_class_name": "ControlNetModel"}"#)]);
    let wrong = Model::from_path(folder.path()).unwrap().require(Kind::Checkpoint);
    assert_says(wrong, &["is a ControlNet, not a checkpoint; use it as a ControlNet"]);
    assert_says(Lora::open(folder.path()), &["is a ControlNet, not a LoRA"]);
}
