//! The shortcuts around a level, which have no weights: Wan 2.2's `AvgDown3D` and `DupUp3D`.
//!
//! Both are defined on a list of values for each small pixel, by channel, frame, row and column.
//! Going down, neighbours in that list are averaged; going up, the list is made of repeats. The
//! list is long, so here a factor of 2 that only spans columns or rows is a pooling or a resizing.

use inkwash_ops::Value;
use inkwash_ops::op::{Pool, Reduce, Reduction, Unary};

use crate::model::layers::Net;
use crate::model::shuffle::{depth_to_space, space_to_depth};

/// `frames` is the factor in time, or `None` for a level that keeps its size.
pub(super) fn average_down(
    net: &mut Net,
    mut x: Value,
    width: usize,
    frames: Option<usize>,
) -> Value {
    let (frames, side) = frames.map_or((1, 1), |frames| (frames, 2));
    let mut group = net.channels(x) * frames * side * side / width;
    let [across, down] = [side; 2].map(|factor| take_factor(&mut group, factor));
    if across > 1 {
        let window = [down, across];
        x = net.apply(Pool { reduction: Reduction::Mean, window, stride: window }, &[x]);
    }
    let block = [side / down, side / across];
    x = space_to_depth(net, x, block);
    let [n, rows, columns, channels] = net.dims(x);
    if frames > 1 {
        // The frame before the first is zeros.
        let block = block[0] * block[1];
        x = net.reshape(x, &[n, rows, columns, channels / block, block]);
        let zeros = net.unary(x, Unary::Scale(0.0));
        x = net.concat(&[zeros, x], 4);
    }
    if group > 1 {
        x = net.reshape(x, &[n, rows, columns, width, group]);
        x = net.apply(Reduce { reduction: Reduction::Mean, axis: 4 }, &[x]);
    }
    net.reshape(x, &[n, rows, columns, width])
}

/// Of the `frames` that the first frame becomes, only the last is kept.
pub(super) fn duplicate_up(net: &mut Net, mut x: Value, width: usize, frames: usize) -> Value {
    let [n, rows, columns, channels] = net.dims(x);
    let mut repeats = width * frames * 4 / channels;
    let [across, down, frames] = [2, 2, frames].map(|all| all / take_factor(&mut repeats, all));
    if repeats > 1 {
        x = net.reshape(x, &[n, rows, columns * channels, 1]);
        x = net.resize(x, rows, columns * channels * repeats);
    }
    if frames > 1 {
        x = net.reshape(x, &[n, rows, columns, width, frames, down * across]);
        x = net.slice(x, 4, frames - 1..frames);
    }
    if repeats > 1 || frames > 1 {
        x = net.reshape(x, &[n, rows, columns, width * down * across]);
    }
    x = depth_to_space(net, x, [down, across]);
    if across == 2 { x } else { net.resize(x, 2 * rows, 2 * columns) }
}

/// Divides `count` by `factor` if it can, and returns what it divided by.
fn take_factor(count: &mut usize, factor: usize) -> usize {
    let factor = if count.is_multiple_of(factor) { factor } else { 1 };
    *count /= factor;
    factor
}
