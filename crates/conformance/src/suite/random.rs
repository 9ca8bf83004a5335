use inkwash_ops::op::{
    Concat, Conv, Linear, Permute, Reduce, Reshape, Resize, Slice, Softmax, Unary,
};
use inkwash_ops::{Backend, Value};

use super::choices::{ACTIVATIONS, BINARIES, REDUCTIONS};
use crate::Failure;
use crate::case::Case;
use crate::check::check;

/// Pictures grow no further than this.
const MAX_PIXELS: usize = 200;
const MAX_CHANNELS: usize = 100;

/// Short graphs with branches, dead nodes and several outputs, which exercise the memory plan, and
/// graphs whose outputs or weights are shared in unusual ways.
pub fn random_graphs(backend: &dyn Backend) -> Result<(), Failure> {
    check(backend, "random graph", 400, |c| {
        let mut values = vec![c.input(&[c.up_to(2), c.size(9), c.size(9), c.size(34)])];
        for _ in 0..c.up_to(10) {
            let x = if c.one_in(4) { c.pick(&values) } else { values[values.len() - 1] };
            if c.one_in(6) {
                c.output(x);
            }
            values.push(grow(c, x, &values));
        }
        values[values.len() - 1]
    })?;
    check(backend, "outputs that need no work", 12, |c| {
        let [x, _unused] = [(); 2].map(|()| c.operand(&[6, c.size(40)]));
        let y = c.apply(Unary::Abs, &[x]);
        let elements = 6 * c.channels(x);
        let flat = |value| c.apply(Reshape(vec![elements]), &[value]);
        [x, flat(x), flat(flat(y)), y].into_iter().for_each(|value| c.output(value));
        y
    })?;
    check(backend, "one matrix in several roles", 12, |c| {
        let size = c.size(40);
        let (x, matrix) = (c.input(&[size, size]), c.stored(&[size, size], 0.2));
        let kernel = c.apply(Reshape(vec![size, size, 1, 1]), &[matrix]);
        c.output(c.apply(Conv::default(), &[c.input(&[1, 2, 3, size]), kernel]));
        c.apply(c.pick(&BINARIES[..3]), &[c.apply(Linear, &[x, matrix]), matrix])
    })?;
    check(backend, "one kernel in several convolutions", 12, |c| {
        let channels = 2 * c.size(33);
        let weight = c.stored(&[channels, channels, 3, 3], 0.1);
        let conv =
            |conv: Conv| c.apply(conv, &[c.input(&[1, 7, 9, conv.groups * channels]), weight]);
        c.output(conv(Conv { stride: [2, 2], ..Conv::padded(1) }));
        c.output(conv(Conv { groups: 2, ..Conv::padded(1) }));
        conv(Conv::padded(1))
    })
}

/// Adds an op or a small pattern on the picture `x`, whose result is a picture too.
fn grow(c: &Case, x: Value, earlier: &[Value]) -> Value {
    let shape = c.shape_of(x);
    // A value, `x` itself at the least, that matches `x` on its leading axes.
    let partner = |axes: usize| {
        let fits = |value: &Value| c.shape_of(*value)[..axes] == shape[..axes];
        c.pick(&earlier.iter().copied().filter(fits).collect::<Vec<_>>())
    };
    let width = c.pick(&[shape[3], c.size(34)]);
    // Division and the exponential, last in their lists, would let values run away.
    let (activations, binaries) = (&ACTIVATIONS[..ACTIVATIONS.len() - 1], &BINARIES[..5]);
    match c.below(22) {
        0 => c.apply(c.pick(activations), &[x]),
        1 | 2 => c.same_conv(x, width, c.pick(&[1, 3])),
        3 | 4 => c.linear(x, width),
        5 | 6 => c.any_group_norm(x),
        7 => c.layer_norm(x),
        8 | 9 => c.apply(binaries[0], &[x, partner(4)]),
        10 => c.apply(c.pick(binaries), &[partner(4), x]),
        11 => c.apply(c.pick(binaries), &[x, c.operand(&[shape[0], 1, 1, shape[3]])]),
        12 | 13 if shape[3] < MAX_CHANNELS => c.apply(Concat { axis: 3 }, &[x, partner(3)]),
        14 if 4 * shape[1] * shape[2] <= MAX_PIXELS => {
            c.apply(Resize { height: 2 * shape[1], width: 2 * shape[2] }, &[x])
        }
        15 => {
            let both = c.linear(x, 2 * width);
            c.build(|builder| builder.geglu(both))
        }
        16 => c.attention([(); 3].map(|()| if c.one_in(4) { x } else { c.linear(x, shape[3]) })),
        17 => {
            let axis = c.below(4);
            c.apply(Slice { axis, start: c.below(shape[axis]), end: shape[axis] }, &[x])
        }
        18 if c.one_in(2) => c.apply(Permute(vec![0, 2, 1, 3]), &[x]),
        18 => c.apply(Reshape(vec![shape[0], shape[2], shape[1], shape[3]]), &[x]),
        19 if c.one_in(2) => c.apply(Softmax, &[x]),
        19 => c.apply(Reduce { reduction: c.pick(&REDUCTIONS), axis: c.below(4) }, &[x]),
        _ => c.apply(Unary::Silu, &[x]),
    }
}
