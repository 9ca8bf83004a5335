//! What the conformance suite does not see of quantised and streamed weights: the device's memory.

use std::sync::Arc;

use inkwash_conformance::Reference;
use inkwash_ops::op::{Gather, Linear, Unary};
use inkwash_ops::{
    Backend, CompileOptions, DType, Encoding, Error, Graph, GraphBuilder, Multiply, Parameter,
    Parameters, Patch, PatchRows, Patches, Tensor, TensorType, WeightStore,
};

use super::{Patience, executor, noise, open, usual};
use crate::Vulkan;

const WIDTH: usize = 256;
const LAYERS: usize = 8;
/// The bytes of one layer in Q8_0.
const LAYER: u64 = (WIDTH * WIDTH / 32 * 34) as u64;
const RANK: usize = 2;

fn names() -> Vec<String> {
    Vec::from_iter((0..LAYERS).map(|layer| format!("w{layer}")))
}

fn bytes(count: usize, seed: usize) -> impl Iterator<Item = u8> {
    (seed..seed + count).map(|i| ((i as u32).wrapping_mul(0x9e37_79b9) >> 24) as u8)
}

/// A square matrix of Q8_0, whose blocks all have this scale in f16.
fn matrix(seed: usize, scale: u16) -> Vec<u8> {
    let block = |i: usize| scale.to_le_bytes().into_iter().chain(bytes(32, i * i + seed));
    (0..WIDTH * WIDTH / 32).flat_map(block).collect()
}

fn layers() -> (Graph, Arc<Parameters>) {
    let (mut builder, mut parameters) = (GraphBuilder::new(), Parameters::new());
    let mut x = builder.input("x", TensorType::f32([2, WIDTH]));
    for (seed, name) in names().iter().enumerate() {
        let (shape, bytes) = ([WIDTH; 2], matrix(seed, 0x1400));
        parameters.insert_encoded(name, Parameter::new(Encoding::Q8_0, &shape, &bytes).unwrap());
        let weight = builder.parameter(name, &shape);
        let sums = builder.apply(Linear, &[x, weight]);
        x = builder.unary(sums, Unary::Tanh);
    }
    builder.output("y", x);
    (builder.finish().unwrap(), Arc::new(parameters))
}

/// Far less than a step between two quantised values.
struct Lora;

impl Patch for Lora {
    fn prepare<'a>(
        &'a self,
        base: Parameter<'a>,
        multiply: &'a Multiply<'a>,
    ) -> Result<PatchRows<'a>, Error> {
        let [up, down] = self.factors(base)?;
        Ok(Box::new(move |first, rows| {
            multiply(rows, &up[first * RANK..][..rows.len() / WIDTH * RANK], &down, RANK);
        }))
    }

    fn rank(&self) -> Option<usize> {
        Some(RANK)
    }

    fn factors(&self, _: Parameter<'_>) -> Result<[Vec<f32>; 2], Error> {
        let factor =
            |seed| bytes(WIDTH * RANK, seed).map(|b| f32::from(b as i8) / 16384.0).collect();
        Ok([1, 2].map(factor))
    }

    fn bytes(&self) -> u64 {
        0
    }
}

fn lora() -> Patches {
    let mut patches = Patches::default();
    names().iter().for_each(|name| patches.insert(name, Arc::new(Lora)));
    patches
}

fn run(backend: &dyn Backend, store: &dyn WeightStore, graph: &Graph, x: &Tensor) -> Vec<f64> {
    let mut executable = store.compile(graph, CompileOptions::default()).unwrap();
    let outputs = executable.run(&[&backend.upload(x).unwrap()], &mut ()).unwrap();
    backend.download(&outputs[0]).unwrap().to_f64()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn quantised_weights_stay_so_under_a_lora_that_has_its_full_effect() {
    let (gpu, (graph, parameters)) = (open(usual().full_precision()), layers());
    let (x, options) = (noise(&[2, WIDTH]), CompileOptions::default());
    let factors = (2 * 4 * WIDTH * RANK) as u64;
    let [plain, patched] = [(Patches::default(), 0), (lora(), factors)].map(|(patches, more)| {
        let stores = [&gpu as &dyn Backend, &Reference].map(|backend| {
            let store = backend.weight_store(parameters.clone()).unwrap();
            store.set_patches(&patches).map(|()| store).unwrap()
        });
        let footprint = stores[0].footprint(&graph, options).unwrap();
        assert_eq!(footprint.weights, LAYERS as u64 * (LAYER + more));
        assert!(footprint.scratch < (5 * WIDTH * WIDTH) as u64, "one weight is decoded at a time");
        assert_eq!(stores[0].conversions(&graph, options).unwrap(), []);
        let _compiled = stores[0].compile(&graph, options).unwrap();
        let outputs = 4 * x.ty().elements() as u64;
        let held = gpu.statistics().bytes_held;
        assert_eq!(held + outputs, footprint.weights + footprint.scratch);
        [run(&gpu, &*stores[0], &graph, &x), run(&Reference, &*stores[1], &graph, &x)]
    });
    assert!(distance(&patched[0], &patched[1]) < 0.01 * distance(&plain[1], &patched[1]));
}

/// Each layer is three pages, and is copied through the staging buffers.
#[test]
#[ignore = "needs a Vulkan driver"]
fn a_network_runs_on_a_device_that_holds_only_its_streamed_footprint() {
    let ((graph, parameters), x) = (layers(), noise(&[2, WIDTH]));
    let options = CompileOptions::default();
    let limited = |bytes| {
        let executor = executor().max_memory(bytes).max_buffer_bytes(32 << 10).force_staging();
        open(usual().executor(executor))
    };
    let store = |gpu: &Vulkan, streamed: usize| {
        let store = gpu.weight_store(parameters.clone()).unwrap();
        store.set_streamed(&names()[..streamed]);
        store.set_patches(&lora()).map(|()| store).unwrap()
    };
    let roomy = limited(u64::MAX);
    let footprint = store(&roomy, LAYERS - 1).footprint(&graph, options).unwrap();
    // The input, and the tables of pages.
    let gpu = limited(footprint.weights + footprint.scratch + 4096);
    assert!(gpu.free_memory().unwrap() < LAYERS as u64 * LAYER);
    let refusal = store(&gpu, 0).compile(&graph, options).map(drop);
    assert!(matches!(refusal, Err(Error::OutOfMemory { .. })));

    let mut executable = store(&gpu, LAYERS - 1).compile(&graph, options).unwrap();
    let (wanted, x) = (run(&roomy, &*store(&roomy, 0), &graph, &x), gpu.upload(&x).unwrap());
    assert_eq!(executable.run(&[&x], &mut Patience(6)).unwrap_err(), Error::Cancelled);
    for _ in 0..2 {
        let before = gpu.statistics().bytes_written;
        let outputs = executable.run(&[&x], &mut ()).unwrap();
        assert_eq!(gpu.download(&outputs[0]).unwrap().to_f64(), wanted);
        let written = gpu.statistics().bytes_written - before;
        assert_eq!(written, (LAYERS as u64 - 1) * footprint.weights);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_token_table_takes_no_device_memory() {
    let (gpu, parameters, mut builder) =
        (open(usual().full_precision()), layers().1, GraphBuilder::new());
    let (table, ids) = (
        builder.parameter("w0", &[WIDTH; 2]),
        builder.input("ids", TensorType::new(DType::I32, [3])),
    );
    let rows = builder.apply(Gather, &[table, ids]);
    builder.output("rows", rows);
    let (graph, ids) = (builder.finish().unwrap(), Tensor::from_i32(&[3], &[255, 0, 7]).unwrap());
    let store = gpu.weight_store(parameters.clone()).unwrap();
    let wanted = run(&Reference, &*Reference.weight_store(parameters).unwrap(), &graph, &ids);
    assert_eq!(run(&gpu, &*store, &graph, &ids), wanted);
    assert_eq!(store.resident_bytes(), Some(0));
}

/// Subnormal scales, and a rotation that is too wide for the shader, which the host then undoes.
#[test]
#[ignore = "needs a Vulkan driver"]
fn unusual_weights_are_decoded_exactly() {
    const SHAPE: [usize; 2] = [WIDTH / 4, 4 * WIDTH];
    let (gpu, mut builder) = (open(usual().full_precision()), GraphBuilder::new());
    let (x, weight) =
        (builder.input("x", TensorType::f32([1, SHAPE[1]])), builder.parameter("w", &SHAPE));
    let y = builder.apply(Linear, &[x, weight]);
    builder.output("y", y);
    let graph = builder.finish().unwrap();
    let x = Vec::from_iter((0..SHAPE[1]).map(|i| f32::from(i == 777)));
    let x = Tensor::from_f32(&[1, SHAPE[1]], &x).unwrap();
    for (scale, rotation, conversions) in [(0x8123, 1, 0), (0x3c00, 1024, 1)] {
        let (bytes, mut parameters) = (matrix(0, scale), Parameters::new());
        let stored = Parameter::new(Encoding::Q8_0, &SHAPE, &bytes).unwrap();
        parameters.insert_encoded("w", stored.with_rotation(rotation).unwrap());
        let parameters = Arc::new(parameters);
        let store = gpu.weight_store(parameters.clone()).unwrap();
        let wanted = run(&Reference, &*Reference.weight_store(parameters).unwrap(), &graph, &x);
        assert_eq!(run(&gpu, &*store, &graph, &x), wanted);
        assert_eq!(store.conversions(&graph, Default::default()).unwrap().len(), conversions);
    }
}

/// In f32 each weight is kept as it is, and in f16 each is decoded as it loads.
#[test]
#[ignore = "needs a Vulkan driver"]
fn loading_waits_once_however_many_weights_there_are() {
    let (graph, mut parameters) = (layers().0, Parameters::new());
    names().iter().for_each(|name| parameters.insert(name, &noise(&[WIDTH; 2])).unwrap());
    for options in [usual().full_precision(), usual()] {
        let gpu = open(options.executor(executor().force_staging()));
        let store = gpu.weight_store(Arc::new(parameters.clone())).unwrap();
        let _compiled = store.compile(&graph, CompileOptions::default()).unwrap();
        let statistics = gpu.statistics();
        assert_eq!(statistics.bytes_written, (LAYERS * 4 * WIDTH * WIDTH) as u64);
        assert_eq!(statistics.waits, 1);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn weights_load_on_a_device_with_room_for_only_one_upload() {
    let (graph, mut parameters) = (layers().0, Parameters::new());
    names().iter().for_each(|name| parameters.insert(name, &noise(&[WIDTH; 2])).unwrap());
    let (parameters, x) = (Arc::new(parameters), noise(&[2, WIDTH]));
    let [tight, roomy] = [((LAYERS + 2) * 2 * WIDTH * WIDTH) as u64, u64::MAX].map(|bytes| {
        let gpu = open(usual().executor(executor().force_staging().max_memory(bytes)));
        run(&gpu, &*gpu.weight_store(parameters.clone()).unwrap(), &graph, &x)
    });
    assert_eq!(tight, roomy);
}
