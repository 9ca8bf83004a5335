//! `cargo bench -p inkwash-benches [--features peers] [FILTER]`

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use inkwash_benches::elementwise;
use inkwash_benches::layers::{LAYERS, TRANSFORMER_LAYERS};
use inkwash_cpu::Cpu;
use inkwash_linalg::simd::Isa;

fn elementwise(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("elementwise");
    group.throughput(Throughput::Elements(elementwise::LENGTH as u64));
    for case in elementwise::cases(Isa::best().unwrap()) {
        group.bench_function(&case.name, |bencher| bencher.iter_custom(&case.ours));
        if let Some(tract) = &case.tract {
            group.bench_function(format!("{}, tract", case.name), |bencher| {
                bencher.iter_custom(tract)
            });
        }
    }
}

/// Throughput is in FLOPs of the plain definition.
fn layers(criterion: &mut Criterion) {
    let cpu = Cpu::new(None).unwrap();
    for layer in LAYERS.iter().chain(TRANSFORMER_LAYERS) {
        let ((kind, shape), mut prepared) = (layer.name(), layer.prepare(&cpu).unwrap());
        let mut group = criterion.benchmark_group(kind);
        group
            .sampling_mode(SamplingMode::Flat)
            .sample_size(10)
            .throughput(Throughput::Elements(prepared.flops));
        group.bench_function(shape, |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| prepared.time().unwrap()).sum());
        });
    }
}

fn main() {
    let brief = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    let mut criterion = brief.configure_from_args();
    elementwise(&mut criterion);
    layers(&mut criterion);
    criterion.final_summary();
}
