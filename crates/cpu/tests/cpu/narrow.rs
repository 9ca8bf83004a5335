//! Which layers a narrow arithmetic rounds, and what that costs. `inkwash-linalg` tests the kernels.

use std::sync::Arc;

use inkwash_cpu::{Arithmetic, Cpu};
use inkwash_ops::{
    Backend, CompileOptions, GraphBuilder, Multiply, Parameter, Parameters, Patch, PatchRows,
    Patches, Result, Tensor, TensorType,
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

/// The output of one linear layer, and the bytes of its weight.
fn linear(
    cpu: &Cpu,
    [tokens, outputs]: [usize; 2],
    options: CompileOptions,
    is_patched: bool,
) -> Result<(Vec<f32>, u64)> {
    let waves = |seed, shape: &[usize]| {
        Tensor::from_f32(shape, &Vec::from_iter((0..shape.iter().product()).map(|i| wave(seed, i))))
    };
    let (mut b, mut parameters) = (GraphBuilder::new(), Parameters::new());
    parameters.insert("weight", &waves(1, &[outputs, INPUTS])?)?;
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
