//! What patches cost in memory, and when they are merged. The conformance suite has their values.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use inkwash_cpu::Cpu;
use inkwash_ops::{
    Backend, CompileOptions, Encoding, Error, GraphBuilder, Multiply, Parameter, Parameters, Patch,
    PatchRows, Patches, Result, Tensor, TensorType,
};

const SIDE: usize = 128;
const HALF_BYTES: u64 = 2 * (SIDE * SIDE) as u64;
const PATCH_BYTES: u64 = 1000;

/// Adds its number to each row, and counts its uses.
#[derive(Default)]
struct Counted(AtomicUsize);

impl Patch for Counted {
    fn prepare<'a>(&'a self, base: Parameter<'a>, _: &'a Multiply<'a>) -> Result<PatchRows<'a>> {
        self.0.fetch_add(1, Relaxed);
        Ok(Box::new(move |first, rows| {
            for (row, number) in rows.chunks_mut(base.row_length()).zip(first..) {
                row.iter_mut().for_each(|value| *value += number as f32 / 128.0);
            }
        }))
    }

    fn bytes(&self) -> u64 {
        PATCH_BYTES
    }
}

struct Failing;

impl Patch for Failing {
    fn prepare<'a>(&'a self, _: Parameter<'a>, _: &'a Multiply<'a>) -> Result<PatchRows<'a>> {
        Err(Error::Cancelled)
    }

    fn bytes(&self) -> u64 {
        0
    }
}

#[test]
fn weights_stay_merged_as_far_as_the_budget_goes() -> Result<()> {
    let (mut b, mut parameters) = (GraphBuilder::new(), Parameters::new());
    let (mut patches, patch) = (Patches::default(), Arc::new(Counted::default()));
    let zeros = vec![0; HALF_BYTES as usize];
    let mut x = b.input("x", TensorType::f32([1, SIDE]));
    for name in ["first", "gated"] {
        parameters.insert_encoded(name, Parameter::new(Encoding::F16, &[SIDE; 2], &zeros)?);
        patches.insert(name, patch.clone());
        let weight = b.parameter(name, &[SIDE; 2]);
        x = b.linear(x, weight, None);
    }
    let y = b.geglu(x);
    b.output("y", y);
    let (graph, options, cpu) = (b.finish()?, CompileOptions::default(), Cpu::new(None)?);
    let x = cpu.upload(&Tensor::from_f32(&[1, SIDE], &[1.0; SIDE])?)?;
    // The first layer gives each row's number, and those add up to 127 · 64.
    let wanted = (0..SIDE / 2).map(|row| row as f32 * 63.5 * ((row + SIDE / 2) as f32 * 63.5));
    let wanted = Tensor::from_f32(&[1, SIDE / 2], &Vec::from_iter(wanted))?;

    for (spare, each_run) in [(2 * HALF_BYTES, 0), (2 * HALF_BYTES - 1, 1), (0, 2)] {
        let store = cpu.weight_store(Arc::new(parameters.clone()))?;
        let plain = store.footprint(&graph, options)?;
        store.set_patches(&patches.clone().with_spare_memory(spare))?;
        let patched = store.footprint(&graph, options)?;
        let added = (2 - each_run) * HALF_BYTES + each_run * PATCH_BYTES;
        assert_eq!(patched.weights, plain.weights + added);
        assert_eq!(patched.scratch, plain.scratch + each_run.min(1) * 2 * HALF_BYTES);

        let mut executable = store.compile(&graph, options)?;
        let compiled = store.footprint(&graph, options)?;
        assert_eq!((compiled.weights, compiled.scratch), (0, patched.scratch));
        patch.0.store(0, Relaxed);
        assert_eq!(cpu.download(&executable.run(&[&x], &mut ())?[0])?, wanted);
        assert_eq!(patch.0.load(Relaxed) as u64, each_run);

        let mut failing = Patches::default();
        failing.insert("gated", Arc::new(Failing));
        assert_eq!(store.set_patches(&failing), Err(Error::Cancelled));
        assert!(executable.run(&[&x], &mut ()).is_err(), "half a set of patches was used");
    }
    Ok(())
}
