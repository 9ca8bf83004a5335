//! One picture on its way from noise, or from a noised picture.

use super::conditions::{Encoded, InitLatents};
use super::pass::Pass;
use crate::error::require_finite;
use crate::sampler::Solver;
use crate::{Noise, Result};

pub(super) struct Trajectory<'a> {
    pub sample: Vec<f32>,
    pass: &'a Pass,
    solver: Box<dyn Solver>,
    noise: Noise,
    inpainting: Option<Inpainting<'a>>,
}

/// How a model learns what to keep. `mask` says whether each position of the sample is repainted.
enum Inpainting<'a> {
    /// After each step, the rest is set to the original with that step's share of the first noise.
    Restored { mask: &'a [bool], original: Vec<f32>, noise: Vec<f32> },
    /// The model has further input channels, for the mask and for the masked image.
    Shown { mask: &'a [bool], masked_image: Vec<f32> },
}

impl<'a> Trajectory<'a> {
    /// The order of the draws is diffusers'.
    pub(super) fn start(pass: &'a Pass, init: &'a InitLatents, seed: u64) -> Self {
        let (solver, mut source) = (pass.sampling.solver.clone(), Noise::new(seed));
        let original =
            init.original.as_ref().map(|encoded| draw(encoded, &mut source, pass.latent));
        let noise = source.draw_channels_last(pass.latent);
        let sample = match original.as_ref().filter(|_| !pass.starts_from_noise()) {
            Some(original) => {
                let mix = solver.mix(pass.sampling.calls.start);
                original.iter().zip(&noise).map(|(&clean, &noise)| mix.of(clean, noise)).collect()
            }
            None => noise.iter().map(|noise| noise * solver.initial_scale()).collect(),
        };
        let inpainting = init.mask.as_deref().and_then(|mask| match &init.masked_image {
            Some(encoded) => Some(Inpainting::Shown {
                mask,
                masked_image: draw(encoded, &mut source, pass.latent),
            }),
            None => {
                // diffusers encodes the masked image even here, which moves the generator on.
                draw(init.original.as_ref()?, &mut source, pass.latent);
                Some(Inpainting::Restored { mask, original: original?, noise })
            }
        });
        Self { sample, pass, solver, noise: source, inpainting }
    }

    /// What the backbone reads in the solver's call `i`.
    pub(super) fn model_input(&self, i: usize) -> Vec<f32> {
        let divisor = self.solver.input_divisor(i);
        let scaled: Vec<f32> = self.sample.iter().map(|x| x / divisor).collect();
        let Some(Inpainting::Shown { mask, masked_image }) = &self.inpainting else {
            return scaled;
        };
        let channels = self.pass.latent[2];
        let positions = scaled.chunks(channels).zip(*mask).zip(masked_image.chunks(channels));
        positions
            .flat_map(|((own, &mask), masked)| [own, &[mask.into()], masked].concat())
            .collect()
    }

    /// Moves the sample on, given the guided prediction of call `i`.
    pub(super) fn step(&mut self, i: usize, prediction: &[f32]) -> Result<()> {
        let Pass { latent, sampling, .. } = self.pass;
        let mut draw = || self.noise.draw_channels_last(*latent);
        self.solver.step(i, &mut self.sample, prediction, &mut draw);
        if let Some(Inpainting::Restored { mask, original, noise }) = &self.inpainting {
            let mix = sampling.calls.contains(&(i + 1)).then(|| self.solver.mix(i + 1));
            for j in (0..self.sample.len()).filter(|j| !mask[j / latent[2]]) {
                self.sample[j] = mix.map_or(original[j], |mix| mix.of(original[j], noise[j]));
            }
        }
        let step = i - sampling.calls.start + 1;
        require_finite(&self.sample, format_args!("the sampler, in step {step},"))
    }
}

fn draw(Encoded { mean, deviation }: &Encoded, noise: &mut Noise, shape: [usize; 3]) -> Vec<f32> {
    let Some(deviation) = deviation else { return mean.clone() };
    let parts = mean.iter().zip(deviation).zip(noise.draw_channels_last(shape));
    parts.map(|((mean, deviation), noise)| mean + deviation * noise).collect()
}
