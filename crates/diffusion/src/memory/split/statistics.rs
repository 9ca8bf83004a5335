//! A group norm's statistics over a whole picture, gathered a row at a time.

use inkwash_ops::op::{GroupNorm, Operation};
use inkwash_ops::{Graph, Tensor, Value};

use crate::Result;

/// The group norms that read `value`.
pub(super) fn norms_of(graph: &Graph, value: Value) -> impl Iterator<Item = (Value, GroupNorm)> {
    graph.iter().filter_map(move |(reader, node)| match node.operation() {
        Some(Operation::GroupNorm(norm)) if node.operands()[0] == value => Some((reader, *norm)),
        _ => None,
    })
}

/// For each channel, the mean and the sum of squared distances from it.
pub(super) struct Moments {
    pixels: f64,
    means: Vec<f64>,
    squares: Vec<f64>,
}

impl Moments {
    pub(super) fn new(channels: usize) -> Self {
        Self { pixels: 0.0, means: vec![0.0; channels], squares: vec![0.0; channels] }
    }

    /// Takes a row's own moments, and merges them by Chan's rule.
    pub(super) fn add(&mut self, row: &[f32]) {
        let channels = self.means.len();
        let (mut row_moments, pixels) = (Self::new(channels), (row.len() / channels) as f64);
        let Self { means, squares, .. } = &mut row_moments;
        for pixel in row.chunks_exact(channels) {
            means.iter_mut().zip(pixel).for_each(|(sum, &x)| *sum += f64::from(x));
        }
        means.iter_mut().for_each(|sum| *sum /= pixels);
        for pixel in row.chunks_exact(channels) {
            let distances = pixel.iter().zip(&*means).map(|(&x, mean)| f64::from(x) - mean);
            squares.iter_mut().zip(distances).for_each(|(sum, d)| *sum += d * d);
        }
        let share = pixels / (self.pixels + pixels);
        for channel in 0..channels {
            let gap = means[channel] - self.means[channel];
            self.means[channel] += gap * share;
            self.squares[channel] += squares[channel] + gap * gap * self.pixels * share;
        }
        self.pixels += pixels;
    }

    /// For each channel, its group's mean and reciprocal deviation: `[2, channels]`.
    pub(super) fn of_groups(&self, norm: GroupNorm) -> Result<Tensor> {
        let (channels, width) = (self.means.len(), self.means.len() / norm.groups);
        let (mut means, mut reciprocals) = (Vec::new(), Vec::new());
        for (own_means, squares) in self.means.chunks(width).zip(self.squares.chunks(width)) {
            let mean = own_means.iter().sum::<f64>() / width as f64;
            let within = squares.iter().sum::<f64>() / self.pixels;
            let between: f64 = own_means.iter().map(|own| (own - mean).powi(2)).sum();
            let deviation = ((within + between) / width as f64 + f64::from(norm.epsilon)).sqrt();
            means.extend(vec![mean as f32; width]);
            reciprocals.extend(vec![deviation.recip() as f32; width]);
        }
        Ok(Tensor::from_f32(&[2, channels], &[means, reciprocals].concat())?)
    }
}
