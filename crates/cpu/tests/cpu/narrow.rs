//! Which layers a narrow arithmetic rounds, and what that costs. `inkwash-linalg` tests the kernels.

use std::sync::Arc;

use inkwash_cpu::{Arithmetic, Cpu};
use inkwash_ops::op::Conv;
use inkwash_ops::{
    Backend, CompileOptions, Encoding, GraphBuilder, Multiply, Parameter, Parameters, Patch,
    PatchRows, Patches, Result, Tensor, TensorType, Value,
};

const INPUTS: usize = 512;

/// It is a fiftieth of the weights, and so about as small as what 8 bits round away.
struct Faint;

impl Patch for Faint {
    fn prepare<'a>(&'a self, _: Parameter<'a>, _: &'a Multiply<'a>) -> Result<PatchRows<'a>> {
        Ok(Box::new(|first, rows| {
            (first * INPUTS..).zip(rows).for_each(|(i, value)| *value += 0.02 * wave(7, i));
        }))
    }

    fn bytes(&self) -> u64 {
        0
    }
}

fn wave(seed: usize, i: usize) -> f32 {
    ((i * i + seed * i) as f64).sin() as f32
}

fn waves(seed: usize, shape: &[usize]) -> Result<Tensor> {
    Tensor::from_f32(shape, &Vec::from_iter((0..shape.iter().product()).map(|i| wave(seed, i))))
}

/// The output of one linear layer, and the bytes of its weight.
fn linear(
    cpu: &Cpu,
    size: [usize; 2],
    options: CompileOptions,
    is_patched: bool,
) -> Result<(Vec<f32>, u64)> {
    let mut parameters = Parameters::new();
    parameters.insert("weight", &waves(1, &[size[1], INPUTS])?)?;
    linear_of(parameters, cpu, size, options, is_patched)
}

fn linear_of(
    parameters: Parameters,
    cpu: &Cpu,
    [tokens, outputs]: [usize; 2],
    options: CompileOptions,
    is_patched: bool,
) -> Result<(Vec<f32>, u64)> {
    let mut b = GraphBuilder::new();
    let x = b.input("x", TensorType::f32([2, tokens, INPUTS]));
    let weight = b.parameter("weight", &[outputs, INPUTS]);
    let y = b.linear(x, weight, None);
    b.output("y", y);
    let (graph, store) = (b.finish()?, cpu.weight_store(Arc::new(parameters))?);
    let bytes = store.footprint(&graph, options)?.weights;
    let mut executable = store.compile(&graph, options)?;
    if is_patched {
        let mut patches = Patches::default();
        patches.insert("weight", Arc::new(Faint));
        store.set_patches(&patches.with_spare_memory(0))?;
    }
    assert_eq!(store.resident_bytes(), Some(bytes));
    let outputs = executable.run(&[&cpu.upload(&waves(4, &[2, tokens, INPUTS])?)?], &mut ())?;
    Ok((cpu.download(&outputs[0])?.as_f32()?.to_vec(), bytes))
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn difference(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

#[test]
fn only_inner_layers_over_many_tokens_are_rounded() -> Result<()> {
    let (exact, plain) = (Cpu::new(None)?, CompileOptions::default());
    let int8 = exact.clone().arithmetic(Arithmetic::Int8);
    for (size, options) in
        [([1, 256], plain), ([9, 128], plain), ([9, 256], plain.full_precision())]
    {
        assert_eq!(linear(&int8, size, options, false)?, linear(&exact, size, options, false)?);
    }
    assert!(int8.uses_int8(plain) && !int8.uses_int8(plain.full_precision()));

    let (expected, wide_bytes) = linear(&exact, [9, 256], plain, false)?;
    let (found, bytes) = linear(&int8, [9, 256], plain, false)?;
    let error = difference(&found, &expected);
    let error = (dot(&error, &error) / dot(&expected, &expected)).sqrt();
    assert!((0.001..0.018).contains(&error), "{error}");
    assert!((wide_bytes / 4..wide_bytes * 26 / 100).contains(&bytes), "{bytes}");
    Ok(())
}

#[test]
fn layers_that_carry_the_residual_stream_stay_exact() -> Result<()> {
    let is_rounded = |build: fn(&mut GraphBuilder, Value) -> Value| -> Result<bool> {
        let (mut b, mut parameters) = (GraphBuilder::new(), Parameters::new());
        let input = waves(4, &[1, 4, 4, 192])?;
        let x = b.input("x", input.ty());
        let y = build(&mut b, x);
        b.output("y", y);
        let graph = b.finish()?;
        for (name, shape) in graph.parameters() {
            parameters.insert(name, &waves(1, shape)?)?;
        }
        let run = |cpu| -> Result<_> {
            let (options, parameters) = (CompileOptions::default(), Arc::new(parameters.clone()));
            Ok(graph.run_once(&cpu, options, parameters, &[&input])?[0].to_f64())
        };
        Ok(run(Cpu::new(None)?)? != run(Cpu::new(None)?.arithmetic(Arithmetic::Int8))?)
    };
    fn conv(b: &mut GraphBuilder, x: Value, stride: usize) -> Value {
        let kernel = b.parameter("kernel", &[192, b.shape(x)[3], 3, 3]);
        b.conv(x, kernel, None, Conv { stride: [stride; 2], ..Conv::padded(1) })
    }
    fn plus_linear(b: &mut GraphBuilder, x: Value, addend: Value) -> Value {
        let matrix = b.parameter("matrix", &[192, 192]);
        let y = b.linear(x, matrix, None);
        b.add(addend, y)
    }
    assert!(is_rounded(|b, x| plus_linear(b, x, x))?);
    let has_dot = inkwash_linalg::simd::Isa::best().is_ok_and(|isa| isa.has_int8_dot());
    assert_eq!(is_rounded(|b, x| conv(b, x, 1))?, has_dot);
    assert!(!is_rounded(|b, x| conv(b, x, 2))?);
    assert!(!is_rounded(|b, x| {
        let doubled = b.resize(x, 8, 8);
        conv(b, doubled, 1)
    })?);
    // This convolution has too few channels to be rounded.
    assert!(!is_rounded(|b, x| {
        let few = b.slice(x, 3, 0..8);
        let h = conv(b, few, 1);
        plus_linear(b, x, h)
    })?);
    Ok(())
}

#[test]
fn a_faint_patch_has_its_full_effect_in_8_bits() -> Result<()> {
    let effect = |cpu: &Cpu| -> Result<_> {
        let [with, without] =
            [true, false].map(|patched| linear(cpu, [40, 256], CompileOptions::default(), patched));
        Ok(difference(&with?.0, &without?.0))
    };
    let exact = Cpu::new(None)?;
    let (expected, found) = (effect(&exact)?, effect(&exact.arithmetic(Arithmetic::Int8))?);
    let share = dot(&found, &expected) / dot(&expected, &expected);
    assert!((share - 1.0).abs() < 0.02, "{share}");
    Ok(())
}

#[test]
fn blocks_of_4_bits_stay_so_and_give_what_their_values_give() -> Result<()> {
    let (shape, plain) = ([256, INPUTS], CompileOptions::default());
    // Each block's scale is an f16 near 0.1.
    let byte = |i: usize| if i % 18 == 1 { 0x2e } else { (i * i / 7) as u8 };
    let bytes = Vec::from_iter((0..256 * INPUTS / 32 * 18).map(byte));
    let blocks = Parameter::new(Encoding::Q4_0, &shape, &bytes)?;
    let (mut stored, mut decoded) = (Parameters::new(), Parameters::new());
    stored.insert_encoded("weight", blocks);
    decoded.insert("weight", &Tensor::from_f32(&shape, &blocks.to_f32())?)?;
    let int8 = Cpu::new(None)?.arithmetic(Arithmetic::Int8);
    for is_patched in [false, true] {
        let (found, held) = linear_of(stored.clone(), &int8, [9, 256], plain, is_patched)?;
        assert_eq!(held, bytes.len() as u64);
        assert_eq!(found, linear_of(decoded.clone(), &int8, [9, 256], plain, is_patched)?.0);
    }
    Ok(())
}

#[test]
fn a_device_can_keep_8_bits_for_quantised_models() -> Result<()> {
    let (exact, plain) = (Cpu::new(None)?, CompileOptions::default());
    let (choosy, fastest) = (exact.clone().int8_if_quantised(), exact.clone().fastest());
    let run = |cpu, options| linear(cpu, [9, 256], options, false);
    assert_eq!(run(&choosy, plain)?, run(&exact, plain)?);
    assert_eq!(run(&choosy, plain.quantised())?, run(&fastest, plain)?);
    assert_eq!(run(&exact, plain.quantised())?, run(&exact, plain)?);
    Ok(())
}

#[test]
fn the_plan_counts_the_rounded_keys_and_values_of_a_long_attention() -> Result<()> {
    let (keys, head_size) = (1 << 20, 128);
    let mut b = GraphBuilder::new();
    let x = b.input("x", TensorType::f32([1, keys, head_size]));
    let y = b.attention([x; 3], 1, false);
    b.output("y", y);
    let graph = b.finish()?;
    let scratch = |cpu: &Cpu| -> Result<_> {
        let store = cpu.weight_store(Arc::new(Parameters::new()))?;
        Ok(store.footprint(&graph, CompileOptions::default())?.scratch as usize)
    };
    let (exact, fastest) = (Cpu::new(None)?, Cpu::new(None)?.fastest());
    let rounded = 2 * keys * head_size * usize::from(fastest.uses_int8(CompileOptions::default()));
    let added = scratch(&fastest)? - scratch(&exact)?;
    assert!((rounded..=rounded * 5 / 4).contains(&added), "{added}");
    Ok(())
}
