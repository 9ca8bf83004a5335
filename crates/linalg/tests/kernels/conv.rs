//! A 3×3 kernel on 16 channels or more takes the method that is the least work. An output of about
//! 8×8 is whole tiles of F(4×4) only, and one of about 18×18 is whole tiles of F(6×6) only.

use inkwash_linalg::Conv;
use inkwash_linalg::Encoding::{Bf16, F16, F32};

use crate::gemm::{ENCODINGS, Ending, Gemm, LayerKind};
use crate::harness::{assert_accurate, assert_repeatable};
use crate::norms::Source;

const SAME: Conv = Conv { stride: [1; 2], dilation: [1; 2], padding: [1; 4], upsample: false };
const UPSAMPLED: Conv = Conv { upsample: true, ..SAME };

fn three_by_three(source: Source, conv: Conv, layer: LayerKind) -> Gemm {
    Gemm::conv(source, [3, 3], conv, layer)
}

#[test]
fn direct_in_every_geometry() {
    let geometries = [
        ([1, 1], Conv::padded(0)),
        ([1, 1], Conv { stride: [2, 1], ..SAME }),
        ([3, 3], SAME),
        ([3, 3], UPSAMPLED),
        ([3, 3], Conv { stride: [2, 2], padding: [0, 0, 1, 1], ..SAME }),
        ([2, 5], Conv { dilation: [3, 2], padding: [4, 1, 0, 3], ..SAME }),
        ([5, 1], Conv { stride: [3, 2], ..UPSAMPLED }),
        ([1, 2], Conv { stride: [1 << 20; 2], padding: [1 << 20; 4], ..SAME }),
        ([19, 19], Conv { stride: [3, 3], ..Conv::padded(8) }),
    ];
    for ((kernel, conv), encoding) in geometries.into_iter().zip(ENCODINGS.into_iter().cycle()) {
        let source = Source::new([2, 5, 6], &[1, 3]).normalised(2, true);
        assert_accurate(&Gemm::conv(source, kernel, conv, (9, encoding, Ending::EVERY_ADDEND)));
    }
}

#[test]
fn direct_in_groups_and_blocks_of_channels() {
    for (groups, outputs) in [(2, 70), (3, 3), (18, 18)] {
        let source = Source::new([1, 4, 5], &[11, 7]);
        assert_accurate(&Gemm {
            groups,
            ..three_by_three(source, SAME, (outputs, F16, Ending::Silu))
        });
    }
    let strided = Conv { stride: [2, 2], ..SAME };
    assert_accurate(&three_by_three(
        Source::new([1, 7, 7], &[50, 33]),
        strided,
        (35, Bf16, Ending::BIAS),
    ));
}

#[test]
fn winograd_with_every_encoding_and_ending() {
    for (ending, encoding) in Ending::ALL_BUT_GEGLU.into_iter().zip(ENCODINGS.into_iter().cycle()) {
        assert_accurate(&three_by_three(
            Source::new([2, 4, 7], &[17]),
            SAME,
            (19, encoding, ending),
        ));
        assert_accurate(&three_by_three(
            Source::new([1, 17, 18], &[16]),
            SAME,
            (3, encoding, ending),
        ));
    }
}

#[test]
fn winograd_upsampled_and_unevenly_padded() {
    let shapes = [
        ([2, 2, 4], UPSAMPLED, 33),
        ([1, 9, 9], UPSAMPLED, 17),
        ([1, 5, 4], Conv { padding: [0, 1, 0, 1], ..UPSAMPLED }, 5),
        ([1, 9, 9], Conv { padding: [1, 1, 0, 0], ..UPSAMPLED }, 5),
        ([1, 19, 15], Conv { padding: [0, 3, 1, 2], ..SAME }, 5),
    ];
    for (size, conv, outputs) in shapes {
        let source = Source::new(size, &[5, 13]).normalised(3, true);
        assert_accurate(&three_by_three(source, conv, (outputs, F16, Ending::EVERY_ADDEND)));
    }
}

#[test]
fn winograd_in_blocks_of_channels() {
    assert_accurate(&three_by_three(
        Source::new([1, 4, 8], &[100, 63]),
        SAME,
        (35, F16, Ending::BIAS),
    ));
    assert_accurate(&three_by_three(
        Source::new([1, 18, 18], &[161]),
        SAME,
        (2, F32, Ending::Bare),
    ));
}

/// A hundred tiles or more with few outputs. In a row of 14 tiles, the middle ones are read in place.
#[test]
fn winograd_with_few_outputs_on_a_large_picture() {
    assert_accurate(&three_by_three(Source::new([1, 47, 83], &[16]), SAME, (3, F32, Ending::Silu)));
}

#[test]
fn slow_few_outputs_from_parts_and_norms_on_any_threads() {
    let size = [2, 47, 83];
    let uneven = Conv { padding: [0, 3, 1, 2], ..SAME };
    let gemms = [
        three_by_three(Source::new(size, &[64, 32]), SAME, (32, F32, Ending::Silu)),
        three_by_three(Source::new(size, &[32, 5, 40]), uneven, (35, F16, Ending::EVERY_ADDEND)),
        three_by_three(Source::new(size, &[32]).normalised(4, true), SAME, (5, Bf16, Ending::BIAS)),
        three_by_three(Source::new([1, 24, 42], &[48]), UPSAMPLED, (64, F32, Ending::Silu)),
    ];
    gemms.iter().for_each(assert_accurate);
    gemms.iter().for_each(assert_repeatable);
}

#[test]
fn a_small_one_on_any_threads() {
    assert_repeatable(&three_by_three(
        Source::new([2, 8, 16], &[16]),
        SAME,
        (35, F16, Ending::Silu),
    ));
}

/// The first three have more transformed input than one thread's round holds.
#[test]
fn slow_large_ones_on_any_threads() {
    let few = (5, F16, Ending::EVERY_ADDEND);
    let many = (70, Bf16, Ending::EVERY_ADDEND);
    let gemms = [
        three_by_three(Source::new([2, 42, 41], &[200, 130]).normalised(30, true), SAME, few),
        three_by_three(Source::new([40, 8, 8], &[330]), SAME, few),
        three_by_three(Source::new([2, 21, 21], &[330]), UPSAMPLED, few),
        three_by_three(Source::new([1, 72, 77], &[16]), SAME, many),
        three_by_three(Source::new([1, 18, 18], &[170]), SAME, many),
        three_by_three(Source::new([2, 31, 33], &[75]), Conv { stride: [2, 2], ..SAME }, many),
    ];
    gemms.iter().for_each(assert_accurate);
    gemms.iter().for_each(assert_repeatable);
}
