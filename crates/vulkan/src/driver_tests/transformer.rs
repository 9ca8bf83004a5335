//! What the conformance suite does not see of transformers: where they run, and their real sizes.

use std::sync::Arc;
use std::time::Duration;

use inkwash_conformance::Reference;
use inkwash_ops::op::{GroupedAttention, Pairing, Unary};
use inkwash_ops::{
    Backend, CompileOptions, Graph, GraphBuilder, Launch, Observer, Parameters, Tensor, TensorType,
    Value,
};

use super::{in_bf16, like, noise, open, usual};
use crate::tiles::Class;

/// A graph with one output, and its inputs.
#[derive(Default)]
struct Example {
    builder: GraphBuilder,
    inputs: Vec<Tensor>,
}

impl Example {
    fn input(&mut self, tensor: Tensor) -> Value {
        let value = self.builder.input(&format!("x{}", self.inputs.len()), tensor.ty());
        self.inputs.push(tensor);
        value
    }

    fn noise(&mut self, shape: &[usize]) -> Value {
        self.input(noise(shape))
    }

    fn finish(mut self, output: Value) -> (Graph, Vec<Tensor>) {
        self.builder.output("y", output);
        (self.builder.finish().unwrap(), self.inputs)
    }
}

#[derive(Default)]
struct Launches(Vec<String>);

impl Observer for Launches {
    fn wants_timings(&self) -> bool {
        true
    }

    fn timed(&mut self, launch: &Launch, _: Duration) {
        self.0.push(launch.op.clone());
    }
}

/// The output, and the names of the launches.
fn run(backend: &dyn Backend, (graph, inputs): &(Graph, Vec<Tensor>)) -> (Vec<f64>, Vec<String>) {
    let store = backend.weight_store(Arc::new(Parameters::new())).unwrap();
    let mut executable = store.compile(graph, CompileOptions::default()).unwrap();
    let inputs = Vec::from_iter(inputs.iter().map(|input| backend.upload(input).unwrap()));
    let mut launches = Launches::default();
    let outputs = executable.run(&Vec::from_iter(&inputs), &mut launches).unwrap();
    (backend.download(&outputs[0]).unwrap().to_f64(), launches.0)
}

/// Within a share of the largest value.
#[track_caller]
fn assert_near(found: &[f64], wanted: &[f64], share: f64) {
    let bound = share * wanted.iter().fold(0.0, |most, x| x.abs().max(most));
    let wrong = found.iter().zip(wanted).find(|&(a, b)| a.is_nan() || (a - b).abs() > bound);
    assert_eq!(wrong, None, "the bound is {bound}");
}

/// A block whose modulation, projections and SwiGLU each come in one piece, to be sliced.
fn block([pictures, tokens, width]: [usize; 3], pairing: Pairing) -> (Graph, Vec<Tensor>) {
    let (mut example, size) = (Example::default(), width / 2);
    let [x, projected, modulation] = [(tokens, 1), (tokens, 4), (1, 3)]
        .map(|(tokens, parts)| example.noise(&[pictures, tokens, parts * width]));
    let [gain, head_gain] = [width, size].map(|width| example.noise(&[width]));
    let [table, bias] =
        [&[tokens, size / 2][..], &[1, 2, tokens, tokens]].map(|s| example.noise(s));
    let lengths = example.input(Tensor::from_i32(&[pictures], &vec![4; pictures]).unwrap());
    let g = &mut example.builder;
    let [scale, shift, gate] =
        [0, 1, 2].map(|i| g.slice(modulation, 2, i * width..(i + 1) * width));
    let [q, k, a, b] = [0, 1, 2, 3].map(|i| g.slice(projected, 2, i * width..(i + 1) * width));
    let [q, k] = [q, k].map(|h| {
        let h = g.rms_norm(h, head_gain, 1e-6);
        g.rotary(h, table, table, pairing)
    });
    let v = g.layer_norm(x, gain, gain, 1e-6);
    let v = g.modulate(v, scale, Some(shift));
    let h = g.masked_attention([q, k, v], GroupedAttention::new(2, 2), Some(bias), Some(lengths));
    let h = g.rms_norm(h, gain, 1e-6);
    let x = g.gated_add(x, gate, h);
    let h = g.swiglu(a, b);
    let y = g.add(h, x);
    example.finish(y)
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_block_is_fused_and_nothing_of_it_runs_on_the_host() {
    let gpu = open(usual().full_precision());
    for pairing in [Pairing::Interleaved, Pairing::SplitHalves] {
        for shape in [[2, 5, 256], [1, 7, 24], [2, 6, 12]] {
            let (block, before) = (block(shape, pairing), gpu.statistics().bytes_read);
            let (found, launches) = run(&gpu, &block);
            assert_eq!(gpu.statistics().bytes_read - before, 4 * found.len() as u64);
            let wanted = ["rms_norm", "rms_norm", "layer_norm", "grouped_attention", "rms_norm"];
            assert_eq!(launches, [&wanted[..], &["silu"]].concat());
            assert_near(&found, &run(&Reference, &block).0, 1e-5);
        }
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn bf16_is_rounded_to_the_nearest_and_keeps_its_range() {
    let mut example = Example::default();
    let last_nan = f32::from_bits(u32::MAX);
    let values = [257.5, -257.0, 259.0, 2f32.powi(100), f32::MAX, last_nan, 0.0, 1.0];
    let x = example.input(Tensor::from_f32(&[8], &values).unwrap());
    let y = example.builder.unary(x, Unary::Abs);
    let (y, _) = run(&open(in_bf16(usual())), &example.finish(y));
    assert_eq!(y[..5], [258.0, 256.0, 260.0, 2f64.powi(100), f64::INFINITY]);
    assert!(y[5].is_nan());
}

/// With a cosine and a sine that bf16 cannot tell apart, the difference would vanish.
#[test]
#[ignore = "needs a Vulkan driver"]
fn rotary_tables_are_not_rounded() {
    let mut example = Example::default();
    let x = example.input(Tensor::from_f32(&[1, 1, 2], &[1024.0; 2]).unwrap());
    let [cos, sin] = [513.0, 512.0].map(|steps| Tensor::from_f32(&[1, 1], &[steps / 1024.0]));
    let (cos, sin) = (example.builder.constant(cos.unwrap()), example.input(sin.unwrap()));
    let y = example.builder.rotary(x, cos, sin, Pairing::Interleaved);
    assert_eq!(run(&open(in_bf16(usual())), &example.finish(y)).0[0], 1.0);
}

/// The largest value comes last, where the search for it ends.
#[test]
#[ignore = "needs a Vulkan driver"]
fn a_gemm_beyond_f16_keeps_small_rows_beside_a_huge_one() {
    let (gpu, rows, depth) = (open(usual().wide_range()), 1100, 64);
    for (x_scale, weight_scale) in [(1e12, 1e-12), (1e-9, 1e9)] {
        let mut example = Example::default();
        let [x, weights] = [(rows, x_scale), (8, weight_scale)].map(|(count, scale)| {
            let (shape, huge) = ([count, depth], (rows - 1) * depth);
            let values = noise(&shape).to_f64().into_iter().enumerate();
            let values = values.map(|(i, x)| x * scale * if i >= huge { 1e7 } else { 1.0 });
            example
                .input(Tensor::from_f64(&TensorType::f32(shape), &Vec::from_iter(values)).unwrap())
        });
        let y = example.builder.linear(x, weights, None);
        let example = example.finish(y);
        let [(found, _), (wanted, _)] = [run(&gpu, &example), run(&Reference, &example)];
        for rows in [0..8 * (rows - 1), 8 * (rows - 1)..8 * rows] {
            assert_near(&found[rows.clone()], &wanted[rows], 2e-3);
        }
    }
}

/// Each query favours one key, the last ones among them, so none may be left out.
#[test]
#[ignore = "needs a Vulkan driver"]
fn a_few_queries_attend_to_20_000_keys() {
    let (keys, size, favoured) = (20_000, 128, [0, 4095, 4096, 16_384, 19_999]);
    let sign =
        |i: usize| if (i * i % 1_000_003).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
    let rows = |rows: &[usize]| {
        let values = rows.iter().flat_map(|row| (row * size..(row + 1) * size).map(sign));
        Tensor::from_f32(&[1, rows.len(), size], &Vec::from_iter(values)).unwrap()
    };
    let mut example = Example::default();
    let [q, k] = [&favoured[..], &Vec::from_iter(0..keys)].map(|all| example.input(rows(all)));
    let v = example.noise(&[1, keys, size]);
    let y = example.builder.attention([q, k, v], 1, false);
    let example = example.finish(y);
    assert_near(&run(&open(usual().wide_range()), &example).0, &run(&Reference, &example).0, 2e-3);
}

/// A software driver's own tiles are too narrow to hold a real head's queries.
#[test]
#[ignore = "needs a Vulkan driver"]
fn slow_real_heads_fit_the_matrices_of_a_gpu() {
    let gpu = open(like(Class::Wide, None).wide_range());
    for size in [128, 72] {
        let mut example = Example::default();
        let qkv =
            [(45, 4), (150, 2), (150, 2)].map(|(n, heads)| example.noise(&[1, n, heads * size]));
        let y = example.builder.grouped_attention(qkv, GroupedAttention::new(4, 2));
        let example = example.finish(y);
        assert_near(&run(&gpu, &example).0, &run(&Reference, &example).0, 2e-3);
    }
}
