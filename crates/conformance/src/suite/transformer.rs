//! The ops of flow transformers and language models, with ordinary and with harsh values.

use inkwash_ops::op::{GroupedAttention, Pairing, Rotary, Unary};
use inkwash_ops::{Backend, Value};

use super::choices::BUDGET;
use crate::Failure;
use crate::case::Case;
use crate::check::check;

const PAIRINGS: [Pairing; 2] = [Pairing::Interleaved, Pairing::SplitHalves];

/// RMS norm over whole rows and over each head, with outliers, tiny values and NaN.
pub fn rms_norm(backend: &dyn Backend) -> Result<(), Failure> {
    check(backend, "RMS norm", 32, |c| {
        let x = c.operand(&c.shape(c.up_to(3), 520));
        c.rms_norm(x, c.channels(x))
    })?;
    check(backend, "RMS norm of each head", 24, |c| {
        let (heads, size) = (c.up_to(5), c.size(130));
        // Heads of different sizes show statistics taken over the wrong run.
        let element = |i: usize| c.noise() * (1 + i / size % 7) as f32;
        c.rms_norm(c.input_with(&[c.up_to(2), c.size(9), heads * size], element), size)
    })?;
    check(backend, "RMS norm with outliers", 16, |c| {
        // The square of the smaller outlier overflows f16, and so does the larger outlier itself.
        let (size, outlier) = (c.size(400), c.pick(&[1e4, 1e7]));
        let channel = c.below(size);
        let element = |i: usize| c.noise() * if i % size == channel { outlier } else { 1.0 };
        c.rms_norm(c.input_with(&[c.size(9), size], element), size)
    })?;
    check(backend, "RMS norm near zero", 8, |c| {
        let (size, scale) = (c.size(130), c.pick(&[0.0, 1e-3]));
        c.rms_norm(c.input_with(&[c.size(9), size], |_| scale * c.noise()), size)
    })?;
    check(backend, "RMS norm of NaN", 4, |c| {
        let size = c.size(70);
        c.rms_norm(with_nan(c, &[1, 2, 3 * size]), size)
    })
}

/// Rotary embedding in both pairings, with tables for each sequence or for all, and with NaN.
pub fn rotary(backend: &dyn Backend) -> Result<(), Failure> {
    for pairing in PAIRINGS {
        check(backend, &format!("rotary, {pairing:?}"), 24, |c| {
            let (size, scale) = (2 * c.size(65), c.pick(&[1.0, 1.0, 1e4]));
            let shape = [c.up_to(3), c.size(33), c.up_to(4) * size];
            rotate(c, c.input_with(&shape, |_| scale * c.noise()), size, pairing)
        })?;
        check(backend, &format!("rotary of NaN, {pairing:?}"), 2, |c| {
            let size = 2 * c.size(33);
            rotate(c, with_nan(c, &[1, 2, 2 * size]), size, pairing)
        })?;
    }
    Ok(())
}

/// Attention with fewer key heads, a bias and key lengths, and with logits of ±300.
pub fn grouped_attention(backend: &dyn Backend) -> Result<(), Failure> {
    check(backend, "grouped attention", 32, |c| {
        let (attention, [batch, queries, keys, size]) = attention_sizes(c);
        let rows = c.divisor(queries);
        let width = attention.heads * size;
        let q =
            c.input(c.pick(&[&[batch, queries, width][..], &[batch, rows, queries / rows, width]]));
        let [k, v] = [(); 2].map(|()| c.operand(&[batch, keys, attention.key_heads * size]));
        c.apply(attention, &[q, k, v])
    })?;
    check(backend, "attention with a bias", 32, |c| {
        let (attention, [batch, queries, keys, size]) = attention_sizes(c);
        let q = c.input(&[batch, queries, attention.heads * size]);
        let [k, v] = [(); 2].map(|()| c.input(&[batch, keys, attention.key_heads * size]));
        let [n, heads, rows] =
            [batch, attention.heads, queries].map(|full| c.pick(&[full, full, 1]));
        // Masking most keys leaves whole blocks, and some whole rows, with no key.
        let (deviation, masked) = (c.pick(&[1.0, 10.0]), c.pick(&[0.0, 0.3, 0.99]));
        let bias = c.input_with(&[n, heads, rows, keys], |_| match c.uniform() < masked {
            true => f32::NEG_INFINITY,
            false => deviation * c.noise(),
        });
        let lengths = c.one_in(3).then(|| c.indices(&[batch], keys + 1));
        c.build(|builder| builder.masked_attention([q, k, v], attention, Some(bias), lengths))
    })?;
    check(backend, "attention with key lengths", 24, |c| {
        let (attention, [batch, queries, keys, size]) = attention_sizes(c);
        let length = |_| c.pick(&[c.size(keys) as i32, c.up_to(keys) as i32, 0, -1, i32::MAX]);
        let lengths: Vec<_> = (0..batch).map(length).collect();
        let width = attention.key_heads * size;
        let valid = |i: usize| ((i / width % keys) as i32) < lengths[i / (keys * width)];
        let element = |i| if valid(i) { c.noise() } else { f32::NAN };
        let q = c.input(&[batch, queries, attention.heads * size]);
        let [k, v] = [(); 2].map(|()| c.input_with(&[batch, keys, width], element));
        let lengths = c.integers(&[batch], |n| lengths[n]);
        c.build(|builder| builder.masked_attention([q, k, v], attention, None, Some(lengths)))
    })?;
    check(backend, "grouped attention logits of ±300", 12, |c| {
        let (size, keys, sign) = (c.size(130), c.size(400), c.pick(&[1.0, -1.0]));
        let level = |key: usize| sign * (2.0 * key as f32 / keys as f32 - 1.0);
        let q = c.input_with(&[1, c.size(20), 2 * size], |_| 1.0 + 0.1 * c.noise());
        let k = c.input_with(&[1, keys, size], |i| level(i / size) + 0.01 * c.noise());
        // Hiding the largest logits shows a maximum that was taken before the bias.
        let mask = c.pick(&[f32::NEG_INFINITY, f32::MIN]);
        let bias =
            c.input_with(
                &[1, 1, 1, keys],
                |key| if key > 0 && level(key) > 0.0 { mask } else { 0.0 },
            );
        let attention = GroupedAttention::new(2, 1).scale(300.0 / size as f32);
        let qkv = [q, k, c.input(&[1, keys, size])];
        c.build(|builder| builder.masked_attention(qkv, attention, Some(bias), None))
    })
}

/// The two halves of a transformer's block, and the moves between pictures and tokens.
pub fn transformer_blocks(backend: &dyn Backend) -> Result<(), Failure> {
    check(backend, "attention block", 12, |c| {
        let (x, size, pairing) = (tokens(c), 2 * c.size(17), c.pick(&PAIRINGS));
        let attention = any_heads(c);
        let [q, k] = [attention.heads, attention.key_heads]
            .map(|heads| rotate(c, c.rms_norm(c.linear(x, heads * size), size), size, pairing));
        let v = c.linear(x, attention.key_heads * size);
        c.build(|builder| builder.grouped_attention([q, k, v], attention))
    })?;
    check(backend, "modulated feed-forward block", 12, |c| {
        let (x, hidden) = (tokens(c), c.size(130));
        let (channels, condition) = (c.channels(x), c.input(&[c.shape_of(x)[0], 1, c.size(20)]));
        let vector = || c.linear(condition, channels);
        let (normed, scale, shift) = (c.rms_norm(x, channels), vector(), c.one_in(2).then(vector));
        let h = c.build(|builder| builder.modulate(normed, scale, shift));
        let [gate, up] = [(); 2].map(|()| c.linear(h, hidden));
        let h = c.linear(c.build(|builder| builder.swiglu(gate, up)), channels);
        let gate = c.apply(Unary::Tanh, &[vector()]);
        c.build(|builder| builder.gated_add(x, gate, h))
    })?;
    check(backend, "block on slices of one projection", 16, |c| {
        let (x, heads, pairing) = (tokens(c), c.up_to(3), c.pick(&PAIRINGS));
        let size = c.pick(&[16, 32, 24, 6]);
        let (all, width) = (c.linear(x, 5 * heads * size), heads * size);
        let [q, k, v, gate, up] = [0, 1, 2, 3, 4]
            .map(|i| c.build(|builder| builder.slice(all, 2, i * width..(i + 1) * width)));
        let normed = |x| c.rms_norm(x, c.pick(&[size, size, width]));
        let [q, k] = [q, k].map(|x| rotate(c, normed(x), size, pairing));
        c.build(|builder| {
            let halves = [builder.attention([q, k, v], heads, false), builder.swiglu(gate, up)];
            builder.concat(&halves, 2)
        })
    })?;
    check(backend, "modulation of each picture, row or token", 32, |c| {
        let shape = [c.up_to(3), c.up_to(3), c.size(9), c.pick(&[8, 24, 264, 5])];
        let (x, channels) = (c.input(&shape), shape[3]);
        let vector = || {
            let [n, rows, columns] = [0, 1, 2].map(|axis| c.pick(&[1, shape[axis]]));
            let (all, part) = (c.input(&[n, rows, columns, 3 * channels]), c.below(3));
            c.build(|builder| builder.slice(all, 3, part * channels..(part + 1) * channels))
        };
        let [gain, bias] = [(); 2].map(|()| c.input(&[channels]));
        let h = match c.below(3) {
            0 => c.build(|builder| builder.layer_norm(x, gain, bias, 1e-6)),
            1 => c.apply(Unary::Silu, &[c.rms_norm(x, c.divisor(channels))]),
            _ => x,
        };
        let (scale, shift, gate) = (vector(), c.one_in(2).then(vector), vector());
        let h = c.build(|builder| builder.modulate(h, scale, shift));
        c.build(|builder| builder.gated_add(x, gate, h))
    })?;
    // Large enough for threads to share one sequence.
    check(backend, "patches joined with text", 4, |c| {
        let (batch, side, channels, text) = (c.up_to(2), 24 + c.size(9), 16, c.size(40));
        let picture = c.input(&[batch, side, 2, side, 2, channels]);
        let order = c.pick(&[[0, 1, 3, 2, 4, 5], [0, 1, 3, 5, 2, 4]]);
        let words = c.input(&[batch, text, 4 * channels]);
        c.build(|builder| {
            let patches = builder.permute(picture, &order);
            let patches = builder.reshape(patches, &[batch, side * side, 4 * channels]);
            let joined = builder.concat(&[words, patches, words], 1);
            builder.slice(joined, 1, 1..side * side + 2 * text)
        })
    })
}

fn tokens(c: &Case) -> Value {
    c.input(&[c.up_to(2), c.size(33), c.size(66)])
}

/// An input with one NaN.
fn with_nan(c: &Case, shape: &[usize]) -> Value {
    let position = c.below(shape.iter().product());
    c.input_with(shape, |i| if i == position { f32::NAN } else { c.noise() })
}

/// Rotates each head of `size` channels by random angles, in tables of any shape that suits.
fn rotate(c: &Case, x: Value, size: usize, pairing: Pairing) -> Value {
    let shape = c.shape_of(x);
    let table = [c.pick(&[&[][..], &shape[..1], &[1]]), &[shape[1], size / 2]].concat();
    let angles: Vec<_> = (0..table.iter().product::<usize>()).map(|_| 7.0 * c.uniform()).collect();
    let [cos, sin] = [f32::cos, f32::sin].map(|of| c.input_with(&table, |i| of(angles[i])));
    c.apply(Rotary::new(pairing), &[x, cos, sin])
}

fn any_heads(c: &Case) -> GroupedAttention {
    let key_heads = c.up_to(3);
    let attention = GroupedAttention::new(key_heads * c.pick(&[2, 4, 3, 1]), key_heads);
    if c.one_in(3) { attention.causal() } else { attention }
}

/// An attention, with its batch, queries, keys and head size. They are within a fifth of the usual
/// budget, because a back end may run the op on the host.
fn attention_sizes(c: &Case) -> (GroupedAttention, [usize; 4]) {
    let (attention, batch, keys) = (any_heads(c), c.up_to(2), c.size(400));
    let size = if c.one_in(4) { 128 } else { c.size(66) };
    let most = (BUDGET / (10 * batch * attention.heads * size * keys)).min(260);
    let queries = if keys <= most && c.one_in(2) { keys } else { c.size(most) };
    let scale = c.pick(&[3.0, 0.1, -1.0]) / (size as f32).sqrt();
    (if c.one_in(2) { attention.scale(scale) } else { attention }, [batch, queries, keys, size])
}
