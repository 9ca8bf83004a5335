//! The norms and softmax, and the input that GEMMs read through a norm.

use inkwash_linalg::{Context, Input, Result};

use crate::harness::{Problem, assert_accurate, assert_repeatable, noise};

const EPSILON: f32 = 1e-5;

/// Pictures joined from parts, and perhaps normalised.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Source {
    pub(crate) size: [usize; 3],
    /// The channels of each.
    pub(crate) parts: &'static [usize],
    /// The groups, and whether SiLU follows.
    pub(crate) norm: Option<(usize, bool)>,
    pub(crate) mean: f32,
}

impl Source {
    pub(crate) const fn new(size: [usize; 3], parts: &'static [usize]) -> Self {
        Self { size, parts, norm: None, mean: 0.0 }
    }

    pub(crate) const fn normalised(self, groups: usize, silu: bool) -> Self {
        Self { norm: Some((groups, silu)), mean: 3.0, ..self }
    }

    pub(crate) fn channels(&self) -> usize {
        self.parts.iter().sum()
    }

    fn pixels(&self) -> usize {
        self.size.iter().product()
    }

    fn values(&self) -> Vec<Vec<f32>> {
        let part = |(seed, width)| noise(seed, self.pixels() * width).into_iter();
        let parts = self.parts.iter().enumerate().map(part);
        parts.map(|part| part.map(|x| x + self.mean).collect()).collect()
    }

    pub(crate) fn with_input(
        &self,
        context: &mut Context,
        kernel: impl FnOnce(&mut Context, &Input<'_>) -> Result<()>,
    ) -> Result<()> {
        let values = self.values();
        let input = Input::new(self.size, &values.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let Some((groups, silu)) = self.norm else { return kernel(context, &input) };
        let [gain, shift] = gain_and_shift(self.channels());
        let norm = context.group_norm(&input, groups, EPSILON, [&gain, &shift])?;
        kernel(context, &input.normalised(&norm, silu)?)
    }
}

impl Problem for Source {
    fn output_length(&self) -> usize {
        self.pixels() * self.channels()
    }

    fn exact(&self) -> Vec<f64> {
        let (values, mut joined) = (self.values(), Vec::new());
        for pixel in 0..self.pixels() {
            for (part, &width) in values.iter().zip(self.parts) {
                joined.extend(part[pixel * width..][..width].iter().map(|&x| f64::from(x)));
            }
        }
        if let Some((groups, silu)) = self.norm {
            for picture in joined.chunks_mut(self.output_length() / self.size[0]) {
                normalise(picture, self.channels(), groups);
            }
            if silu {
                joined.iter_mut().for_each(|x| *x /= 1.0 + (-*x).exp());
            }
        }
        joined
    }

    fn run(&self, context: &mut Context, output: &mut [f32]) -> Result<()> {
        self.with_input(context, |context, input| context.store(input, output))
    }
}

fn gain_and_shift(channels: usize) -> [Vec<f32>; 2] {
    [noise(10, channels), noise(11, channels)]
}

fn normalise(picture: &mut [f64], channels: usize, groups: usize) {
    let ([gain, shift], width) = (gain_and_shift(channels), channels / groups);
    for group in 0..groups {
        let starts = (group * width..picture.len()).step_by(channels);
        let members: Vec<_> = starts.flat_map(|start| start..start + width).collect();
        let count = members.len() as f64;
        let mean = members.iter().map(|&at| picture[at]).sum::<f64>() / count;
        let variance = members.iter().map(|&at| (picture[at] - mean).powi(2)).sum::<f64>() / count;
        for at in members {
            let unit = (picture[at] - mean) / (variance + f64::from(EPSILON)).sqrt();
            picture[at] = unit * f64::from(gain[at % channels]) + f64::from(shift[at % channels]);
        }
    }
}

pub(crate) fn softmax(row: &mut [f64]) {
    let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    row.iter_mut().for_each(|x| *x = (*x - largest).exp());
    let total: f64 = row.iter().sum();
    row.iter_mut().for_each(|x| *x /= total);
}

#[derive(Debug, Clone, Copy)]
enum RowKernel {
    LayerNorm,
    Softmax,
}

#[derive(Debug)]
struct Rows {
    kernel: RowKernel,
    count: usize,
    width: usize,
    mean: f32,
}

impl Rows {
    fn values(&self) -> Vec<f32> {
        noise(0, self.output_length()).iter().map(|x| 8.0 * x + self.mean).collect()
    }
}

impl Problem for Rows {
    fn output_length(&self) -> usize {
        self.count * self.width
    }

    fn exact(&self) -> Vec<f64> {
        let mut values: Vec<f64> = self.values().into_iter().map(f64::from).collect();
        values.chunks_mut(self.width).for_each(|row| match self.kernel {
            RowKernel::LayerNorm => normalise(row, self.width, 1),
            RowKernel::Softmax => softmax(row),
        });
        values
    }

    fn run(&self, context: &mut Context, output: &mut [f32]) -> Result<()> {
        let ([gain, shift], input) = (gain_and_shift(self.width), self.values());
        match self.kernel {
            RowKernel::LayerNorm => context.layer_norm(&input, EPSILON, [&gain, &shift], output),
            RowKernel::Softmax => context.softmax(&input, self.width, output),
        }
    }

    fn bound(&self, exact: f64) -> f64 {
        match self.kernel {
            RowKernel::LayerNorm => 2e-6 * (1.0 + exact.abs()),
            RowKernel::Softmax => 2e-6 * exact,
        }
    }
}

/// Rows of noise, of which every other one has a channel 10,000 times as large.
#[derive(Debug)]
struct RmsRows {
    count: usize,
    width: usize,
    /// Whether the norm is applied as an input is read.
    is_fused: bool,
}

impl RmsRows {
    fn values(&self) -> Vec<f32> {
        let mut values = noise(0, self.output_length());
        values.iter_mut().skip(self.width / 2).step_by(2 * self.width).for_each(|x| *x *= 1e4);
        values
    }
}

impl Problem for RmsRows {
    fn output_length(&self) -> usize {
        self.count * self.width
    }

    fn exact(&self) -> Vec<f64> {
        let [gain, _] = gain_and_shift(self.width);
        let mut values: Vec<f64> = self.values().into_iter().map(f64::from).collect();
        for row in values.chunks_mut(self.width) {
            let mean_square = row.iter().map(|x| x * x).sum::<f64>() / self.width as f64;
            let rms = (mean_square + f64::from(EPSILON)).sqrt();
            row.iter_mut().zip(&gain).for_each(|(x, &gain)| *x *= f64::from(gain) / rms);
        }
        values
    }

    fn run(&self, context: &mut Context, output: &mut [f32]) -> Result<()> {
        let (values, [gain, _]) = (self.values(), gain_and_shift(self.width));
        if !self.is_fused {
            return context.rms_norm(&values, EPSILON, &gain, output);
        }
        let input = Input::new([self.count, 1, 1], &[&values])?;
        let norm = context.pixel_norm(&input, EPSILON, &gain)?;
        context.store(&input.normalised(&norm, false)?, output)
    }

    fn bound(&self, exact: f64) -> f64 {
        2e-6 * exact.abs()
    }
}

#[test]
fn rms_norm_at_the_edges_of_vectors() {
    for width in [1, 3, 16, 31, 32, 33, 128, 321] {
        for is_fused in [false, true] {
            assert_accurate(&RmsRows { count: 3, width, is_fused });
        }
    }
}

#[test]
fn slow_large_rms_norms_on_any_threads() {
    for (count, width, is_fused) in [(41, 3840, false), (1001, 128, false), (1001, 96, true)] {
        let rows = RmsRows { count, width, is_fused };
        assert_accurate(&rows);
        assert_repeatable(&rows);
    }
}

#[test]
fn group_norm_with_groups_that_straddle_parts() {
    let sources = [
        Source::new([1, 1, 1], &[1]).normalised(1, false),
        Source::new([2, 3, 5], &[3, 17, 1]),
        Source::new([2, 3, 5], &[19, 23]).normalised(6, true),
        Source::new([2, 17, 19], &[5]).normalised(5, false),
        Source { mean: 1e4, ..Source::new([1, 9, 31], &[34]).normalised(2, false) },
    ];
    sources.iter().for_each(assert_accurate);
}

#[test]
fn layer_norm_and_softmax_at_the_edges_of_vectors() {
    for kernel in [RowKernel::LayerNorm, RowKernel::Softmax] {
        for width in [1, 3, 16, 31, 32, 33, 77, 321] {
            for mean in [0.0, -1e4] {
                assert_accurate(&Rows { kernel, count: 3, width, mean });
            }
        }
    }
}

#[test]
fn slow_large_norms_on_any_threads() {
    let source = Source::new([2, 37, 29], &[70, 26]).normalised(32, true);
    assert_accurate(&source);
    assert_repeatable(&source);
    for kernel in [RowKernel::LayerNorm, RowKernel::Softmax] {
        let rows = Rows { kernel, count: 401, width: 333, mean: 1.0 };
        assert_accurate(&rows);
        assert_repeatable(&rows);
    }
}
