//! Moves between a picture's pixels and its channels, in the order of PyTorch's `pixel_shuffle`.
//! Factors are `[down, across]`.

use inkwash_ops::Value;

use super::layers::Net;

/// Each block of pixels becomes one pixel, with each channel's values next to each other.
pub(super) fn space_to_depth(net: &mut Net, x: Value, [down, across]: [usize; 2]) -> Value {
    if down * across == 1 {
        return x;
    }
    let [n, height, width, channels] = net.dims(x);
    let (height, width) = (height / down, width / across);
    let x = net.reshape(x, &[n, height, down, width, across, channels]);
    let x = net.permute(x, &[0, 1, 3, 5, 2, 4]);
    net.reshape(x, &[n, height, width, channels * down * across])
}

/// The inverse of [`space_to_depth`].
pub(super) fn depth_to_space(net: &mut Net, x: Value, [down, across]: [usize; 2]) -> Value {
    if down * across == 1 {
        return x;
    }
    let [n, height, width, channels] = net.dims(x);
    let channels = channels / (down * across);
    let x = net.reshape(x, &[n, height, width, channels, down, across]);
    let x = net.permute(x, &[0, 1, 4, 2, 5, 3]);
    net.reshape(x, &[n, height * down, width * across, channels])
}
