//! Faults of the kinds that real kernels have had. Each must be caught, for the right reason.

use half::f16;
use inkwash_conformance::{Failure, suite};
use inkwash_ops::Backend;
use inkwash_ops::op::{Op, Operation, Pairing, Rotary, Unary};

use crate::plain::{Fault, Plain, linear};

#[track_caller]
fn assert_caught(group: fn(&dyn Backend) -> Result<(), Failure>, phrase: &str, fault: Fault) {
    let message = group(&Plain::with(fault)).expect_err("the fault went unnoticed").to_string();
    assert!(message.contains(phrase), "{phrase:?} is not in: {message}");
}

fn to_f16(x: f64) -> f64 {
    f16::from_f64(x).into()
}

#[test]
fn gemm_terms_in_f16() {
    assert_caught(suite::linear, "are wrong", |site, result| {
        if matches!(site.operation, Operation::Linear(_)) {
            *result = linear(site.operands, |term| to_f16(term.into()) as f32);
        }
    });
}

#[test]
fn results_in_f16_even_where_winograd_is_allowed() {
    for group in [suite::winograd_shapes, suite::attention, suite::norms, suite::reductions] {
        assert_caught(group, "are wrong", |_, result| {
            result.iter_mut().for_each(|y| *y = to_f16(*y))
        });
    }
}

#[test]
fn a_term_lost_just_past_a_block() {
    assert_caught(suite::linear, "385]", |site, result| {
        if let (Operation::Linear(_), [_, 385]) = (site.operation, site.operands[1].shape) {
            result[0] -= site.operands[0].values[384] * site.operands[1].values[384];
        }
    });
}

#[test]
fn a_corner_lost_just_past_a_winograd_tile() {
    assert_caught(suite::winograd_shapes, "are wrong", |site, result| {
        if site.shape[1..3] == [7, 7] {
            *result.last_mut().unwrap() = 0.0;
        }
    });
}

#[test]
fn the_wrong_gelu() {
    assert_caught(suite::elementwise, "GeluErf", |site, result| {
        if matches!(site.operation, Operation::Unary(Unary::GeluErf)) {
            *result = Unary::GeluTanh.evaluate(site.operands, site.shape).unwrap();
        }
    });
}

#[test]
fn a_softmax_that_keeps_its_maximum() {
    assert_caught(suite::harsh_values, "softmax of ±300", |site, result| {
        if let (Operation::Softmax(_), &[_, width]) = (site.operation, site.shape) {
            let power = |&x: &f64| f64::from((x as f32).exp());
            for (shares, row) in result.chunks_mut(width).zip(site.operands[0].values.chunks(width))
            {
                let total: f64 = row.iter().map(power).sum();
                shares.iter_mut().zip(row).for_each(|(share, x)| *share = power(x) / total);
            }
        }
    });
}

#[test]
fn a_variance_from_the_mean_of_squares() {
    assert_caught(suite::harsh_values, "layer norm with a large mean", |site, result| {
        if let (Operation::LayerNorm(norm), [x, gain, shift]) = (site.operation, site.operands) {
            let width = gain.values.len();
            for (results, row) in result.chunks_mut(width).zip(x.values.chunks(width)) {
                // Exact sums, rounded once: the mildest form of the fault.
                let [mean, square] = [1, 2].map(|power| {
                    (row.iter().map(|x| x.powi(power)).sum::<f64>() / width as f64) as f32
                });
                let deviation = f64::from((square - mean * mean).max(0.0) + norm.epsilon).sqrt();
                for (i, y) in results.iter_mut().enumerate() {
                    *y = (row[i] - f64::from(mean)) / deviation * gain.values[i] + shift.values[i];
                }
            }
        }
    });
}

#[test]
fn scores_that_overflow_f16() {
    assert_caught(suite::harsh_values, "beyond 65,504", |site, result| {
        if let (Operation::Attention(attention), [q, k, _]) = (site.operation, site.operands) {
            let size = site.shape[2] / attention.heads;
            if to_f16((0..size).map(|i| q.values[i] * k.values[i]).sum()).is_infinite() {
                result[0] = f64::NAN;
            }
        }
    });
}

#[test]
fn squares_that_overflow_f16() {
    assert_caught(suite::rms_norm, "with outliers", |site, result| {
        if site.operands[0].values.iter().any(|x| to_f16(x * x).is_infinite()) {
            result.fill(0.0);
        }
    });
}

#[test]
fn the_wrong_pairing() {
    assert_caught(suite::rotary, "SplitHalves", |site, result| {
        *result = Rotary::new(Pairing::Interleaved).evaluate(site.operands, site.shape).unwrap();
    });
}

#[test]
fn key_lengths_that_are_ignored() {
    assert_caught(suite::grouped_attention, "are wrong", |site, result| {
        if let &Operation::GroupedAttention(mut attention) = site.operation {
            attention.has_key_lengths = false;
            *result = attention.evaluate(site.operands, site.shape).unwrap();
        }
    });
}

#[test]
fn results_of_the_transformer_ops_in_f16() {
    for group in [suite::rms_norm, suite::rotary, suite::grouped_attention] {
        assert_caught(group, "are wrong", |_, result| {
            result.iter_mut().for_each(|y| *y = to_f16(*y))
        });
    }
}

#[test]
fn a_relu_that_hides_nan() {
    assert_caught(suite::harsh_values, "Relu of NaN", |site, result| {
        if matches!(site.operation, Operation::Unary(Unary::Relu)) {
            result.iter_mut().for_each(|y| *y = y.max(0.0));
        }
    });
}

#[test]
fn a_read_of_memory_that_was_never_written() {
    assert_caught(suite::layout, "NaN", |site, result| {
        result[0] += 0.0 * if site.poisonings > 0 { f64::NAN } else { 0.0 };
    });
}

#[test]
fn a_result_that_depends_on_the_run_before() {
    assert_caught(suite::elementwise, "second run", |site, result| {
        result[0] += (1 - site.poisonings % 2) as f64;
    });
}

#[test]
fn an_addition_that_is_wrong_only_when_fused() {
    for group in [suite::fusion, suite::random_graphs] {
        assert_caught(group, "fused", |site, result| {
            if site.fused && site.operation.op().name() == "add" {
                *result.last_mut().unwrap() *= 1.001;
            }
        });
    }
}

/// `Plain` drops scopes as it wraps ops.
#[test]
fn an_error_that_does_not_name_its_layer() {
    assert_caught(suite::contracts, "bad indices", |_, _| {});
}
