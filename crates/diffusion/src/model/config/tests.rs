//! Configs, on their way through to graphs and schedules.

use inkwash_synthetic::Checkpoint;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use super::*;
use crate::model::clip::{self, ClipConfig, Outputs};
use crate::model::controlnet::{Branch, ControlNetConfig};
use crate::model::unet::{self, Shape, TextInput};
use crate::model::{Autoencoder, UnetConfig};
use crate::sampler::{Choices, NoiseSchedule, Sampling};
use crate::{Sampler, Schedule};

fn changed(mut values: Value, changes: Value) -> Config {
    for (key, value) in changes.as_object().unwrap() {
        values[key] = value.clone();
    }
    Config::of(values)
}

fn shape(side: usize) -> Shape {
    let text = TextInput::Context;
    Shape {
        rows: 1,
        height: side,
        width: side,
        tokens: 77,
        text,
        residuals: false,
        down_residuals: false,
        is_cut: false,
    }
}

fn build_unet(config: &Config) -> Result<()> {
    unet::graph(&UnetConfig::new(config)?, shape(16), &[]).map(drop)
}

fn build_controlnet(config: &Config) -> Result<()> {
    let host = UnetConfig::new(&Config::of(Checkpoint::tiny_sd1().unet))?;
    let config = &ControlNetConfig::new(config)?;
    let branch = Branch { config, scope: "net", index: 0 };
    branch.hint_encoder(128, 128)?;
    match config.mismatch(&host, 8) {
        Some(_) => Ok(()),
        None => unet::graph(&host, shape(16), &[branch]).map(drop),
    }
}

fn build_vae(config: &Config) -> Result<()> {
    let vae = Autoencoder::new(config)?;
    vae.decoder(2, 2).and(vae.encoder(vae.scale_factor(), vae.scale_factor())).map(drop)
}

fn build_clip(config: &Config) -> Result<()> {
    let outputs = Outputs { clip_skip: 1, normalised: true, pooled: true };
    clip::graph(&ClipConfig::new(config)?, 1, 1, outputs).map(drop)
}

fn sample(config: &Config, choices: Choices<'_>) -> Result<()> {
    let schedule = NoiseSchedule::Discrete { config: config.clone(), is_sdxl: false };
    let Sampling { mut solver, calls, .. } = schedule.sampling(choices)?;
    let mut sample = [solver.initial_scale()];
    for i in calls {
        let output = [solver.mix(i).of(0.5, 0.5) / solver.input_divisor(i)];
        solver.step(i, &mut sample, &output, &mut |_| vec![0.5]);
    }
    Ok(())
}

fn sample_by_default(config: &Config) -> Result<()> {
    sample(config, Choices::default())
}

type Build = fn(&Config) -> Result<()>;

#[test]
fn values_past_a_limit_and_nulls_are_refused_by_name() {
    let Checkpoint { unet, vae, text_encoder, scheduler, .. } = Checkpoint::tiny_sd1();
    let cases: [(Build, &Value, &str, Value, &str); 15] = [
        (build_unet, &unet, "block_out_channels", json!(vec![32; 9]), "1 to 8 sizes"),
        (build_unet, &unet, "block_out_channels", json!(vec![32_776; 4]), "1 to 32768"),
        (build_unet, &unet, "layers_per_block", json!(17), "1 to 16"),
        (build_unet, &unet, "transformer_layers_per_block", json!([1, 1, 1, 17]), "1 to 16"),
        (build_unet, &unet, "sample_size", json!(32_769), "1 to 32768"),
        (build_unet, &unet, "norm_eps", Value::Null, "leave the key out"),
        (build_unet, &unet, "mid_block_scale_factor", Value::Null, "leave the key out"),
        (build_unet, &unet, "attention_head_dim", Value::Null, "leave the key out"),
        (build_vae, &vae, "layers_per_block", json!(17), "1 to 16"),
        (build_vae, &vae, "scaling_factor", Value::Null, "leave the key out"),
        (build_clip, &text_encoder, "num_hidden_layers", json!(129), "1 to 128"),
        (build_clip, &text_encoder, "vocab_size", json!(1 << 21), "1 to 1048576"),
        (sample_by_default, &scheduler, "num_train_timesteps", json!(100_001), "1 to 100000"),
        (sample_by_default, &scheduler, "beta_end", json!(0.9), "leave some signal"),
        (sample_by_default, &scheduler, "prediction_type", Value::Null, "leave the key out"),
    ];
    for (build, values, key, value, remedy) in cases {
        let message = build(&changed(values.clone(), json!({key: value}))).unwrap_err().to_string();
        assert!(message.contains(&format!("{key} is")) && message.contains(remedy), "{message}");
    }
}

#[test]
fn nulls_mean_what_they_do_to_diffusers() {
    let nulls = json!({"sample_size": null, "time_embedding_dim": null, "flip_sin_to_cos": null});
    let unet = UnetConfig::new(&changed(Checkpoint::tiny_sd1().unet, nulls)).unwrap();
    assert_eq!(
        (unet.sample_size, unet.time_width, unet.timestep.cosines_first),
        (None, 128, false)
    );

    let nulls = json!({
        "variance_type": null, "sigma_min": null, "sigma_max": null, "trained_betas": null,
        "lambda_min_clipped": null, "use_karras_sigmas": true,
    });
    for sampler in Sampler::NAMES {
        let choices = Choices { sampler: sampler.parse().ok(), ..Choices::default() };
        sample(&Config::of(nulls.clone()), choices).unwrap();
    }
}

#[test]
fn a_side_that_would_be_halved_away_is_refused() {
    let config = UnetConfig::new(&Config::of(Checkpoint::tiny_ddpm().unet)).unwrap();
    assert!(unet::graph(&config, shape(4), &[]).is_ok());
    let message = unet::graph(&config, shape(3), &[]).unwrap_err().to_string();
    assert!(message.contains("downsample_padding 0 it needs 4"), "{message}");
}

/// Keys that are read, besides those that the synthetic configs have.
const NETWORK_KEYS: &str = "addition_embed_type addition_time_embed_dim add_attention \
    conditioning_embedding_out_channels decoder_block_out_channels downsample_padding freq_shift \
    latent_channels num_attention_heads num_decoder_blocks num_encoder_blocks scaling_factor \
    time_cond_proj_dim time_embedding_dim transformer_layers_per_block use_quant_conv";
const SCHEDULER_KEYS: &str = "beta_end beta_schedule beta_start clip_sample clip_sample_range \
    disable_corrector final_sigmas_type lambda_min_clipped lower_order_final num_train_timesteps \
    original_inference_steps prediction_type rescale_betas_zero_snr sigma_max sigma_min \
    solver_order steps_offset timestep_scaling timestep_spacing trained_betas use_karras_sigmas";

fn awkward_value() -> impl Strategy<Value = Value> {
    let one = json!([
        null, true, false, -1, 0, 1, 2, 3, 4, 8, 16, 17, 32, 999, 32_768, 65_535, u64::MAX, 0.5, 1e-9,
        1e-46, 0.999, 1e39, "\u{1b}\u{9b}", "text_time", "trailing", "leading", "sigma_min",
        "squaredcos_cap_v2", "v_prediction", {"\u{9b}": 1}
    ]);
    let one = || select(one.as_array().unwrap().clone());
    prop_oneof![
        6 => one(),
        2 => (one(), 0..10usize).prop_map(|(value, len)| json!(vec![value; len])),
        1 => prop::collection::vec(one(), 2..5).prop_map(Value::from),
    ]
}

fn with_changes(mut values: Value, more_keys: &str, changes: Vec<(Index, Value)>) -> Config {
    let own = values.as_object().unwrap().keys().cloned();
    let keys = Vec::from_iter(own.chain(more_keys.split(' ').map(String::from)));
    for (key, value) in changes {
        values[key.get(&keys)] = value;
    }
    Config::of(values)
}

fn networks() -> Vec<(Build, Value)> {
    let Checkpoint { unet, vae, text_encoder, .. } = Checkpoint::tiny_sd1();
    let mut controlnet = unet.clone();
    controlnet["_class_name"] = "ControlNetModel".into();
    let wan = |class: &str, multipliers: &[usize]| {
        json!({
            "_class_name": class, "base_dim": 4, "decoder_base_dim": 4, "dim_mult": multipliers,
            "temperal_downsample": vec![true; multipliers.len() - 1], "num_res_blocks": 1,
            "z_dim": 1, "latents_mean": [0.5], "latents_std": [2], "is_residual": true,
        })
    };
    vec![
        (build_unet, unet),
        (build_unet, Checkpoint::tiny_sdxl().unet),
        (build_unet, Checkpoint::tiny_ddpm().unet),
        (build_controlnet, controlnet),
        (build_vae, vae),
        (build_vae, json!({"_class_name": "AutoencoderTiny"})),
        (build_vae, json!({"_class_name": Autoencoder::FLUX2, "batch_norm_eps": 1e-4})),
        (build_vae, wan(Autoencoder::QWEN_IMAGE, &[1, 2, 4, 4])),
        (build_vae, wan(Autoencoder::QWEN_IMAGE_21, &[1, 2, 4, 8, 8])),
        (build_clip, text_encoder),
    ]
}

/// A refusal speaks of the config or of a setting, and not of a node in a graph.
fn is_clear(outcome: &Result<()>) -> bool {
    outcome.as_ref().err().is_none_or(|error| {
        matches!(error, Error::Config { .. } | Error::Setting { .. })
            && !error.to_string().contains(char::is_control)
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_network_config_gives_a_graph_or_a_clear_refusal(
        (build, values) in select(networks()),
        changes in prop::collection::vec((any::<Index>(), awkward_value()), 1..3),
    ) {
        let outcome = build(&with_changes(values, NETWORK_KEYS, changes));
        prop_assert!(is_clear(&outcome), "{outcome:?}");
    }

    #[test]
    fn any_scheduler_config_gives_a_schedule_or_a_clear_refusal(
        changes in prop::collection::vec((any::<Index>(), awkward_value()), 1..4),
        sampler in select(Sampler::NAMES),
        schedule in prop::option::of(select(Schedule::NAMES)),
        steps in select(&[1, 2, 3, 20, 61, 1000][..]),
        strength in prop::option::of(0.0..=1.0),
    ) {
        let choices = Choices {
            sampler: sampler.parse().ok(),
            schedule: schedule.and_then(|name| name.parse().ok()),
            steps: Some(steps),
            strength,
            prediction: None,
            ..Choices::default()
        };
        let outcome = sample(&with_changes(json!({}), SCHEDULER_KEYS, changes), choices);
        prop_assert!(is_clear(&outcome), "{outcome:?}");
    }
}
