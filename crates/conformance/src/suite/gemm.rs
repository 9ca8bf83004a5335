//! Single GEMMs and convolutions.

use inkwash_ops::Backend;
use inkwash_ops::op::{Conv, Linear, MatMul};

use super::choices::BUDGET;
use crate::Failure;
use crate::case::Case;
use crate::check::check;
use crate::parameters::ENCODINGS;

/// Linear layers in every encoding, and matmuls of two values.
pub fn linear(backend: &dyn Backend) -> Result<(), Failure> {
    check(backend, "linear", 160, |c| {
        let [rows, depth, columns] = matrix_sizes(c);
        let shape = c.pick(&[&[rows, depth][..], &[2, rows.div_ceil(2), depth], &[depth]]).to_vec();
        c.linear(c.operand(&shape), columns)
    })?;
    for encoding in ENCODINGS {
        check(backend, &format!("linear in {encoding:?}"), 8, |c| {
            let [rows, depth, columns] = matrix_sizes(c);
            let weight = c.parameter(&[columns, depth], 0.1, encoding);
            let bias = c.parameter(&[columns], 1.0, encoding);
            c.apply(Linear, &[c.input(&[rows, depth]), weight, bias])
        })?;
    }
    check(backend, "matmul", 64, |c| {
        let batch: Vec<_> = (0..c.below(3)).map(|_| c.up_to(3)).collect();
        let [m, k, n] = [c.size(70), c.size(420), c.size(70)];
        c.apply(MatMul, &[[m, k], [k, n]].map(|matrix| c.operand(&[&batch, &matrix[..]].concat())))
    })
}

fn matrix_sizes(c: &Case) -> [usize; 3] {
    let depth = c.size(520) + if c.one_in(6) { 400 } else { 0 };
    let columns = c.size(400);
    [c.size((BUDGET / (depth * columns)).min(400)), depth, columns]
}

/// Convolutions of any kernel, stride, dilation, padding and groups, and the kinds that models use.
pub fn convolution(backend: &dyn Backend) -> Result<(), Failure> {
    check(backend, "any convolution", 160, |c| {
        let often_one = |most| if c.one_in(2) { c.up_to(most) } else { 1 };
        let conv = Conv {
            stride: [often_one(3), often_one(3)],
            dilation: [often_one(3), often_one(3)],
            padding: [(); 4].map(|()| c.below(4)),
            groups: often_one(5),
        };
        let taps = if c.one_in(3) { [3, 3] } else { [c.up_to(5), c.up_to(5)] };
        let length = |axis: usize| {
            let reach = (taps[axis] - 1) * conv.dilation[axis] + 1;
            c.size(13).max(reach.saturating_sub(conv.padding[axis] + conv.padding[axis + 2]))
        };
        let x = c.operand(&[c.up_to(2), length(0), length(1), conv.groups * c.size(20)]);
        c.conv(x, conv.groups * c.size(34), taps, conv)
    })?;
    check(backend, "1x1 convolution", 40, |c| {
        let (shape, outputs) = picture_and_outputs(c, 1);
        c.same_conv(c.input(&shape), outputs, 1)
    })?;
    check(backend, "downsampling", 40, |c| {
        let ([n, h, w, inputs], outputs) = picture_and_outputs(c, 3);
        // A UNet pads all round, and a VAE only at the bottom and the right.
        let padding = c.pick(&[[1; 4], [0, 0, 1, 1]]);
        let conv = Conv { stride: [2, 2], padding, ..Conv::default() };
        c.conv(c.input(&[n, h.max(2), w.max(2), inputs]), outputs, [3, 3], conv)
    })?;
    for encoding in ENCODINGS {
        check(backend, &format!("convolution in {encoding:?}"), 8, |c| {
            let (inputs, outputs, taps) = (c.size(70), c.size(70), c.pick(&[3, 1]));
            let weight = c.parameter(&[outputs, inputs, taps, taps], 0.1, encoding);
            let bias = c.parameter(&[outputs], 1.0, encoding);
            let conv = Conv { stride: [c.up_to(2); 2], ..Conv::padded(taps / 2) };
            c.apply(conv, &[c.input(&[1, c.size(13), c.size(13), inputs]), weight, bias])
        })?;
    }
    Ok(())
}

/// 3×3 convolutions with stride 1, around the edges of Winograd's tiles of 4 and 6.
pub fn winograd_shapes(backend: &dyn Backend) -> Result<(), Failure> {
    for side in 1..=14 {
        check(backend, &format!("3x3 on a side of {side}"), 3, |c| {
            let other = c.up_to(14);
            let [h, w] = c.pick(&[[side, side], [side, other], [other, side]]);
            c.same_conv(c.input(&[c.up_to(2), h, w, 31 + c.size(40)]), 31 + c.size(40), 3)
        })?;
    }
    check(backend, "3x3 on any picture", 72, |c| {
        let (shape, outputs) = picture_and_outputs(c, 9);
        c.same_conv(c.input(&shape), outputs, 3)
    })?;
    check(backend, "3x3 with many channels", 16, |c| {
        let [inputs, outputs] = [(); 2].map(|()| 64 + c.size(256));
        c.same_conv(c.input(&[1, c.up_to(9), c.up_to(9), inputs]), outputs, 3)
    })?;
    check(backend, "3x3 with many tiles", 8, |c| {
        let x = c.input(&[c.up_to(2), 24 + c.size(17), 24 + c.size(17), 31 + c.size(34)]);
        c.same_conv(x, 31 + c.size(34), 3)
    })?;
    check(backend, "3x3 with other padding", 24, |c| {
        let conv = Conv { padding: [(); 4].map(|()| c.below(3)), ..Conv::default() };
        let x = c.input(&[1, 2 + c.size(13), 2 + c.size(13), c.size(70)]);
        c.conv(x, c.size(70), [3, 3], conv)
    })
}

/// A picture of up to 41 × 41 × 320 and its output channels, within the budget at `taps` a pixel.
fn picture_and_outputs(c: &Case, taps: usize) -> ([usize; 4], usize) {
    let (n, h, w) = (c.pick(&[1, 1, 2, 3]), c.size(41), c.size(41));
    let pairs = 2 * BUDGET / (n * h * w * taps);
    let first = c.size((pairs / 8).min(320));
    let second = c.size((pairs / first).min(320));
    let [inputs, outputs] = c.pick(&[[first, second], [second, first]]);
    ([n, h, w, inputs], outputs)
}
