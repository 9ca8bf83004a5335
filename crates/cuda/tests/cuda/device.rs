//! The conformance suite in every precision, and shapes that only this back end tells apart.

use std::sync::Arc;

use inkwash_conformance::{Failure, Reference, suite};
use inkwash_cuda::Cuda;
use inkwash_cuda_sys::Element;
use inkwash_ops::op::{Conv, GroupNorm, GroupedAttention, Pairing, Unary};
use inkwash_ops::{
    Activity, Backend, CompileOptions, Encoding, Error, Graph, GraphBuilder, Parameter, Parameters,
    Tensor, TensorType, Value,
};

fn conformance(cuda: &Cuda) {
    let failures = suite::ALL_GROUPS.iter().filter_map(|(name, group)| {
        let (start, outcome) = (std::time::Instant::now(), group(cuda));
        println!("{name}: {:.1?}", start.elapsed());
        Some(format!("{name}: {}", outcome.err()?))
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "on {cuda:?}:\n{}", failures.join("\n"));
}

#[test]
#[ignore = "needs a CUDA device"]
fn conformance_in_f32() {
    conformance(&Cuda::new(0).unwrap().full_precision());
}

#[test]
#[ignore = "needs a CUDA device"]
fn conformance_in_f16() {
    conformance(&Cuda::new(0).unwrap());
}

#[test]
#[ignore = "needs a CUDA device"]
fn conformance_in_bf16() {
    conformance(&Cuda::new(0).unwrap().wide_range());
}

/// A graph of one output, on inputs of these shapes.
fn graph(shapes: &[&[usize]], build: impl FnOnce(&mut GraphBuilder, &[Value]) -> Value) -> Graph {
    let mut builder = GraphBuilder::new();
    let declare = |(i, &shape)| builder.input(&format!("x{i}"), TensorType::f32(shape));
    let inputs: Vec<_> = shapes.iter().enumerate().map(declare).collect();
    let result = build(&mut builder, &inputs);
    builder.output("y", result);
    builder.finish().unwrap()
}

/// Runs it on noise between −2 and 2 that f16 and bf16 hold exactly.
fn run(backend: &dyn Backend, graph: &Graph) -> Result<Vec<f64>, Error> {
    let mut state = 1u32;
    let mut noise = || {
        state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        f64::from(state >> 24) / 64.0 - 2.0
    };
    let inputs = graph.inputs().iter().map(|slot| {
        let values: Vec<_> = (0..slot.ty().elements()).map(|_| noise()).collect();
        backend.upload(&Tensor::from_f64(slot.ty(), &values)?)
    });
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    let store = backend.weight_store(Arc::new(Parameters::new()))?;
    let mut executable = store.compile(graph, CompileOptions::default())?;
    backend.poison_scratch()?;
    Ok(backend.download(&executable.run(&Vec::from_iter(&inputs), &mut ())?[0])?.to_f64())
}

/// Within two roundings to 16 bits of the largest result, on every card that there is.
#[track_caller]
fn agrees(cards: &[Cuda], graph: &Graph) -> Result<(), Failure> {
    let wanted = run(&Reference, graph)?;
    let largest = wanted.iter().fold(0.0, |most, x| x.abs().max(most));
    for cuda in cards {
        let is_bf16 = cuda.activations(CompileOptions::default()) == Encoding::Bf16;
        let bound = largest / if is_bf16 { 128.0 } else { 1024.0 };
        let found = run(cuda, graph)?;
        assert_eq!(found.len(), wanted.len());
        let wrong =
            found.iter().zip(&wanted).position(|(a, b)| a.is_nan() || (a - b).abs() > bound);
        assert_eq!(wrong, None, "{cuda:?} on {:?}", graph.inputs());
    }
    Ok(())
}

fn cards() -> Vec<Cuda> {
    let cards: Vec<_> = (0..Cuda::count().unwrap()).map(|i| Cuda::new(i).unwrap()).collect();
    assert!(!cards.is_empty());
    cards
}

#[test]
#[ignore = "needs a CUDA device"]
fn attention_at_the_models_head_sizes_and_ragged_token_counts() -> Result<(), Failure> {
    let cards = cards();
    let attention = |[batch, queries, keys, heads, head]: [usize; 5], causal| {
        let (q, k) = ([batch, queries, heads * head], [batch, keys, heads * head]);
        graph(&[&q, &k, &k], |builder, x| builder.attention([x[0], x[1], x[2]], heads, causal))
    };
    for head in [40, 64, 80, 160, 512] {
        for (queries, keys) in [(1, 1), (65, 77), (17, 130)] {
            agrees(&cards, &attention([2, queries, keys, 2, head], false))?;
        }
        agrees(&cards, &attention([1, 77, 77, 1, head], true))?;
    }
    // Large enough for the larger tiles to be tried.
    agrees(&cards[..1], &attention([2, 1100, 300, 2, 40], false))?;
    agrees(&cards[..1], &attention([1, 900, 900, 1, 64], true))
}

#[test]
#[ignore = "needs a CUDA device"]
fn attention_at_the_transformers_head_sizes_in_f16_and_bf16() -> Result<(), Failure> {
    let cuda = Cuda::new(0)?;
    let cards = [cuda.clone().wide_range(), cuda];
    let grouped = |[queries, keys, head]: [usize; 3], op: GroupedAttention, is_biased: bool| {
        let (q, k) = ([1, queries, op.heads * head], [1, keys, op.key_heads * head]);
        graph(&[&q, &k, &k, &[1, op.heads, queries, keys]], |builder, x| {
            builder.masked_attention([x[0], x[1], x[2]], op, is_biased.then_some(x[3]), None)
        })
    };
    let (pairs, single) = (GroupedAttention::new(4, 2), GroupedAttention::new(1, 1));
    agrees(&cards, &grouped([70, 70, 64], pairs, true))?;
    agrees(&cards, &grouped([70, 70, 72], pairs, false))?;
    agrees(&cards, &grouped([70, 70, 128], pairs.causal(), false))?;
    agrees(&cards, &grouped([70, 35, 384], single, false))?;
    // As many keys as a picture with its references has, and enough work to try the larger tiles.
    agrees(&cards, &grouped([130, 20_001, 128], single, false))
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_small_scale_and_a_small_turn_are_not_rounded_away_in_bf16() -> Result<(), Error> {
    let (cuda, small) = (Cuda::new(0)?.wide_range(), 1.0 / 1024.0);
    let constant = |builder: &mut GraphBuilder, shape: &[usize], value: f32| {
        builder.constant(Tensor::from_f32(shape, &vec![value; shape.iter().product()]).unwrap())
    };
    // Both are `x · (1 + small) − x`, which is 0 if the factor is rounded.
    let modulated = graph(&[&[1, 2, 8]], |builder, x| {
        let scale = constant(builder, &[1, 1, 8], small);
        let minus = builder.unary(x[0], Unary::Scale(-1.0));
        builder.modulate(x[0], scale, Some(minus))
    });
    let rotated = graph(&[&[1, 2, 8]], |builder, x| {
        let minus = builder.unary(x[0], Unary::Scale(-1.0));
        let [cos, sin] = [1.0 + small, 0.0].map(|value| constant(builder, &[2, 4], value));
        let y = builder.rotary(x[0], cos, sin, Pairing::Interleaved);
        builder.add(y, minus)
    });
    for graph in [modulated, rotated] {
        assert_eq!(run(&cuda, &graph)?, run(&Reference, &graph)?);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn bf16_matrices_stay_so_on_every_card_and_large_ones_are_converted_in_pieces() -> Result<(), Error>
{
    const SIDE: usize = 2056;
    let graph = graph(&[&[1, SIDE]], |builder, x| {
        let weight = builder.parameter("w", &[SIDE, SIDE]);
        builder.linear(x[0], weight, None)
    });
    // A diagonal that both types hold, so that each result names its row.
    let diagonal = Vec::from_iter((0..SIDE).map(|row| (row % 251) as f32));
    let mut matrix = vec![0.0; SIDE * SIDE];
    diagonal.iter().enumerate().for_each(|(row, &value)| matrix[row * SIDE + row] = value);
    let source = |element: Element, encoding| -> Result<_, Error> {
        let (mut source, bytes) = (Parameters::new(), element.encode(&matrix));
        source.insert_encoded("w", Parameter::new(encoding, &[SIDE, SIDE], &bytes)?);
        Ok(Arc::new(source))
    };
    let (kept, converted) =
        (source(Element::Bf16, Encoding::Bf16)?, source(Element::F16, Encoding::F16)?);
    let x = Tensor::from_f32(&[1, SIDE], &[65_536.0; SIDE])?;
    let wanted = Vec::from_iter(diagonal.iter().map(|value| value * 65_536.0));
    let wide = CompileOptions::default().wide_range();
    for cuda in cards() {
        assert_eq!(cuda.weight_store(kept.clone())?.conversions(&graph, wide)?, []);
        let found = graph.run_once(&cuda, wide, converted.clone(), &[&x])?;
        assert!(found[0].as_f32()? == wanted, "on {cuda:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_group_norm_whose_blocks_take_several_rounds() -> Result<(), Failure> {
    let graph = graph(&[&[1, 367, 367, 8], &[8], &[8]], |builder, x| {
        let y = builder.group_norm(x[0], x[1], x[2], GroupNorm { groups: 2, epsilon: 1e-5 });
        builder.unary(y, Unary::Silu)
    });
    agrees(&cards()[..1], &graph)
}

#[test]
#[ignore = "needs a CUDA device"]
fn small_and_large_group_norms_join_their_parts_and_add_a_convolutions_biases()
-> Result<(), Failure> {
    let cuda = Cuda::new(0)?;
    let cards = [cuda.clone().full_precision(), cuda];
    let norm = GroupNorm { groups: 2, epsilon: 1e-5 };
    // Single values, pairs and vectors, and then groups that take three launches.
    for [side, first, second] in [[5, 3, 7], [9, 6, 14], [9, 8, 24], [67, 8, 24]] {
        let ([a, b], all) = ([first, second].map(|c| [2, side, side, c]), first + second);
        let joined = graph(&[&a, &b, &[all], &[all]], |builder, x| {
            let joined = builder.concat(&x[..2], 3);
            let y = builder.group_norm(joined, x[2], x[3], norm);
            builder.add(y, joined)
        });
        agrees(&cards, &joined)?;
        let shapes: [&[usize]; 4] = [&[2, side, side, 1], &[all, 1, 3, 3], &[all], &[2, 1, 1, all]];
        let biased = graph(&shapes, |builder, x| {
            let y = builder.conv(x[0], x[1], Some(x[2]), Conv::padded(1));
            let y = builder.add(y, x[3]);
            builder.group_norm(y, x[2], x[2], norm)
        });
        agrees(&cards, &biased)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn chains_write_into_a_concatenation_and_a_repeated_part_is_one_copy() -> Result<(), Failure> {
    let cuda = [Cuda::new(0)?];
    for (axis, other) in [(0, [1, 5, 16]), (1, [2, 3, 16]), (2, [2, 5, 8]), (2, [2, 5, 3])] {
        let placed = graph(&[&[2, 5, 16], &other, &[16]], |builder, x| {
            let [gated, normed] = [builder.swiglu(x[0], x[0]), builder.rms_norm(x[0], x[2], 1e-5)];
            builder.concat(&[gated, x[1], normed], axis)
        });
        agrees(&cuda, &placed)?;
        agrees(&cuda, &graph(&[&other], |builder, x| builder.concat(&[x[0]; 3], axis)))?;
    }
    agrees(&cuda, &graph(&[&[3, 1]], |builder, x| builder.concat(&[x[0]; 8], 1)))
}

#[test]
#[ignore = "needs a CUDA device"]
fn two_resnet_blocks_take_the_launches_of_their_outline_and_one_wait() -> Result<(), Error> {
    let mut source = Parameters::new();
    let graph = graph(&[&[2, 4, 4, 8], &[2, 8]], |builder, inputs| {
        let mut count = 0;
        let mut weight = |builder: &mut GraphBuilder, shape: &[usize]| {
            count += 1;
            let value = |i: usize| ((i * i + i * count) % 15) as f32 / 64.0 - 7.0 / 64.0;
            let values = Vec::from_iter((0..shape.iter().product()).map(value));
            source.insert(&count.to_string(), &Tensor::from_f32(shape, &values).unwrap()).unwrap();
            builder.parameter(&count.to_string(), shape)
        };
        let norm = GroupNorm { groups: 2, epsilon: 1e-5 };
        (0..2).fold(inputs[0], |x, _| {
            let shapes: [&[usize]; 6] =
                [&[16], &[8], &[8, 16, 3, 3], &[8, 8, 3, 3], &[8, 8], &[8, 16]];
            let [wide, narrow, first, second, time, shortcut] = shapes.map(|s| weight(builder, s));
            let x = builder.concat(&[x, inputs[0]], 3);
            let h = builder.group_norm(x, wide, wide, norm);
            let h = builder.conv(h, first, Some(narrow), Conv::padded(1));
            let time = builder.linear(inputs[1], time, Some(narrow));
            let time = builder.reshape(time, &[2, 1, 1, 8]);
            let h = builder.add(h, time);
            let shortcut = builder.linear(x, shortcut, Some(narrow));
            let h = builder.group_norm(h, narrow, narrow, norm);
            let h = builder.conv(h, second, Some(narrow), Conv::padded(1));
            builder.add(h, shortcut)
        })
    });
    let (cuda, source) = (Cuda::new(0)?, Arc::new(source));
    let options = CompileOptions::default().full_precision();
    // Five for each block, one for both time projections, and the moves in and out.
    assert_eq!(inkwash_cuda::outline(&graph, options)?.len(), 13);

    let inputs = graph.inputs().iter().map(|slot| {
        let values = Vec::from_iter((0..slot.ty().elements()).map(|i| (i % 7) as f64 - 3.0));
        Tensor::from_f64(slot.ty(), &values)
    });
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    let mut executable = cuda.weight_store(source.clone())?.compile(&graph, options)?;
    let [x, time] = [cuda.upload(&inputs[0])?, cuda.upload(&inputs[1])?];
    let found = cuda.download(&executable.queue(&[&x, &time], &mut ())?[0])?.to_f64();
    // A card whose cuDNN refuses to fold in the shortcut would take a launch more for each block.
    let counted = executable.activity().map(|counter| counter.read());
    assert!(
        [16, 18].map(|launches| Some(Activity::new(launches, 1))).contains(&counted),
        "{counted:?}"
    );
    let wanted =
        graph.run_once(&Reference, options, source, &[&inputs[0], &inputs[1]])?[0].to_f64();
    assert!(found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-5));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_bias_on_a_layer_with_one_input_or_one_output() -> Result<(), Failure> {
    let cuda = [Cuda::new(0)?];
    for [inputs, outputs] in [[1, 8], [8, 1]] {
        let shapes: [&[usize]; 3] = [&[5, inputs], &[outputs, inputs], &[outputs]];
        agrees(&cuda, &graph(&shapes, |builder, x| builder.linear(x[0], x[1], Some(x[2]))))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn more_inputs_than_one_launch_moves() -> Result<(), Failure> {
    let shapes: Vec<_> = (0..150).map(|input| [1 + input * 37]).collect();
    let shapes: Vec<_> = shapes.iter().map(|shape| &shape[..]).collect();
    agrees(&cards()[..1], &graph(&shapes, |builder, x| builder.concat(x, 0)))
}

#[test]
#[ignore = "needs a CUDA device"]
fn what_is_too_large_or_foreign_is_refused_and_the_device_goes_on() -> Result<(), Failure> {
    let (cuda, other) = (Cuda::new(0)?, Cuda::new(0)?);
    let enlarged = |side, copies| {
        graph(&[&[1, 1, 1, 1]], |builder, x| {
            for copy in 0..copies {
                let large = builder.resize(x[0], side, side);
                builder.output(&format!("copy {copy}"), large);
            }
            x[0]
        })
    };
    let message = run(&cuda, &enlarged(50_000, 1)).unwrap_err().to_string();
    assert!(message.contains("resize") && message.contains("smaller picture"), "{message}");
    assert!(matches!(run(&cuda, &enlarged(46_000, 200)), Err(Error::OutOfMemory { .. })));
    let value = other.upload(&Tensor::from_f32(&[1], &[1.0])?)?;
    assert_eq!(cuda.download(&value), Err(Error::ForeignValue));
    agrees(&[cuda], &enlarged(3, 1))
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_weight_that_is_not_used_as_stored_is_reported() -> Result<(), Error> {
    let graph = graph(&[&[1, 8]], |builder, x| {
        let weight = builder.parameter("w", &[8, 8]);
        builder.linear(x[0], weight, None)
    });
    let (mut source, options) = (Parameters::new(), CompileOptions::default());
    source.insert_encoded("w", Parameter::new(Encoding::F16, &[8, 8], &[0; 128])?);
    let store = Cuda::new(0)?.weight_store(Arc::new(source))?;
    assert_eq!(store.conversions(&graph, options)?, []);
    let found = store.conversions(&graph, options.full_precision())?;
    let found = Vec::from_iter(found.iter().map(ToString::to_string));
    assert_eq!(found, ["`w` is converted from F16 to F32"]);
    Ok(())
}
