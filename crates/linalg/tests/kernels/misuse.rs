//! Operands that do not fit give an error. Each test also makes the call that does fit.

use std::fmt::Debug;

use inkwash_linalg::elementwise::{Function, Silu};
use inkwash_linalg::simd::Isa;
use inkwash_linalg::{
    Attention, AttentionMask, Context, Conv, Encoding, Epilogue, Error, Input, Layer,
    PackedWeights, Pairing, Result, WeightShape,
};

const HUGE: [usize; 3] = [usize::MAX, usize::MAX / 2 + 1, 1 << (usize::BITS / 2)];

fn context() -> Context {
    Context::new(Isa::best().unwrap(), ())
}

fn weights(context: &mut Context, shape: WeightShape) -> PackedWeights {
    let bytes = vec![0; 4 * shape.outputs * shape.inputs * shape.kernel[0] * shape.kernel[1]];
    context.pack(shape, Encoding::F32, &bytes).unwrap()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, case: impl Debug) {
    assert!(matches!(result, Err(Error::Operands(_))), "{case:?} gave {:?}", result.err());
}

/// Makes each number in turn zero, one less, one more, and each of `extra`.
#[track_caller]
fn assert_only<const N: usize>(
    right: [usize; N],
    extra: &[usize],
    call: impl Fn([usize; N]) -> Result<()>,
) {
    assert_eq!(call(right), Ok(()));
    for index in 0..N {
        for &number in [0, right[index] - 1, right[index] + 1].iter().chain(extra) {
            let mut wrong = right;
            wrong[index] = number;
            assert_refused(call(wrong), wrong);
        }
    }
}

/// As [`assert_only`], for the lengths of slices.
#[track_caller]
fn assert_only_lengths<const N: usize>(
    right: [usize; N],
    call: impl Fn(&mut Context, [&mut [f32]; N]) -> Result<()>,
) {
    assert_only(right, &[], |lengths| {
        let mut slices = lengths.map(|length| vec![0.0; length]);
        call(&mut context(), slices.each_mut().map(Vec::as_mut_slice))
    });
}

#[test]
fn weights_of_another_shape() {
    let pack = |[outputs, inputs, height, width, groups]: [usize; 5], bytes: usize| {
        let shape = WeightShape { outputs, inputs, kernel: [height, width], groups };
        context().pack(shape, Encoding::F16, &vec![0; bytes]).map(drop)
    };
    assert_only([10, 3, 2, 1, 5], &HUGE, |shape| pack(shape, 120));
    assert_only([120], &[240], |[bytes]| pack([10, 3, 2, 1, 5], bytes));
    assert_refused(pack([0, 3, 1, 1, 1], 0), "no outputs");
    assert_refused(pack([HUGE[2], HUGE[2], 1, 1, 1], 0), "a size that wraps to zero");
}

#[test]
fn pictures_of_another_size() {
    assert_only([5, 7, 11], &HUGE, |size| Input::new(size, &[&[0.0; 385]]).map(drop));
    assert_only_lengths([6, 12], |_, [a, b]| Input::new([1, 2, 3], &[a, b]).map(drop));
    assert_refused(Input::new([1, 1, 1], &[]), "no parts");
    assert_refused(Input::matrix(0, &[]), "no rows");
}

#[test]
fn gemms_with_a_wrong_length() {
    for (kernel, conv) in [(1, None), (2, Some([1, 1, 0, 0])), (3, Some([1; 4]))] {
        let lengths = [2048, 3, 6, 384, 384];
        assert_only_lengths(lengths, |context, [input, bias, picture_bias, residual, output]| {
            let shape = WeightShape { kernel: [kernel; 2], ..WeightShape::linear(3, 16) };
            let (weights, input) = (&weights(context, shape), Input::new([2, 8, 8], &[input])?);
            let epilogue =
                Epilogue::Add { picture_bias: Some(picture_bias), residual: Some(residual) };
            let layer = Layer::new(weights, output).bias(Some(bias)).epilogue(epilogue);
            match conv {
                Some(padding) => context.conv(&input, Conv { padding, ..Conv::padded(0) }, layer),
                None => context.linear(&input, [layer]),
            }
        });
    }
}

#[test]
fn weights_that_do_not_suit_the_layer() {
    let input = Input::matrix(1, &[0.0; 4]).unwrap();
    let run = |shape: WeightShape, geglu: bool, conv: bool| {
        let mut context = context();
        let weights = weights(&mut context, shape);
        let mut output = vec![0.0; shape.outputs >> u8::from(geglu)];
        let mut layer = Layer::new(&weights, &mut output);
        if geglu {
            layer = layer.epilogue(Epilogue::Geglu);
        }
        if conv {
            context.conv(&input, Conv::padded(0), layer)
        } else {
            context.linear(&input, [layer])
        }
    };
    let plain = WeightShape::linear(6, 4);
    let halved = |inputs| WeightShape { groups: 2, inputs, ..plain };
    for conv in [false, true] {
        for inputs in [3, 4, 5] {
            assert_eq!(run(WeightShape::linear(6, inputs), false, conv).is_ok(), inputs == 4);
        }
        assert_refused(run(WeightShape { kernel: [1, 2], ..plain }, false, conv), "a wide kernel");
        assert_refused(run(halved(4), false, conv), "groups that read every channel");
        assert_refused(run(plain, true, conv), "GEGLU of one group");
    }
    assert_eq!(run(halved(4), true, false), Ok(()));
    assert_eq!(run(halved(2), false, true), Ok(()));
    assert_refused(run(halved(2), true, true), "GEGLU of a convolution");
}

#[test]
fn weights_of_another_instruction_set() {
    let input = Input::matrix(1, &[0.0; 4]).unwrap();
    for packed_for in Isa::available() {
        let weights = weights(&mut Context::new(packed_for, ()), WeightShape::linear(2, 4));
        for isa in Isa::available() {
            let result =
                Context::new(isa, ()).linear(&input, [Layer::new(&weights, &mut [0.0; 2])]);
            assert_eq!(result.is_ok(), isa == packed_for);
        }
    }
}

#[test]
fn absurd_geometry() {
    let mut context = context();
    let weights =
        weights(&mut context, WeightShape { kernel: [3, 3], ..WeightShape::linear(1, 16) });
    let input = Input::new([1, 8, 8], &[&[0.0; 1024]]).unwrap();
    let mut run =
        |conv, length| context.conv(&input, conv, Layer::new(&weights, &mut vec![0.0; length]));
    let same = Conv::padded(1);
    assert_eq!(run(same, 64), Ok(()));
    let mut absurd = vec![
        Conv { stride: [0, 1], ..same },
        Conv { stride: [1, 0], ..same },
        Conv { dilation: [5, 1], ..same },
    ];
    for huge in HUGE {
        absurd.push(Conv::padded(huge));
        absurd.push(Conv { padding: [huge - 6, huge - 6, 0, 0], ..same });
        absurd.push(Conv { padding: [1, huge, 1, 1], upsample: true, ..same });
        absurd.push(Conv { dilation: [1, huge], ..same });
    }
    for conv in absurd {
        for length in [0, 1, 64] {
            assert_refused(run(conv, length), conv);
        }
    }
}

#[test]
fn attention_of_another_shape() {
    assert_only_lengths([24, 36, 36, 24], |context, [q, k, v, output]| {
        context.attention(Attention::new([2, 2, 3]), [q, k, v], output)
    });
    assert_only([5, 7, 11], &HUGE, |shape| {
        context().attention(Attention::new(shape), [&[0.0; 385]; 3], &mut [0.0; 385])
    });
}

#[test]
fn groups_and_masks_of_another_shape() {
    let (attention, mask) = (Attention::new([3, 5, 1]), AttentionMask::default());
    let run = |attention, mask| {
        context().masked_attention(attention, mask, [&[0.0; 105]; 3], &mut [0.0; 105])
    };
    assert_only([5], &HUGE, |[group_size]| run(attention.group_size(group_size), mask));
    let bias = [0.0; 3 * 5 * 7 * 7];
    assert_only([3, 5, 7, 7], &HUGE, |shape| run(attention, mask.bias(shape, &bias)));
    assert_refused(run(attention, mask.bias([5, 3, 7, 7], &bias)), "swapped axes");
    assert_only([3], &[], |[count]| run(attention, mask.key_lengths(&[7; 4][..count])));
}

#[test]
fn rotations_of_another_shape() {
    assert_only_lengths([120, 6, 6, 120], |context, [input, cos, sin, output]| {
        context.rotary(Pairing::Interleaved, [5, 6], input, [cos, sin], output)
    });
    let run = |shape, table: &[f32]| {
        context().rotary(Pairing::SplitHalves, shape, &[0.0; 84], [table; 2], &mut [0.0; 84])
    };
    assert_only([7, 6], &HUGE, |shape| run(shape, &[0.0; 6]));
    assert_refused(run([7, 6], &[0.0; 9]), "three rows for two tokens");
}

#[test]
fn norms_of_another_shape() {
    assert_only_lengths([60, 10, 10, 60], |context, [input, gain, shift, output]| {
        let input = Input::new([2, 1, 3], &[input])?;
        let norm = context.group_norm(&input, 5, 1e-5, [gain, shift])?;
        context.store(&input.normalised(&norm, false)?, output)
    });
    let (values, gain) = ([0.0; 20], [0.0; 10]);
    let input = |size| Input::new(size, &[&values]).unwrap();
    let norm = |groups| context().group_norm(&input([2, 1, 1]), groups, 1e-5, [&gain; 2]);
    assert_only([5], &HUGE, |[groups]| norm(groups).map(drop));
    assert_refused(input([1, 2, 1]).normalised(&norm(5).unwrap(), false), "fewer pictures");
    assert_refused(input([2, 2, 1]).normalised(&norm(5).unwrap(), false), "fewer channels");
}

#[test]
fn rows_of_another_length() {
    assert_only_lengths([10, 5, 5, 10], |context, [input, gain, shift, output]| {
        context.layer_norm(input, 1e-5, [gain, shift], output)
    });
    assert_refused(context().layer_norm(&[0.0], 1e-5, [&[]; 2], &mut [0.0]), "no channels");
    assert_only_lengths([15, 5, 15], |context, [input, gain, output]| {
        context.rms_norm(input, 1e-5, gain, output)
    });
    assert_only_lengths([10, 10], |context, [input, output]| context.softmax(input, 5, output));
    assert_only([5], &HUGE, |[width]| context().softmax(&[0.0; 10], width, &mut [0.0; 10]));
    assert_only_lengths([10, 10], |context, [input, output]| {
        context.map(&Silu.kernel(context.isa()), input, output)
    });
}
