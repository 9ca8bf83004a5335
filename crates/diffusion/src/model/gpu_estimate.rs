//! Estimates the time of four published models on an H100, from their launches. It prints the tables
//! of `docs/gpu-estimate.md`, which explains the assumptions.

use std::collections::BTreeMap;

use inkwash_ops::{CompileOptions, Graph, Launch};
use inkwash_synthetic::{Checkpoint, ZImage};
use serde_json::json;

use super::config::Config;
use super::qwen::{self, Packed, QwenConfig, Sequence, Taps, Token};
use super::transformer::{Flux2Config, Transformer, ZImageConfig};
use super::unet::{self, Shape, TextInput};
use super::{Autoencoder, Call, UnetConfig};
use crate::denoiser::{LATENTS, SIZES, TIMESTEP};

/// An H100 SXM's peaks in each second: dense 16-bit arithmetic, and bytes.
const PEAK_FLOPS: f64 = 989e12;
const PEAK_BYTES: f64 = 3.35e12;
/// The shares of those that we assume are reached.
const LIBRARY_SHARE: f64 = 0.65;
const ATTENTION_SHARE: f64 = 0.3;
const MEMORY_SHARE: f64 = 0.8;
/// In seconds: the gap before a launch in a graph, with the filling and the draining of the card.
const LAUNCH: f64 = 3e-6;
/// From a run's end to the next one's start, besides the work on its values.
const ROUND_TRIP: f64 = 100e-6;
/// For each value that goes to or from the sampler: the bus, and the host's passes over it.
const HOST_VALUE: f64 = 3e-9;

const HOST: &str = "the host's sampler";
const REST: &str = "copies, upsampling, biases and the rest";

/// The launches, the arithmetic, the bytes and the seconds of some work.
#[derive(Clone, Copy, Default)]
struct Sum([f64; 4]);

#[derive(Default)]
struct Estimate {
    kinds: BTreeMap<String, Sum>,
    /// The seconds at the peaks, with free launches and no host.
    bound: f64,
    /// What is added if the libraries reach only half of their share.
    risk: f64,
}

fn kind(launch: &Launch) -> &'static str {
    match &launch.op[..] {
        "cuBLASLt" => "linear layers",
        "cuDNN" => "convolutions",
        "attention_mma" => "attention",
        "attention_plain" => panic!("{} leaves the tensor cores", launch.scope),
        "group_norm" | "channel_moments" | "group_scales" | "group_apply" => "group norms",
        "chain" => "chains",
        "geglu" => "GEGLU",
        _ => REST,
    }
}

impl Estimate {
    fn add(&mut self, kind: &str, times: usize, amounts: [f64; 4]) {
        let Sum(sums) = self.kinds.entry(kind.into()).or_default();
        sums.iter_mut().zip(amounts).for_each(|(sum, more)| *sum += times as f64 * more);
    }

    /// So many runs of a graph, in one row if that has a name.
    fn runs(&mut self, graph: &Graph, options: CompileOptions, times: usize, row: Option<&str>) {
        for launch in inkwash_cuda::outline(graph, options).unwrap() {
            let (kind, [flops, bytes]) =
                (kind(&launch), [launch.cost.flops, launch.cost.bytes].map(|count| count as f64));
            let share = if kind == "attention" { ATTENTION_SHARE } else { LIBRARY_SHARE };
            let (computing, moving) = (flops / PEAK_FLOPS, bytes / PEAK_BYTES);
            let at = |share: f64| LAUNCH + (computing / share).max(moving / MEMORY_SHARE);
            let seconds = at(share);
            if kind != "attention" {
                self.risk += times as f64 * (at(share / 2.0) - seconds);
            }
            self.add(row.unwrap_or(kind), times, [1.0, flops, bytes, seconds]);
            self.bound += times as f64 * computing.max(moving);
        }
    }

    fn steps(&mut self, step: &Graph, options: CompileOptions, times: usize) {
        self.runs(step, options, times, None);
        let is_sent = |name: &str| [LATENTS, TIMESTEP, SIZES].contains(&name);
        let sent = step.inputs().iter().filter(|slot| is_sent(slot.name()));
        self.add(HOST, times, [0.0, 0.0, 0.0, ROUND_TRIP]);
        for slot in sent.chain(step.outputs()) {
            let values = slot.ty().elements() as f64;
            self.add(HOST, times, [1.0, 0.0, 4.0 * values, HOST_VALUE * values]);
        }
    }

    fn total(&self) -> Sum {
        Sum(std::array::from_fn(|i| self.kinds.values().map(|sum| sum.0[i]).sum()))
    }

    fn print(&self, title: &str) {
        let mut rows = Vec::from_iter(self.kinds.iter().map(|(kind, sum)| (&kind[..], *sum)));
        rows.sort_by(|a, b| b.1.0[3].total_cmp(&a.1.0[3]));
        let total = self.total();
        let mut text = format!("\n| {title} | launches | TFLOP | GB | ms | share |\n");
        text += "|---|--:|--:|--:|--:|--:|\n";
        for (kind, Sum([launches, flops, bytes, seconds])) in
            rows.into_iter().chain([("all", total)])
        {
            let (tflop, gb, ms) = (flops / 1e12, bytes / 1e9, seconds * 1e3);
            let share = 100.0 * seconds / total.0[3];
            text += &format!(
                "| {kind} | {launches} | {tflop:.2} | {gb:.2} | {ms:.2} | {share:.0}% |\n"
            );
        }
        let (bound, slow) = (self.bound * 1e3, (total.0[3] + self.risk) * 1e3);
        println!(
            "{text}\n{bound:.2} ms at the peaks, and {slow:.2} ms with libraries half as fast"
        );
    }
}

/// One guided step on latents of this side.
fn unet_step(model: Checkpoint, side: usize) -> Estimate {
    let (config, text) = (Config::of(model.unet), TextInput::Projected { prompts: 2 });
    let shape = Shape {
        rows: 1,
        height: side,
        width: side,
        tokens: 77,
        text,
        residuals: false,
        down_residuals: false,
        is_cut: false,
    };
    let step = unet::graph(&UnetConfig::new(&config).unwrap(), shape, &[]).unwrap();
    let mut estimate = Estimate::default();
    estimate.steps(&step, CompileOptions::default(), 1);
    estimate
}

/// One unguided picture of 1024×1024, from Qwen3 4B's states after these layers.
fn picture(
    transformer: &impl Transformer,
    vae: serde_json::Value,
    layers: &[usize],
    [tokens, steps]: [usize; 2],
    gigabytes: f64,
) -> Estimate {
    let (vae, wide) =
        (Autoencoder::new(&Config::of(vae)).unwrap(), CompileOptions::default().wide_range());
    let side = 1024 / vae.scale_factor();
    let call = Call {
        pictures: 1,
        height: side,
        width: side,
        prompts: 1,
        tokens,
        references: &[],
        reference_spans: &[],
        controls: &[],
        is_cut: false,
    };
    let [condition, step] =
        [transformer.condition_graph(call), transformer.step_graph(call)].map(Result::unwrap);
    let weights = condition.parameters().chain(step.parameters());
    let bytes: usize = weights.map(|(_, shape)| 2 * shape.iter().product::<usize>()).sum();
    assert!((bytes as f64 / 1e9 - gigabytes).abs() < 0.06, "{bytes} is not the published size");

    let mut qwen = Config::of(ZImage::wide().text_encoder);
    qwen.set("num_hidden_layers", 36);
    let prompt =
        Sequence { tokens: vec![Token { id: 0, position: [0; 3] }; tokens], valid: tokens };
    let taps = Taps { layers: layers.into(), final_norm: false };
    let text = qwen::graph(&QwenConfig::new(&qwen).unwrap(), &Packed::new(&[prompt]), &[], &taps);

    let mut estimate = Estimate::default();
    for graph in [text.unwrap(), condition] {
        estimate.runs(&graph, wide, 1, Some("the prompt"));
    }
    estimate.steps(&step, wide, steps);
    estimate.runs(&vae.decoder(side, side).unwrap(), wide, 1, Some("the VAE's decoder"));
    estimate
}

#[test]
fn a_guided_step_of_sd_15_has_under_400_launches() {
    let estimate = unet_step(Checkpoint::sd15_f16(), 64);
    estimate.print("SD 1.5, a step");
    let Sum([launches, flops, ..]) = estimate.total();
    assert!(launches < 400.0, "{launches}");
    // Two rows of 0.8 TFLOP, less the start that they share.
    assert!((1.5e12..1.61e12).contains(&flops), "{flops}");
}

#[test]
fn sdxl_attends_on_tensor_cores_and_projects_its_text_once() {
    let estimate = unet_step(Checkpoint::sdxl_f16(), 128);
    estimate.print("SDXL, a step");
    // Each of its 70 blocks has two attentions and six products, and under 60 lie outside them.
    assert_eq!(estimate.kinds["attention"].0[0], 140.0);
    assert!(estimate.kinds["linear layers"].0[0] < 6.0 * 70.0 + 60.0);
}

#[test]
fn a_transformers_small_ops_are_all_in_chains() {
    let klein = json!({
        "num_attention_heads": 24, "num_layers": 5, "num_single_layers": 20,
        "joint_attention_dim": 7680,
    });
    let klein = Flux2Config::new(&Config::of(klein)).unwrap();
    let vae = json!({"_class_name": Autoencoder::FLUX2});
    let klein = picture(&klein, vae, &[9, 18, 27], [512, 4], 7.8);
    klein.print("FLUX.2 klein 4B, a picture");
    // The published config is the default one.
    let z_image = ZImageConfig::new(&Config::default()).unwrap();
    let z_image = picture(&z_image, ZImage::wide().vae, &[35], [32, 8], 12.3);
    z_image.print("Z-Image-Turbo, a picture");
    for estimate in [klein, z_image] {
        let rest = estimate.kinds[REST].0[2];
        assert!(rest < estimate.kinds["chains"].0[2] / 4.0, "{rest}");
    }
}
