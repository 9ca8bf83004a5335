//! All the noise of one picture: what it starts from, and what its steps add.

use super::brownian::BrownianPath;
use super::generator::Generator;
use super::noise::channels_last;
use super::sampling::Sampling;
use super::solver::Fresh;
use crate::{Convention, NoiseSource};

/// Each shape is a height, a width and the channels.
pub(crate) struct PictureNoise {
    seed: u64,
    source: NoiseSource,
    convention: Option<Convention>,
    own: Generator,
    /// Another seed's, and the share of the way to it that the start lies.
    toward: Option<(Generator, f32)>,
    /// Where the steps do not go on with `own`.
    steps: Option<Generator>,
    path: Option<BrownianPath>,
}

impl PictureNoise {
    pub(crate) fn new(
        seed: u64,
        variation: Option<(u64, f32)>,
        source: Option<NoiseSource>,
        &Sampling { convention, ensd, .. }: &Sampling,
    ) -> Self {
        let source = source.unwrap_or(NoiseSource::Cpu);
        // ComfyUI starts on the CPU, and seeds its steps anew on the model's device.
        let (first, delta) = match convention {
            Some(Convention::ComfyUi) => {
                (NoiseSource::Cpu, ensd.or(Some((source == NoiseSource::Cpu).into())))
            }
            _ => (source, ensd),
        };
        Self {
            seed,
            source,
            convention,
            own: Generator::new(first, seed),
            toward: variation.map(|(seed, share)| (Generator::new(first, seed), share)),
            steps: delta.map(|delta| Generator::new(source, seed.wrapping_add(delta))),
            path: None,
        }
    }

    /// Only diffusers draws an encoded picture's deviation from the picture's seed.
    pub(crate) fn samples_encodings(&self) -> bool {
        self.convention.is_none()
    }

    pub(crate) fn starting(&mut self, [height, width, channels]: [usize; 3]) -> Vec<f32> {
        let draw =
            |from: &mut Generator| channels_last(&from.draw(height * width * channels), channels);
        let mut own = draw(&mut self.own);
        let Some((other, share)) = &mut self.toward else { return own };
        let other = draw(other);
        // The web UI turns each column of each channel by itself.
        let stride = if self.convention == Some(Convention::WebUi) { width * channels } else { 1 };
        for first in 0..stride {
            slerp(&mut own[first..], &other[first..], stride, f64::from(*share));
        }
        own
    }

    pub(crate) fn fresh(
        &mut self,
        [height, width, channels]: [usize; 3],
        fresh: Fresh,
    ) -> Vec<f32> {
        let len = height * width * channels;
        let planes = match fresh {
            Fresh::Independent => self.steps.as_mut().unwrap_or(&mut self.own).draw(len),
            Fresh::Brownian { within, between } => {
                let new = || BrownianPath::new(self.source, self.seed, within, len);
                self.path.get_or_insert_with(new).between(between)
            }
        };
        channels_last(&planes, channels)
    }
}

/// Moves every `stride`th value along the arc between two vectors, which keeps the variance that a
/// straight line would lose.
fn slerp(from: &mut [f32], to: &[f32], stride: usize, share: f64) {
    let dot = |a: &[f32], b: &[f32]| -> f64 {
        a.iter().zip(b).step_by(stride).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
    };
    let angle = (dot(from, to) / (dot(from, from) * dot(to, to)).sqrt()).clamp(-1.0, 1.0).acos();
    let [own, other] = [1.0 - share, share].map(|share| match angle.sin() {
        ..1e-6 => share as f32,
        sine => ((share * angle).sin() / sine) as f32,
    });
    for (from, to) in from.iter_mut().zip(to).step_by(stride) {
        *from = own * *from + other * to;
    }
}
