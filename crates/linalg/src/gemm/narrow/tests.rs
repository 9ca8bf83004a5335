//! Each dot product that the processor has, against the `f32` kernels.

use crate::elementwise::{Function, Silu};
use crate::simd::{Arithmetic, Isa, Narrow};
use crate::{
    Buffer, Context, Conv, Encoding, Epilogue, Input, Layer, PackedWeights, Threads, WeightShape,
};

struct Three;

impl Threads for Three {
    fn count(&self) -> usize {
        3
    }

    fn run(&self, job: &(dyn Fn() + Sync)) {
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(job)));
    }
}

/// From -1 to 1.
fn noise(seed: u32, count: usize) -> Vec<f32> {
    let hash = |i: u32| {
        let x = (i ^ seed << 24).wrapping_mul(0x9e37_79b9);
        (x ^ x >> 15).wrapping_mul(0x85eb_ca6b)
    };
    (0..count as u32).map(|i| (hash(i) >> 8) as f32 / (1 << 23) as f32 - 1.0).collect()
}

fn pack(context: &mut Context, shape: WeightShape, narrow: Option<Narrow>) -> PackedWeights {
    pack_as(context, shape, narrow, false)
}

/// Memory that is used again holds anything.
fn pack_as(
    context: &mut Context,
    shape: WeightShape,
    narrow: Option<Narrow>,
    is_winograd: bool,
) -> PackedWeights {
    let mut memory = Buffer::zeroed(1 << 14).unwrap();
    memory.fill(f32::NAN);
    let values = noise(1, shape.outputs * shape.depth());
    let fill = |first: usize, rows: &mut [f32]| {
        rows.copy_from_slice(&values[first * shape.depth()..][..rows.len()]);
    };
    let bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    match narrow {
        Some(narrow) => context.pack_for(shape, narrow, is_winograd, memory, &fill).unwrap(),
        None => context.pack(shape, Encoding::F32, &bytes).unwrap(),
    }
}

/// `compute` must be as close to its `f32` result as rounding explains, on any number of threads.
///
/// A rotated input and a rotated weight are each normal, with a largest value of about 3.3
/// deviations. Rounding both to 1/127 of that leaves 1.1%. bf16 leaves 0.25%.
fn check(what: &str, compute: impl Fn(&mut Context, Option<Narrow>) -> Vec<f32>) {
    check_within(1.0, what, compute);
}

fn check_within(gain: f32, what: &str, compute: impl Fn(&mut Context, Option<Narrow>) -> Vec<f32>) {
    let isa = Isa::best().unwrap();
    let exact = compute(&mut Context::new(isa, ()), None);
    for narrow in Narrow::available() {
        let mut shared = Context::new(isa, Three);
        let found = compute(&mut shared, Some(narrow));
        shared.fill_work_space(f32::NAN);
        assert!(
            found == compute(&mut shared, Some(narrow)),
            "{what}: {narrow:?} reads stale memory"
        );
        assert!(found == compute(&mut Context::new(isa, ()), Some(narrow)), "{what}: {narrow:?}");
        let size = (exact.iter().map(|x| x * x).sum::<f32>() / exact.len() as f32).sqrt();
        let errors = || found.iter().zip(&exact).map(|(a, b)| (a - b).abs() / size);
        let typical = (errors().map(|e| e * e).sum::<f32>() / exact.len() as f32).sqrt();
        let bound = if narrow.arithmetic() == Arithmetic::Int8 { gain * 0.018 } else { 0.005 };
        assert!(typical < bound, "{what}: {narrow:?} is off by {typical}");
        assert!(errors().all(|error| error < 12.0 * bound), "{what}: {narrow:?} has a wrong value");
        // An emulated run looks for this line.
        println!("checked {narrow:?}");
    }
}

fn linear(context: &mut Context, weights: &PackedWeights, rows: usize, input: &[f32]) -> Vec<f32> {
    let mut output = vec![f32::NAN; rows * weights.shape.outputs];
    let layer = Layer::new(weights, &mut output);
    context.linear(&Input::matrix(rows, input).unwrap(), [layer]).unwrap();
    output
}

#[test]
fn linear_layers_of_ragged_sizes() {
    for [rows, inputs, outputs] in
        [[1, 1, 70], [5, 63, 33], [13, 130, 7], [27, 1100, 40], [231, 64, 417]]
    {
        check(&format!("{rows}×{inputs}×{outputs}"), |context, narrow| {
            let weights = pack(context, WeightShape::linear(outputs, inputs), narrow);
            linear(context, &weights, rows, &noise(2, rows * inputs))
        });
    }
}

#[test]
fn epilogues_and_layers_of_mixed_arithmetic_share_an_input() {
    let (rows, inputs, outputs) = (2 * 13, 200, 50);
    check("epilogues", |context, narrow| {
        let shape = WeightShape::linear(outputs, inputs);
        let [plain, wide] = [narrow, None].map(|narrow| pack(context, shape, narrow));
        let halves =
            pack(context, WeightShape { outputs: 2 * outputs, groups: 2, ..shape }, narrow);
        let (values, bias) = (noise(2, rows * inputs), noise(3, 2 * outputs));
        let (residual, silu) = (noise(4, rows * outputs), Silu.kernel(context.isa()));
        let add = Epilogue::Add { picture_bias: Some(&bias), residual: Some(&residual) };
        let kinds = [
            (&plain, add),
            (&wide, add),
            (&halves, Epilogue::Geglu),
            (&plain, Epilogue::Map(&silu)),
        ];
        let mut output = vec![f32::NAN; kinds.len() * rows * outputs];
        let layers = kinds.into_iter().zip(output.chunks_mut(rows * outputs));
        let layers = layers.map(|((weights, epilogue), output)| {
            Layer::new(weights, output)
                .bias(Some(&bias[..weights.shape.outputs]))
                .epilogue(epilogue)
        });
        let parts = values.split_at(rows * 70);
        context.linear(&Input::new([2, 1, 13], &[parts.0, parts.1]).unwrap(), layers).unwrap();
        output
    });
}

fn check_conv(size: [usize; 3], inputs: usize, kernel: [usize; 2], conv: Conv) {
    check_conv_as(false, size, WeightShape { outputs: 9, inputs, kernel, groups: 1 }, conv);
}

/// Along each axis, Winograd's three terms have 5/3 of the variance of the direct ones.
fn check_conv_as(is_winograd: bool, size: [usize; 3], shape: WeightShape, conv: Conv) {
    let (WeightShape { outputs, inputs, kernel, .. }, gain) =
        (shape, if is_winograd { 5.0 / 3.0 } else { 1.0 });
    check_within(gain, &format!("{size:?} {shape:?} {conv:?}"), |context, narrow| {
        let is_int8 = narrow.is_some_and(|narrow| narrow.arithmetic() == Arithmetic::Int8);
        let weights = pack_as(context, shape, narrow, is_winograd && is_int8);
        let values = noise(2, size.iter().product::<usize>() * inputs);
        let input = Input::new(size, &[&values]).unwrap();
        let pixels = crate::window::Window::new(&input, conv, kernel).unwrap().pixels_per_picture();
        let mut output = vec![f32::NAN; size[0] * pixels * outputs];
        let (bias, residual) = (noise(3, size[0] * outputs), noise(4, output.len()));
        let add = Epilogue::Add { picture_bias: Some(&bias), residual: Some(&residual) };
        context.conv(&input, conv, Layer::new(&weights, &mut output).epilogue(add)).unwrap();
        output
    });
}

#[test]
fn convolutions_of_every_geometry() {
    let plain = Conv::padded(1);
    check_conv([2, 5, 7], 70, [3, 3], plain);
    check_conv([1, 3, 4], 1030, [3, 3], plain);
    check_conv([2, 4, 3], 8, [5, 5], Conv { upsample: true, ..plain });
    check_conv([2, 9, 8], 130, [3, 3], Conv { stride: [2; 2], padding: [0, 0, 1, 1], ..plain });
    check_conv([1, 7, 6], 20, [2, 3], Conv { dilation: [3, 2], padding: [5, 0, 4, 3], ..plain });
}

fn check_winograd(size: [usize; 3], [inputs, outputs]: [usize; 2], conv: Conv) {
    check_conv_as(true, size, WeightShape { outputs, inputs, kernel: [3, 3], groups: 1 }, conv);
}

#[test]
fn winograd_with_ragged_tiles_padding_and_upsampling() {
    let plain = Conv::padded(1);
    check_winograd([2, 5, 7], [70, 37], plain);
    check_winograd([1, 3, 4], [1030, 9], plain);
    check_winograd([1, 1, 1], [64, 40], plain);
    check_winograd([1, 19, 20], [8, 5], Conv { padding: [0, 2, 3, 0], ..plain });
    check_winograd([2, 4, 3], [130, 9], Conv { upsample: true, ..plain });
    check_winograd([1, 4, 3], [20, 9], Conv { upsample: true, padding: [0, 1, 1, 1], ..plain });
}

#[test]
fn slow_an_input_of_several_rounds() {
    check_winograd([3, 51, 70], [4, 9], Conv::padded(1));
    check_winograd([1, 3, 2500], [4, 9], Conv::padded(1));
    check_conv([3, 150, 160], 4, [3, 3], Conv::padded(1));
    check_conv([2, 200, 210], 4, [3, 3], Conv { stride: [2; 2], ..Conv::padded(1) });
}

#[test]
fn an_outlier_costs_the_other_channels_little() {
    let (inputs, outputs) = (512, 64);
    let mut values = noise(2, 8 * inputs);
    values.iter_mut().step_by(inputs).for_each(|outlier| *outlier = 300.0);
    check("outlier", |context, narrow| {
        let weights = pack(context, WeightShape::linear(outputs, inputs), narrow);
        linear(context, &weights, 8, &values)
    });
}

#[test]
fn a_row_keeps_its_zeros_its_range_and_its_nan() {
    for narrow in Narrow::available() {
        let mut context = Context::new(Isa::best().unwrap(), ());
        let weights = pack(&mut context, WeightShape::linear(3, 200), Some(narrow));
        let row = noise(2, 200);
        let scaled = |factor: f32| Vec::from_iter(row.iter().map(|x| x * factor));
        let with = |value| [&row[..77], &[value], &row[78..]].concat();
        let (huge, tiny) = (2.0_f32.powi(100), 2.0_f32.powi(-80));
        let rows = [1.0, 0.0, huge, tiny].map(scaled).concat();
        let rows = [rows, with(f32::NAN), with(f32::INFINITY)].concat();
        let output = linear(&mut context, &weights, 6, &rows);
        for (i, factor) in [(1, 0.0), (2, huge), (3, tiny)] {
            assert_eq!(output[3 * i..][..3], [0, 1, 2].map(|j| output[j] * factor), "{narrow:?}");
        }
        assert!(output[12..].iter().all(|value| !value.is_finite()), "{narrow:?}");
    }
}
