//! Single ops with no weights.

use inkwash_ops::op::{
    Cast, Compare, Concat, Gather, Permute, Pool, Reduce, Reshape, Resize, Slice, Unary,
};
use inkwash_ops::{Backend, DType, Value};

use super::choices::{ACTIVATIONS, BINARIES, REDUCTIONS};
use crate::Failure;
use crate::case::Case;
use crate::check::check;
use crate::parameters::ENCODINGS;

/// Unary and binary functions, comparisons and casts, with broadcasting.
pub fn elementwise(backend: &dyn Backend) -> Result<(), Failure> {
    for function in ACTIVATIONS.into_iter().chain([Unary::Sqrt]) {
        check(backend, &format!("{function:?}"), 12, |c| {
            let scale = c.pick(&[1.0, 4.0, 0.01]);
            c.apply(function, &[c.input_with(&any_shape(c), |_| scale * c.noise())])
        })?;
    }
    for function in BINARIES {
        check(backend, &format!("{function:?}"), 40, |c| {
            c.apply(function, &broadcast_shapes(c).map(|shape| c.operand(&shape)))
        })?;
    }
    for comparison in [Compare::Equal, Compare::Greater, Compare::GreaterOrEqual] {
        check(backend, &format!("{comparison:?}"), 16, |c| {
            let with_ties = |shape: Vec<usize>| c.input_with(&shape, |_| c.noise().round());
            c.apply(comparison, &broadcast_shapes(c).map(with_ties))
        })?;
    }
    check(backend, "cast", 32, |c| {
        let scale = c.pick(&[3.0, 1e4, 2e9]);
        let x = match c.one_in(2) {
            true => c.indices(&any_shape(c), scale as usize),
            false => c.input_with(&any_shape(c), |_| scale * c.noise()),
        };
        c.output(c.apply(Cast(DType::I32), &[x]));
        c.apply(Cast(DType::F32), &[x])
    })
}

/// The ops that only move values, on both element types.
pub fn layout(backend: &dyn Backend) -> Result<(), Failure> {
    check(backend, "concat", 48, |c| {
        let mut shape = c.shape(c.up_to(4), 70);
        let (axis, of_indices) = (c.below(shape.len()), c.one_in(4));
        let part = |_| {
            shape[axis] = c.size(17);
            if of_indices { c.indices(&shape, 1 << 30) } else { c.operand(&shape) }
        };
        c.apply(Concat { axis }, &Vec::from_iter((0..c.up_to(4)).map(part)))
    })?;
    check(backend, "slice", 48, |c| {
        let shape = c.shape(c.up_to(4), 130);
        let axis = c.below(shape.len());
        let end = c.up_to(shape[axis]);
        c.apply(Slice { axis, start: c.below(end), end }, &[either_type(c, &shape)])
    })?;
    check(backend, "reshape", 16, |c| {
        let shape = any_shape(c);
        c.apply(Reshape(shape.iter().rev().copied().collect()), &[either_type(c, &shape)])
    })?;
    check(backend, "permute", 48, |c| {
        let shape = c.shape(c.below(6), 40);
        let mut axes: Vec<_> = (0..shape.len()).collect();
        let order = shape.iter().map(|_| axes.remove(c.below(axes.len()))).collect();
        c.apply(Permute(order), &[either_type(c, &shape)])
    })?;
    check(backend, "resize", 48, |c| {
        let shape = picture(c);
        let length = |from: usize| c.pick(&[2 * from, 2 * from - 1, from, c.up_to(40)]);
        c.apply(Resize { height: length(shape[1]), width: length(shape[2]) }, &[c.operand(&shape)])
    })?;
    check(backend, "gather", 32, |c| {
        let table = c.shape(c.up_to(3), 130);
        c.apply(Gather, &[either_type(c, &table), c.indices(&c.shape(c.below(3), 9), table[0])])
    })?;
    for encoding in ENCODINGS {
        check(backend, &format!("embedding in {encoding:?}"), 3, |c| {
            let rows = c.size(400);
            let table = c.parameter(&[rows, c.size(130)], 1.0, encoding);
            c.apply(Gather, &[table, c.indices(&[c.up_to(2), 77], rows)])
        })?;
    }
    Ok(())
}

/// Reducing an axis, and pooling.
pub fn reductions(backend: &dyn Backend) -> Result<(), Failure> {
    for reduction in REDUCTIONS {
        check(backend, &format!("reduce by {reduction:?}"), 24, |c| {
            let mut shape = c.shape(c.up_to(3), 40);
            let axis = c.below(shape.len());
            shape[axis] = c.size(520);
            c.apply(Reduce { reduction, axis }, &[c.operand(&shape)])
        })?;
        check(backend, &format!("pool by {reduction:?}"), 16, |c| {
            let shape = picture(c);
            let window = [c.up_to(shape[1].min(5)), c.up_to(shape[2].min(5))];
            let pool = Pool { reduction, window, stride: [c.up_to(3), c.up_to(3)] };
            c.apply(pool, &[c.operand(&shape)])
        })?;
    }
    Ok(())
}

/// From a scalar to a value that is large enough to be split between threads.
fn any_shape(c: &Case) -> Vec<usize> {
    if c.one_in(8) { vec![c.size(520), c.size(520)] } else { c.shape(c.below(5), 130) }
}

fn picture(c: &Case) -> [usize; 4] {
    [c.up_to(2), c.size(20), c.size(20), c.size(40)]
}

fn either_type(c: &Case, shape: &[usize]) -> Value {
    if c.one_in(4) { c.indices(shape, 1 << 30) } else { c.operand(shape) }
}

fn broadcast_shapes(c: &Case) -> [Vec<usize>; 2] {
    let full = any_shape(c);
    [(); 2].map(|()| {
        if !c.one_in(2) {
            return full.clone();
        }
        let kept = if c.one_in(2) { &full[c.below(full.len() + 1)..] } else { &full[..] };
        kept.iter().map(|&length| if c.one_in(2) { 1 } else { length }).collect()
    })
}
