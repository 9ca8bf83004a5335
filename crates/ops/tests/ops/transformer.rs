//! The meaning of the transformers' ops, on values small enough to check by hand.

use inkwash_ops::op::{GroupedAttention, Operation, Pairing};
use inkwash_ops::{Error, GraphBuilder, NodeKind, Tensor, TensorType, Value};

fn reals(b: &mut GraphBuilder, shape: &[usize], values: &[f32]) -> Value {
    b.constant(Tensor::from_f32(shape, values).unwrap())
}

/// Evaluates a graph of constants.
#[track_caller]
fn assert_gives(expected: &[f64], build: impl FnOnce(&mut GraphBuilder) -> Value) {
    let mut b = GraphBuilder::new();
    let result = build(&mut b);
    let mut values = Vec::<Tensor>::new();
    for node in b.finish().unwrap().nodes() {
        let operands = Vec::from_iter(node.operands().iter().map(|v| values[v.index()].clone()));
        values.push(match node.kind() {
            NodeKind::Constant(tensor) => Tensor::clone(tensor),
            _ => node.evaluate(&operands).unwrap(),
        });
    }
    let found = values[result.index()].to_f64();
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6);
    assert!(close && found.len() == expected.len(), "{found:?} should be {expected:?}");
}

#[test]
fn rms_norm_takes_each_run_of_the_gains_length() {
    assert_gives(&[0.5, -1.0, 0.0, 0.0], |b| {
        let (x, gain) = (reals(b, &[1, 4], &[1.0, -1.0, 0.0, 0.0]), reals(b, &[2], &[1.0, 2.0]));
        b.rms_norm(x, gain, 3.0)
    });
}

#[test]
fn rotary_turns_the_first_pair_by_a_quarter() {
    let cases = [
        (Pairing::Interleaved, [-2.0, 1.0, 3.0, 4.0]),
        (Pairing::SplitHalves, [-3.0, 2.0, 1.0, 4.0]),
    ];
    for (pairing, expected) in cases {
        assert_gives(&expected, |b| {
            let x = reals(b, &[1, 1, 4], &[1.0, 2.0, 3.0, 4.0]);
            let [cos, sin] = [[0.0, 1.0], [1.0, 0.0]].map(|table| reals(b, &[1, 2], &table));
            b.rotary(x, cos, sin, pairing)
        });
    }
}

#[test]
fn neighbouring_heads_share_keys_and_masks_weight_them() {
    let cases = [
        (None, None, [3.0, 3.0, 30.0, 30.0]),
        (Some([3f32.ln(), 0.0]), None, [2.0, 2.0, 20.0, 20.0]),
        (None, Some(1), [1.0, 1.0, 10.0, 10.0]),
        (Some([f32::NEG_INFINITY, 0.0]), Some(1), [0.0; 4]),
    ];
    for (bias, length, expected) in cases {
        assert_gives(&expected, |b| {
            let q = reals(b, &[1, 1, 4], &[0.0; 4]);
            let v = reals(b, &[1, 2, 2], &[1.0, 10.0, 5.0, 50.0]);
            let bias = bias.map(|bias| reals(b, &[1, 1, 1, 2], &bias));
            let length =
                length.map(|length| b.constant(Tensor::from_i32(&[1], &[length]).unwrap()));
            b.masked_attention([q, v, v], GroupedAttention::new(4, 2), bias, length)
        });
    }
}

#[test]
fn swiglu_modulation_and_gating() {
    let operands = |b: &mut GraphBuilder| [2.0, 3.0, 5.0].map(|value| b.scalar(value));
    assert_gives(&[3.0 * 2.0 / (1.0 + (-2f64).exp())], |b| {
        let [gate, up, _] = operands(b);
        b.swiglu(gate, up)
    });
    assert_gives(&[13.0], |b| {
        let [x, scale, shift] = operands(b);
        b.modulate(x, scale, Some(shift))
    });
    assert_gives(&[17.0], |b| {
        let [residual, gate, x] = operands(b);
        b.gated_add(residual, gate, x)
    });
}

#[test]
fn ungrouped_attention_is_the_plain_op() {
    let mut b = GraphBuilder::new();
    let x = b.input("x", TensorType::f32([1, 3, 8]));
    let y = b.grouped_attention([x; 3], GroupedAttention::new(2, 2).causal());
    let graph = b.finish().unwrap();
    let Some(Operation::Attention(op)) = graph[y].operation() else { panic!("{graph:?}") };
    assert_eq!((op.heads, op.scale, op.causal), (2, 0.5, true));
}

#[test]
fn operands_that_do_not_suit_say_why() {
    type Mistake = fn(&mut GraphBuilder, [Value; 3]) -> Value;
    let mistakes: [(&str, Mistake); 9] = [
        ("gain exactly one", |b, [x, k, _]| b.rms_norm(x, k, 1e-5)),
        ("must divide the channels", |b, [x, _, five]| b.rms_norm(x, five, 1e-5)),
        ("two or three axes", |b, [x, _, five]| b.rotary(x, five, five, Pairing::Interleaved)),
        ("tables' width", |b, [x, k, _]| b.rotary(x, k, k, Pairing::SplitHalves)),
        ("divide the width", |b, [x, k, _]| {
            b.grouped_attention([x, k, k], GroupedAttention::new(0, 1))
        }),
        ("divide the heads", |b, [x, k, _]| {
            b.grouped_attention([x, k, k], GroupedAttention::new(3, 0))
        }),
        ("one head size", |b, [x, k, _]| {
            b.grouped_attention([x, k, k], GroupedAttention::new(6, 1))
        }),
        ("the bias must be", |b, [x, k, _]| {
            b.masked_attention([x, k, k], GroupedAttention::new(3, 1), Some(k), None)
        }),
        ("one i32 per sequence", |b, [x, k, five]| {
            b.masked_attention([x, k, k], GroupedAttention::new(3, 1), None, Some(five))
        }),
    ];
    for (expected, mistake) in mistakes {
        let mut b = GraphBuilder::new();
        let operands = [("x", &[1, 3, 12][..]), ("k", &[1, 3, 4]), ("five", &[5])];
        let operands = operands.map(|(name, shape)| b.parameter(name, shape));
        mistake(&mut b, operands);
        let Err(Error::Graph { reason, .. }) = b.finish() else { panic!("{expected}: accepted") };
        assert!(reason.contains(expected), "{reason:?} should say {expected:?}");
    }
}
