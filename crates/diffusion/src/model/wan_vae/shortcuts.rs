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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use inkwash_ops::{Backend, CompileOptions, Parameters, Tensor, TensorType};

    use super::*;

    const SIDE: usize = 4;

    fn input([y, x, channel]: [usize; 3]) -> f32 {
        (1 + 1000 * y + 100 * x + channel) as f32
    }

    /// Compares the shortcut of [`input`] with the value that is `expected` at each position.
    fn assert_gives(
        channels: usize,
        shortcut: impl Fn(&mut Net, Value) -> Value,
        shape: [usize; 3],
        expected: impl Fn([usize; 3]) -> f32,
    ) {
        let positions = |[rows, columns, width]: [usize; 3]| {
            (0..rows * columns * width)
                .map(move |i| [i / width / columns, i / width % columns, i % width])
        };
        let (mut net, cpu) = (Net::default(), inkwash_cpu::Cpu::new(None).unwrap());
        let x = net.input("x", TensorType::f32([1, SIDE, SIDE, channels]));
        let y = shortcut(&mut net, x);
        net.output("y", y);
        let values = Vec::from_iter(positions([SIDE, SIDE, channels]).map(input));
        let x =
            cpu.upload(&Tensor::from_f32(&[1, SIDE, SIDE, channels], &values).unwrap()).unwrap();
        let store = cpu.weight_store(Arc::new(Parameters::new())).unwrap();
        let mut executable =
            store.compile(&net.finish().unwrap(), CompileOptions::default()).unwrap();
        let y = cpu.download(&executable.run(&[&x], &mut ()).unwrap()[0]).unwrap();
        assert_eq!(
            y.as_f32().unwrap(),
            Vec::from_iter(positions(shape).map(expected)),
            "{channels} channels to {shape:?}"
        );
    }

    #[test]
    fn going_down_averages_neighbours_in_the_list() {
        for (factor, width) in [None, Some(1), Some(2)]
            .into_iter()
            .flat_map(|f| [1, 2, 3, 6, 12, 24, 48].map(|w| (f, w)))
        {
            let (frames, side) = factor.map_or((1, 1), |frames| (frames, 2));
            let (length, block) = (6 * frames * side * side, side * side);
            let listed = |y: usize, x: usize, i: usize| match i / block % frames + 1 == frames {
                true => {
                    input([y * side + i / side % side, x * side + i % side, i / block / frames])
                }
                false => 0.0,
            };
            let group = length / width;
            let mean = |[y, x, c]: [usize; 3]| {
                (c * group..).take(group).map(|i| listed(y, x, i)).sum::<f32>() / group as f32
            };
            if length.is_multiple_of(width) {
                assert_gives(
                    6,
                    |net, x| average_down(net, x, width, factor),
                    [SIDE / side, SIDE / side, width],
                    mean,
                );
            }
        }
    }

    #[test]
    fn going_up_takes_the_last_frame_of_the_repeats() {
        for (frames, width) in
            [1, 2].into_iter().flat_map(|f| [1, 2, 3, 4, 6, 8, 16].map(|w| (f, w)))
        {
            let repeats = width * frames * 4 / 8;
            let listed = |[y, x, c]: [usize; 3]| {
                input([y / 2, x / 2, ((c * frames + frames - 1) * 4 + y % 2 * 2 + x % 2) / repeats])
            };
            if (width * frames).is_multiple_of(2) {
                assert_gives(
                    8,
                    |net, x| duplicate_up(net, x, width, frames),
                    [2 * SIDE, 2 * SIDE, width],
                    listed,
                );
            }
        }
    }
}
