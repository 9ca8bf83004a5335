use inkwash_linalg::Encoding::{Bf16, F16, F32};

use crate::gemm::{ENCODINGS, Ending, Gemm};
use crate::harness::{assert_accurate, assert_repeatable};
use crate::norms::Source;

fn three_layers(source: Source) -> Gemm {
    let layers =
        [(33, F16, Ending::Silu), (17, Bf16, Ending::Geglu), (5, F32, Ending::EVERY_ADDEND)];
    Gemm::linear(source, &layers)
}

#[test]
fn every_encoding_with_every_ending() {
    for encoding in ENCODINGS {
        for ending in Ending::ALL_BUT_GEGLU.into_iter().chain([Ending::Geglu]) {
            let source = Source::new([2, 1, 7], &[19]);
            assert_accurate(&Gemm::linear(source, &[(35, encoding, ending)]));
        }
    }
}

#[test]
fn every_remainder_of_a_tile() {
    for rows in 1..=26 {
        let source = Source::new([1, 1, rows], &[5]);
        assert_accurate(&Gemm::linear(source, &[(33, F16, Ending::EVERY_ADDEND)]));
    }
    for width in 1..=34 {
        let layers = [(width, F32, Ending::EVERY_ADDEND), (width, F16, Ending::Geglu)];
        assert_accurate(&Gemm::linear(Source::new([1, 1, 2], &[1]), &layers));
    }
}

#[test]
fn several_layers_on_normalised_parts() {
    for silu in [false, true] {
        assert_accurate(&three_layers(Source::new([2, 2, 5], &[7, 18, 11]).normalised(4, silu)));
    }
}

#[test]
fn depths_of_several_blocks() {
    assert_accurate(&three_layers(Source::new([1, 1, 13], &[321])));
    assert_accurate(&three_layers(Source::new([2, 1, 3], &[300, 403]).normalised(19, true)));
}

#[test]
fn a_small_one_on_any_threads() {
    assert_repeatable(&three_layers(Source::new([2, 1, 15], &[21])));
}

#[test]
fn slow_large_ones_on_any_threads() {
    let gemms = [
        Gemm::linear(Source::new([2, 10, 20], &[700]), &[(330, F16, Ending::EVERY_ADDEND)]),
        Gemm::linear(Source::new([1, 1, 14], &[330]), &[(1400, Bf16, Ending::Geglu)]),
        three_layers(Source::new([3, 17, 19], &[200, 152]).normalised(32, true)),
    ];
    gemms.iter().for_each(assert_accurate);
    gemms.iter().for_each(assert_repeatable);
}

#[test]
fn the_smallest_one_by_strassens_method() {
    let source = Source::new([1, 1, 257], &[320]);
    assert_accurate(&Gemm::linear(source, &[(506, F16, Ending::EVERY_ADDEND)]));
}

#[test]
fn slow_strassens_method_on_any_threads() {
    let layers =
        [(64, F32, Ending::Silu), (96, Bf16, Ending::Geglu), (256, F16, Ending::EVERY_ADDEND)];
    let gemms = [
        Gemm::linear(Source::new([2, 17, 23], &[200, 472]).normalised(32, true), &layers),
        Gemm::linear(Source::new([1, 16, 16], &[320]), &[(704, F16, Ending::Geglu)]),
    ];
    gemms.iter().for_each(assert_accurate);
    gemms.iter().for_each(assert_repeatable);
}
