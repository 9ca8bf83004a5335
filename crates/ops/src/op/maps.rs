//! Ops on a batch of maps, `[batch, height, width]`: pictures with one value a pixel.

use super::definition::multiply_adds;
use super::loops::{around_axis, indices};
use super::shape_rules::{real_shapes, require};
use super::{Op, Operand};
use crate::TensorType;

fn maps_shape(inputs: &[&TensorType]) -> Result<[usize; 3], String> {
    let [shape] = real_shapes(inputs)?;
    shape.try_into().map_err(|_| "the maps must have three axes".into())
}

/// Replaces each element with `element` of its row and its position there, then the same by columns.
fn by_rows_then_columns(
    shape: &[usize],
    mut values: Vec<f64>,
    element: impl Fn(&[f64], usize) -> f64,
) -> Vec<f64> {
    for axis in [2, 1] {
        let [outer, length, inner] = around_axis(shape, axis);
        for [o, i] in indices([outer, inner]) {
            let at = |position: usize| (o * length + position) * inner + i;
            let line: Vec<f64> = (0..length).map(|position| values[at(position)]).collect();
            (0..length).for_each(|position| values[at(position)] = element(&line, position));
        }
    }
    values
}

/// Blurs each of the maps `[batch, height, width]` across and down with [`taps`](Self::taps).
/// Edge pixels are repeated outwards, and the radius may exceed the map.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GaussianBlur {
    /// The standard deviation, in pixels.
    pub sigma: f32,
    /// The taps on each side of the centre.
    pub radius: usize,
}

impl GaussianBlur {
    /// The largest radius.
    pub const MAX_RADIUS: usize = 4096;

    /// The `2 · radius + 1` weights, which are symmetric and sum to 1.
    pub fn taps(&self) -> Vec<f64> {
        let bell = |tap: usize| {
            let deviations = tap.abs_diff(self.radius) as f64 / f64::from(self.sigma);
            (-0.5 * deviations * deviations).exp()
        };
        let total: f64 = (0..=2 * self.radius).map(bell).sum();
        (0..=2 * self.radius).map(|tap| bell(tap) / total).collect()
    }
}

impl Op for GaussianBlur {
    fn name(&self) -> &str {
        "gaussian_blur"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        require(self.sigma > 0.0 && self.sigma.is_finite(), "sigma must be positive and finite")?;
        let too_wide = format!("the radius must be at most {}", Self::MAX_RADIUS);
        require(self.radius <= Self::MAX_RADIUS, &too_wide)?;
        Ok(TensorType::f32(maps_shape(inputs)?))
    }

    fn flops(&self, _: &[&TensorType], output: &TensorType) -> u64 {
        multiply_adds(output, 2 * (2 * self.radius + 1))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        let taps = self.taps();
        Ok(by_rows_then_columns(output, inputs[0].values.to_vec(), |line, position| {
            let read = |shifted: usize| shifted.saturating_sub(self.radius).min(line.len() - 1);
            (position..).zip(&taps).map(|(shifted, tap)| tap * line[read(shifted)]).sum()
        }))
    }
}

/// For each of the maps `[batch, height, width]`, every pixel's exact Euclidean distance to the
/// nearest pixel whose value is above the threshold. NaN is not above it. A map with no such pixel
/// gives `√(height² + width²)` throughout.
///
/// Squared distances are to be found as integers, since `f32` loses them beyond 4,096 pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DistanceTransform {
    /// The largest value that is not a line.
    pub threshold: f32,
}

impl DistanceTransform {
    /// The longest side, at which the squared distance between two pixels still fits an `i32`.
    pub const MAX_SIDE: usize = 32_768;
}

impl Op for DistanceTransform {
    fn name(&self) -> &str {
        "distance_transform"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [batch, height, width] = maps_shape(inputs)?;
        let too_long = format!("a side must be at most {} pixels", Self::MAX_SIDE);
        require(height.max(width) <= Self::MAX_SIDE, &too_long)?;
        Ok(TensorType::f32([batch, height, width]))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        let square = |length: usize| (length * length) as f64;
        // Further than any two pixels are apart, so it only survives where there is no line.
        let diagonal = square(output[1]) + square(output[2]);
        let start = |&x: &f64| if x > f64::from(self.threshold) { 0.0 } else { diagonal };
        let starts = inputs[0].values.iter().map(start).collect();
        let squares = by_rows_then_columns(output, starts, |line, position| {
            let through = |(other, rest): (usize, &f64)| square(position.abs_diff(other)) + rest;
            line.iter().enumerate().map(through).fold(diagonal, f64::min)
        });
        Ok(squares.into_iter().map(f64::sqrt).collect())
    }
}
