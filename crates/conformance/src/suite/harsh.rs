use inkwash_ops::op::{Attention, Cast, Pool, Reduce, Softmax, Unary};
use inkwash_ops::{Backend, DType, Value};

use super::choices::{ACTIVATIONS, BINARIES, REDUCTIONS};
use crate::Failure;
use crate::case::Case;
use crate::check::check;

/// Values that trained networks reach and noise does not: logits of ±300, a mean 1,000 times the
/// deviation, products beyond the range of f16, and NaN, which must never be hidden.
pub fn harsh_values(backend: &dyn Backend) -> Result<(), Failure> {
    large_logits(backend)?;
    large_means(backend)?;
    check(backend, "products beyond f16", 16, |c| {
        let x = c.input_with(&[1, c.size(9), c.size(9), c.size(70)], |_| 1e5 * c.noise());
        c.output(c.linear(x, c.size(40)));
        c.same_conv(x, c.size(40), 3)
    })?;
    for function in ACTIVATIONS {
        check(backend, &format!("{function:?} far from zero"), 6, |c| {
            let scale = c.pick(&[10.0, 100.0, 1e4]);
            // The largest exponential that f32 holds is that of 88.7.
            let most = if function == Unary::Exp { 87.0 } else { f32::MAX };
            c.apply(function, &[c.input_with(&[c.size(520)], |_| (scale * c.noise()).min(most))])
        })?;
    }
    not_a_number(backend)
}

fn large_logits(backend: &dyn Backend) -> Result<(), Failure> {
    check(backend, "softmax of ±300", 24, |c| {
        let (centre, spread) = c.pick(&[(0.0, 100.0), (300.0, 1.0), (-300.0, 1.0)]);
        c.apply(Softmax, &[c.input_with(&c.shape(2, 520), |_| centre + spread * c.noise())])
    })?;
    check(backend, "attention logits of ±300", 32, |c| {
        let (size, keys) = (c.size(80), c.size(400));
        // All high, all low, or rising or falling so that the running maximum moves.
        let (first, last) = c.pick(&[(1.0, 1.0), (-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0)]);
        let level = |key: usize| first + (last - first) * key as f32 / keys as f32;
        let q = c.input_with(&[1, c.size(40), size], |_| 1.0 + 0.1 * c.noise());
        let k = c.input_with(&[1, keys, size], |i| level(i / size) + 0.01 * c.noise());
        let attention = Attention { heads: 1, scale: 300.0 / size as f32, causal: c.one_in(3) };
        c.apply(attention, &[q, k, c.input(&[1, keys, size])])
    })?;
    check(backend, "QKᵀ beyond 65,504", 16, |c| {
        let shape = [1, c.size(130), 2 * 64];
        let [q, k] = [(); 2].map(|()| c.input_with(&shape, |_| 40.0 + c.noise()));
        let scale = c.pick(&[0.125, 1e-3]);
        c.apply(Attention { heads: 2, scale, causal: false }, &[q, k, c.input(&shape)])
    })
}

fn large_means(backend: &dyn Backend) -> Result<(), Failure> {
    let offset = |c: &Case, shape: &[usize]| {
        let (mean, deviation) = c.pick(&[(1000.0, 1.0), (-1e5, 100.0), (3.0, 0.0)]);
        c.input_with(shape, |_| mean + deviation * c.noise())
    };
    check(backend, "layer norm with a large mean", 16, |c| {
        c.layer_norm(offset(c, &[c.size(9), 7 + c.size(520)]))
    })?;
    check(backend, "group norm with a large mean", 32, |c| {
        let x = c.any_group_norm(offset(c, &[c.up_to(2), c.size(33), c.size(33), c.size(64)]));
        if c.one_in(2) { c.same_conv(c.apply(Unary::Silu, &[x]), 8, c.pick(&[1, 3])) } else { x }
    })
}

fn not_a_number(backend: &dyn Backend) -> Result<(), Failure> {
    for function in ACTIVATIONS {
        check(backend, &format!("{function:?} of NaN"), 2, |c| c.apply(function, &[with_nan(c)]))?;
    }
    for function in BINARIES {
        check(backend, &format!("{function:?} of NaN"), 2, |c| {
            let (x, other) = (with_nan(c), c.input(&[1]));
            c.output(c.apply(function, &[other, x]));
            c.apply(function, &[x, other])
        })?;
    }
    for reduction in REDUCTIONS {
        check(backend, &format!("{reduction:?} over NaN"), 4, |c| {
            let x = with_nan(c);
            c.output(c.apply(Pool { reduction, window: [2, 2], stride: [1, 1] }, &[x]));
            c.apply(Reduce { reduction, axis: c.below(4) }, &[x])
        })?;
    }
    check(backend, "layers over NaN", 8, |c| {
        let x = with_nan(c);
        c.output(c.apply(Cast(DType::I32), &[x]));
        c.output(c.apply(Softmax, &[x]));
        c.output(c.layer_norm(x));
        c.apply(Unary::Relu, &[c.linear(x, c.size(40))])
    })
}

/// A picture with one NaN in its first three rows, so that others have none.
fn with_nan(c: &Case) -> Value {
    let channels = c.size(70);
    let hole = c.below(3 * 4 * channels);
    c.input_with(&[1, 4, 4, channels], |i| if i == hole { f32::NAN } else { c.noise() })
}
