use super::loops::indices;
use super::shape_rules::{real_shapes, require};
use super::{Op, Operand, Reduction};
use crate::TensorType;

fn picture_shape(inputs: &[&TensorType]) -> Result<[usize; 4], String> {
    let [shape] = real_shapes(inputs)?;
    shape.try_into().map_err(|_| "the picture must have four axes".into())
}

fn pixel(picture: Operand<'_>, [n, y, x, channel]: [usize; 4]) -> f64 {
    let shape = picture.shape;
    picture.values[((n * shape[1] + y) * shape[2] + x) * shape[3] + channel]
}

fn picture_indices(shape: &[usize]) -> impl Iterator<Item = [usize; 4]> {
    indices([shape[0], shape[1], shape[2], shape[3]])
}

/// Reduces each window that lies wholly inside a picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pool {
    /// How a window's values are combined.
    pub reduction: Reduction,
    /// Height and width.
    pub window: [usize; 2],
    /// Down and across.
    pub stride: [usize; 2],
}

impl Op for Pool {
    fn name(&self) -> &str {
        "pool"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [n, h, w, c] = picture_shape(inputs)?;
        let [wh, ww] = self.window;
        require(!self.stride.contains(&0), "the stride must be positive")?;
        require((1..=h).contains(&wh) && (1..=w).contains(&ww), "the window must fit the picture")?;
        Ok(TensorType::f32([n, (h - wh) / self.stride[0] + 1, (w - ww) / self.stride[1] + 1, c]))
    }

    fn flops(&self, _: &[&TensorType], output: &TensorType) -> u64 {
        (output.elements() as u64).saturating_mul((self.window[0] * self.window[1]) as u64)
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        let element = |[n, y, x, c]: [usize; 4]| {
            let (top, left) = (y * self.stride[0], x * self.stride[1]);
            let window = indices(self.window);
            self.reduction.apply(window.map(|[i, j]| pixel(inputs[0], [n, top + i, left + j, c])))
        };
        Ok(picture_indices(output).map(element).collect())
    }
}

/// Nearest-neighbour resizing of a picture, as PyTorch's `nearest`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resize {
    /// The new height.
    pub height: usize,
    /// The new width.
    pub width: usize,
}

impl Resize {
    /// The position, on an axis of `from` pixels, that `position` on one of `to` pixels copies.
    pub fn source(position: usize, from: usize, to: usize) -> usize {
        (position as u128 * from as u128 / to.max(1) as u128) as usize
    }
}

impl Op for Resize {
    fn name(&self) -> &str {
        "resize"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [n, _, _, c] = picture_shape(inputs)?;
        Ok(TensorType::f32([n, self.height, self.width, c]))
    }

    fn flops(&self, _: &[&TensorType], _: &TensorType) -> u64 {
        0
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        let element = |[n, y, x, c]: [usize; 4]| {
            let y = Self::source(y, inputs[0].shape[1], self.height);
            let x = Self::source(x, inputs[0].shape[2], self.width);
            pixel(inputs[0], [n, y, x, c])
        };
        Ok(picture_indices(output).map(element).collect())
    }
}
