//! That an algorithm must be right to win its timing.

use std::sync::Arc;

use inkwash_cuda::Cuda;
use inkwash_ops::op::{Conv, GroupedAttention};
use inkwash_ops::{CompileOptions, GraphBuilder, Parameters, Tensor, TensorType};

use crate::driver::{alone, calls, with_variable};

const PICTURE: [usize; 4] = [4, 27, 27, 64];
const DEPTH: usize = 27 * 64;

/// A convolution with a residual and a linear layer, each large enough to be timed, on ones.
/// It gives a value of each, away from the padding.
fn products(weight: f32) -> inkwash_ops::Result<[f32; 2]> {
    let filled =
        |shape: &[usize], value| Tensor::from_f32(shape, &vec![value; shape.iter().product()]);
    let (mut builder, mut parameters) = (GraphBuilder::new(), Parameters::new());
    let mut parameter = |name, shape: &[usize]| {
        parameters.insert(name, &filled(shape, weight)?).map(|()| builder.parameter(name, shape))
    };
    let (filter, bias) = (parameter("filter", &[64, 64, 3, 3])?, parameter("bias", &[64])?);
    let matrix = parameter("matrix", &[576, DEPTH])?;
    // cuDNN folds in only a residual that is not the input.
    let [x, residual] = ["x", "residual"].map(|name| builder.input(name, TensorType::f32(PICTURE)));
    let convolved = builder.conv(x, filter, Some(bias), Conv::padded(1));
    let sum = builder.add(convolved, residual);
    builder.output("sum", sum);
    let rows = builder.reshape(x, &[4 * 27, DEPTH]);
    let product = builder.linear(rows, matrix, None);
    builder.output("product", product);

    let (graph, options, ones) =
        (builder.finish()?, CompileOptions::default(), filled(&PICTURE, 1.0)?);
    let outputs = graph.run_once(&Cuda::new(0)?, options, Arc::new(parameters), &[&ones; 2])?;
    Ok([outputs[0].as_f32()?[DEPTH + 64], outputs[1].as_f32()?[0]])
}

/// The products of each weight in turn, on one new cache, and whether anything was timed for them.
fn in_turn<const N: usize>(weights: [f32; N]) -> [([f32; 2], bool); N] {
    let cache = tempfile::tempdir().unwrap();
    let run = |weight| {
        let mut found = [0.0; 2];
        let [timings] = calls([c"cuEventElapsedTime"], || found = products(weight).unwrap());
        (found, timings > 0)
    };
    with_variable("INKWASH_CUDA_CACHE", cache.path(), || weights.map(run))
}

/// For weights of an eighth, which f16 sums exactly.
const WANTED: [f32; 2] = [(9.0 * 64.0 + 1.0) / 8.0 + 1.0, DEPTH as f32 / 8.0];

#[test]
#[ignore = "needs the emulated CUDA device"]
fn a_fast_algorithm_that_is_wrong_is_neither_used_nor_cached() {
    let _alone = alone();
    let found = with_variable("EMULATED_WRONG_ALGORITHMS", "1", || in_turn([0.125; 2]));
    assert_eq!(found, [(WANTED, true), (WANTED, false)]);
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn damaged_weights_give_nan_and_choose_no_winner() {
    let _alone = alone();
    let [(damaged, _), sound] = in_turn([f32::NAN, 0.125]);
    assert!(damaged.iter().all(|value| value.is_nan()));
    assert_eq!(sound, (WANTED, true));
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn an_engine_of_the_graph_api_can_win_and_is_then_the_only_one_loaded() {
    let (_alone, cache) = (alone(), tempfile::tempdir().unwrap());
    let names = [c"precompiled plans", c"compiled plans", c"cudnnConvolutionForward"];
    let start = || calls(names, || assert_eq!(products(0.125).unwrap(), WANTED));
    let (first, second) = with_variable("INKWASH_CUDA_CACHE", cache.path(), || (start(), start()));
    assert!(matches!(first, [(2..), 0, (1..)]), "{first:?}");
    assert_eq!(second, [1, 0, 0]);
}

/// Grouped attention at head size 128 on slices of one projection, large enough to be timed.
fn attention() -> Vec<f32> {
    const SHAPE: [usize; 3] = [2, 230, 8 * 128];
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", TensorType::f32(SHAPE));
    let qkv = [0..512, 512..768, 768..1024].map(|channels| builder.slice(x, 2, channels));
    let y = builder.masked_attention(qkv, GroupedAttention::new(4, 2), None, None);
    builder.output("y", y);
    let values = (0..SHAPE.iter().product()).map(|i: usize| (i * i % 1009) as f32 / 252.0 - 2.0);
    let x = Tensor::from_f32(&SHAPE, &Vec::from_iter(values)).unwrap();
    let (cuda, none) = (Cuda::new(0).unwrap(), Arc::new(Parameters::new()));
    let outputs = builder.finish().unwrap().run_once(&cuda, CompileOptions::default(), none, &[&x]);
    outputs.unwrap()[0].as_f32().unwrap().to_vec()
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn cudnns_attention_is_used_only_where_it_is_offered_and_agrees_with_ours() {
    let _alone = alone();
    // The result, and whether cuDNN's kernel has run in a first and in a second start.
    let run = |name, value| {
        let (cache, mut found) = (tempfile::tempdir().unwrap(), Vec::new());
        let mut start = || calls([c"fused attention"], || found = attention()) != [0];
        let starts = || with_variable(name, value, || [start(), start()]);
        (with_variable("INKWASH_CUDA_CACHE", cache.path(), starts), found)
    };
    let (uses, ours) = run("EMULATED_CUDNN_VERSION", "91200");
    assert_eq!(uses, [false, false]);
    assert!(run("EMULATED_WRONG_ALGORITHMS", "1") == ([true, false], ours.clone()));
    let (uses, theirs) = run("EMULATED_CUDNN_VERSION", "91301");
    assert_eq!(uses, [true, true]);
    assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1.0 / 256.0));
}
