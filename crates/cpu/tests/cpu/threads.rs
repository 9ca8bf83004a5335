//! A whole network gives the same bytes on any number of threads.

use std::num::NonZeroUsize;
use std::sync::Arc;

use inkwash_cpu::Cpu;
use inkwash_linalg::simd::Isa;
use inkwash_ops::op::{Conv, GroupNorm, Unary};
use inkwash_ops::{
    Backend, CompileOptions, Graph, GraphBuilder, Parameters, Result, Tensor, TensorType,
};

/// One block of each kind that a UNet has.
fn network() -> Result<Graph> {
    let mut b = GraphBuilder::new();
    let x = b.input("x", TensorType::f32([2, 9, 9, 16]));
    let [gain, shift] = ["gain", "shift"].map(|name| b.parameter(name, &[16]));
    let h = b.group_norm(x, gain, shift, GroupNorm { groups: 4, epsilon: 1e-5 });
    let h = b.unary(h, Unary::Silu);
    let weight = b.parameter("conv", &[16, 16, 3, 3]);
    let h = b.conv(h, weight, Some(shift), Conv::padded(1));
    let h = b.add(h, x);

    let tokens = b.reshape(h, &[2, 81, 16]);
    let tokens = b.layer_norm(tokens, gain, shift, 1e-5);
    let projections = ["q", "k", "v"].map(|name| {
        let weight = b.parameter(name, &[16, 16]);
        b.linear(tokens, weight, None)
    });
    let tokens = b.attention(projections, 2, false);
    let weight = b.parameter("feed", &[80, 16]);
    let tokens = b.linear(tokens, weight, None);
    let tokens = b.geglu(tokens);

    let h = b.reshape(tokens, &[2, 9, 9, 40]);
    let h = b.concat(&[h, x], 3);
    let h = b.resize(h, 18, 18);
    let weight = b.parameter("up", &[8, 56, 3, 3]);
    let y = b.conv(h, weight, None, Conv::padded(1));
    b.output("y", y);
    b.finish()
}

fn wave(shape: &[usize], phase: usize) -> Result<Tensor> {
    let value = |index: usize| ((index * index + phase) % 1009) as f32 / 1009.0 - 0.5;
    Tensor::from_f32(shape, &(0..shape.iter().product()).map(value).collect::<Vec<_>>())
}

fn run(graph: &Graph, isa: Isa, threads: usize, options: CompileOptions) -> Result<Vec<u32>> {
    let mut parameters = Parameters::new();
    for (index, (name, shape)) in graph.parameters().enumerate() {
        parameters.insert(name, &wave(shape, 100 * index)?)?;
    }
    let cpu = Cpu::with_isa(isa, NonZeroUsize::new(threads))?;
    let x = cpu.upload(&wave(graph.inputs()[0].ty().shape(), 7)?)?;
    let mut executable = cpu.weight_store(Arc::new(parameters))?.compile(graph, options)?;
    let y = cpu.download(&executable.run(&[&x], &mut ())?[0])?;
    assert!(y.as_f32()?.iter().all(|value| value.is_normal()));
    Ok(y.as_f32()?.iter().map(|value| value.to_bits()).collect())
}

#[test]
fn the_thread_count_changes_no_byte() -> Result<()> {
    let (graph, isa) = (network()?, Isa::best().unwrap());
    // An emulated run looks for this line.
    println!("widest instruction set: {}", isa.name());
    for options in [CompileOptions::default(), CompileOptions::default().raw()] {
        let alone = run(&graph, isa, 1, options)?;
        for threads in [2, 7, 64] {
            assert!(run(&graph, isa, threads, options)? == alone, "{threads} threads, {options:?}");
        }
    }
    Ok(())
}

#[test]
fn too_many_threads_are_refused_with_the_limit() {
    let refusal = Cpu::new(std::num::NonZeroUsize::new(100_000)).unwrap_err().to_string();
    assert!(refusal.contains("use 1024 or fewer"), "{refusal}");
}
