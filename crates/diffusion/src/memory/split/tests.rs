use std::collections::HashMap;
use std::sync::Arc;

use inkwash_ops::{Backend, CompileOptions, Encoding, Parameter, ParameterSource, Tensor};
use serde_json::json;

use super::*;
use crate::Noise;
use crate::model::Autoencoder;
use crate::model::config::Config;
use crate::model::taesd::{self, TaesdConfig};
use crate::model::vae::{self, VaeConfig};

/// Random values for a graph's parameters.
struct Weights(HashMap<String, (Vec<usize>, Vec<u8>)>);

impl Weights {
    fn of(graph: &Graph, noise: &mut Noise) -> Self {
        let weight = |(name, shape): (&str, &[usize])| {
            let inputs: usize = shape[1..].iter().product();
            let signed = |value: f32| if name.ends_with("_var") { value.abs() } else { value };
            let values = noise.draw(shape[0] * inputs).into_iter().map(signed);
            let bytes = values.flat_map(|value| (value / (inputs as f32).sqrt()).to_le_bytes());
            (name.to_owned(), (shape.to_vec(), bytes.collect()))
        };
        Self(graph.parameters().map(weight).collect())
    }
}

impl ParameterSource for Weights {
    fn parameter(&self, name: &str) -> inkwash_ops::Result<Parameter<'_>> {
        Parameter::new(Encoding::F32, &self.0[name].0, &self.0[name].1)
    }
}

/// Runs `graph` whole and within some budgets, on a picture that is far brighter at the bottom, so
/// that no strip has the statistics of the whole.
fn assert_splits_equally(graph: &Graph) {
    assert_splits_as(graph, false, graph);
}

fn assert_splits_as(graph: &Graph, wraps: bool, unsplit: &Graph) {
    let (cpu, mut noise) = (inkwash_cpu::Cpu::new(None).unwrap(), Noise::new(1));
    let store = cpu.weight_store(Arc::new(Weights::of(graph, &mut noise))).unwrap();
    let mut compile =
        |graph: &Graph, _: &mut ()| Ok(store.compile(graph, CompileOptions::default())?);
    let ty = graph.inputs()[0].ty();
    let ramp = |(i, value)| value + 4.0 * i as f32 / ty.elements() as f32;
    let values: Vec<f32> = noise.draw(ty.elements()).into_iter().enumerate().map(ramp).collect();
    let input = [Tensor::from_f32(ty.shape(), &values).unwrap()];
    let whole = compile(unsplit, &mut ())
        .unwrap()
        .run(&[&cpu.upload(&input[0]).unwrap()], &mut ())
        .unwrap();

    let largest = graph.iter().map(|(value, _)| bytes(graph, &[value])).max().unwrap();
    let mut ways = Vec::new();
    for budget in [u64::MAX, 2 * largest, largest, largest / 2, 0] {
        let split = Split::new(graph, wraps, |_| Ok(0), |needs| needs.host <= budget).unwrap();
        let outputs = split.run(&cpu, &mut compile, &input, &mut ()).unwrap();
        assert_eq!(outputs.len(), whole.len());
        for (found, expected) in outputs.iter().zip(&whole) {
            let (found, expected) = (found.to_f64(), cpu.download(expected).unwrap().to_f64());
            let scale = expected.iter().fold(0.0, |most, value| value.abs().max(most));
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-4 * scale;
            assert_eq!(found.len(), expected.len());
            assert!(found.iter().zip(&expected).all(is_close), "within {budget} bytes");
        }
        ways.push(split.needs.host);
    }
    ways.dedup();
    assert!(ways.len() >= 3, "too few ways were tried: {ways:?}");
}

fn vae_config(widths: [usize; 4], groups: usize, layers: usize) -> VaeConfig {
    let config = json!({
        "block_out_channels": widths, "norm_num_groups": groups, "layers_per_block": layers,
        "up_block_types": vec!["UpDecoderBlock2D"; 4],
        "down_block_types": vec!["DownEncoderBlock2D"; 4],
    });
    VaeConfig::new(&Config::of(config)).unwrap()
}

#[test]
fn a_split_vae_equals_the_whole_one() {
    let config = vae_config([8, 16, 16, 16], 4, 1);
    assert_splits_equally(&vae::decoder(&config, 35, 3).unwrap());
    assert_splits_equally(&vae::encoder(&config, 35 * 8, 24).unwrap());
}

#[test]
fn strips_that_wrap_around_equal_a_whole_vae_that_does() {
    let config = vae_config([8, 16, 16, 16], 4, 1);
    for graph in [vae::decoder(&config, 35, 2), vae::encoder(&config, 35 * 8, 16)] {
        let across = crate::model::wrapped(graph.unwrap(), [false, true]).unwrap();
        let both = crate::model::wrapped(across.clone(), [true, false]).unwrap();
        assert_splits_as(&across, true, &both);
    }
}

fn assert_both_halves_split_equally(config: serde_json::Value, height: usize) {
    let vae = Autoencoder::new(&Config::of(config)).unwrap();
    assert_splits_equally(&vae.decoder(height, 1).unwrap());
    assert_splits_equally(&vae.encoder(height * vae.scale_factor(), vae.scale_factor()).unwrap());
}

#[test]
fn a_split_flux2_vae_equals_the_whole_one() {
    let config = json!({
        "_class_name": Autoencoder::FLUX2, "block_out_channels": [8, 16, 16, 16],
        "norm_num_groups": 4, "layers_per_block": 1, "latent_channels": 4,
    });
    assert_both_halves_split_equally(config, 19);
}

#[test]
fn a_split_wan_vae_equals_the_whole_one() {
    let config =
        json!({"_class_name": Autoencoder::QWEN_IMAGE, "base_dim": 8, "num_res_blocks": 1});
    assert_both_halves_split_equally(config, 71);
}

#[test]
fn a_split_wan_vae_with_shortcuts_equals_the_whole_one() {
    let config = json!({
        "_class_name": Autoencoder::QWEN_IMAGE_21, "base_dim": 8, "decoder_base_dim": 8,
        "num_res_blocks": 1,
    });
    assert_both_halves_split_equally(config, 37);
}

#[test]
fn a_split_taesd_equals_the_whole_one() {
    let widths = [8; 4];
    let config =
        json!({"encoder_block_out_channels": widths, "decoder_block_out_channels": widths});
    let config = TaesdConfig::new(&Config::of(config)).unwrap();
    assert_splits_equally(&taesd::decoder(&config, 71, 2).unwrap());
    assert_splits_equally(&taesd::encoder(&config, 71 * 8, 16).unwrap());
}

/// The CPU's work space, near enough.
fn scratch_of(graph: &Graph) -> Result<u64> {
    use inkwash_ops::fusion::{Fusion::*, fuse};
    let steps = fuse(graph, &[NormSilu, NormProduct, PixelNorm, Upsample, Residual, Qkv]);
    let lifetimes = inkwash_ops::plan::lifetimes(graph, &steps);
    let alive_at = |step| lifetimes.iter().filter(move |(_, alive)| alive.contains(&step));
    let bytes_at = |step| alive_at(step).map(|(value, _)| bytes(graph, &[*value])).sum::<u64>();
    Ok((0..steps.len()).map(bytes_at).max().unwrap_or(0))
}

/// For each share of the unsplit memory, the most work that it may take.
fn assert_splits_within(graph: &Graph, limits: [(f64, f64); 3]) {
    let whole = scratch_of(graph).unwrap();
    for (share, most_work) in limits {
        let fits = |needs: Needs| (needs.scratch + needs.host) as f64 <= whole as f64 * share;
        let split = Split::new(graph, false, scratch_of, fits).unwrap();
        let work = split.work_factor().unwrap();
        assert!(fits(split.needs) && work < most_work, "{work} times the work in {share} of it");
    }
}

#[test]
fn sdxls_decoder_at_1024_splits_to_a_fifth_of_its_memory() {
    let graph = vae::decoder(&vae_config([128, 256, 512, 512], 32, 2), 128, 128).unwrap();
    assert_splits_within(&graph, [(0.6, 1.2), (0.4, 1.6), (0.2, 5.0)]);
}

#[test]
fn qwen_image_21s_decoder_does_not_keep_so_much_that_its_strips_are_low() {
    let vae = Autoencoder::new(&Config::of(json!({"_class_name": Autoencoder::QWEN_IMAGE_21})));
    assert_splits_within(
        &vae.unwrap().decoder(64, 64).unwrap(),
        [(0.8, 1.3), (0.3, 1.6), (0.2, 2.0)],
    );
}
