//! Latents that the denoiser sees with each channel's mean and deviation taken out.

use inkwash_ops::Value;
use inkwash_ops::op::{Binary, Unary};

use super::layers::Net;

/// An encoder's logarithms of variances are clamped to this range.
pub(super) const LOG_VARIANCES: [f32; 2] = [-30.0, 20.0];

/// One value for each channel, over the pictures that the autoencoder was trained on.
#[derive(Clone, Copy)]
pub(super) struct LatentStatistics {
    pub mean: Value,
    pub deviation: Value,
}

impl LatentStatistics {
    /// From an encoder's means and logarithms of variances, to the normalised latents' means and
    /// then their deviations.
    pub(super) fn normalise(self, net: &mut Net, moments: Value) -> Value {
        let channels = net.channels(moments) / 2;
        let [mean, log] = [0, channels].map(|start| net.slice(moments, 3, start..start + channels));
        let mean = net.apply(Binary::Sub, &[mean, self.mean]);
        let [least, most] = LOG_VARIANCES.map(|limit| net.scalar(limit));
        let log = net.apply(Binary::Max, &[log, least]);
        let log = net.apply(Binary::Min, &[log, most]);
        let log = net.unary(log, Unary::Scale(0.5));
        let deviation = net.unary(log, Unary::Exp);
        let halves = [mean, deviation].map(|half| net.apply(Binary::Div, &[half, self.deviation]));
        net.concat(&halves, 3)
    }

    pub(super) fn denormalise(self, net: &mut Net, latents: Value) -> Value {
        let x = net.mul(latents, self.deviation);
        net.add(x, self.mean)
    }
}

/// The first half and the second half of each pixel's channels.
pub(super) fn halves(values: &[f32], channels: usize) -> (Vec<f32>, Vec<f32>) {
    let pixels = values.chunks(2 * channels).map(|pixel| pixel.split_at(pixel.len() / 2));
    pixels.flat_map(|(first, second)| first.iter().zip(second)).unzip()
}
