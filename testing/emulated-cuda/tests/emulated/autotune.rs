//! That an algorithm must be right to win its timing.

use std::sync::Arc;

use inkwash_cuda::Cuda;
use inkwash_ops::op::Conv;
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
