//! Which encodings the CPU keeps. The conformance suite checks the values.

use std::sync::Arc;

use inkwash_cpu::Cpu;
use inkwash_ops::Encoding::{Bf16, F8E4M3, F8E5M2, F16, F32, F64, I8, Q4K};
use inkwash_ops::{
    Backend, CompileOptions, GraphBuilder, Parameter, Parameters, Result, TensorType,
};

#[test]
fn a_widened_weight_is_reported_and_counted_at_its_true_size() -> Result<()> {
    const SIDE: usize = 64;
    let (cpu, options) = (Cpu::new(None)?, CompileOptions::default());
    let mut b = GraphBuilder::new();
    let (x, weight) = (b.input("x", TensorType::f32([1, SIDE])), b.parameter("w", &[SIDE; 2]));
    let y = b.linear(x, weight, None);
    b.output("y", y);
    let (graph, two) = (b.finish()?, 2f32.to_le_bytes());

    for (stored, is_scaled, converted) in [
        (F32, false, None),
        (F16, false, None),
        (Bf16, false, None),
        (F64, false, Some((F32, false))),
        (F8E4M3, false, Some((F16, true))),
        (F8E5M2, false, Some((F16, true))),
        (F8E4M3, true, None),
        (F16, true, Some((F32, true))),
        (I8, true, None),
        (Q4K, false, None),
    ] {
        let (zeros, mut source) =
            (vec![0; stored.bytes_for(SIDE * SIDE).unwrap()], Parameters::new());
        let mut weight = Parameter::new(stored, &[SIDE; 2], &zeros)?;
        if is_scaled {
            weight = weight.with_scale(Parameter::new(F32, &[], &two)?)?;
        }
        source.insert_encoded("w", weight);
        let store = cpu.weight_store(Arc::new(source))?;
        let found = store.conversions(&graph, options)?;
        assert_eq!(Vec::from_iter(found.iter().map(|c| (c.to, c.widens()))), converted.as_slice());
        let packed = converted.map_or(stored, |(to, _)| to);
        let scale = if is_scaled && converted.is_none() { two.len() } else { 0 };
        let bytes = (packed.bytes_for(SIDE * SIDE).unwrap() + scale) as u64;
        assert_eq!(store.footprint(&graph, options)?.weights, bytes, "{stored:?}");
    }
    Ok(())
}
