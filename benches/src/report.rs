//! `kernel-report [--threads N] [--precision P] [FILTER]`: each kernel's speed, and its share of the
//! measured peak in `f32`.

use std::error::Error;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use clap::Parser;
use inkwash_benches::elementwise::{self, LENGTH, Timer};
use inkwash_benches::layers::{LAYERS, TRANSFORMER_LAYERS};
use inkwash_cpu::{Arithmetic, Cpu};
use inkwash_linalg::elementwise::{Function, apply};
use inkwash_linalg::simd::{Isa, Simd, Vector};
use inkwash_ops::Backend;

#[derive(Parser)]
struct Arguments {
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// In place of f32
    #[arg(long, value_parser = ["bf16", "int8"])]
    precision: Option<String>,
    /// Words that a kernel's name must have
    filter: Vec<String>,
}

/// Each figure is the best of the runs that fit this time, and of at least three.
const BUDGET: Duration = Duration::from_millis(400);

fn best<E>(mut run: impl FnMut() -> Result<Duration, E>) -> Result<f64, E> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || start.elapsed() < BUDGET {
        times.push(run()?.as_secs_f64());
    }
    Ok(times.into_iter().fold(f64::INFINITY, f64::min))
}

/// Nothing but multiply-adds, in enough independent chains to fill every unit.
#[derive(Debug, Clone)]
struct MultiplyAdds;

const CHAINS: usize = 12;
const CHAIN_LENGTH: usize = 2000;

impl Function for MultiplyAdds {
    #[inline(always)]
    fn of<S: Simd>(&self, s: S, x: S::F32) -> S::F32 {
        let mut chains = [x; CHAINS];
        for (index, chain) in chains.iter_mut().enumerate() {
            *chain = s.splat(index as f32);
        }
        for _ in 0..black_box(CHAIN_LENGTH) {
            for chain in &mut chains {
                *chain = x.mul_add(x, *chain);
            }
        }
        let mut sum = x;
        for chain in chains {
            sum = sum + chain;
        }
        sum
    }
}

/// FLOP/s with all threads at once.
fn peak(isa: Isa, threads: usize) -> Result<f64, Box<dyn Error>> {
    const VALUES: usize = 1 << 15;
    let seconds = best(|| {
        let start = Instant::now();
        let work = || apply(&MultiplyAdds.kernel(isa), black_box(&mut vec![0.5f32; VALUES]));
        let results: Vec<_> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join()).collect()
        });
        results.into_iter().collect::<Result<(), _>>().map(|()| start.elapsed())
    })?;
    Ok((2 * CHAINS * CHAIN_LENGTH * VALUES * threads) as f64 / seconds)
}

fn elements_per_nanosecond(timer: &Timer) -> f64 {
    const RUNS: u64 = 200;
    let Ok(seconds) = best::<std::convert::Infallible>(|| Ok(timer(RUNS)));
    RUNS as f64 * LENGTH as f64 / seconds / 1e9
}

fn main() -> Result<(), Box<dyn Error>> {
    let Arguments { threads, precision, filter } = Arguments::parse();
    let (threads, filter) =
        (threads.map_or_else(std::thread::available_parallelism, Ok)?, filter.join(" "));
    let isa = Isa::best()?;
    let (mut cpu, peak) = (Cpu::with_isa(isa, Some(threads))?, peak(isa, threads.get())?);
    if let Some(name) = precision {
        let arithmetic = if name == "int8" { Arithmetic::Int8 } else { Arithmetic::Bf16 };
        if !isa.has(arithmetic) {
            return Err(format!("this processor has no instructions for {name}").into());
        }
        cpu = cpu.arithmetic(arithmetic);
    }
    println!("{}: a multiply-add peak of {:.0} GFLOP/s\n", cpu.description(), peak / 1e9);

    println!("| kernel | shape | ms | GFLOP/s | of the peak |\n|---|---|--:|--:|--:|");
    for layer in LAYERS.iter().chain(TRANSFORMER_LAYERS) {
        let (kind, shape) = layer.name();
        if format!("{kind} {shape}").contains(&filter) {
            let mut prepared = layer.prepare(&cpu)?;
            let seconds = best(|| prepared.time())?;
            let rate = prepared.flops as f64 / seconds;
            println!(
                "| {kind} | {shape} | {:.2} | {:.0} | {:.0}% |",
                seconds * 1e3,
                rate / 1e9,
                100.0 * rate / peak
            );
        }
    }

    println!("\n| function, one thread | elements/ns | tract | ratio |\n|---|--:|--:|--:|");
    for case in elementwise::cases(isa).iter().filter(|case| case.name.contains(&filter)) {
        let ours = elements_per_nanosecond(&case.ours);
        let beside = match case.tract.as_ref().map(elements_per_nanosecond) {
            Some(theirs) => format!("{theirs:.2} | {:.2}", ours / theirs),
            None => "|".into(),
        };
        println!("| {} | {ours:.2} | {beside} |", case.name);
    }
    Ok(())
}
